"""`train` and `load_model`: every model by name."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from tilm.errors import TilmError, check_choice, check_seed, check_whole
from tilm.forecast.fitting import fit_forecaster, pooled_streams
from tilm.forecast.model import Forecaster
from tilm.forecast.past import fit_pooled_history
from tilm.forecast.recipe import Recipe
from tilm.models.base import Model, Settings, Streams
from tilm.models.conditioning import CONDITIONINGS, GeneratorFactory
from tilm.models.counting import Bigram, Replay
from tilm.models.devices import pick_device, seeded
from tilm.models.generators import InfluenceGenerator
from tilm.models.neural import NeuralModel
from tilm.models.storage import read_model
from tilm.models.training import fit, fit_history
from tilm.stop_words import StopWords
from tilm.streams import Stream, check_stream, check_streams
from tilm.topics import MAX_TOPICS

COUNTING: dict[str, Callable[[Stream, Settings], Model]] = {"replay": Replay, "bigram": Bigram}
MODELS = (*COUNTING, *CONDITIONINGS, "forecaster")
MAX_EPOCHS, MAX_WINDOW, MAX_INFLUENCE_SIZE = 10_000, 1_000, 4_096


def train(
    stream: Stream,
    model: str = "tilm",
    influence: Streams | None = None,
    *,
    topics: int = 15,
    window: int = 3,
    influence_size: int = 15,
    influence_generator: GeneratorFactory = InfluenceGenerator,
    standardise: bool = True,
    epochs: int | None = None,
    min_count: int = 2,
    stop_words: StopWords = None,
    recipe: Recipe | None = None,
    seed: int = 0,
    device: str | None = None,
    on_epoch: Callable[[Model, int], None] | None = None,
) -> Model:
    """Fit a model to a stream. The defaults are the paper's settings; docs/api.md has them all.

    `influence` is the stream itself by default, and is never read past the stream's last period.
    Without `epochs`, a trial on all periods but the last chooses the number.
    """
    stream = check_stream("stream", stream)
    sources = check_streams(
        "influence", stream if influence is None else influence, stream.calendar
    )
    if not isinstance(standardise, bool):
        raise TilmError(f"standardise is {standardise!r}; give True or False.")
    settings = Settings(
        model=check_choice("model", model, MODELS),
        topics=check_whole("topics", topics, 2, MAX_TOPICS),
        window=check_whole("window", window, 1, MAX_WINDOW),
        influence_size=check_whole("influence_size", influence_size, 1, MAX_INFLUENCE_SIZE),
        standardise=standardise,
        epochs=None if epochs is None else check_whole("epochs", epochs, 1, MAX_EPOCHS),
        min_count=check_whole("min_count", min_count, 1, 10**6),
        seed=check_seed(seed),
    )
    picked = pick_device(device)
    if settings.model in COUNTING:
        return COUNTING[settings.model](stream, settings)

    if settings.model == "forecaster":
        streams, chosen = pooled_streams(stream, sources), recipe or Recipe()
        if not isinstance(chosen, Recipe):
            raise TilmError(f"recipe is a {type(recipe).__name__}; give a tilm.Recipe(...).")

        def untrained_forecaster(parts: list[Stream]) -> Forecaster:
            extractor = fit_pooled_history(parts, settings, stop_words)
            return Forecaster(parts, settings, chosen, extractor, influence_generator, picked)

        return fit_forecaster(
            untrained_forecaster, stream, streams, settings, chosen, picked, on_epoch
        )

    def untrained(texts: Stream) -> NeuralModel:
        extractor = None
        if CONDITIONINGS[settings.model].context == "topic history":
            extractor = fit_history(texts, sources, settings, stop_words)
        return NeuralModel(texts, settings, extractor, influence_generator, picked)

    return fit(untrained, stream, settings, picked, on_epoch)


def load_model(
    folder: str | Path,
    device: str | None = None,
    influence_generator: GeneratorFactory = InfluenceGenerator,
) -> Any:
    """Open a model that `save` wrote: one from `train` or from `train_masked`."""
    saved, arrays = read_model(folder)
    picked = pick_device(device)
    if saved["settings"]["model"] == "masked":
        from tilm.masked.model import MaskedModel

        with seeded(0, picked):
            return MaskedModel.from_state(saved, arrays, picked)
    stream, settings = Stream.from_json(saved["stream"]), Settings(**saved["settings"])
    if settings.model in COUNTING:
        return COUNTING[settings.model](stream, settings)
    if saved["custom_generator"] and influence_generator is InfluenceGenerator:
        raise TilmError(
            "This model has an Influence Generator of its own, and code is never saved; "
            "pass its class as load_model(..., influence_generator=)."
        )
    load = Forecaster.from_state if settings.model == "forecaster" else NeuralModel.from_state
    with seeded(settings.seed, picked):
        model = load(stream, settings, saved, arrays, influence_generator, picked)
    model.losses, model.trial_perplexities = saved["losses"], saved["trial_perplexities"]
    return model
