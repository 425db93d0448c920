"""Algorithm 2 of `paper/metrics.py`, with the scores of all pairs as one sparse product."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz.distance import LCSseq
from rapidfuzz.process import cdist
from scipy import sparse

from tilm.paper.metrics import TIE, share_without_a_match
from tilm.paper.text import ASCII_SPACED, Encoded, spaced_bytes
from tilm.support.errors import check_choice, check_some_texts, check_whole

END_OF_TEXT = b"\xff"  # no UTF-8 text holds this byte
PAIRS_AT_ONCE = 2_000_000
SMOOTHINGS = ("method1", "none", "skip")
ABSENT = 0  # the number of every reference word that no sample has

# (samples, references) -> the score of every pair
PairScores = Callable[[Encoded, Encoded], np.ndarray]


def time_aware_bleu(
    samples: Iterable[str], references: Iterable[str], order: int = 4, smoothing: str = "method1"
) -> float:
    """Algorithm 2 with BLEU-`order`, for the samples and real texts of one period.

    An n-gram order with no match counts as 0.1 matches ("method1", as in NLTK), makes the score
    zero ("none"), or is left out with all higher orders ("skip", as in NLTK up to 3.2.5).
    """
    order = check_whole("order", order, 1, 4)
    smoothing = check_choice("smoothing", smoothing, SMOOTHINGS)
    scores = partial(bleu, order=order, smoothing=smoothing)
    return float(matched_scores(samples, references, scores).mean())


def time_aware_rouge(
    samples: Iterable[str], references: Iterable[str], variant: str | int = "L"
) -> float:
    """Algorithm 2 with the F1 of ROUGE-1, ROUGE-2 or ROUGE-L."""
    variant = check_choice("variant", str(variant), ("1", "2", "l"))
    scores = rouge_l if variant == "l" else partial(rouge_n, order=int(variant))
    return float(matched_scores(samples, references, scores).mean())


def matched_scores(
    samples: Iterable[str], references: Iterable[str], scores: PairScores
) -> np.ndarray:
    """Each sample in turn takes the first best unused reference. Once all are used, all return."""
    written = check_some_texts("samples", samples)
    real = check_some_texts("references", references)
    barred = np.zeros(len(real))
    taken: list[float] = []
    for block in _pair_scores(written, real, scores):
        favourites = (block >= block.max(axis=1, keepdims=True) * (1 - TIE)).argmax(axis=1)
        for row, choice in zip(block, favourites.tolist(), strict=True):
            if len(taken) % len(real) == 0:
                barred[:] = 0
            if barred[choice]:
                row += barred
                choice = (row >= row[row.argmax()] * (1 - TIE)).argmax()
            barred[choice] = -np.inf
            taken.append(row[choice])
    return np.array(taken)


def _pair_scores(written: list[str], real: list[str], scores: PairScores) -> Iterator[np.ndarray]:
    """The (samples, references) table of scores, a block of rows at a time."""
    texts, rows = number_words(written + real), max(1, PAIRS_AT_ONCE // len(real))
    samples, references = texts.part(0, len(written)), texts.part(len(written), len(texts.lengths))
    references.words[:] *= references.words <= samples.words.max(initial=0)  # the rest are ABSENT
    for start in range(0, len(written), rows):
        yield scores(samples.part(start, start + rows), references)


def number_words(texts: Iterable[str]) -> Encoded:
    """Tokenise many texts at once, and number the words from 1 in the order of first use."""
    run = (b" %b " % END_OF_TEXT).join([b"", *map(spaced_bytes, texts), b""])
    run = run.translate(ASCII_SPACED).strip()
    words = pc.ascii_split_whitespace(pa.array([run], pa.large_binary()).view(pa.large_string()))
    numbers = words.values.dictionary_encode().indices.to_numpy()  # END_OF_TEXT comes first: 0
    lengths = np.diff(np.flatnonzero(numbers == 0)) - 1
    return Encoded(numbers[numbers > 0].astype(np.int64), lengths)


def bleu(samples: Encoded, references: Encoded, order: int, smoothing: str) -> np.ndarray:
    lengths = samples.lengths[:, None]
    log_score = np.minimum(1 - references.lengths / np.maximum(lengths, 1), 0)  # brevity penalty
    for n, matches in enumerate(_ngram_matches(samples, references, order), start=1):
        ngrams = np.maximum(lengths - n + 1, 1)
        no_match = share_without_a_match(ngrams, smoothing)
        log_score += np.log(np.where(matches > 0, matches / ngrams, no_match)) / order
        if n == 1:
            log_score[matches == 0] = -np.inf
    return np.exp(log_score)


def rouge_n(samples: Encoded, references: Encoded, order: int) -> np.ndarray:
    *_, matches = _ngram_matches(samples, references, order)
    ngrams = (np.maximum(texts.lengths - order + 1, 0) for texts in (samples, references))
    return _f1(matches, *ngrams)


def rouge_l(samples: Encoded, references: Encoded) -> np.ndarray:
    common = cdist(as_strings(samples), as_strings(references), scorer=LCSseq.similarity)
    return _f1(common, samples.lengths, references.lengths)


def _f1(matches: np.ndarray, sample_sizes: np.ndarray, reference_sizes: np.ndarray) -> np.ndarray:
    return matches / (np.maximum(sample_sizes, 1)[:, None] / 2 + reference_sizes / 2)


def as_strings(texts: Encoded) -> list[str]:
    """One character for each word, which is what rapidfuzz compares fastest."""
    joined = texts.words.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
    ends = texts.lengths.cumsum().tolist()
    return [joined[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _ngram_matches(samples: Encoded, references: Encoded, order: int) -> Iterator[np.ndarray]:
    """For n = 1 to `order`, the clipped n-gram matches of every pair: (samples, references)."""
    rows = len(samples.lengths)
    both = Encoded(
        np.append(samples.words, references.words), np.append(samples.lengths, references.lengths)
    )
    words, text = both.targets, np.repeat(np.arange(len(both.lengths)), both.lengths + 1)
    ends = np.flatnonzero(words != ABSENT)  # end markers share that number: no n-gram spans texts
    ngram = words[ends]
    for _ in range(order):
        # "the" twice in a text becomes (the, 1st) and (the, 2nd): a plain product then clips.
        by_ngram = np.argsort(ngram, kind="stable")
        ends, ngram, owner = ends[by_ngram], ngram[by_ngram], text[ends[by_ngram]]
        steps = np.arange(len(ends))
        new_ngram = np.diff(ngram, prepend=-1) != 0
        new_text = new_ngram | (np.diff(owner, prepend=-1) != 0)
        ngram = np.maximum.accumulate(steps * new_ngram)
        column = ngram + steps - np.maximum.accumulate(steps * new_text)
        has = sparse.csr_array(
            (np.ones(len(ends), np.int32), (owner, column)),
            shape=(len(both.lengths), len(ends) + 1),
        )
        yield (has[:rows] @ has[rows:].T).toarray()
        longer = words[ends + 1] != ABSENT
        ends = ends[longer] + 1
        ngram = ngram[longer] << 32 | words[ends]
