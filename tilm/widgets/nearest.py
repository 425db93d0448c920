"""The real text that a sample is closest to."""

from collections.abc import Sequence
from dataclasses import dataclass

from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from tilm.fast.ngrams import as_strings
from tilm.paper.metrics import Originals
from tilm.paper.streams import Stream
from tilm.paper.text import Vocabulary, tokenize


@dataclass(frozen=True)
class Match:
    sample: str
    copied: bool
    real: str
    origin: str  # the real text's period, with its stream if there are several


class RealTexts:
    def __init__(self, streams: Sequence[Stream]) -> None:
        self.texts = [text for stream in streams for text in stream.texts]
        self.origins = [
            f"{stream.name} {period}" if len(streams) > 1 else str(period)
            for stream in streams
            for period in stream.calendar.labels(stream.numbers).astype(str)
        ]
        self.originals = Originals(self.texts)
        tokenized = [tokenize(text) for text in self.texts]
        self.vocabulary = Vocabulary.of(tokenized, min_count=1)
        self.strings = as_strings(self.vocabulary.encode(tokenized))

    def nearest(self, samples: Sequence[str]) -> list[Match]:
        """By ROUGE-L, which is rapidfuzz's Indel similarity."""
        written = as_strings(self.vocabulary.encode([tokenize(text) for text in samples]))
        best = cdist(written, self.strings, scorer=Indel.normalized_similarity).argmax(axis=1)
        return [
            Match(sample, bool(copied), self.texts[row], self.origins[row])
            for sample, copied, row in zip(
                samples, self.originals.copied(samples), best, strict=True
            )
        ]
