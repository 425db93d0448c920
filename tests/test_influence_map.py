import numpy as np
import pytest

from tilm.datasets.made_up import THEMES, made_up_streams
from tilm.study.influence_map import holm, influence_map, p_of_gain, training_luck


def test_holms_correction():
    assert holm(np.array([0.04, 0.01, 0.03, 0.5])) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_luck_alone_passes_one_time_in_twenty():
    """Fits that differ only by the luck of training, which is far larger than that of the texts."""
    rng, words, passed = np.random.default_rng(0), np.full(100, 10), []
    for _ in range(1000):
        fits = (
            rng.normal(size=(5, 3, 1)) + rng.normal(size=(1, 3, 1)) + rng.normal(size=(5, 3, 100))
        )
        luck = training_luck(fits.sum(axis=2) / words.sum())
        passed.append(p_of_gain(fits[0] - fits[1], words, *luck) < 0.05)
    assert 0.025 < np.mean(passed) < 0.07


@pytest.mark.slow
def test_a_leader_counts_and_a_placebo_does_not():
    follower, leader, placebo = made_up_streams(years=50)
    found = influence_map([follower], [leader, placebo], topics=3)
    assert found.cells.set_index("source")["counts"].to_dict() == {"leader": True, "placebo": False}
    topic, risers = found.strongest_moves().iloc[0][["topic", "words that rise"]]
    (theme,) = (words for words in THEMES.values() if topic.split()[-1] in words.split())
    assert risers.split(", ")[0] in theme.split()
