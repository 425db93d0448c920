"""One target's column of the influence map: TILM-EI from each source, and its two controls."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

import tilm
from tilm.errors import carrying_forward
from tilm.history import HistoryExtractor, TopicTrack
from tilm.streams import Stream
from tilm.study.protocols import Result, texts_of
from tilm.topics import topic_documents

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
    from tilm.models.neural import NeuralModel
    from tilm.models.training import fit

    stream, settings, device = model.stream, model.settings, model.device
    periods = np.unique(stream.numbers)
    extractor = HistoryExtractor.fit([track], settings.window, periods, settings.standardise)

    def untrained(texts: Stream) -> NeuralModel:
        return NeuralModel(texts, settings, extractor, tilm.InfluenceGenerator, device)

    return fit(untrained, stream, settings, device, on_epoch=None)


def moves(model: "NeuralModel", period: int) -> list[tuple[str, float, str]]:
    """For each source topic: its name, how far it moves the target's words, and which rise most.

    The topic is raised by one deviation throughout the history. The distance is the share of
    probability that changes hands, in the mean prediction along the latest training texts.
    """
    import torch

    from tilm.models.prefix_tree import scoring_trees

    texts = model.vocabulary.encode(model.tokenized[-PROBE_TEXTS:])
    trees = list(scoring_trees(texts, np.zeros_like(texts.lengths), model.device))
    context, _ = model.contexts(np.array([period]), np.random.default_rng(0), [])

    @torch.inference_mode()
    def word_shares(history: torch.Tensor) -> np.ndarray:
        generator, influence = model.network.sequence_generator, model.network(history)
        totals = [
            tree.visits.float() @ generator.distributions(tree, *influence)(slice(None))
            for tree in trees
        ]
        return torch.stack(totals).sum(0).cpu().numpy() / len(texts.targets)

    words, names = model.vocabulary.words, model.tracks[0].topics.names()
    content = {word for text in topic_documents(model.stream.texts) for word in text}
    before, is_content, rows = word_shares(context), np.isin(words, list(content)), []
    for topic, name in enumerate(names):
        raised = context.clone()
        raised[0, topic :: len(names)] += 1
        after = word_shares(raised)
        rise = (after - before) * np.abs(np.log(after / before)) * is_content
        risers = ", ".join(words[word] for word in np.argsort(-rise)[:WORDS_SHOWN])
        rows.append((name, float(np.abs(after - before).sum() / 2), risers))
    return rows
