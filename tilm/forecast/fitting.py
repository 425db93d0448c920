"""Fitting the forecaster: a rehearsal on the latest periods, then the real fit on everything.

The rehearsal trains a network without those periods. On them it learns how long to train and
how to correct the network, and both carry over to the final model.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.swa_utils import AveragedModel

from tilm.fast.captured import GpuStep
from tilm.forecast.counts import recent_words
from tilm.forecast.model import Forecaster
from tilm.forecast.network import ForecastNetwork
from tilm.forecast.panel import Panel
from tilm.forecast.past import fit_pooled_history
from tilm.forecast.recipe import Recipe
from tilm.models.descent import Batches, descend
from tilm.models.settings import Order
from tilm.paper import trial
from tilm.paper.streams import Stream
from tilm.paper.train import Batch, cut_into_batches, make_batch, mean_loss, update_weights
from tilm.support.devices import fast_dtype, predicting, seeded, seeded_epochs
from tilm.support.errors import TilmError

FEWEST_STEPS_AN_EPOCH = 40  # a small stream gets smaller batches
MOST_EPOCHS, FEWEST_EPOCHS, MOST_WORDS_READ = 30, 4, 2_400_000
WORTHWHILE = 0.002  # an epoch that saves a smaller share of perplexity is the last
CORRECTION_STEPS, CORRECTION_BATCH, CORRECTION_RATE = 400, 256, 0.01
FEWEST_CORRECTION_BATCHES, MOST_CORRECTION_EPOCHS = 10, 8


def fit(order: Order) -> Forecaster:
    streams, recipe = pooled_streams(order.stream, order.sources), recipe_of(order)
    rng = np.random.default_rng(order.settings.seed)
    earlier, later = split(streams, recipe, rng)
    rehearsal = untrained(earlier, order, recipe)
    held_out = Panel.of(later, rehearsal.vocabulary)
    held_out = held_out.where(trial.worth_scoring(held_out.texts.lengths, rng))
    perplexities = rehearse(rehearsal, held_out)
    fit_corrections(rehearsal, held_out)

    model = untrained(streams, order, recipe).writing(order.stream)
    model.trial_perplexities = perplexities
    model.corrections.load_state_dict(rehearsal.corrections.state_dict())
    epochs = order.settings.epochs or trial.best_epoch(perplexities)
    for epoch in run_epochs(model, epochs, "forecaster"):
        if order.on_epoch:
            order.on_epoch(model, epoch)
            model.forget()
    return model


def recipe_of(order: Order) -> Recipe:
    """The arguments of `train` go before the recipe's own values."""
    given: dict[str, Any] = {
        "hidden_size": order.settings.width,
        "learning_rate": order.settings.learning_rate,
        "batch_words": order.settings.batch_words,
    }
    changes = {name: value for name, value in given.items() if value is not None}
    return replace(order.recipe or Recipe(), **changes)


def untrained(streams: list[Stream], order: Order, recipe: Recipe) -> Forecaster:
    extractor = fit_pooled_history(streams, order.settings, order.stop_words)
    with seeded(order.settings.seed, order.device):
        return Forecaster(
            streams, order.settings, order.generators, order.device, extractor, recipe
        )


def pooled_streams(stream: Stream, sources: Sequence[Stream]) -> list[Stream]:
    """The target first, then the other streams, none read past the target's last period."""
    streams = {stream.name: stream}
    for source in sources:
        past = source.cut(last=stream.last)
        if past is None:
            raise TilmError(f"{source!r} does not overlap {stream!r} in time; leave it out.")
        known = streams.setdefault(source.name, past)
        # The target may come again with earlier periods, or with fewer.
        first = max(known.first, past.first)
        one, other = known.cut(first, past.last), past.cut(first, past.last)
        if one is None or other is None or set(one.texts) != set(other.texts):
            raise TilmError(
                f"Two different streams are named {source.name!r}; give each its own name."
            )
        if past.first < known.first and past.last == known.last:
            streams[source.name] = past
    return list(streams.values())


def split(
    streams: Sequence[Stream], recipe: Recipe, rng: np.random.Generator
) -> tuple[list[Stream], list[Stream | None]]:
    """The texts to rehearse with, and for each of those streams the texts held out."""
    periods = np.concatenate([stream.numbers for stream in streams])
    if periods.min() == periods.max():
        raise TilmError(f"{streams[0]!r} has one period, and the forecaster needs two or more.")
    ends = np.cumsum([len(stream) for stream in streams])
    earlier, later = [], []
    for stream, held in zip(streams, np.split(trial.held_out(periods), ends[:-1]), strict=True):
        if not recipe.rehearse_on_latest:
            held = rng.permutation(held)
        kept = stream.where(~held)
        if kept:
            earlier.append(kept)
            later.append(stream.where(held))
    if not any(later):
        raise TilmError("No stream has texts both in its last period and before; add periods.")
    return earlier, later


def rehearse(model: Forecaster, held_out: Panel) -> list[float]:
    """Train until the held-out perplexity stops falling, and return it for each epoch."""
    affordable = MOST_WORDS_READ // len(model.past.panel.texts.targets)
    most = model.settings.epochs or int(np.clip(affordable, FEWEST_EPOCHS, MOST_EPOCHS))
    epochs = run_epochs(model, most, "forecaster: rehearsal")
    perplexities = (held_out_perplexity(model, held_out) for _ in epochs)
    if model.settings.epochs:
        return list(perplexities)
    return trial.until_stale(perplexities, patience=1, gain=WORTHWHILE)


