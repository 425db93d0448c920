"""The one method of significance: against SciPy, and calibrated on simulated scores."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tilm.study.evidence import COLUMNS, TEXT_COLUMNS, Evidence
from tilm.study.significance import Runs, difference, luck_of_texts


def runs(table, **about):
    """`table` is (periods, seeds)."""
    rows = pd.MultiIndex.from_product([["s"], range(len(table))], names=["stream", "period"])
    return Runs(pd.DataFrame(table, rows), **about)


def test_one_period_is_welchs_test_over_seeds():
    one, other = np.random.default_rng(0).normal([[0], [3]], [[1], [2]], size=(2, 5))
    ours = difference(runs([one]), runs([other[:4]]))
    welch = stats.ttest_ind(one, other[:4], equal_var=False)
    assert ours.interval() == pytest.approx(tuple(welch.confidence_interval()))
    assert ours.interval(5) == pytest.approx(tuple(welch.confidence_interval(0.99)))
    assert ours.p(2) == pytest.approx(min(1, 2 * welch.pvalue))


@pytest.mark.parametrize("periods", [2, 3, 40])
def test_without_seeds_it_is_the_paired_test_over_periods(periods):
    one, other = np.random.default_rng(1).exponential(size=(2, periods, 1))
    ours = difference(runs(one, is_trained=False), runs(other, is_trained=False))
    paired = stats.ttest_rel(one[:, 0], other[:, 0])
    assert ours.interval() == pytest.approx(tuple(paired.confidence_interval()))


def test_the_luck_of_texts_is_what_a_bootstrap_finds():
    rng = np.random.default_rng(0)
    words = rng.integers(3, 20, 300)
    gained = rng.normal(0.5 * words, 2)
    draws = rng.integers(300, size=(4000, 300))
    index = pd.MultiIndex.from_product([["s"], [0], range(300)], names=["stream", "period", "text"])
    (luck,) = luck_of_texts(pd.Series(gained, index), pd.Series(words, index))
    redrawn = gained[draws].sum(axis=1) / words[draws].sum(axis=1)
    assert luck.variance == pytest.approx(redrawn.var(), rel=0.1)


@pytest.mark.parametrize("seeds", [1, 2])
@pytest.mark.parametrize("is_forecast", [True, False])
def test_a_trained_model_needs_three_seeds(seeds, is_forecast):
    noise = np.random.default_rng(0).normal(0, 0.01, (20, 3))
    plain = runs(noise, is_trained=False)
    found = difference(runs(noise[:, :seeds] + 1, fit_for_each_period=is_forecast), plain)
    assert (found.verdict(), found.value) == ("too few seeds", pytest.approx(1, abs=0.02))
    assert np.isnan(found.interval()).all()
    assert difference(runs(noise + 1), plain).verdict() == "better"
    assert difference(plain, runs(noise + 1)).verdict() == "worse"


def test_seeds_that_disagree_leave_it_open_however_many_periods_agree():
    noise = np.random.default_rng(0).normal(0, 0.01, (200, 3))
    fitted = runs(noise + np.array([0.4, 0, -0.1]), fit_for_each_period=False)
    assert difference(fitted).verdict() == "inconclusive"


def test_one_score_or_equal_scores_give_no_verdict():
    assert difference(runs([[1.0]], is_trained=False)).verdict() == "inconclusive"
    assert difference(runs(np.full((3, 3), 1e-78)), runs(np.zeros((3, 3)))).p() == 1


def share_with_a_verdict(periods, is_forecast, of_periods, gain=0.0, comparisons=1, tries=400):
    """Each fit has luck 1. `of_periods` is how much a model's true score varies by period."""
    rng, found = np.random.default_rng(0), 0
    for _ in range(tries):
        of_fits = rng.normal(size=(2, periods if is_forecast else 1, 3))
        scores = of_fits + rng.normal(0, 0.5, (2, periods, 3))
        scores += rng.normal(0, of_periods, (2, periods, 1))
        scores[0] += gain
        one, other = (runs(table, fit_for_each_period=is_forecast) for table in scores)
        found += difference(one, other).verdict(comparisons) != "inconclusive"
    return found / tries


CALIBRATED = [(1, True, 0), (2, True, 0), (3, True, 0), (3, True, 1), (3, True, 3)]
CALIBRATED += [(20, False, 0), (20, False, 1)]


@pytest.mark.parametrize(("periods", "is_forecast", "of_periods"), CALIBRATED)
def test_at_most_one_verdict_in_twenty_is_false(periods, is_forecast, of_periods):
    false = round(400 * share_with_a_verdict(periods, is_forecast, of_periods, tries=400))
    assert stats.binomtest(false, 400, 0.05, alternative="greater").pvalue > 0.05


def test_a_gain_of_three_times_a_fits_luck_is_found_four_times_in_five():
    assert share_with_a_verdict(3, True, 0, gain=3, tries=100) >= 0.8


def test_a_whole_table_of_equal_models_seldom_has_a_verdict():
    rng, names = np.random.default_rng(0), COLUMNS[:-1]
    levels = [["s"], list("abcd"), ["forecast"], range(3), range(3), ["bleu4", "rougeL"]]
    scores = pd.MultiIndex.from_product(levels, names=names).to_frame(index=False)
    false = 0
    for _ in range(40):
        table = Evidence(scores.assign(value=rng.normal(size=len(scores)))).comparisons()
        false += (table["verdict"] != "inconclusive").any()
    assert len(table) == 12 and false <= 2


def test_perplexity_has_a_geometric_mean_and_lower_is_better():
    perplexities = {"tilm": [40, 160], "lstm": [50, 200]}
    scores, texts = [], []
    for model, by_period in perplexities.items():
        for period, value in enumerate(by_period):
            for seed in range(3):
                scores.append(("kdd", model, "forecast", period, seed, "perplexity", value))
                for words in range(3, 9):
                    texts.append(("kdd", model, period, seed, words, -words * np.log(value), words))
    evidence = Evidence(
        pd.DataFrame(scores, columns=COLUMNS), pd.DataFrame(texts, columns=TEXT_COLUMNS)
    )
    assert evidence.means()["mean"].tolist() == pytest.approx([80, 100])
    (row,) = evidence.comparisons([("tilm", "lstm")]).itertuples()
    assert (row.gain, row.verdict) == (pytest.approx(0.2), "better")
