"""The Topic Generator (section 3.3): LDA topics, and their shares θ in each period."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from tilm.paper.stop_words import StopWords, choose_stop_words
from tilm.paper.streams import Stream, Streams, check_streams
from tilm.paper.text import Encoded, tokenize
from tilm.support.errors import TilmError, check_choice, check_seed, check_texts, check_whole
from tilm.support.progress import progress

ALPHA, BETA = 0.1, 0.05
MAX_TOPICS = 500
FEWEST_SWEEPS, MOST_SWEEPS = 100, 300
GIBBS_DRAWS = 60_000_000  # words x sweeps: a large corpus gets fewer sweeps
GENSIM_PASSES = 20
SHARE_ROUNDS = 20
TEXTS_AT_ONCE = 1024
FITS_KEPT = 8

recent_fits: dict[tuple, tuple[list[str], np.ndarray]] = {}


@dataclass(frozen=True, eq=False)
class TopicGenerator:
    """Fitted topics, and the streams that they were fitted on."""

    words: list[str]
    topic_word: np.ndarray  # (topics, words); each row sums to 1
    streams: Sequence[Stream] = ()

    @cached_property
    def shares(self) -> pd.DataFrame:
        """θ for each period of the fitted streams: (periods, topics)."""
        return self.shares_of(self.streams)

    def shares_of(self, streams: Streams) -> pd.DataFrame:
        """The mean shares of each period's texts. An empty period repeats the one before."""
        streams = check_streams("streams", streams)
        by_text = np.concatenate([self.text_shares(stream.texts) for stream in streams])
        numbers = np.concatenate([stream.numbers for stream in streams])
        timeline = np.arange(numbers.min(), numbers.max() + 1)
        shares = pd.DataFrame(by_text).groupby(numbers).mean().reindex(timeline).ffill()
        return shares.set_axis(streams[0].calendar.labels(timeline)).rename_axis(columns="topic")

    def text_shares(self, texts: Iterable[str]) -> np.ndarray:
        """Dense topic shares of each text, the same on every call: (texts, topics)."""
        texts = check_texts("texts", texts)
        shares = np.empty((len(texts), len(self.topic_word)))
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            block = slice(start, start + TEXTS_AT_ONCE)
            shares[block] = self._fold_in(texts[block])
        return shares

    def _fold_in(self, texts: list[str]) -> np.ndarray:
        """Split each word among the topics by share x p(word | topic), recount, and repeat."""
        index, topics = self._index, len(self.topic_word)
        known = [[word for word in tokenize(text) if word in index] for text in texts]
        encoded = Encoded.of(known, index, other=-1)
        likelihood = self._word_topic[encoded.words]  # (words in the texts, topics)
        owner, starts = encoded.text_of_word, np.append(0, encoded.lengths.cumsum())
        sum_by_text = sparse.csr_array(
            (np.ones(len(owner)), np.arange(len(owner)), starts), shape=(len(texts), len(owner))
        )
        counts = np.ones((len(texts), topics))
        for _ in range(SHARE_ROUNDS):
            sum_by_text.data = 1 / np.einsum("wk,wk->w", counts.take(owner, axis=0), likelihood)
            counts = ALPHA + counts * (sum_by_text @ likelihood)
        return counts / counts.sum(axis=1, keepdims=True)

    @cached_property
    def _index(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    @cached_property
    def _word_topic(self) -> np.ndarray:
        return np.ascontiguousarray(self.topic_word.T, dtype=np.float64)

    def top_words(self, n: int = 5) -> pd.DataFrame:
        """The `n` likeliest words of each topic: (topics, n)."""
        best = np.argsort(-self.topic_word, kind="stable")[:, : check_whole("n", n, 1, 10**6)]
        table = pd.DataFrame([[self.words[word] for word in row] for row in best])
        return table.rename(columns=lambda rank: rank + 1).rename_axis(index="topic")

    def names(self, n: int = 3) -> list[str]:
        return [f"{topic}: {', '.join(words)}" for topic, words in self.top_words(n).iterrows()]

    def __repr__(self) -> str:
        return f"TopicGenerator({len(self.topic_word)} topics over {len(self.words):,} words)"


def fit_topics(
    streams: Streams,
    n: int = 15,
    seed: int = 0,
    method: str = "gibbs",
    stop_words: StopWords = None,
) -> TopicGenerator:
    """Fit LDA with `n` topics on one stream, or on several pooled."""
    streams = check_streams("streams", streams)
    n, seed = check_whole("the number of topics", n, 2, MAX_TOPICS), check_seed(seed)
    fit = METHODS[check_choice("method", method, METHODS)]
    documents = topic_documents((text for stream in streams for text in stream.texts), stop_words)
    distinct = len({word for document in documents for word in document})
    if distinct < n:
        raise TilmError(
            f"{', '.join(map(repr, streams))} has {distinct} content words that occur twice, "
            f"too few for {n} topics; add texts or ask for fewer topics."
        )
    words, topic_word = _remembered(fit, documents, n, seed)
    topic_word = topic_word.astype(np.float64)
    return TopicGenerator(words, topic_word / topic_word.sum(axis=1, keepdims=True), streams)


def _remembered(fit: Any, documents: list[list[str]], n: int, seed: int) -> Any:
    """Several models of one stream need the same topics, so the latest fits are kept."""
    digest = hashlib.sha256("\n".join(map(" ".join, documents)).encode()).digest()
    key = (fit, digest, n, seed)
    words, topic_word = recent_fits.get(key) or fit(documents, n, seed)
    recent_fits[key] = words, topic_word
    for old in list(recent_fits)[:-FITS_KEPT]:
        recent_fits.pop(old, None)
    return list(words), topic_word


def topic_documents(texts: Iterable[str], stop_words: StopWords = None) -> list[list[str]]:
    """What LDA reads: each text without stop words, numbers and words that occur only once."""
    tokenized = [tokenize(text) for text in texts]
    counts = Counter(chain.from_iterable(tokenized))
    content = {word for word, count in counts.items() if count > 1 and not word.isdigit()}
    content -= choose_stop_words(stop_words, counts)
    documents = ([word for word in words if word in content] for words in tokenized)
    return [document for document in documents if document]


def _gibbs(documents: list[list[str]], n: int, seed: int) -> tuple[list[str], np.ndarray]:
    import tomotopy

    lda = tomotopy.LDAModel(k=n, alpha=ALPHA, eta=BETA, seed=seed)
    lda.optim_interval = 0  # or tomotopy re-estimates alpha
    for document in documents:
        lda.add_doc(document)
    sweeps = int(np.clip(GIBBS_DRAWS / sum(map(len, documents)), FEWEST_SWEEPS, MOST_SWEEPS))
    for _ in progress("topics", sweeps // 10, range(sweeps // 10)):
        lda.train(10, workers=1)  # more workers would not repeat themselves
    return list(lda.used_vocabs), np.array([lda.get_topic_word_dist(topic) for topic in range(n)])


def _gensim(documents: list[list[str]], n: int, seed: int) -> tuple[list[str], np.ndarray]:
    from gensim.corpora import Dictionary
    from gensim.models import LdaModel

    dictionary = Dictionary(documents)
    bags = [dictionary.doc2bow(document) for document in documents]
    settings: dict[str, Any] = {"alpha": ALPHA, "eta": BETA, "eval_every": None}
    with progress("topics", len(bags) * GENSIM_PASSES) as bar:
        lda = LdaModel(
            _Watched(bags, bar), n, dictionary, passes=GENSIM_PASSES, random_state=seed, **settings
        )
    return [dictionary[number] for number in range(len(dictionary))], lda.get_topics()


class _Watched(list):
    """A corpus that moves a progress bar as gensim reads it."""

    def __init__(self, bags: list, bar: Any) -> None:
        super().__init__(bags)
        self.bar = bar

    def __iter__(self) -> Any:
        for bag in super().__iter__():
            self.bar.update()
            yield bag


METHODS = {"gibbs": _gibbs, "gensim": _gensim}