def held_out_perplexity(model: Forecaster, held_out: Panel) -> float:
    """Of the network alone, without the corrections."""
    total = 0.0
    with predicting(model.device):
        for places, batch in model.next_period_batches(model.past, held_out):
            total += model.network.tree_loss(batch, fast_dtype(model.device)).item() * len(places)
    return math.exp(total / len(held_out.texts.targets))


def running_average(network: nn.Module, memory: float) -> AveragedModel:
    """An average over about `memory` steps, which predicts better than the last weights do."""

    def update(averages: Any, latest: Any, steps: Any) -> None:
        share = (4 / (steps + 4)).clamp(min=1 / max(memory, 1))  # soon forget the random start
        for average, weight in zip(averages, latest, strict=True):
            average.lerp_(weight, share)

    return AveragedModel(network, multi_avg_fn=update)


def run_epochs(model: Forecaster, epochs: int, label: str) -> Iterator[int]:
    """Train the network. The model is left with a copy, which follows it as the running average."""
    network, recipe, panel = model.network, model.recipe, model.past.panel
    counts = np.bincount(panel.texts.targets, minlength=len(model.vocabulary)) + 0.1
    network.bias.data[:] = torch.from_numpy(np.log(counts / counts.mean()))
    words = len(panel.texts.targets)
    batch_words = min(max(words // FEWEST_STEPS_AN_EPOCH, 100), recipe.batch_words)
    steps = words / batch_words
    with seeded(model.settings.seed, model.device):
        average = running_average(network, recipe.averaging * steps)
    model.network = average.module

    contexts, context_of = model.contexts_of(model.past, panel.stream, panel.period)
    reads = np.exp(recipe.recency * model.clock(panel.period) / 2)
    rng = np.random.default_rng(model.settings.seed)

    def batches_of_an_epoch() -> Batches:
        times = (reads / reads.mean() + rng.random(len(reads))).astype(int)
        order = rng.permutation(np.repeat(np.arange(len(reads)), times))
        predictions = panel.texts.lengths + 1
        total = predictions[order].sum()
        for rows in cut_into_batches(panel.texts, order, batch_words):
            batch = make_batch(panel.texts, rows, contexts[context_of[rows]])
            yield batch.to(model.device), predictions[rows].sum() / total

    plain_step = step_for(model)

    def averaging_step(network: nn.Module, optimiser: Optimizer, batch: Batch) -> Tensor:
        loss = plain_step(network, optimiser, batch)
        average.update_parameters(network)
        return loss

    losses = descend(
        network,
        batches_of_an_epoch,
        averaging_step,
        epochs=epochs,
        learning_rate=recipe.learning_rate,
        weight_decay=recipe.weight_decay / recipe.learning_rate / max(steps, FEWEST_STEPS_AN_EPOCH),
        label=label,
    )
    return model.recorded(losses)


def step_for(model: Forecaster) -> Any:
    dtype = fast_dtype(model.device)
    if model.device.type == "cuda":
        return GpuStep(mean_loss, dtype, trusted=not model.generators.own)
    return partial(update_weights, loss_of=partial(ForecastNetwork.tree_loss, dtype=dtype))


def fit_corrections(model: Forecaster, held_out: Panel) -> None:
    """Learn on the held-out texts how far to trust the counts. The network stays as it is."""
    network, past = model.network, model.past
    targets, recent = held_out.texts.targets, recent_words(held_out.texts)
    stream = held_out.by_prediction(held_out.stream)
    with seeded(model.settings.seed, model.device), predicting(model.device):
        table, bias = network.embeddings().detach(), network.bias.detach()
        states = table.new_empty(len(targets), table.shape[1])
        for places, batch in model.next_period_batches(past, held_out):
            tree, at_nodes = network.tree_states(batch, table, torch.float32)
            states[places[tree.position]] = at_nodes[tree.node]
        counts = {s: model.counts(past, s, past.last + 1) for s in np.unique(stream).tolist()}
    size = int(np.clip(len(targets) / FEWEST_CORRECTION_BATCHES, 16, CORRECTION_BATCH))
    rng = np.random.default_rng(model.settings.seed)

    def batches_of_an_epoch() -> Batches:
        batches = []
        for number in counts:  # a batch holds one stream's predictions
            own = rng.permutation(np.flatnonzero(stream == number))
            batches += np.array_split(own, math.ceil(len(own) / size))
        for place in rng.permutation(len(batches)):
            yield batches[place], len(batches[place]) / len(targets)

    def loss_of(corrections: Any, rows: Any) -> Tensor:
        output = corrections.output_layer(table, bias, counts[stream[rows[0]]])
        return output.loss(states[rows], recent[rows], targets[rows]) * len(rows) / size

    enough_epochs = math.ceil(CORRECTION_STEPS * CORRECTION_BATCH / len(targets))
    losses = descend(
        model.corrections,
        batches_of_an_epoch,
        partial(update_weights, loss_of=loss_of),
        epochs=min(enough_epochs, MOST_CORRECTION_EPOCHS),
        learning_rate=CORRECTION_RATE,
        schedule=lambda done: 1 - done,
        label="forecaster: corrections",
    )
    list(seeded_epochs(losses, model.settings.seed, model.device))
