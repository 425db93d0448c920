import pandas as pd
import pytest

import tilm
from tilm.study import Study, cache, cached, workers
from tilm.study.protocols import Experiment
from tilm.support.files import cache_folder, write_csv

SMALL = {"last_year": 2003, "topics": 3, "epochs": 2, "forecast_years": 1, "device": "cpu"}


@pytest.fixture
def runs(monkeypatch):
    """The experiments that really ran, one at a time."""
    ran, real = [], Experiment.run
    monkeypatch.setattr(workers, "cores", lambda: 1)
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


def test_one_forecaster_serves_every_venue_of_its_pool(runs):
    small = SMALL | {"first_year": 2010, "last_year": 2012, "pool": "sigir, kdd"}
    for venue in ("sigir", "kdd"):
        scores = Study(venue, **small).scores(["bigram", "forecaster"], ["forecast"])
        unknown = scores.query("metric == 'unknown_share'")["value"]
        assert len(unknown) == 2 and unknown.nunique() == 1  # the venue's own vocabulary and texts
    assert runs.count("forecaster") == 1


def test_the_pool_is_read_as_far_as_any_target_reaches():
    (job,) = Study("www", pool="icml").experiments(["forecaster"], ["fitted"])
    assert job.stream.last == 2020 > job.others[0].last


def test_a_users_stream_does_not_pass_for_a_venue(www, tmp_path):
    study = Study(www, forecast_years=1, output_dir=tmp_path)
    study.record(study.scores(["bigram"], ["forecast"]), "11")
    names = [set(pd.read_csv(path)["stream"]) for path in tmp_path.glob("tables/*/11.csv")]
    assert names == [{"www (own data)"}] * 2


def test_trends_are_the_topic_shares_of_the_samples():
    study = Study(**SMALL)
    found = study.trends(["replay"], ["forecast"])
    topics = tilm.fit_topics(study.stream, 3)
    written = study.samples(["replay"], "forecast")["text"]
    assert found["generated"].tolist() == pytest.approx(topics.text_shares(written).mean(axis=0))
    assert found["real"].tolist() == pytest.approx(topics.shares.loc[2003].tolist())


def test_a_cache_can_be_handed_out(runs, tmp_path, monkeypatch):
    before = Study(**SMALL).model("tilm").sample(2003)
    moved = cache_folder().rename(tmp_path / "cours d'été")
    monkeypatch.setenv("TILM_CACHE", str(moved))
    assert Study(**SMALL).model("tilm").sample(2003) == before and runs == ["tilm"]
    files = [path for path in moved.rglob("*") if path.is_file()]
    assert {path.suffix for path in files} == {".json", ".safetensors"}
    assert not any(str(tmp_path).encode() in path.read_bytes() for path in files)


@pytest.mark.slow
def test_workers_give_the_same_results(monkeypatch, tmp_path):
    monkeypatch.setattr(workers, "cores", lambda: 2)
    side_by_side = Study(**SMALL).scores(["lstm", "tilm"], ["fitted"])
    monkeypatch.setenv("TILM_CACHE", str(tmp_path / "other"))
    monkeypatch.setattr(workers, "cores", lambda: 1)
    assert side_by_side.equals(Study(**SMALL).scores(["lstm", "tilm"], ["fitted"]))


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    write_csv(
        tmp_path / "a.csv", pd.DataFrame({"stream": ["=1+1", "@bbc", "a"], "value": [-1.5, 2, 3]})
    )
    assert (tmp_path / "a.csv").read_text() == "stream,value\n'=1+1,-1.5\n'@bbc,2.0\na,3.0\n"
