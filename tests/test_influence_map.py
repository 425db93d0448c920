import numpy as np
import pytest

from tilm.datasets.made_up import THEMES, made_up_streams
from tilm.study.influence_map import _lead, influence_map


def test_luck_alone_passes_one_time_in_twenty():
    """Fits that differ only by the luck of training, which is far larger than that of the texts."""
    rng, words, passed = np.random.default_rng(0), np.full(100, 10), []
    for _ in range(300):
        fits = rng.normal(size=(2, 3, 1)) + rng.normal(size=(2, 3, 100))
        passed.append(_lead(fits[0], fits[1], words).p() < 0.05)
    assert 0.01 < np.mean(passed) <= 0.05


@pytest.mark.slow
def test_a_leader_counts_and_a_placebo_does_not():
    follower, leader, placebo = made_up_streams(years=50)
    found = influence_map([follower], [leader, placebo], topics=3)
    assert found.cells.set_index("source")["counts"].to_dict() == {"leader": True, "placebo": False}
    topic, risers = found.strongest_moves().iloc[0][["topic", "words that rise"]]
    (theme,) = (words for words in THEMES.values() if topic.split()[-1] in words.split())
    assert risers.split(", ")[0] in theme.split()
