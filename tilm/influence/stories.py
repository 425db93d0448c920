"""Pairs of texts that tell the same story, found without comparing every text with every other.

The search is blind to which stream a text is in, so it cannot favour the larger one.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import sparse

from tilm.influence.terms import Corpus

LEAST_COSINE = 0.3
KEY_WORDS = 7  # of each text
NEIGHBOURS = 3  # later texts with the same two key words that each text is compared with
PAIRS_AT_ONCE = 200_000
ROW_BITS = 27  # room for a text's row; the rest of 64 bits holds two key words, hashed
SPREAD = np.uint64(0x9E3779B97F4A7C15)  # multiplying by it scatters numbers over all 64 bits


@dataclass(frozen=True)
class Stories:
    """Two rows of the corpus for each pair, and the cosine of their TF-IDF vectors."""

    earlier: np.ndarray
    later: np.ndarray
    cosine: np.ndarray

    def where(self, keep: np.ndarray) -> "Stories":
        return Stories(self.earlier[keep], self.later[keep], self.cosine[keep])


def find_stories(corpus: Corpus, reach: np.timedelta64) -> Stories:
    """Similar texts that are at most `reach` apart."""
    vectors = tf_idf(corpus.uses[:, : corpus.word_count])
    earlier, later = _candidates(_key_words(vectors), corpus.times, reach)
    cosine = np.empty(len(earlier), np.float32)
    for start in range(0, len(earlier), PAIRS_AT_ONCE):
        part = slice(start, start + PAIRS_AT_ONCE)
        cosine[part] = (vectors[earlier[part]] * vectors[later[part]]).sum(axis=1)
    return Stories(earlier, later, cosine).where(cosine > LEAST_COSINE)


def tf_idf(uses: sparse.csr_array) -> sparse.csr_array:
    """Each text as a vector of length 1, in which rare words weigh most."""
    texts_with = np.bincount(uses.indices, minlength=uses.shape[1])
    vectors = uses.copy()
    vectors.data *= np.log((1 + uses.shape[0]) / texts_with[uses.indices])
    lengths = np.sqrt(vectors.power(2).sum(axis=1))
    vectors.data /= np.repeat(lengths, np.diff(vectors.indptr))
    vectors.data[texts_with[uses.indices] == 1] = 0  # no other text can share these
    vectors.eliminate_zeros()
    return vectors


def _key_words(vectors: sparse.csr_array) -> np.ndarray:
    """Each text's weightiest words, in order of their numbers, after any -1: (texts, KEY_WORDS)."""
    rows = np.repeat(np.arange(vectors.shape[0]), np.diff(vectors.indptr))
    weightiest_first = np.argsort(rows - vectors.data.astype(float) / 2, kind="stable")
    rank = np.arange(len(rows)) - vectors.indptr[rows]
    kept = rank < KEY_WORDS
    keys = np.full((vectors.shape[0], KEY_WORDS), -1, np.int32)
    keys[rows[kept], rank[kept]] = vectors.indices[weightiest_first[kept]]
    return np.sort(keys, axis=1)


def _candidates(keys: np.ndarray, times: np.ndarray, reach: np.timedelta64) -> np.ndarray:
    """File each text under every two of its key words; then pair it with the next few there."""
    entries = []
    for first, second in combinations(keys.T, 2):
        rows = np.flatnonzero(first >= 0).astype(np.uint64)
        heading = (first[rows].astype(np.uint64) << 32 | second[rows].astype(np.uint64)) * SPREAD
        entries.append(heading >> ROW_BITS << ROW_BITS | rows)
    index = np.sort(np.concatenate(entries))  # by heading, and under each by time
    del entries
    headings, rows = index >> ROW_BITS, (index % 2**ROW_BITS).astype(np.int32)

    found = []
    for step in range(1, NEIGHBOURS + 1):
        same = np.flatnonzero(headings[:-step] == headings[step:])
        earlier, later = rows[same], rows[same + step]
        near = (times[later] - times[earlier] <= reach) & (earlier != later)
        found.append(earlier[near].astype(np.int64) * len(keys) + later[near])
    codes = np.sort(np.concatenate(found))
    is_new = np.diff(codes, prepend=-1) > 0
    return np.array(np.divmod(codes[is_new], len(keys)), dtype=np.int32)
