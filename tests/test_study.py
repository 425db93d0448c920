import pandas as pd
import pytest

import tilm
from tilm.files import cache_folder, write_csv
from tilm.study import Study, batch, cache, cached
from tilm.study.protocols import Experiment

SMALL = {"last_year": 2003, "topics": 3, "epochs": 2, "forecast_years": 1, "device": "cpu"}


@pytest.fixture
def runs(monkeypatch):
    """The experiments that really ran, one at a time."""
    ran, real = [], Experiment.run
    monkeypatch.setattr(batch.joblib, "cpu_count", lambda **_: 1)
    monkeypatch.setattr(Experiment, "run", lambda self: ran.append(self.label) or real(self))
    return ran


def test_scores_are_tidy_and_follow_from_the_samples():
    study = Study(**SMALL)
    scores = study.scores(["replay", "bigram"])
    assert list(scores) == ["stream", "model", "protocol", "period", "seed", "metric", "value"]
    value = scores.set_index(["protocol", "model", "period", "metric"])["value"]
    assert value.index.is_unique
    written = study.samples(["bigram"], "forecast")["text"]
    past, future = study.stream.until(2002), study.stream.between(2003, 2003)
    assert len(written) == 50
    assert value["forecast", "bigram", 2003, "bleu4"] == tilm.time_aware_bleu(written, future.texts)
    assert value["forecast", "bigram", 2003, "copy_share"] == tilm.copy_share(written, past.texts)
    assert value["forecast", "bigram", 2003, "perplexity"] == tilm.train(past, "bigram").perplexity(
        future
    )
    assert value["fitted", "replay", 2002, "copy_share"] == 1


def test_the_variants_read_the_right_streams():
    study = Study("www", "icml", **SMALL)
    experiments = study.experiments(["tilm", "tilm-ei", "tilm-ci"], ["fitted"])
    sources = [[stream.name for stream in e.settings["influence"]] for e in experiments]
    assert sources == [["www"], ["icml"], ["www", "icml"]]


def test_the_cache_is_keyed_by_data_settings_and_code(runs, monkeypatch):
    def ask(**changes):
        Study(**SMALL | changes).scores(["bigram"], ["fitted"])
        return len(runs)

    assert [ask(), ask(), ask(seed=1), ask(first_year=2002), ask()] == [1, 1, 2, 3, 3]
    monkeypatch.setattr(cache, "code_checksum", lambda *_: "other code")
    assert ask() == 4


@pytest.mark.parametrize(
    "pattern", ["*/result.json", "*/model/*.safetensors", "*/model/model.json"]
)
def test_a_damaged_entry_is_computed_again(runs, pattern):
    before = Study(**SMALL).model("bigram").sample(2003)
    (path,) = cache_folder().glob(pattern)
    path.write_bytes(path.read_bytes()[:-3])
    assert Study(**SMALL).model("bigram").sample(2003) == before
    assert len(runs) == 2


def test_a_cached_function(www):
    calls = []

    @cached
    def size(stream, extra=0):
        calls.append(1)
        return len(stream) + extra

    assert [size(www), size(www), size(www, extra=1)] == [len(www), len(www), len(www) + 1]
    assert size(www.until(2001)) < len(www) and len(calls) == 3


@pytest.mark.slow
def test_workers_give_the_same_results(monkeypatch, tmp_path):
    monkeypatch.setattr(batch.joblib, "cpu_count", lambda **_: 2)
    side_by_side = Study(**SMALL).scores(["lstm", "tilm"], ["fitted"])
    monkeypatch.setenv("TILM_CACHE", str(tmp_path / "other"))
    monkeypatch.setattr(batch.joblib, "cpu_count", lambda **_: 1)
    assert side_by_side.equals(Study(**SMALL).scores(["lstm", "tilm"], ["fitted"]))


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    write_csv(
        tmp_path / "a.csv", pd.DataFrame({"stream": ["=1+1", "@bbc", "a"], "value": [-1.5, 2, 3]})
    )
    assert (tmp_path / "a.csv").read_text() == "stream,value\n'=1+1,-1.5\n'@bbc,2.0\na,3.0\n"
