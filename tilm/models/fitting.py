"""Fitting a network: the topics, a trial for the number of epochs, and the training loop."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tilm.catalogue import MODELS
from tilm.fast import shortcuts
from tilm.models.neural import NeuralModel
from tilm.models.settings import Order
from tilm.paper import trial
from tilm.paper.history import HistoryExtractor, TopicTrack
from tilm.paper.metrics import perplexity
from tilm.paper.streams import Stream
from tilm.paper.train import BATCH_WORDS, LEARNING_RATE, train
from tilm.support.devices import seeded
from tilm.support.errors import TilmError, carrying_forward

MOST_TRIAL_EPOCHS = 40
PATIENCE_STEPS = 20


def fit(order: Order) -> NeuralModel:
    epochs = order.settings.epochs
    if epochs is None and order.stream.first == order.stream.last:
        raise TilmError(f"{order.stream!r} has no second period to choose epochs on; give epochs=.")
    model = untrained(order)
    if epochs is None:
        model.trial_perplexities = run_trial(order)
        epochs = trial.best_epoch(model.trial_perplexities)
    for epoch in run_epochs(model, epochs, model.name):
        if order.on_epoch:
            order.on_epoch(model, epoch)
    return model


def untrained(order: Order) -> NeuralModel:
    settings = order.settings
    extractor = fit_history(order) if MODELS[settings.model].reads_history else None
    with seeded(settings.seed, order.device):
        return NeuralModel(order.stream, settings, order.generators, order.device, extractor)


def fit_history(order: Order) -> HistoryExtractor:
    """Topics and scaling from the sources, none of which is read past the end of the stream."""
    stream, settings = order.stream, order.settings
    tracks = []
    for source in order.sources:
        past = source.cut(last=stream.last)
        if past is None or source.last < stream.first - settings.window:
            raise TilmError(
                f"{source!r} does not overlap {stream!r} in time; "
                "choose streams that share periods."
            )
        tracks.append(TopicTrack.fit(past, settings.topics, settings.seed, order.stop_words))
    periods = np.unique(stream.numbers)
    return HistoryExtractor.fit(tracks, settings.window, periods, settings.standardise)


def run_epochs(model: NeuralModel, epochs: int, label: str) -> Iterator[int]:
    """Train the model in place, pausing after each epoch."""
    settings, stream = model.settings, model.stream
    rng = np.random.default_rng(settings.seed)
    losses = train(
        model.network,
        model.vocabulary.encode(model.tokenized),
        stream.numbers,
        model.history_of(stream.last, rng),
        epochs=epochs,
        rng=rng,
        learning_rate=settings.learning_rate or LEARNING_RATE,
        batch_words=settings.batch_words or BATCH_WORDS,
        update=shortcuts.step_for(model.network, model.longest),
        label=label,
    )
    return model.recorded(losses)


def run_trial(order: Order) -> list[float]:
    """The perplexity of the held-out texts after each epoch, until it has stopped falling."""
    earlier, later = split(order.stream, order.settings.seed)
    # A source that begins among the held-out periods has no past yet, so the target stands in.
    sources = [source if source.first <= earlier.last else order.stream for source in order.sources]
    model = untrained(replace(order, stream=earlier, sources=sources))
    observed = sources if model.tracks else ()

    predictions = sum(len(text) + 1 for text in model.tokenized)
    steps = max(1, round(predictions / (order.settings.batch_words or BATCH_WORDS)))
    patience = math.ceil(PATIENCE_STEPS / steps)  # in epochs; those of a small stream are noisy
    with carrying_forward():
        epochs = run_epochs(model, MOST_TRIAL_EPOCHS, f"{model.name}: choosing epochs")
        scores = (model.scores_of(later, observed)["log_probability"] for _ in epochs)
        return trial.until_stale(map(perplexity, scores), patience)


def split(stream: Stream, seed: int) -> tuple[Stream, Stream]:
    """The trial's texts to train on, and those to score."""
    held = trial.held_out(stream.numbers)
    earlier, later = stream.where(~held), stream.where(held)
    assert earlier and later  # of two texts or more, some are held out and some are left
    lengths = np.array([len(text.split()) for text in later.texts])
    scored = trial.worth_scoring(lengths, np.random.default_rng(seed))
    return earlier, later.where(scored) or later
