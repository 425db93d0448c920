"""The texts of several streams, in word numbers, with a stream and a period for each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tilm.paper.streams import Stream
from tilm.paper.text import Encoded, Vocabulary, tokenize


@dataclass(frozen=True)
class Panel:
    texts: Encoded
    stream: np.ndarray
    period: np.ndarray

    @classmethod
    def of(cls, streams: Sequence[Stream | None], vocabulary: Vocabulary) -> "Panel":
        """A stream's number is its place in `streams`. None holds the place of an empty one."""
        present = [(number, stream) for number, stream in enumerate(streams) if stream]
        nothing = np.zeros(0, np.int64)
        return cls(
            vocabulary.encode([tokenize(text) for _, stream in present for text in stream.texts]),
            np.concatenate(
                [nothing, *(np.full(len(stream), number) for number, stream in present)]
            ),
            np.concatenate([nothing, *(stream.numbers for _, stream in present)]),
        )

    def __add__(self, other: "Panel") -> "Panel":
        words = np.append(self.texts.words, other.texts.words)
        texts = Encoded(words, np.append(self.texts.lengths, other.texts.lengths))
        return Panel(
            texts, np.append(self.stream, other.stream), np.append(self.period, other.period)
        )

    def where(self, keep: np.ndarray) -> "Panel":
        texts = Encoded(self.texts.words[keep[self.texts.text_of_word]], self.texts.lengths[keep])
        return Panel(texts, self.stream[keep], self.period[keep])

    def by_prediction(self, values: np.ndarray) -> np.ndarray:
        """Repeat each text's value for each of its words and its end marker."""
        return np.repeat(values, self.texts.lengths + 1, axis=0)

    def weights(self, half_life: float) -> np.ndarray:
        """1 for the texts of the latest period, halving with every `half_life` periods of age."""
        return 0.5 ** ((self.period.max(initial=-(2**62)) - self.period) / half_life)
