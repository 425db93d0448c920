from collections import Counter

import numpy as np
import pytest
import torch
from scipy.stats import chisquare

import tilm
from tilm.catalogue import MODELS
from tilm.fast.sampler import draw_from_nucleus

WRITERS = [name for name in MODELS if name != "replay"]


@pytest.mark.parametrize("size", [5, 64, 150])
@pytest.mark.parametrize("top_p", [1.0, 0.7])
def test_draws_follow_the_nucleus(size, top_p):
    rng = np.random.default_rng(size)
    p = rng.dirichlet(np.full(size, 3.0))
    p[1], p[0] = 0, p[0] + p[1]
    order = np.argsort(-p)
    kept = order[(p[order].cumsum() - p[order] < top_p) & (p[order] > 0)]
    rows = torch.ones(20_000, dtype=torch.long)
    drawn = draw_from_nucleus(torch.tensor(np.stack([p[::-1], p])).float(), rows, top_p, rng)
    counts = np.bincount(drawn, minlength=size)
    assert counts[kept].sum() == len(rows)
    assert chisquare(counts[kept], len(rows) * p[kept] / p[kept].sum()).pvalue > 1e-3


@pytest.mark.parametrize("name", ["bigram", "tilm", "iilstm"])
def test_texts_are_drawn_as_often_as_the_model_scores_them(name):
    texts = ["red fox"] * 6 + ["red hen runs"] * 3 + ["blue fox runs"] * 2
    stream = tilm.Stream(np.repeat([2001, 2002, 2003], 11), texts * 3)
    model = tilm.train(stream, name, topics=2, epochs=25, device="cpu")
    counts = Counter(model.sample(2004, 5000))
    for text in set(texts):
        p = np.exp(model.word_scores(tilm.Stream([2004], [text]))["log_probability"].sum())
        assert counts[text] / 5000 == pytest.approx(p, abs=0.04)


@pytest.mark.parametrize("name", MODELS)
def test_samples_are_seeded(trained, name):
    model = trained(name)
    written = model.sample(2006, 30, seed=1)
    assert len(written) == 30 and all(text and "<" not in text for text in written)
    assert written == model.sample(2006, 30, seed=1) != model.sample(2006, 30, seed=2)


@pytest.mark.parametrize("name", WRITERS)
def test_a_prefix_is_kept_even_if_unknown(trained, name):
    written = trained(name).sample(2006, 5, prefix="Zebra Web")
    assert all(text.split()[:2] == ["zebra", "web"] for text in written)


def test_a_prefix_steers_what_follows():
    stream = tilm.Stream([2001] * 20, ["red fox runs", "blue fox sleeps"] * 10)
    model = tilm.train(stream, "lstm", epochs=20)
    assert set(model.sample(2001, 20, prefix="blue fox", top_p=0.9)) == {"blue fox sleeps"}


def test_a_low_temperature_or_top_p_leaves_one_text(trained):
    model = trained("tilm")
    coldest = set(model.sample(2006, 20, top_p=1e-6))
    assert len(coldest) < 3 and len(set(model.sample(2006, 20, temperature=1e-4))) < 3
    assert len(set(model.sample(2006, 20, temperature=2))) > 15


def test_replay_hands_back_the_previous_period(trained, www):
    model = trained("replay")
    assert set(model.sample(2003, 500)) == set(www.between(2002, 2002).texts)
    assert set(model.sample(2007, 500)) == set(www.between(2005, 2005).texts)
    assert set(model.sample(2007, 500, history=www)) == set(www.between(2006, 2006).texts)
    with pytest.raises(tilm.TilmError, match="no earlier texts"):
        model.sample(2001)


@pytest.mark.parametrize(
    "options",
    [{"n": 0}, {"n": 2.5}, {"n": 10**9}, {"temperature": 0}, {"temperature": float("nan")},
     {"top_p": 1.5}, {"seed": -1}, {"prefix": 3}, {"stream": "kdd"}],
)  # fmt: skip
def test_arguments_out_of_range(trained, options):
    with pytest.raises(tilm.TilmError, match=next(iter(options))):
        trained("tilm").sample(2006, **options)
