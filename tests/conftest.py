import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import tilm
from tilm.datasets.made_up import made_up_streams

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TILM_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def test_data():
    folder = Path(os.environ.get("TILM_TEST_DATA", "unset"))
    if not folder.is_dir():
        pytest.skip("TILM_TEST_DATA does not name the folder of outside test data")
    return folder


def thinned(venue, first, last, step):
    frame = tilm.load_stream(venue).between(first, last).frame[::step]
    return tilm.Stream(frame["period"], frame["text"], name=venue)


@pytest.fixture(scope="session")
def www():
    """About 150 real titles, 2001 to 2006."""
    return thinned("www", 2001, 2006, 4)


@pytest.fixture(scope="session")
def icml():
    return thinned("icml", 2000, 2008, 7)


@pytest.fixture(scope="session")
def themes():
    return made_up_streams(years=12)


@pytest.fixture(scope="session")
def trained(www, icml):
    """A small model of the given kind, fitted up to 2005."""
    models = {}

    def get(name):
        if name not in models:
            models[name] = tilm.train(www.until(2005), name, [www, icml], topics=4, epochs=3)
        return models[name]

    return get


def rewritten(stream, first):
    """The stream with other texts, and twice as many, from period `first` on."""
    frame, rng = stream.frame, np.random.default_rng(1)
    kept, changed = frame[frame["period"] < first], frame[frame["period"] >= first]
    periods = [*kept["period"], *changed["period"], *changed["period"]]
    noise = [
        " ".join(rng.choice(["web", "zebra", "learning", "search"], 5))
        for _ in range(2 * len(changed))
    ]
    return tilm.Stream(periods, [*kept["text"], *noise], name=stream.name)
