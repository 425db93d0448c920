"""What is credited to time must vanish when the dates are dealt out anew."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import tilm
from tilm import plots


def shuffled(stream, seed=0):
    times = np.random.default_rng(seed).permutation(stream.times)
    return tilm.Stream(times, stream.texts, stream.calendar.unit, stream.name)


@pytest.fixture(scope="module")
def titles():
    return tilm.load_stream("www").between(2005, 2020)


@pytest.fixture(scope="module")
def topics(titles):
    return tilm.fit_topics(titles, 8)


def test_only_real_dates_move_topics(titles, topics):
    real = tilm.topic_movement(topics, titles)
    assert real.moving.sum() >= 5 and np.allclose(real.shares, topics.shares)
    late, early = real.shares.tail(5).mean(), real.shares.head(5).mean()
    assert (np.sign(late - early) == real.trend)[real.trend != 0].all()
    some = titles.where(np.arange(len(titles)) % 4 == 0)
    marked = [tilm.topic_movement(topics, shuffled(some, seed)).moving.any() for seed in range(20)]
    assert sum(marked) <= 2


def test_the_heatmap_leaves_an_empty_period_empty_and_hatches_a_part(titles, topics):
    days = pd.date_range("2015-01-20", "2015-06-30", periods=len(titles)).normalize()
    kept = days.month != 4
    stream = tilm.Stream(days[kept], np.array(titles.texts)[kept], "month")
    movement = tilm.topic_movement(topics, stream)
    assert movement.shares.loc["2015-04"].isna().all(axis=None)
    assert not movement.unusual.iloc[0].any() and movement.unusual.iloc[1].any()
    figure = plots.topic_heatmap(movement)
    ax = figure.axes[0]
    mesh, above, below = ax.collections
    assert mesh.get_array().mask.all(axis=0).tolist() == [False] * 3 + [True] + [False] * 2
    assert mesh.norm.vmin == 0 and [patch.get_x() for patch in ax.patches] == [0]
    assert (
        len(above.get_offsets()) + len(below.get_offsets()) == (movement.unusual != 0).sum().sum()
    )
    plt.close(figure)


def trending(rng):
    """Five years of made-up texts. Of 200 words, the first fall out of use as the last come in."""
    years = np.repeat(np.arange(5), 300)
    logits = np.outer(years - 2, np.linspace(-0.6, 0.6, 200))
    logits[:, -1] += 3 * (years >= 3)
    words = (logits[:, None] + rng.gumbel(size=(len(years), 5, 200))).argmax(axis=2)
    return tilm.Stream(2001 + years, [" ".join(f"w{word}" for word in text) for text in words])


@pytest.mark.slow
def test_only_real_dates_give_an_outlook_or_a_gain_over_the_twin():
    real, found = trending(np.random.default_rng(0)), []
    for stream in (real, shuffled(real)):
        past, future = stream.until(2004), stream.between(2005, 2005)
        model, twin = (
            tilm.train(past, "forecaster", topics=3, epochs=4, width=32, recipe=recipe)
            for recipe in (tilm.Recipe(), tilm.Recipe().static())
        )
        view = tilm.outlook(model)
        gain = 1 - model.perplexity(future) / twin.perplexity(future)
        listed = [*view.words.index, *view.topics.index]
        found.append({**view.backtest(future).loc["words"], "listed": listed, "gain": gain})
    real, luck = found
    assert real["listed"][0] == "w199" and luck["listed"] == []
    assert real["direction right"] > 0.7 and abs(luck["direction right"] - 0.5) < 0.1
    assert real["forecaster"] < real["long-run mean"]
    assert luck["forecaster"] > 0.97 * luck["long-run mean"]
    assert real["gain"] > 0.05 and luck["gain"] < 0.01
