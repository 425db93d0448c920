from collections import Counter

import nbformat
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tilm.datasets.venues import VENUES
from tilm.study.evidence import COLUMNS, Evidence
from tilm.study.report import claims
from tilm.study.report.saving import write_run_report
from tilm.support.files import KIT, write_csv
from tilm.support.tables import read_table

PUBLISHED = {"tilm": 0.6, "iilstm": 0.45, "lstm": 0.25, "rilstm": 0.15, "bigram": 0.05}


def scores_around(level, streams=VENUES, seeds=3):
    """Fitted scores of twenty years, around `level(stream, model)`."""
    rng = np.random.default_rng(0)
    rows = [
        (stream, model, "fitted", year, seed, metric, level(stream, model) + rng.normal(0, 0.02))
        for stream in streams
        for model in PUBLISHED
        for year in range(1996, 2016)
        for seed in range(seeds)
        for metric in ("bleu4", "rougeL")
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def verdicts(scores):
    found, _ = claims.judge(Evidence(scores))
    return found.set_index(["test", "claim"])["verdict"]


def test_one_seed_settles_no_claim():
    found = verdicts(scores_around(lambda _, model: PUBLISHED[model], seeds=1))
    assert Counter(found["fitted"])["too few seeds"] == 3 and "holds" not in set(found)


def test_scores_like_the_papers_bear_it_out():
    found = verdicts(scores_around(lambda _, model: PUBLISHED[model]))
    assert Counter(found["fitted"]) == {"holds": 3, "reached": 4, "not run": 4, "no test": 2}
    assert set(found["forecast"]) == {"not run"}


def test_one_venue_can_sink_a_claim_about_all_but_not_one_about_most():
    upset = PUBLISHED | {"tilm": 0.4, "rilstm": 0.3}
    found = verdicts(scores_around(lambda s, model: (upset if s == "kdd" else PUBLISHED)[model]))
    assert found["fitted", "TILM beats every baseline on every venue"] == "fails"
    assert found["fitted", "RILSTM is worse than the LSTM on most venues"] == "holds"
    assert found["fitted", "TILM's BLEU-4 on KDD"] == "not reached"


@pytest.mark.parametrize(
    ("found", "always", "mostly", "sometimes"),
    [
        ("holds", "holds", "holds", "inconclusive"),
        ("holds holds", "holds", "holds", "fails"),
        ("holds fails", "fails", "fails", "holds"),
        ("holds inconclusive", "inconclusive", "inconclusive", "inconclusive"),
        ("fails fails", "fails", "fails", "fails"),
    ],
)
def test_the_rules(found, always, mostly, sometimes):
    rules = claims.always, claims.mostly, claims.sometimes
    assert [rule(Counter(found.split())) for rule in rules] == [always, mostly, sometimes]


def test_a_trend_is_a_correlation_within_topics():
    real, noise = np.random.default_rng(0).random((2, 10, 3))
    generated = noise - real + [0, 5, 10]
    index = pd.MultiIndex.from_product([range(10), range(3)], names=["period", "topic"])
    trends = pd.DataFrame(
        {"real": (real + np.array([0, 5, 10])).ravel(), "generated": generated.ravel()}, index
    )
    trends = trends.reset_index().assign(stream="kdd", model="tilm", protocol="fitted", seed=0)
    found = Evidence(pd.DataFrame(), trends=trends, untrained=["tilm"]).trend(
        "tilm", "fitted", "kdd"
    )
    expected = stats.pearsonr(*((x - x.mean(axis=0)).ravel() for x in (real, generated)))
    assert (found.value, found.verdict()) == (pytest.approx(expected.statistic), "worse")


def test_users_text_stays_text_in_the_page(tmp_path):
    name = "<b>news</b>"
    write_csv(tmp_path / "results.csv", scores_around(lambda *_: 0.5, [name]))
    about = {"profile": "course", "versions": {}, "hardware": {}, "checksums": {name: "0"}}
    write_run_report(tmp_path, about | {"parameters": {"data": name}})
    page = (tmp_path / "report.html").read_text("utf-8")
    assert name not in page and page.count("&lt;b&gt;news") > 2
    assert "claims" not in page.split("</style>")[1]


def test_a_notebooks_page_has_its_markup_and_not_a_users(tmp_path):
    text, new = "<i>news</i>", nbformat.v4
    table = {"text/html": pd.DataFrame({"title": [text]}).to_html()}
    outputs = [new.new_output("stream", text=text), new.new_output("display_data", table)]
    cells = [new.new_markdown_cell("## Topics"), new.new_code_cell(outputs=outputs)]
    (tmp_path / "executed").mkdir()
    nbformat.write(new.new_notebook(cells=cells), tmp_path / "executed" / "11.ipynb")
    write_csv(tmp_path / "results.csv", pd.DataFrame(columns=COLUMNS))
    about = {"profile": "course", "versions": {}, "hardware": {}, "checksums": {}, "parameters": {}}
    write_run_report(tmp_path, about)
    page = (tmp_path / "executed" / "11.html").read_text("utf-8")
    assert '<h2 id="Topics">' in page and "<th>title</th>" in page
    assert text not in page and page.count("&lt;i&gt;news") == 2


def test_the_reference_verdicts_follow_from_the_reference_results():
    folder = KIT / "outputs" / "reference"
    stored = read_table(folder / "claims.csv").set_index(["test", "claim"])["verdict"]
    found = verdicts(read_table(folder / "results.csv"))
    assert (found != "not run").sum() > 20
    assert {"holds", "fails", "inconclusive"} <= set(found) and found.equals(stored)
