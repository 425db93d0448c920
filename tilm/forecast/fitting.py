"""Fitting the forecaster: a rehearsal on the latest periods, then the real fit on everything.

The rehearsal trains a network without those periods. On them it learns how long to train and
how to correct the network, and both carry over to the final model.
"""

import copy
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from tilm.errors import TilmError
from tilm.forecast.counts import recent_words
from tilm.forecast.model import Forecaster
from tilm.forecast.panel import Panel
from tilm.forecast.recipe import Recipe
from tilm.models.base import Model, Settings
from tilm.models.descent import Adam, Steps, descend
from tilm.models.devices import fast_dtype, seeded
from tilm.models.prefix_tree import prefix_trees, scoring_trees
from tilm.streams import Stream

FEWEST_STEPS_AN_EPOCH = 40  # a small stream gets smaller batches
MOST_EPOCHS, FEWEST_EPOCHS, MOST_WORDS_READ = 30, 4, 2_400_000
WORTHWHILE = 0.002  # an epoch that gains less, in nats a word, is the last
HELD_OUT_SHARE, MOST_HELD_OUT_PERIODS, MOST_HELD_OUT_WORDS = 0.05, 7, 60_000
CORRECTION_STEPS, CORRECTION_BATCH, CORRECTION_RATE = 400, 256, 0.01
FEWEST_CORRECTION_BATCHES, MOST_CORRECTION_EPOCHS = 10, 8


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
        shared = [part.cut(first, past.last) for part in (known, past)]
        if not all(shared) or len({part and part.texts for part in shared}) > 1:
            raise TilmError(
                f"Two different streams are named {source.name!r}; give each its own name."
            )
        if past.first < known.first and past.last == known.last:
            streams[source.name] = past
    return list(streams.values())


def fit_forecaster(
    untrained: Callable[[list[Stream]], Forecaster],
    target: Stream,
    streams: list[Stream],
    settings: Settings,
    recipe: Recipe,
    device: torch.device,
    on_epoch: Callable[[Model, int], None] | None,
) -> Forecaster:
    rng = np.random.default_rng(settings.seed)
    earlier, later = _split(streams, recipe, rng)
    start = max(stream.last for stream in earlier) + 1
    with seeded(settings.seed, device):
        rehearsal = untrained(earlier)
        held_out = Panel.of(later, rehearsal.vocabulary)
        share = MOST_HELD_OUT_WORDS / len(held_out.texts.targets)
        held_out = held_out.where(rng.random(len(held_out.period)) < share)
        perplexities = rehearse(rehearsal, held_out, start)
        fit_corrections(rehearsal, held_out, start)
    with seeded(settings.seed, device):
        model = untrained(streams).writing(target)
        model.trial_perplexities = perplexities
        model.corrections.load_state_dict(rehearsal.corrections.state_dict())
        epochs = settings.epochs or int(np.argmin(perplexities)) + 1
        for loss in run_epochs(model, epochs, "forecaster"):
            model.losses.append(loss)
            if on_epoch:
                on_epoch(model, model.epochs)
                model.forget()
    return model


def _split(
    streams: Sequence[Stream], recipe: Recipe, rng: np.random.Generator
) -> tuple[list[Stream], list[Stream | None]]:
    """The texts to rehearse with, and for each of those streams the texts held out."""
    start, pairs = _first_held_out_period(streams), []
    for stream in streams:
        held = stream.numbers >= start
        held = held if recipe.rehearse_on_latest else rng.permutation(held)
        if earlier := stream.where(~held):
            pairs.append((earlier, stream.where(held)))
    if not any(later for _, later in pairs):
        raise TilmError("No stream has texts both in its last period and before; add periods.")
    return [earlier for earlier, _ in pairs], [later for _, later in pairs]


def _first_held_out_period(streams: Sequence[Stream]) -> int:
    """The last period is held out; if it is small, so are a few before it."""
    periods, counts = np.unique(np.concatenate([s.numbers for s in streams]), return_counts=True)
    if len(periods) < 2:
        raise TilmError(f"{streams[0]!r} has one period, and the forecaster needs two or more.")
    needed = np.searchsorted(counts[::-1].cumsum(), HELD_OUT_SHARE * counts.sum()) + 1
    return int(periods[-min(needed, MOST_HELD_OUT_PERIODS, len(periods) - 1)])


def rehearse(model: Forecaster, held_out: Panel, period: int) -> list[float]:
    """Train until the held-out perplexity stops falling, and return it for each epoch."""
    affordable = MOST_WORDS_READ // len(model.past.panel.texts.targets)
    epochs = model.settings.epochs or int(np.clip(affordable, FEWEST_EPOCHS, MOST_EPOCHS))
    network, losses = model.network, []
    for _ in run_epochs(model, epochs, "forecaster: rehearsal"):
        with torch.no_grad():
            total, dtype = 0.0, fast_dtype(model.device)
            for tree, conditions in _held_out_batches(model, held_out, period):
                total += network.loss(tree, conditions, dtype).item() * len(tree.target)
        losses.append(total / len(held_out.texts.targets))
        if not model.settings.epochs and len(losses) > 2 and losses[-2] - losses[-1] < WORTHWHILE:
            break
    return np.exp(losses).tolist()


