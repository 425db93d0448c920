from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tilm.datasets.venues import VENUES
from tilm.study.report import claims
from tilm.study.report.evidence import Evidence
from tilm.study.report.intervals import bootstrap
from tilm.study.report.page import write_report
from tilm.study.study import COLUMNS
from tilm.support.files import KIT, write_csv
from tilm.support.tables import read_table

PUBLISHED = {"tilm": 0.6, "iilstm": 0.45, "lstm": 0.25, "rilstm": 0.15, "bigram": 0.05}
NO_TEXTS = pd.DataFrame(columns=["stream", "model"])
NO_TRENDS = pd.DataFrame(columns=["stream", "model", "protocol", "period"])


def scores_around(level, streams=VENUES):
    """Fitted scores of twenty years, around `level(stream, model)`."""
    rng = np.random.default_rng(0)
    rows = [
        (stream, model, "fitted", year, 0, metric, level(stream, model) + rng.normal(0, 0.02))
        for stream in streams
        for model in PUBLISHED
        for year in range(1996, 2016)
        for metric in ("bleu4", "rougeL")
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def verdicts(scores):
    found, _ = claims.judge(Evidence(scores, NO_TEXTS, NO_TRENDS))
    return found.set_index(["test", "claim"])["verdict"]


@pytest.mark.parametrize("years", [3, 40])
def test_the_interval_of_a_mean_is_students(years):
    values = np.random.default_rng(1).exponential(size=years)
    ours = bootstrap(lambda mean: mean, values[:, None])
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert ours.estimate == pytest.approx(values.mean())
    assert (ours.low, ours.high) == pytest.approx((low, high), abs=0.02 * (high - low))


def test_seeds_that_disagree_widen_the_interval():
    noise = np.random.default_rng(0).normal(0, 0.01, (200, 3))
    assert bootstrap(lambda mean: mean, noise + 0.1).verdict == "holds"
    assert bootstrap(lambda mean: mean, noise - 0.1).verdict == "fails"
    assert bootstrap(lambda mean: mean, noise + np.array([0.4, 0, -0.1])).verdict == "inconclusive"


def test_three_years_and_three_seeds_seldom_give_a_false_verdict():
    rng = np.random.default_rng(0)
    tables = 2 * rng.normal(size=(400, 3, 1)) + rng.normal(size=(400, 3, 3))
    found = Counter(bootstrap(lambda mean: mean, table).verdict for table in tables)
    assert 0 < found["holds"] + found["fails"] < 0.07 * len(tables)


def test_one_score_gives_no_verdict():
    assert bootstrap(lambda mean: mean, np.ones((1, 1))).verdict == "inconclusive"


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


def test_lower_perplexity_is_the_lead():
    rows = [
        ("kdd", model, 2015, 0, text, -words * np.log(perplexity), words)
        for model, perplexity in (("tilm", 80), ("lstm", 100))
        for text, words in enumerate(range(3, 13))
    ]
    columns = ["stream", "model", "period", "seed", "text", "log_probability", "words"]
    evidence = Evidence(pd.DataFrame(), pd.DataFrame(rows, columns=columns), NO_TRENDS)
    lead = evidence.lead("tilm", "lstm", "forecast", "perplexity", ["kdd"])
    assert (lead.estimate, lead.verdict) == (pytest.approx(0.2), "holds")


def test_a_trend_is_a_correlation_within_topics():
    real, noise = np.random.default_rng(0).random((2, 10, 3))
    generated = noise - real + [0, 5, 10]
    index = pd.MultiIndex.from_product([range(10), range(3)], names=["period", "topic"])
    trends = pd.DataFrame(
        {"real": (real + np.array([0, 5, 10])).ravel(), "generated": generated.ravel()}, index
    )
    trends = trends.reset_index().assign(stream="kdd", model="tilm", protocol="fitted", seed=0)
    found = Evidence(pd.DataFrame(), NO_TEXTS, trends).trend("tilm", "fitted", ["kdd"])
    expected = stats.pearsonr(*((x - x.mean(axis=0)).ravel() for x in (real, generated)))
    assert (found.estimate, found.verdict) == (pytest.approx(expected.statistic), "fails")


def test_users_text_stays_text_in_the_page(tmp_path):
    name = "<b>news</b>"
    write_csv(tmp_path / "results.csv", scores_around(lambda *_: 0.5, [name]))
    about = {"profile": "course", "versions": {}, "hardware": {}, "checksums": {name: "0"}}
    write_report(tmp_path, about | {"parameters": {"data": name}})
    page = (tmp_path / "report.html").read_text("utf-8")
    assert name not in page and page.count("&lt;b&gt;news") > 2
    assert "tests none of its claims" in page


def test_the_reference_verdicts_follow_from_the_reference_results():
    folder = KIT / "outputs" / "reference"
    stored = read_table(folder / "claims.csv").set_index(["test", "claim"])["verdict"]
    found = verdicts(read_table(folder / "results.csv"))
    judged = found[found != "not run"]  # perplexities and trends need tables that are not kept
    assert len(judged) > 20 and judged.equals(stored[judged.index])
