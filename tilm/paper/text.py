"""From text to words to word numbers, and back."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain, pairwise, repeat

import numpy as np

from tilm.support.errors import TilmError

# The start marker # is only ever read and the end marker * only ever written: one number serves.
MARKER, UNKNOWN = 0, 1
PADDING = -100  # no word: it fills a short text up to the length of its batch
SPECIAL_WORDS = ("<marker>", "<unk>")
UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")


@cache
def _unspaced(character: str) -> bool:
    return unicodedata.name(character, "").startswith(UNSPACED_SCRIPTS)


@cache
def _spaced(character: str) -> str:
    """A character as it stands in a word, or with the spaces that end one."""
    if unicodedata.category(character)[0] not in "LMN" or "\ufe00" <= character <= "\ufe0f":
        return " "  # punctuation, symbols and the selectors that follow emoji
    return f" {character} " if _unspaced(character) else character


# The same rule as a table on UTF-8 bytes, which is ten times as fast where it applies.
ASCII_SPACED = bytes(ord(_spaced(chr(code).lower())) if code < 128 else code for code in range(256))


def spaced_bytes(text: str) -> bytes:
    """The text as UTF-8. An ASCII text is left for the table."""
    if not text.isascii():
        text = "".join(map(_spaced, unicodedata.normalize("NFKC", text).lower()))
    return text.encode()


def tokenize(text: str) -> list[str]:
    """Lower-case runs of letters and digits. In scripts without spaces, a character is a word."""
    if not isinstance(text, str):
        raise TilmError(f"The text is {text!r}; give a string, and leave out missing values.")
    return spaced_bytes(text).translate(ASCII_SPACED).decode().split()


def wording(text: str) -> str:
    """The same for two texts that differ only in letter case and punctuation."""
    return " ".join(tokenize(text))


def detokenize(words: Sequence[str]) -> str:
    text = " ".join(words)
    if text.isascii():
        return text
    gaps = ["" if _unspaced(a[0]) and _unspaced(b[0]) else " " for a, b in pairwise(words)]
    return words[0] + "".join(gap + word for gap, word in zip(gaps, words[1:], strict=True))


@dataclass(frozen=True)
class Encoded:
    """Many texts as one run of word numbers, with each text's length."""

    words: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[Sequence[str]], index: dict[str, int], other: int) -> "Encoded":
        numbers = map(index.get, chain.from_iterable(texts), repeat(other))
        return cls(np.fromiter(numbers, np.int64), np.fromiter(map(len, texts), np.int64))

    def part(self, start: int, stop: int) -> "Encoded":
        first = self.lengths[:start].sum()
        lengths = self.lengths[start:stop]
        return Encoded(self.words[first : first + lengths.sum()], lengths)

    @property
    def text_of_word(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @property
    def inputs(self) -> np.ndarray:
        """What a language model reads: each text after a start marker."""
        return np.insert(self.words, self.lengths.cumsum() - self.lengths, MARKER)

    @cached_property
    def targets(self) -> np.ndarray:
        """What it must predict: each text, then an end marker."""
        return np.insert(self.words, self.lengths.cumsum(), MARKER)

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each text begins in `inputs` and in `targets`."""
        predictions = self.lengths + 1
        return predictions.cumsum() - predictions

    def places(self, rows: np.ndarray) -> np.ndarray:
        """Where the predictions of these texts stand in `targets`, padded: (texts, steps)."""
        steps = np.arange(self.lengths[rows].max() + 1)
        has_ended = steps > self.lengths[rows, None]
        return np.where(has_ended, PADDING, self.starts[rows, None] + steps)

    def padded_targets(self, rows: np.ndarray) -> np.ndarray:
        """The targets of these texts, filled up to the longest: (texts, steps)."""
        places = self.places(rows)
        return np.where(places == PADDING, PADDING, self.targets[places.clip(min=0)])


class Vocabulary:
    """The marker, the unknown word, then the words seen `min_count` times, commonest first."""

    def __init__(self, counts: dict[str, int], min_count: int) -> None:
        self.counts = dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))
        kept = (word for word, count in self.counts.items() if count >= min_count)
        self.words = [*SPECIAL_WORDS, *kept]
        self.index = {word: number for number, word in enumerate(self.words)}

    @classmethod
    def of(cls, texts: Iterable[Sequence[str]], min_count: int) -> "Vocabulary":
        return cls(Counter(chain.from_iterable(texts)), min_count)

    def encode(self, texts: Sequence[Sequence[str]]) -> Encoded:
        return Encoded.of(texts, self.index, UNKNOWN)

    def __len__(self) -> int:
        return len(self.words)
