from functools import partial
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tilm
from benchmarks import peers
from tilm.fast import ngrams
from tilm.paper import metrics

# Few words, so that repeats, ties and long matches are common.
TEXTS = st.lists(
    st.lists(st.sampled_from(list("abcé语")), max_size=7).map(" ".join),
    min_size=1,
    max_size=6,
)
SAME_TOKENS = SimpleNamespace(tokenize=tilm.tokenize)


@given(TEXTS, TEXTS, st.integers(1, 4))
def test_bleu_equals_a_loop_over_nltk(samples, references, order):
    expected = peers.bleu(samples, references, order)
    assert tilm.time_aware_bleu(samples, references, order) == pytest.approx(expected, abs=1e-9)
    plain = metrics.time_aware(samples, references, partial(metrics.bleu, order=order))
    assert plain == pytest.approx(expected, abs=1e-9)


@given(TEXTS, TEXTS, st.sampled_from(ngrams.SMOOTHINGS))
def test_each_smoothing_is_the_plain_one(samples, references, smoothing):
    plain = metrics.time_aware(samples, references, partial(metrics.bleu, smoothing=smoothing))
    fast = tilm.time_aware_bleu(samples, references, smoothing=smoothing)
    assert fast == pytest.approx(plain, abs=1e-9)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(TEXTS, TEXTS)
def test_unsmoothed_bleu_equals_nltk(samples, references):
    expected = peers.bleu(samples, references, smoothing="method0")
    assert tilm.time_aware_bleu(samples, references, smoothing="none") == pytest.approx(
        expected, abs=1e-9
    )


def test_skipping_leaves_out_the_orders_with_no_match():
    assert tilm.time_aware_bleu(["a b c d"], ["a b x y"], smoothing="skip") == pytest.approx(
        (2 / 4 * 1 / 3) ** 0.25
    )


@given(TEXTS, TEXTS, st.sampled_from("12L"))
def test_rouge_equals_a_loop_over_rouge_score(samples, references, variant):
    expected = peers.rouge(samples, references, variant, SAME_TOKENS)
    assert tilm.time_aware_rouge(samples, references, variant) == pytest.approx(expected, abs=1e-9)
    score = metrics.rouge_l if variant == "L" else partial(metrics.rouge_n, n=int(variant))
    assert metrics.time_aware(samples, references, score) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("pairs_at_once", [100, 10**6])
def test_the_defaults_on_real_titles(www, pairs_at_once, monkeypatch):
    monkeypatch.setattr(ngrams, "PAIRS_AT_ONCE", pairs_at_once)
    samples, real = www.between(2006, 2006).texts, www.between(2005, 2005).frame["text"]
    assert len(samples) > len(real)
    assert tilm.time_aware_bleu(samples, real) == pytest.approx(peers.bleu(samples, real), abs=1e-9)
    expected = peers.rouge(samples, list(real), "L", SAME_TOKENS)
    assert tilm.time_aware_rouge(samples, real) == pytest.approx(expected, abs=1e-9)


def test_a_reference_serves_once_until_all_are_used():
    assert tilm.time_aware_rouge(["a", "a"], ["a", "b"]) == 0.5
    assert tilm.time_aware_rouge(["a", "a", "a", "a"], ["a", "b"]) == 0.5


def test_a_tie_goes_to_the_first_reference():
    assert tilm.time_aware_rouge(["a", "a b"], ["a b", "a c"]) == pytest.approx((2 / 3 + 1 / 2) / 2)


def test_copies_ignore_case_and_punctuation():
    assert tilm.copy_share(["web search", "search web"], ["Web-Search!"]) == 0.5


@pytest.mark.parametrize(
    ("samples", "message"), [([], "empty"), ("a title", "list"), ([1], "string")]
)
def test_bad_samples(samples, message):
    with pytest.raises(tilm.TilmError, match=message):
        tilm.time_aware_bleu(samples, ["a"])
