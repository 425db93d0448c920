"""Made-up streams in which one really does influence another."""

import numpy as np

from tilm.paper.streams import Stream

THEMES = {
    "sea": "wave tide harbour sail anchor reef shore gull salt current",
    "sky": "cloud star comet moon thunder wind rain dawn orbit eclipse",
    "farm": "wheat barn plough sheep orchard harvest meadow seed fence mill",
}
FIRST_YEAR, TEXTS_A_YEAR, WORDS_A_TEXT = 1901, 40, 4


def made_up_streams(years: int = 60, seed: int = 0) -> tuple[Stream, Stream, Stream]:
    """(follower, leader, placebo). Each text is about one theme.

    The leader and the placebo draw a new mix of themes every year. The follower repeats the
    leader's mix of the year before, so its own past says nothing of its future.
    """
    rng = np.random.default_rng(seed)
    words = np.array([theme.split() for theme in THEMES.values()])
    leading, unrelated = rng.dirichlet(np.full(len(THEMES), 0.3), size=(2, years + 1))

    def stream(name: str, mixes: np.ndarray) -> Stream:
        themes = np.concatenate([rng.choice(len(THEMES), TEXTS_A_YEAR, p=mix) for mix in mixes])
        texts = [" ".join(rng.choice(words[theme], WORDS_A_TEXT)) for theme in themes]
        return Stream(FIRST_YEAR + np.arange(len(texts)) // TEXTS_A_YEAR, texts, name=name)

    return (
        stream("follower", leading[:-1]),
        stream("leader", leading[1:]),
        stream("placebo", unrelated[1:]),
    )
