"""How well a topic's words belong together."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from tilm.paper.streams import texts_in
from tilm.paper.text import Encoded, tokenize
from tilm.paper.topics import TopicGenerator

EPSILON = 1e-12  # as in gensim, for pairs that never meet


def coherence(topics: TopicGenerator, texts: Iterable[str], top: int = 10) -> np.ndarray:
    """Each topic's mean NPMI over pairs of its top words: 1 if they always share a text, 0 if
    as often as chance has it, and towards -1 if never."""
    index = {word: number for number, word in enumerate(topics.words)}
    encoded = Encoded.of(
        [tokenize(text) for text in texts_in("texts", texts)], index, other=len(index)
    )
    shape = (len(encoded.lengths), len(index) + 1)
    has = sparse.csc_array(
        (np.ones(len(encoded.words)), (encoded.text_of_word, encoded.words)), shape
    )
    scores = []
    for words in topics.top_words(top).to_numpy():
        columns = has[:, [index[word] for word in words]].sign()
        together = (columns.T @ columns).toarray() / shape[0] + EPSILON
        by_chance = np.outer(together.diagonal(), together.diagonal())
        npmi = np.log(together / by_chance) / -np.log(together)
        scores.append(npmi[np.triu_indices(len(words), 1)].mean())
    return np.array(scores)
