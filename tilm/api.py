"""`train` and `load_model`: check what was asked, and hand it to the model's own code."""

from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from tilm.catalogue import EVERY_KIND, MODELS
from tilm.forecast.recipe import Recipe
from tilm.models.base import Model
from tilm.models.contract import Factory, Generators
from tilm.models.migrations import migrated
from tilm.models.settings import Order, Settings
from tilm.paper.model import InfluenceGenerator, SequenceGenerator
from tilm.paper.stop_words import StopWords, check_stop_words
from tilm.paper.streams import Stream, Streams, check_stream, check_streams
from tilm.support.devices import pick_device, seeded
from tilm.support.errors import TilmError, check_choice
from tilm.support.storage import read_model


def train(
    stream: Stream,
    model: str = "tilm",
    influence: Streams | None = None,
    *,
    topics: int = 15,
    window: int = 3,
    influence_size: int = 15,
    influence_generator: Factory = InfluenceGenerator,
    sequence_generator: Factory = SequenceGenerator,
    width: int | None = None,
    learning_rate: float | None = None,
    batch_words: int | None = None,
    standardise: bool | None = None,
    epochs: int | None = None,
    min_count: int = 2,
    keep_repeats: bool = False,
    stop_words: StopWords = None,
    recipe: Recipe | None = None,
    seed: int = 0,
    device: str | None = None,
    on_epoch: Callable[[Model, int], None] | None = None,
) -> Model:
    """Fit a model to a stream. The defaults are the paper's settings; docs/api.md has them all.

    `influence` is the stream itself by default, and is never read past the stream's last period.
    Without `epochs`, a trial without the latest texts chooses the number.
    """
    kind = MODELS[check_choice("model", model, MODELS)]
    settings = Settings.checked(
        model=kind.label,
        topics=topics,
        window=window,
        influence_size=influence_size,
        width=width,
        learning_rate=learning_rate,
        batch_words=batch_words,
        standardise=kind.standardise if standardise is None else standardise,
        epochs=epochs,
        min_count=min_count,
        keep_repeats=keep_repeats,
        seed=seed,
    )
    generators = Generators(influence_generator, sequence_generator)
    generators.check_for(kind, settings.width)
    if not isinstance(recipe, Recipe | None):
        raise TilmError(f"recipe is {recipe!r}; give a tilm.Recipe(...).")
    if on_epoch is not None and not callable(on_epoch):
        raise TilmError(f"on_epoch is {on_epoch!r}; give a function of (model, epoch).")

    stream = settings.as_read(check_stream("stream", stream))
    sources = [stream]
    if influence is not None:
        sources = check_streams("influence", influence, stream.calendar)
        sources = [settings.as_read(each.cut(last=stream.last) or each) for each in sources]
    order = Order(
        stream=stream,
        sources=sources,
        settings=settings,
        generators=generators,
        stop_words=check_stop_words(stop_words),
        recipe=recipe,
        device=pick_device(device),
        on_epoch=on_epoch,
    )
    fit = resolve_name(kind.fit)
    return fit(order)


def load_model(
    folder: str | Path,
    device: str | None = None,
    influence_generator: Factory = InfluenceGenerator,
    sequence_generator: Factory = SequenceGenerator,
) -> Any:
    """Open a model that `save` wrote: one from `train` or from `train_masked`."""
    saved, arrays = migrated(*read_model(folder))
    label = check_choice("The saved model", saved["settings"]["model"], EVERY_KIND)
    generators = Generators(influence_generator, sequence_generator).as_saved(saved)
    picked = pick_device(device)
    load = resolve_name(EVERY_KIND[label].load)
    with seeded(0, picked):  # building a network draws random numbers
        return load(saved, arrays, generators, picked)
