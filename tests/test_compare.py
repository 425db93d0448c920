"""`tilm.compare`, as a researcher would use it."""

import importlib
import re
import shutil
import subprocess
import sys
from functools import partial

import pandas as pd
import pytest

import tilm
from tests.networks import Gru
from tilm.cli import main
from tilm.study import workers
from tilm.study.fingerprint import Fingerprint
from tilm.study.protocols import Experiment

QUICK = {"epochs": 2, "width": 16}
AWKWARD = r"50% <b>R&D</b> $_x$ {\input} #1 ^~|"


def length(samples, references):
    return sum(len(text.split()) for text in samples) / len(samples)


@pytest.fixture
def fits(monkeypatch):
    """The experiments that really ran, one at a time."""
    ran, real = [], Experiment.run
    monkeypatch.setattr(workers, "cores", lambda: 1)
    monkeypatch.setattr(Experiment, "run", lambda self: ran.append(self.label) or real(self))
    return ran


@pytest.fixture(scope="module")
def found(www, icml, tmp_path_factory):
    models = {
        "bigram": "bigram",
        "[lstm]": {"model": "lstm", **QUICK},
        AWKWARD: {"sequence_generator": Gru, "topics": 3, "epochs": 2},
    }
    streams = {"=news": www, AWKWARD: icml.until(2004)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TILM_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setattr(workers, "cores", lambda: 1)
        return tilm.compare(streams, models, {"mean_length": length}, test_periods=1)


def test_every_pair_is_judged_on_every_stream_and_metric(found, www):
    table = found.comparisons
    assert " ".join(table) == "stream protocol metric model baseline gain low high verdict"
    assert len(table) == 2 * 4 * 3 and table["low"].lt(table["high"]).all()
    assert ((table["verdict"] == "worse") == (table["high"] < 0)).all()
    assert "worse" in set(table["verdict"]) and "bigram beats [lstm]" in repr(found)

    value = found.scores.set_index(["stream", "model", "seed", "metric"])["value"]
    alone = tilm.train(www.until(2005), "lstm", seed=2, **QUICK)
    expected = alone.perplexity(www.between(2006, 2006))
    assert value["=news", "[lstm]", 2, "perplexity"] == pytest.approx(expected, rel=1e-2)
    written = found.samples.query("stream == '=news' and model == 'bigram' and seed == 1")
    assert value["=news", "bigram", 1, "mean_length"] == length(written["text"], [])


def test_fewer_comparisons_make_a_sharper_test(found):
    few = found.judge([("[lstm]", "bigram")], ["rougeL"])
    both = few.merge(found.comparisons, on=["stream", "metric", "model", "baseline", "gain"])
    assert len(both) == 2 and both["low_x"].gt(both["low_y"]).all()
    with pytest.raises(tilm.TilmError, match="no model 'gru'"):
        found.judge([("gru", "bigram")])


def test_the_report_shows_what_was_run_and_links_what_was_written(found, tmp_path):
    page = found.save(tmp_path / "{my} study").read_text("utf-8")
    links = re.findall(r'href="(.*?)"', page)
    assert {link.rpartition(".")[2] for link in links} == {"csv", "tex", "svg", "pdf"}
    assert all((tmp_path / "{my} study" / link).exists() for link in links)
    assert "<b>R&D" not in page and "&lt;b&gt;R&amp;D" in page
    assert not re.search("(?i)kdd|sigir|not run|rilstm", re.sub('base64,[^"]*', "", page))
    results = pd.read_csv(tmp_path / "{my} study" / "results.csv")
    assert len(results) == len(found.scores) and "'=news" in set(results["stream"])


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex")
def test_the_latex_tables_compile_and_say_what_they_hold(found, tmp_path):
    found.save(tmp_path)
    tables = sorted(tmp_path.glob("tables/*.tex"))
    inputs = "".join(rf"\input{{tables/{path.name}}}" for path in tables)
    start = r"\documentclass{article}\usepackage{booktabs, graphicx}\begin{document}"
    (tmp_path / "paper.tex").write_text(start + inputs + r"\end{document}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout[-1500:]
    assert len(tables) == 2
    for path in tables:
        for fact in ("forecast protocol", "3 seeds", "geometric", "method 1", r"50\% "):
            assert fact in path.read_text("utf-8")


def test_one_seed_gives_estimates_and_the_way_to_settle_them(www, fits):
    models = {"replay": "replay", "bigram": "bigram", "lstm": {"model": "lstm", **QUICK}}
    found = tilm.compare(www, models, protocols=["fitted", "forecast"], test_periods=1, seeds=1)
    table = found.comparisons
    assert ((table["verdict"] == "too few seeds") == (table["model"] == "lstm")).all()
    assert table["gain"].notna().all() and "seeds=3" in repr(found)


def test_a_new_metric_or_label_needs_no_new_fit(www, fits):
    tilm.compare(www, ["bigram"], test_periods=1, seeds=1)
    for value in (1.0, 2.0):
        metrics = {"mine": lambda samples, references, value=value: value}
        found = tilm.compare(www, {"pairs": "bigram"}, metrics, test_periods=1, seeds=1)
        assert found.scores.query("metric == 'mine'")["value"].tolist() == [value]
    assert fits == ["bigram"]


def test_a_failed_fit_is_reported_and_the_others_are_kept(www, fits):
    models = {"bigram": "bigram", "broken": {"sequence_generator": partial(Gru, width="wide")}}
    for _ in range(2):
        with pytest.warns(tilm.FailedFitWarning, match="broken failed.*TypeError"):
            found = tilm.compare(www, models, test_periods=1, seeds=1)
    assert set(found.scores["model"]) == {"bigram"} and fits.count("bigram") == 1
    assert found.failures[["model", "period"]].to_numpy().tolist() == [["broken", 2006]]
    with pytest.raises(tilm.TilmError, match="TypeError"):
        tilm.compare(www, {"broken": models["broken"]}, test_periods=1, seeds=1)


def test_the_variants_read_the_other_streams_and_a_forecaster_serves_its_own(www, icml, fits):
    icml, small = icml.between(2003, 2006), {"topics": 3, "epochs": 1}
    models = {"ci": {"model": "tilm-ci", **small}}
    models["forecaster"] = {"model": "forecaster", "influence": [www, icml], **small}
    found = tilm.compare([www, icml], models, test_periods=1, seeds=1)
    assert sorted(fits) == ["ci", "ci", "forecaster"]
    assert [each.name for each in found.design.models["icml"]["ci"]["influence"]] == ["icml", "www"]
    unknown = found.scores.query("metric == 'unknown_share'").groupby("stream")["value"]
    assert unknown.nunique().tolist() == [1, 1]  # each on its stream's own vocabulary


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"models": ["lstm", "gru"]}, "'gru'; choose one of"),
        ({"models": ["lstm", "LSTM"]}, "Two models"),
        ({"models": []}, "list of names"),
        ({"models": {"gru": Gru}}, "sequence_generator"),
        ({"models": {"gru": {"epoch": 3}}}, "argument of gru is 'epoch'"),
        ({"models": ["tilm-ei"]}, "second venue or stream"),
        ({"metrics": [length]}, "must be a dict"),
        ({"metrics": {"bleu4": length}}, "another name"),
        ({"metrics": {"mine": lambda samples: 1}}, "metric mine must map"),
        ({"metrics": {"mine": lambda *_: float("nan")}}, "gave nan"),
        ({"protocols": ["future"]}, "fitted, forecast"),
        ({"test_periods": 5}, "too short"),
        ({"test_periods": 1000, "seeds": 100}, "over 20,000 fits"),
        ({"seeds": 0}, "seeds is 0"),
    ],
)
def test_a_bad_argument_is_refused_before_any_fit(www, fits, arguments, message):
    with pytest.raises(tilm.TilmError, match=message):
        tilm.compare(www, **arguments)
    assert not fits


