from collections import Counter

import numpy as np
import pytest
import torch

import tilm
from tilm.datasets.made_up import THEMES
from tilm.forecast.counts import PhraseTable, recent_words
from tilm.forecast.fitting import pooled_streams
from tilm.forecast.panel import Panel
from tilm.models.language import LanguageModel
from tilm.paper.text import Vocabulary
from tilm.support.errors import carrying_forward


def fashion(years=8):
    """Every three years, a new word follows "deep"."""
    rng, fillers = np.random.default_rng(0), THEMES["sea"].split()
    rows = [
        (2001 + year, " ".join([rng.choice(fillers), "deep", word, rng.choice(fillers)]))
        for year, word in enumerate(np.repeat(["web", "belief", "learning"], 3)[:years])
        for _ in range(40)
    ]
    return tilm.Stream(*zip(*rows, strict=True), name="fashion")


@pytest.fixture(scope="module")
def fashionable():
    return tilm.train(fashion(), "forecaster", topics=2, epochs=4, keep_repeats=True)


def test_time_helps_where_there_is_a_trend(fashionable):
    future = fashion(9).between(2009, 2009)
    twin = tilm.train(
        fashion(),
        "forecaster",
        topics=2,
        epochs=4,
        keep_repeats=True,
        recipe=tilm.Recipe().static(),
    )
    assert fashionable.perplexity(future) < 0.9 * twin.perplexity(future)


def test_phrase_tables_equal_a_plain_count(www):
    vocabulary = Vocabulary.of(map(tilm.tokenize, www.texts), 2)
    panel = Panel.of([www], vocabulary)
    table = PhraseTable.of(panel, 0, len(vocabulary), 1, dated=True)
    counts, web = Counter(), vocabulary.index["web"]
    for year, text in www.frame.itertuples(index=False):
        words = [vocabulary.index.get(word, 1) for word in tilm.tokenize(text)]
        for before, word in zip(words, [*words[1:], 0], strict=True):
            counts[word] += (before == web) * 0.5 ** ((2006 - year) / 1.5)
    firm = np.array([counts[w] ** 2 / (counts[w] + 1.5) for w in range(len(vocabulary))])
    rows = table.rows(np.full((len(vocabulary), 1), web))
    assert np.allclose(table.of_words(rows, np.arange(len(vocabulary)))[:, 1], firm / firm.sum())


def test_the_trained_loss_is_that_of_the_distributions_used(trained, www):
    model = trained("forecaster")
    texts = model.vocabulary.encode([tilm.tokenize(text) for text in www.texts[-9:]])
    states, recent = torch.randn(len(texts.targets), 128, device=model.device), recent_words(texts)
    with torch.inference_mode():
        output = model.output_layer(model.past, 2006)
        p = output.distributions(states, recent).cpu()
        loss = output.loss(states, recent, texts.targets).item()
    assert np.allclose(p.sum(1), 1, atol=1e-4)
    assert loss == pytest.approx(-p[range(len(p)), texts.targets].log().mean().item(), rel=1e-4)


def test_sampling_follows_the_scores(fashionable):
    drawn = fashionable.imagine(fashionable.past, 4000, np.random.default_rng(0)).texts
    share = np.mean([text.split()[1:3] == ["deep", "learning"] for text in drawn])
    starts = tilm.Stream([2009] * 10, [f"{word} deep learning" for word in THEMES["sea"].split()])
    log_p = fashionable.word_scores(starts)["log_probability"].to_numpy().reshape(10, 4)[:, :3]
    assert share == pytest.approx(np.exp(log_p.sum(axis=1)).sum(), abs=0.03)


def test_each_stream_is_scored_on_its_own_vocabulary(trained, icml):
    model, past, future = trained("forecaster"), icml.until(2005), icml.between(2006, 2006)
    scores = model.word_scores(future, stream="icml")
    assert scores["unknown"].equals(tilm.train(past, "bigram").word_scores(future)["unknown"])
    firsts = ["", "unheard", *Vocabulary.of(map(tilm.tokenize, past.texts), 2).words[2:]]
    first = (
        model.word_scores(tilm.Stream([2006] * len(firsts), firsts), stream="icml")
        .groupby("text")
        .first()
    )
    assert np.exp(first["log_probability"]).sum() == pytest.approx(1, abs=1e-4)
    assert model.sample(2006, stream="icml") != model.sample(2006)


