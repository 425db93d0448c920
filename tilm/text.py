"""From text to words to word numbers, and back."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, pairwise, repeat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# The start marker # is only ever read and the end marker * only ever written: one number serves.
MARKER, UNKNOWN = 0, 1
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
_ASCII = bytes(ord(_spaced(chr(code).lower())) if code < 128 else code for code in range(256))
END_OF_TEXT = b"\xff"  # no UTF-8 text holds this byte


def _utf8(text: str) -> bytes:
    if not text.isascii():
        text = "".join(map(_spaced, unicodedata.normalize("NFKC", text).lower()))
    return text.encode()


def tokenize(text: str) -> list[str]:
    """Lower-case runs of letters and digits. In scripts without spaces, a character is a word."""
    return _utf8(text).translate(_ASCII).decode().split()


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
        first, lengths = self.lengths[:start].sum(), self.lengths[start:stop]
        return Encoded(self.words[first : first + lengths.sum()], lengths)

    @property
    def text_of_word(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @property
    def inputs(self) -> np.ndarray:
        """What a language model reads: each text after a start marker."""
        return np.insert(self.words, self.lengths.cumsum() - self.lengths, MARKER)

    @property
    def targets(self) -> np.ndarray:
        """What it must predict: each text, then an end marker."""
        return np.insert(self.words, self.lengths.cumsum(), MARKER)


def number_words(texts: Iterable[str]) -> Encoded:
    """Tokenise many texts at once, and number the words from 1 in the order of first use."""
    run = (b" %b " % END_OF_TEXT).join([b"", *map(_utf8, texts), b""]).translate(_ASCII).strip()
    words = pc.ascii_split_whitespace(pa.array([run], pa.large_binary()).view(pa.large_string()))
    numbers = words.values.dictionary_encode().indices.to_numpy()
    return Encoded(numbers[numbers > 0].astype(np.int64), np.diff((numbers == 0).nonzero()[0]) - 1)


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
