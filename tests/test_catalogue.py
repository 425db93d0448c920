"""A model or a metric is one entry, and the cache knows the code behind each."""

import inspect
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import tilm
from tests.test_report import scores_around
from tilm import catalogue, plots
from tilm.catalogue import EVERY_KIND, MODELS, Kind, Metric, Variant
from tilm.study import Study, cache, workers
from tilm.study.batch import unfinished
from tilm.study.protocols import Experiment, Training
from tilm.study.report.saving import write_run_report
from tilm.support.files import PACKAGE, write_csv

SMALL = {"last_year": 2003, "topics": 3, "epochs": 2, "forecast_years": 1, "device": "cpu"}
ARGUMENTS = [name for name in inspect.signature(tilm.train).parameters if name != "stream"]


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    monkeypatch.setattr(workers, "cores", lambda: 1)


@pytest.mark.parametrize("argument", ARGUMENTS)
@pytest.mark.parametrize("name", ["replay", "lstm", "forecaster"])
def test_every_argument_is_checked_whether_or_not_it_is_used(www, name, argument):
    with pytest.raises(tilm.TilmError, match=argument):
        tilm.train(www, **{"model": name, argument: "junk"})


@pytest.mark.parametrize(
    "kind",
    [
        Kind("late-tilm", "a new model", "control", reads="topic history", standardise=False),
        replace(MODELS["replay"], label="last-year"),
    ],
    ids=lambda kind: kind.label,
)
def test_a_new_model_is_one_entry(kind, monkeypatch):
    for table in (MODELS, EVERY_KIND):
        monkeypatch.setitem(table, kind.label, kind)
    study = Study(**SMALL)
    assert kind.label in study.models
    scores = study.scores([kind.label])
    assert ("perplexity" in set(scores["metric"])) == kind.has_perplexity
    assert tilm.year_sampler(study.model(kind.label)).shown[0][0] == kind.label


def test_replay_under_another_label(monkeypatch):
    monkeypatch.setitem(catalogue.VARIANTS, "again", Variant("replay"))
    again, replay = (Study(**SMALL).scores([label]) for label in ("again", "replay"))
    assert again.assign(model="replay").equals(replay)


def test_a_new_metric_is_one_entry(monkeypatch):
    size = Metric("Samples", lambda samples, real: len(samples))
    monkeypatch.setitem(catalogue.METRICS, "size", size)
    scores = Study(**SMALL).scores(["bigram"], ["forecast"])
    assert scores.query("metric == 'size'")["value"].tolist() == [50]
    assert plots.style.metric_label("size") == "Samples"


def test_a_model_without_a_colour_is_in_the_report(tmp_path):
    scores = scores_around(lambda *_: 0.5).replace({"model": {"rilstm": "my-gru"}})
    copies = scores.query("metric == 'bleu4'").assign(metric="copy_share")
    perplexities = copies.assign(metric="perplexity")
    forecasts = pd.concat([scores, perplexities]).assign(protocol="forecast")
    write_csv(tmp_path / "results.csv", pd.concat([scores, copies, forecasts]))
    about = {"profile": "paper", "versions": {}, "hardware": {}, "checksums": {}, "parameters": {}}
    write_run_report(tmp_path, about)
    assert "my-gru" in (tmp_path / "report.html").read_text("utf-8")
    assert (tmp_path / "figures" / "means-forecast.png").exists()


def files_run_by(work):
    found = set()
    sys.setprofile(lambda frame, event, _: found.add(frame.f_code.co_filename))
    try:
        work()
    finally:
        sys.setprofile(None)
    return {Path(name) for name in found if Path(name).is_relative_to(PACKAGE)}


@pytest.mark.parametrize("name", EVERY_KIND)
def test_the_key_covers_all_the_code_that_a_job_runs(www, name, tmp_path):
    settings = {"model": name, "epochs": 1}
    job = Training(www, settings)
    if name in MODELS:
        job = Experiment(name, www, 2004, 0, settings | {"topics": 3})
    job.run()  # what only an import runs is no part of a result

    def work():
        job.run()[1].save(tmp_path)
        tilm.load_model(tmp_path)

    ran = files_run_by(work)
    assert len(ran) > 8 and ran - set(cache.files_matching(cache.code_for(name))) == set()


def test_a_pattern_that_matches_no_file_is_an_error():
    with pytest.raises(FileNotFoundError, match="moved"):
        cache.code_checksum(("paper/*.py", "moved/*.py"))


def test_auto_and_cpu_are_one_device(tmp_path, monkeypatch):
    def study(device):
        return Study(**SMALL | {"device": device})

    monkeypatch.setattr("tilm.support.devices._why_not", lambda name: "there is no GPU")
    on_auto = study("auto").scores(["tilm"])
    assert not unfinished(study("cpu").experiments(["tilm"]))
    monkeypatch.setenv("TILM_CACHE", str(tmp_path / "other"))
    assert study("cpu").scores(["tilm"]).equals(on_auto)
