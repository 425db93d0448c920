"""One target's column of the influence map: TILM-EI from each source, and its two controls."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

import tilm
from tilm.paper.history import HistoryExtractor, TopicTrack
from tilm.paper.streams import Stream
from tilm.paper.text import PADDING
from tilm.paper.topics import topic_documents
from tilm.study.protocols import Result, texts_of
from tilm.support.errors import carrying_forward

if TYPE_CHECKING:
    from tilm.models.neural import NeuralModel

PROBE_TEXTS, WORDS_SHOWN = 100, 4


@dataclass(frozen=True)
class Probe:
    """Forecasts the stream's last period. All its fits share their start, batches and epochs."""

    stream: Stream
    sources: Sequence[Stream]
    seed: int
    explain: bool  # also find which topics move which words
    settings: dict[str, Any]  # for `tilm.train`
    label, protocol, keeps_model = "probe", "map", False

    def run(self) -> tuple[Result, None]:
        past = self.stream.until(self.stream.calendar.label(self.stream.last - 1))
        future, rng = texts_of(self.stream, self.stream.last), np.random.default_rng(self.seed)
        result: Result = {"real": {}, "shuffled": {}, "moves": []}

        def by_text(model: Any) -> list[float]:
            return model.word_scores(future).groupby("text")["log_probability"].sum().tolist()

        with carrying_forward():
            for source in self.sources:
                model: Any = tilm.train(past, influence=source, seed=self.seed, **self.settings)
                (track,) = model.tracks
                shuffled = replace(track, shares=rng.permutation(track.shares))
                result["real"][source.name] = by_text(model)
                result["shuffled"][source.name] = by_text(retrained(model, shuffled))
                if self.explain:
                    result["moves"] += [[source.name, *row] for row in moves(model, future.last)]
            result["clock"] = by_text(retrained(model, clock(model, future.last)))
        return result, None


def clock(model: "NeuralModel", period: int) -> TopicTrack:
    """A history that holds the period's number in place of every share."""
    (track,), first = model.tracks, model.stream.first - model.settings.window
    times = np.arange(first, period, dtype=float)[:, None].repeat(len(track.usual), axis=1)
    return replace(track, first=first, shares=times)


def retrained(model: "NeuralModel", track: TopicTrack) -> "NeuralModel":
    """The same fit again, reading another history."""
    from tilm.models.fitting import run_epochs
    from tilm.models.neural import NeuralModel
    from tilm.support.devices import seeded

    stream, settings, device = model.stream, model.settings, model.device
    periods = np.unique(stream.numbers)
    extractor = HistoryExtractor.fit([track], settings.window, periods, settings.standardise)
    with seeded(settings.seed, device):
        control = NeuralModel(stream, settings, model.generators, device, extractor)
    list(run_epochs(control, model.epochs, "control"))
    return control


def moves(model: "NeuralModel", period: int) -> list[tuple[str, float, str]]:
    """For each source topic: its name, how far it moves the target's words, and which rise most.

    The topic is raised by one deviation throughout the history. The distance is the share of
    probability that changes hands, in the mean prediction along the latest training texts.
    """
    import torch

    from tilm.fast.prefix_tree import scoring_batches

    assert model.extractor
    texts = model.vocabulary.encode(model.tokenized[-PROBE_TEXTS:])
    context = model.extractor([period])

    @torch.no_grad()
    def word_shares(history: np.ndarray) -> np.ndarray:
        total = np.zeros(len(model.vocabulary))
        for _, batch in scoring_batches(texts, history, np.zeros_like(texts.lengths)):
            words, targets, histories = batch.to(model.device)
            logits = model.network(words, histories)[targets != PADDING]
            total += logits.softmax(1).sum(0).cpu().numpy()
        return total / len(texts.targets)

    words, names = model.vocabulary.words, model.tracks[0].topics.names()
    content = {word for text in topic_documents(model.stream.texts) for word in text}
    before, is_content, rows = word_shares(context), np.isin(words, list(content)), []
    for topic, name in enumerate(names):
        raised = context.copy()
        raised[0, topic :: len(names)] += 1
        after = word_shares(raised)
        rise = (after - before) * np.abs(np.log(after / before)) * is_content
        risers = ", ".join(words[word] for word in np.argsort(-rise)[:WORDS_SHOWN])
        rows.append((name, float(np.abs(after - before).sum() / 2), risers))
    return rows
