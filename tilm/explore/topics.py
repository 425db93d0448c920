"""Two checks on fitted topics: whether another seed finds them, and what their texts say."""

from collections.abc import Sequence

import numpy as np

from tilm.paper.topics import TopicGenerator

TOP_WORDS, SHARED_WORDS = 10, 5
LONGEST_EXAMPLE = 140  # characters


def recurring(topics: TopicGenerator, again: TopicGenerator) -> np.ndarray:
    """For each topic, whether some topic of the other fit has half of its ten top words."""
    ours, theirs = (list(map(set, fit.top_words(TOP_WORDS).to_numpy())) for fit in (topics, again))
    shared = np.array([[len(one & other) for other in theirs] for one in ours])
    return shared.max(axis=1) >= SHARED_WORDS


def typical_texts(topics: TopicGenerator, texts: Sequence[str]) -> list[str]:
    """For each topic, the start of the text that is most purely about it."""
    purest = topics.text_shares(texts).argmax(axis=0)
    lines = [" ".join(texts[row].split()) for row in purest]
    return [
        line if len(line) <= LONGEST_EXAMPLE else line[:LONGEST_EXAMPLE] + "…" for line in lines
    ]