def _held_out_batches(model: Forecaster, held_out: Panel, period: int) -> Iterator[tuple]:
    inputs = [
        model.conditions(model.past, s, np.array([period])) for s in range(len(model.streams))
    ]
    conditions = model.network.conditions(*map(torch.cat, zip(*inputs, strict=True)))
    for tree in scoring_trees(held_out.texts, held_out.stream, model.device):
        yield tree, conditions[tree.conditions]


class AveragingAdam(Adam):
    """Also keeps a running average of the weights, which predicts better than the last ones."""

    def __init__(
        self, network: nn.Module, average: nn.Module, rate: float, decay: float, memory: float
    ) -> None:
        super().__init__(network, rate, decay)
        self.averages, self.memory, self.steps = list(average.parameters()), memory, 0

    @torch.no_grad()
    def step(self) -> None:
        super().step()
        self.steps += 1
        weight = max(1 / max(self.memory, 1), 4 / (self.steps + 3))  # soon forget the random start
        for average, latest in zip(self.averages, self.state, strict=True):
            average.lerp_(latest, weight)


def run_epochs(model: Forecaster, epochs: int, label: str) -> Iterator[float]:
    """Train a copy of the network. The model's own network follows it as the running average."""
    recipe, panel, dtype = model.recipe, model.past.panel, fast_dtype(model.device)
    counts = np.bincount(panel.texts.targets, minlength=len(model.vocabulary)) + 0.1
    model.network.bias.data[:] = torch.from_numpy(np.log(counts / counts.mean()))
    network = copy.deepcopy(model.network)
    pairs, rows = np.unique(
        np.column_stack([panel.stream, panel.period]), axis=0, return_inverse=True
    )
    by_stream = [
        model.conditions(model.past, s, pairs[pairs[:, 0] == s, 1])
        for s in range(len(model.streams))
    ]
    stream, history, clock = map(torch.cat, zip(*by_stream, strict=True))
    reads = np.exp(recipe.recency * clock.cpu().numpy()[rows] / 2)
    words = len(panel.texts.targets)
    batch_words = int(np.clip(words / FEWEST_STEPS_AN_EPOCH, 100, recipe.batch_words))
    rng = np.random.default_rng(model.settings.seed)

    def epoch_of_gradients() -> Steps:
        times = (reads / reads.mean() + rng.random(len(reads))).astype(int)
        order = rng.permutation(np.repeat(np.arange(len(reads)), times))
        total = (panel.texts.lengths[order] + 1).sum()
        for tree in prefix_trees(panel.texts, rows, order, batch_words, model.device):
            at = tree.conditions
            loss = network.loss(tree, network.conditions(stream[at], history[at], clock[at]), dtype)
            loss.backward()
            yield loss, len(tree.target) / total

    steps, rate = words / batch_words, recipe.learning_rate
    decay = recipe.weight_decay / (rate * max(steps, FEWEST_STEPS_AN_EPOCH))
    optimiser = AveragingAdam(network, model.network, rate, decay, recipe.averaging * steps)
    return descend(network, optimiser, epoch_of_gradients, epochs, label)


def fit_corrections(model: Forecaster, held_out: Panel, period: int) -> None:
    """Learn on the held-out texts how far to trust the counts. The network stays as it is."""
    network, targets, recent = model.network, held_out.texts.targets, recent_words(held_out.texts)
    with torch.no_grad():
        table, bias = network.embeddings().detach(), network.bias.detach()
        states: Tensor = table.new_empty(len(targets), table.shape[1])
        for tree, conditions in _held_out_batches(model, held_out, period):
            states[tree.position] = network.states(tree, conditions, table, torch.float32)[
                tree.node
            ]
    stream = held_out.by_prediction(held_out.stream)
    counts = {s: model.counts(model.past, s, period) for s in np.unique(stream).tolist()}
    size = int(np.clip(len(targets) / FEWEST_CORRECTION_BATCHES, 16, CORRECTION_BATCH))
    rng = np.random.default_rng(model.settings.seed)

    def epoch_of_gradients() -> Steps:
        shuffled = {s: rng.permutation(np.flatnonzero(stream == s)) for s in counts}
        batches = [
            (s, rows) for s, own in shuffled.items()
            for rows in np.array_split(own, math.ceil(len(own) / size))
        ]  # fmt: skip
        for s, rows in (batches[i] for i in rng.permutation(len(batches))):
            output = model.corrections.output_layer(table, bias, counts[s])
            loss = output.loss(states[rows], recent[rows], targets[rows])
            (loss * len(rows) / size).backward()
            yield loss, len(rows) / len(targets)

    epochs = min(
        math.ceil(CORRECTION_STEPS * CORRECTION_BATCH / len(targets)), MOST_CORRECTION_EPOCHS
    )
    optimiser = Adam(model.corrections, CORRECTION_RATE)
    label = "forecaster: corrections"
    list(
        descend(
            model.corrections, optimiser, epoch_of_gradients, epochs, label, lambda done: 1 - done
        )
    )
