"""Maximum likelihood with Adam (section 3.6), and the choice of when to stop."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import torch

from tilm.errors import TilmError, carrying_forward
from tilm.history import HistoryExtractor, TopicTrack
from tilm.models.base import Model, Settings
from tilm.models.descent import Adam, Steps, descend
from tilm.models.devices import fast_dtype, seeded
from tilm.models.neural import NeuralModel
from tilm.models.prefix_tree import prefix_trees
from tilm.stop_words import StopWords
from tilm.streams import Stream

BATCH_WORDS = 2000
LEARNING_RATE = 0.01
MOST_TRIAL_EPOCHS = 40
PATIENCE_STEPS = 20


def fit(
    untrained: Callable[[Stream], NeuralModel],
    stream: Stream,
    settings: Settings,
    device: torch.device,
    on_epoch: Callable[[Model, int], None] | None,
) -> NeuralModel:
    """If no number of epochs is set, a trial without the last period finds the best for it."""
    epochs, perplexities = settings.epochs, []
    if epochs is None:
        earlier, last = stream.cut(last=stream.last - 1), stream.cut(first=stream.last)
        if earlier is None or last is None:
            raise TilmError(f"{stream!r} has no second period to choose epochs on; give epochs=.")
        with seeded(settings.seed, device), carrying_forward():
            perplexities = trial_perplexities(untrained(earlier), last)
        epochs = int(np.argmin(perplexities)) + 1
    with seeded(settings.seed, device):
        model = untrained(stream)
        model.trial_perplexities = perplexities
        for epoch in run_epochs(model, epochs, settings.model):
            if on_epoch:
                on_epoch(model, epoch)
    return model


def fit_history(
    stream: Stream, sources: list[Stream], settings: Settings, stop_words: StopWords
) -> HistoryExtractor:
    """Topics and scaling from the sources, none of which is read past the end of `stream`."""
    pasts = []
    for source in sources:
        past = source.cut(last=stream.last)
        if past is None or source.last < stream.first - settings.window:
            raise TilmError(
                f"{source!r} does not overlap {stream!r} in time; choose streams that share "
                "periods (two or more, unless you give epochs=)."
            )
        pasts.append(past)
    tracks = [TopicTrack.fit(past, settings.topics, settings.seed, stop_words) for past in pasts]
    periods = np.unique(stream.numbers)
    return HistoryExtractor.fit(tracks, settings.window, periods, settings.standardise)


def run_epochs(model: NeuralModel, epochs: int, label: str) -> Iterator[int]:
    """Train the model in place, pausing after each epoch."""
    network, dtype = model.network, fast_dtype(model.device)
    texts = model.vocabulary.encode(model.tokenized)
    rng = np.random.default_rng(model.settings.seed)

    def epoch_of_gradients() -> Steps:
        context, rows = model.contexts(model.stream.numbers, rng, observed=[])
        order = rng.permutation(len(rows))
        for tree in prefix_trees(texts, rows, order, BATCH_WORDS, model.device):
            gamma, word_bias = network(context[tree.conditions])
            loss = network.sequence_generator.loss(tree, gamma, word_bias, dtype)
            loss.backward()
            yield loss, len(tree.target) / (len(texts.words) + len(rows))

    for loss in descend(network, Adam(network, LEARNING_RATE), epoch_of_gradients, epochs, label):
        model.losses.append(loss)
        yield len(model.losses)


def trial_perplexities(trial: NeuralModel, held_out: Stream) -> list[float]:
    """Held-out perplexity after each epoch, until it has stopped improving."""
    steps = max(1, round(sum(len(text) + 1 for text in trial.tokenized) / BATCH_WORDS))
    patience = math.ceil(PATIENCE_STEPS / steps)  # in epochs; those of a small stream are noisy
    perplexities = []
    for epoch in run_epochs(trial, MOST_TRIAL_EPOCHS, f"{trial.name}: choosing epochs"):
        perplexities.append(trial.perplexity(held_out))
        if epoch - (np.argmin(perplexities) + 1) >= patience:
            break
    return perplexities