def test_copies_are_drawn_again(fashionable, monkeypatch):
    texts = fashionable.stream.texts
    redrawn = tilm.copy_share(fashionable.sample(2009, 300), texts)
    monkeypatch.setattr(type(fashionable), "_sample", LanguageModel._sample)
    assert redrawn < 0.05 < tilm.copy_share(fashionable.sample(2009, 300), texts)


def test_it_rolls_forward_on_its_own_output_or_on_what_was_observed(trained, www, icml):
    model = trained("forecaster")
    imagined, observed = model.past_before(2008, []), model.past_before(2008, [www, icml])
    assert imagined.last == observed.last == 2007 and imagined.key != observed.key
    assert (imagined.panel.period == 2007).sum() == www.counts[2005] + icml.counts[2005]
    assert model.sample(2008, history=[www, icml]) == model.sample(
        2008, history=[www, icml.until(2007)]
    )
    with pytest.warns(tilm.CarriedForwardWarning):
        assert model.past_before(3000, []).last == 2015


def test_the_outlook_and_its_backtest(fashionable):
    view = tilm.outlook(fashionable)
    assert view.period == 2009 and view.words.loc["learning", "last"] == 1
    assert view.all_words.loc["belief", "recent"] == pytest.approx(1 / 3)
    assert view.all_words.loc["belief", "usual"] == pytest.approx(3 / 8)
    # "belief" is over: whatever the model expects of it, it is no riser. No filler is listed.
    assert view.words.query("change > 0").index.tolist() == ["learning"]
    assert set(view.words.index) <= {"learning", "belief", "web"}
    future, words = fashion(9).between(2009, 2009), view.all_words
    real = np.array([np.mean([w in text.split() for text in future.texts]) for w in words.index])
    errors = np.abs(words[["expected", "usual", "last"]].sub(real, axis="index")).sum()
    found = view.backtest(future).loc["words"]
    assert found["forecaster"] == pytest.approx(errors["expected"] / errors["last"])
    assert found["long-run mean"] == pytest.approx(errors["usual"] / errors["last"])


def test_which_streams_are_pooled(www, icml):
    pooled = pooled_streams(www.between(2003, 2005), [icml, www])
    assert [(s.name, s.first, s.last) for s in pooled] == [
        ("www", 2001, 2005),
        ("icml", 2000, 2005),
    ]
    with pytest.raises(tilm.TilmError, match="its own name"):
        pooled_streams(www, [tilm.Stream([2003], ["other"], name="www")])
    with pytest.raises(tilm.TilmError, match="needs two or more"):
        tilm.train(www.until(2001), "forecaster")


def test_a_longer_history_leaves_the_scoring_vocabulary_alone(www, icml, tmp_path):
    target, future = www.between(2004, 2005), www.between(2006, 2006)
    model = tilm.train(target, "forecaster", [www, icml.until(2001)], topics=3, epochs=1)
    unknown = tilm.train(target, "bigram").word_scores(future)["unknown"]
    assert model.word_scores(future)["unknown"].equals(unknown)
    assert [track.last for track in model.past_before(2008, []).extractor.tracks] == [2007, 2001]
    for view in (model, model.for_stream("icml")):
        view.save(tmp_path)
        assert tilm.load_model(tmp_path).stream.name == view.stream.name
        with carrying_forward():
            assert tilm.load_model(tmp_path).word_scores(future).equals(view.word_scores(future))


def test_watching_each_epoch_changes_nothing(www):
    seen = []

    def watch(model, epoch):
        seen.append((epoch, model.sample(2007, 5)))

    settings = {"model": "forecaster", "topics": 3, "epochs": 2}
    watched = tilm.train(www.until(2004), on_epoch=watch, **settings)
    assert [epoch for epoch, _ in seen] == [1, 2]
    unwatched = tilm.train(www.until(2004), **settings)
    assert seen[-1][1] == watched.sample(2007, 5) == unwatched.sample(2007, 5)
