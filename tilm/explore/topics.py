"""Reading fitted topics: whether another seed finds them, their texts, and their movement."""

from collections.abc import Sequence

import numpy as np

from tilm.forecast.movement import Movement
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


def in_words(movement: Movement) -> str:
    """The end of a sentence: how many topics move, and the plainest rise, fall and peak."""
    if not movement.moving.any():
        return "no topic moves by more than chance."
    shares = movement.shares.drop(movement.partial).dropna()
    third = max(len(shares) // 3, 1)
    change = (shares.tail(third).mean() - shares.head(third).mean()).abs()
    said = [f"{movement.moving.sum()} of {len(movement.moving)} topics move by more than chance"]
    for sign, verb in ((1, "rises"), (-1, "falls")):
        if (movement.trend == sign).any():
            said.append(f"“{change[movement.trend == sign].idxmax()}” {verb} most")
    peaks = (shares - shares.mean())[movement.unusual > 0].stack().dropna()
    if len(peaks):
        period, topic = peaks.idxmax()
        said.append(f"“{topic}” peaks in {period}")
    return "; ".join(said) + "."