CELL = """
import torch
from torch import nn
WIDTH = 8
SCALE = torch.ones(2)
def squash(x, factor=1):
    return factor * x.tanh() * SCALE[0]
class Base(nn.Module):
    rate = 0.0
class Net(Base):
    def __init__(self, vocabulary_size, influence_size):
        super().__init__()
        self.embedding = nn.Embedding(vocabulary_size, WIDTH)
        self.output = nn.Linear(WIDTH, vocabulary_size)
    def forward(self, words, gamma):
        return self.output(squash(self.embedding(words)))
"""


def defined(cell, file="cell"):
    scope = {"__name__": "__main__"}
    exec(compile(cell, file, "exec"), scope)
    return scope["Net"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("WIDTH = 8", "WIDTH = 9"),
        ("torch.ones", "torch.zeros"),
        ("factor=1", "factor=2"),
        (".tanh()", ".relu()"),
        ("rate = 0.0", "rate = 0.1"),
        ("squash(self.embedding(words))", "self.embedding(words)"),
    ],
)
def test_any_edit_changes_a_class_for_the_cache_and_another_kernel_does_not(old, new):
    before = Fingerprint(defined(CELL)).description
    assert Fingerprint(defined(CELL.replace(old, new))).description != before
    assert Fingerprint(defined("# a note\n" + CELL, "another file")).description == before


@pytest.mark.slow
def test_workers_run_the_class_as_it_is_now(www, tmp_path, monkeypatch):
    def perplexities(network):
        models = {"net": {"model": "lstm", "sequence_generator": network, "epochs": 2}}
        scores = tilm.compare(www, models, test_periods=1, seeds=2).scores
        return scores.query("metric == 'perplexity'")["value"].tolist()

    monkeypatch.setattr(workers, "cores", lambda: 2)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    wider = CELL.replace("WIDTH = 8", "WIDTH = 64")
    (tmp_path / "my_networks.py").write_text(CELL)
    module = importlib.import_module("my_networks")
    (tmp_path / "my_networks.py").write_text(wider)  # edited, and not yet loaded again
    assert perplexities(module.Net) == perplexities(defined(CELL))
    after = perplexities(importlib.reload(module).Net)
    assert after == perplexities(defined(wider)) != perplexities(defined(CELL))


def test_the_command_compares_the_streams_of_files(www, icml, fits, tmp_path, capsys):
    for stream in (www, icml):
        stream.frame.set_axis(["year", "title"], axis=1).to_csv(tmp_path / f"{stream.name}.csv")
    files = [str(tmp_path / name) for name in ("www.csv", "icml.csv")]
    options = ["--models", "replay,", "bigram", "--seeds", "1", "--out", str(tmp_path)]
    assert main(["compare", *files, *options]) == 0
    results = pd.read_csv(tmp_path / "results.csv")
    assert results.groupby(["stream", "model"])["period"].nunique().tolist() == [3] * 4
    assert main(["compare", files[0], "--text", "abstract", *options]) == 1
    assert "abstract" in capsys.readouterr().err
