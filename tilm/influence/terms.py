"""The texts of all streams as one table of terms: words, names such as C++, and phrases."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from tilm.paper.stop_words import StopWords, choose_stop_words
from tilm.paper.streams import Stream, without_links
from tilm.paper.text import tokenize

NAME = re.compile(
    r"""(?<![a-z0-9])(
        (?:[a-z]\.)+[a-z]\.?                     # U.S.
        | [a-z]+(?:\+\+[0-9]*|\#)                # C++, C#
        | [a-z]+-[0-9]+(?:\.[0-9]+)*[a-z]?       # GPT-4, GPT-3.5
        | [a-z]?[0-9]+(?:\.[0-9]+)+              # 3.5
        | [a-z]*\.(?:js|net|io|ai|com|org)       # Node.js, .NET
        | [a-z]{1,2}&[a-z]                       # AT&T
    )(?![a-z0-9])""",
    re.VERBOSE,
)
PLAIN_WORD = re.compile(r"[\"'(#]?([A-Za-z0-9]+)[\"').,:;?!]*")
INITIALS = re.compile(r"(?:[a-z]\.)+[a-z]")
FEWEST_PHRASE_USES = 5


@dataclass(frozen=True)
class Corpus:
    """A row for each text, in order of time. Among equal times the order is random."""

    texts: np.ndarray
    times: np.ndarray
    owners: np.ndarray  # the number of each text's stream
    terms: list[str]  # the words, then the phrases
    word_count: int
    uses: sparse.csr_array  # (texts, terms): 1 where a text has the term

    @classmethod
    def of(cls, streams: Sequence[Stream], stop_words: StopWords, seed: int) -> "Corpus":
        times = np.concatenate([stream.times for stream in streams])
        owners = np.repeat(np.arange(len(streams)), [len(stream) for stream in streams])
        texts = np.array([text for stream in streams for text in stream.texts], dtype=object)
        shuffled = np.random.default_rng(seed).permutation(len(texts))
        order = shuffled[np.argsort(times[shuffled], kind="stable")]

        vocabulary, words, rows = _numbered_words(texts[order])
        is_content = _is_content(vocabulary, np.bincount(words), stop_words)[words]
        phrases, phrase_uses = _phrases(vocabulary, words, rows, is_content, len(texts))
        word_uses = _table(rows[is_content], words[is_content], (len(texts), len(vocabulary)))
        uses = sparse.hstack([word_uses, phrase_uses], format="csr")
        terms = vocabulary + phrases
        return cls(texts[order], times[order], owners[order], terms, len(vocabulary), uses)


def words_of(text: str) -> list[str]:
    """Like `tokenize`, but names stay whole, and links and handles are left out."""
    if plain := PLAIN_WORD.fullmatch(text):  # nine in ten, and far quicker
        return [plain[1].lower()]
    pieces = NAME.split(without_links(unicodedata.normalize("NFKC", text).lower()))
    words = tokenize(pieces[0])
    for name, rest in zip(pieces[1::2], pieces[2::2], strict=True):
        words.append(name + "." if INITIALS.fullmatch(name) else name)  # U.S is U.S.
        words += tokenize(rest)
    return words


def _numbered_words(texts: np.ndarray) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The distinct words; then every word of every text as its number, and as its text's row."""
    chunks = pc.utf8_split_whitespace(pa.array(texts, pa.large_string()))
    # What stands between two spaces mostly recurs, so each such chunk is taken apart only once.
    encoded = chunks.flatten().dictionary_encode()
    numbers: dict[str, int] = {}
    words_by_chunk = [
        [numbers.setdefault(word, len(numbers)) for word in words_of(chunk)]
        for chunk in encoded.dictionary.to_pylist()
    ]
    words = pa.array(words_by_chunk, pa.list_(pa.int32())).take(encoded.indices)
    rows = chunks.value_parent_indices().take(words.value_parent_indices())
    return list(numbers), words.flatten().to_numpy(), rows.to_numpy().astype(np.int32)


def _is_content(vocabulary: list[str], counts: np.ndarray, wanted: StopWords) -> np.ndarray:
    stop_words = choose_stop_words(wanted, dict(zip(vocabulary, counts.tolist(), strict=True)))
    return np.array([word not in stop_words for word in vocabulary], dtype=bool)


def _phrases(
    vocabulary: list[str], words: np.ndarray, rows: np.ndarray, is_content: np.ndarray, texts: int
) -> tuple[list[str], sparse.csr_array]:
    """Two content words that often stand side by side, and the texts in which they do."""
    adjacent = is_content[:-1] & is_content[1:] & (rows[:-1] == rows[1:])
    codes = words[:-1][adjacent].astype(np.int64) * len(vocabulary) + words[1:][adjacent]
    distinct, counts = np.unique(codes, return_counts=True)
    common = distinct[counts >= FEWEST_PHRASE_USES]
    found = pc.index_in(pa.array(codes), pa.array(common)).fill_null(-1).to_numpy()
    firsts, seconds = np.divmod(common, len(vocabulary))
    phrases = [f"{vocabulary[a]} {vocabulary[b]}" for a, b in zip(firsts, seconds, strict=True)]
    return phrases, _table(rows[1:][adjacent][found >= 0], found[found >= 0], (texts, len(common)))


def _table(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    table = sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)
    table.data[:] = 1  # a term counts once in a text
    return table
