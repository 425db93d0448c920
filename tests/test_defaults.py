"""The defaults give sound answers on data that is short, repeated, foreign or mixed up."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import tilm
from tilm.catalogue import MODELS
from tilm.paper.trial import held_out
from tilm.support.errors import carrying_forward

SCORERS = [label for label, kind in MODELS.items() if kind.has_perplexity]
RUSSIAN = tilm.Stream([2006], ["Поиск в сети и данные для него"], name="www")


def joined(stream, periods, texts):
    return tilm.Stream([*stream.numbers, *periods], [*stream.texts, *texts], name=stream.name)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(
    ("venue", "last", "source"),
    [("kdd", 2013, "kdd"), ("sigir", 2014, "sigir"), ("www", 2012, "kdd")],
)
def test_a_short_history_does_no_harm(venue, last, source, seed):
    stream, influence = tilm.load_stream(venue), tilm.load_stream(source)
    past, future = stream.until(last), stream.between(last + 1, last + 1)
    bound = 1.1 * tilm.train(past, "lstm", seed=seed).perplexity(future)
    for name in ("tilm", "iilstm"):
        assert tilm.train(past, name, influence, seed=seed).perplexity(future) < bound


def test_a_new_history_stays_in_the_range_of_training(www):
    model = tilm.train(www.until(2003), topics=3, epochs=1)
    trained, new = model.extractor([2001, 2002, 2003]), model.extractor([2004])
    assert np.all((trained.min(axis=0) <= new) & (new <= trained.max(axis=0)))
    assert np.any(model.extractor.raw([2004]) > model.extractor.high)


def test_one_text_does_not_choose_the_epochs():
    www = tilm.load_stream("www")
    past, future = www.until(2011), www.between(2012, 2012)
    clean = tilm.train(past, "lstm").perplexity(future)
    with_errata = tilm.train(joined(past, [2012], ["Errata"]), "lstm").perplexity(future)
    assert with_errata == pytest.approx(clean, rel=0.05)


@pytest.mark.parametrize(
    ("counts", "held"),
    [([500, 500, 500], 500), ([500, 500, 1], 501), ([5] * 40, 30), ([2, 998, 1], 50), ([1, 1], 1)],
)
def test_enough_is_held_out_and_enough_is_left(counts, held):
    periods = np.repeat(np.arange(len(counts)), counts)
    chosen = held_out(periods)
    assert chosen.sum() == held and periods[chosen].min() >= periods[~chosen].max()


@pytest.mark.parametrize("name", SCORERS)
def test_doubling_a_file_changes_nothing(www, name):
    past, future = www.until(2005), www.between(2006, 2006)
    doubled = joined(past, past.numbers, [text.upper() for text in past.texts])
    once, twice = (tilm.train(stream, name, topics=3, epochs=3) for stream in (past, doubled))
    assert twice.perplexity(future) == pytest.approx(once.perplexity(future), rel=0.01)


@pytest.mark.parametrize("name", ["bigram", "lstm", "tilm", "forecaster"])
@pytest.mark.parametrize("case", ["kept repeats", "min_count=1", "reissued", "boilerplate"])
def test_unknown_words_keep_a_sound_chance(www, name, case):
    past, future, settings = www.until(2005), www.between(2006, 2006), {}
    if case == "kept repeats":
        past, settings = joined(past, past.numbers, past.texts), {"keep_repeats": True}
    elif case == "min_count=1":
        settings = {"min_count": 1}
    elif case == "reissued":
        past = joined(past, past.numbers, [f"Reprint: {text}" for text in past.texts])
    else:
        past = tilm.Stream(past.numbers, [f"{text}. Read more: {text}" for text in past.texts])
    scores = tilm.train(past, name, topics=3, **settings).word_scores(future)
    chance = np.exp(scores["log_probability"][scores["unknown"]].mean())
    assert chance > scores["unknown"].mean() / 4


@pytest.mark.parametrize("name", SCORERS)
def test_a_text_that_is_mostly_unknown_has_no_perplexity(trained, name):
    with pytest.raises(tilm.TilmError, match="100% of these words never occur"):
        trained(name).perplexity(RUSSIAN)
    assert trained(name).word_scores(RUSSIAN)["unknown"].tolist() == [True] * 7 + [False]


def test_a_forecaster_scores_texts_as_the_stream_of_their_name(trained, icml):
    model, future = trained("forecaster"), icml.between(2005, 2005)
    assert model.perplexity(future) == model.perplexity(future, stream="icml")
    assert not model.word_scores(future).equals(model.word_scores(future, stream="www"))
    with pytest.raises(tilm.TilmError, match="say with stream="):
        model.perplexity(future.named("posts"))


def test_a_backtest_takes_its_own_stream(trained, www, icml):
    view = tilm.outlook(trained("forecaster"))
    assert view.backtest({"icml": icml, "www": www}).equals(view.backtest(www))
    with pytest.raises(tilm.TilmError, match="matched by name"):
        view.backtest(icml)


@pytest.mark.parametrize("name", ["replay", "tilm", "forecaster"])
def test_a_misnamed_history_is_refused(trained, www, icml, name):
    model = trained(name)
    with pytest.raises(tilm.TilmError, match="matched by name"):
        model.sample(2007, history=www.named("web"))
    expected = model.sample(2007, history=[www, icml])
    assert model.sample(2007, history=[icml, www]) == expected
    assert model.sample(2007, history={"www": www.named("a"), "icml": icml}) == expected


def test_unnamed_streams_are_not_mistaken_for_each_other(www, icml):
    target, source = www.named("stream"), icml.named("stream")
    both = tilm.train(target.until(2004), influence=[target, source], topics=3, epochs=1)
    external = tilm.train(target.until(2004), influence=source, topics=3, epochs=1)
    for model, history in ((both, source), (both, [source, target]), (external, target)):
        with pytest.raises(tilm.TilmError, match="ambiguous"):
            model.sample(2006, history=history)
    assert len(external.sample(2006, history=source)) == 10


def test_a_dict_serves_wherever_a_list_does(www, icml):
    named, listed = {"www": www, "icml": icml}, [www, icml]
    assert tilm.copy_share([icml.texts[0], "www"], named) == 0.5
    assert tilm.fit_topics(named, 3).shares.equals(tilm.fit_topics(listed, 3).shares)
    one, other = (tilm.train(www, influence=each, topics=3, epochs=1) for each in (named, listed))
    assert one.losses == other.losses
    assert "learning" in tilm.train_masked(named, epochs=1).pieces.names
    with pytest.raises(tilm.TilmError, match="pick one"):
        tilm.train(named)


def test_a_topic_history_goes_by_its_labels(trained):
    model = trained("tilm")
    edited = model.topic_history(2004)
    edited.loc["icml"] = [0.7, 0.1, 0.1, 0.1]
    expected = model.sample(2004, 30, topic_history=edited)
    assert model.sample(2004, 30, topic_history=edited.iloc[::-1, ::-1]) == expected
    assert model.sample(2004, 30) != expected
    for wrong in (edited.rename(index={"icml": "kdd"}), edited.to_numpy(), edited.iloc[1:]):
        with pytest.raises(tilm.TilmError, match="with its labels"):
            model.sample(2004, topic_history=wrong)


@pytest.mark.parametrize("name", ["tilm", "forecaster"])
def test_fits_in_two_threads_keep_their_seeds_and_the_warnings(www, name):
    def losses(seed):
        return tilm.train(www.until(2003), name, topics=3, width=32, seed=seed).losses

    expected, filters = [losses(0), losses(1)], list(warnings.filters)
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(losses, [0, 1])) == expected
    assert warnings.filters == filters


def test_one_threads_silence_is_not_anothers(trained):
    still_warns = pytest.warns(tilm.CarriedForwardWarning)
    with carrying_forward(), ThreadPoolExecutor(1) as thread, still_warns:
        thread.submit(trained("tilm").sample, 2030).result()


@pytest.mark.parametrize("name", ["tilm", "rilstm", "forecaster", "masked"])
def test_torchs_global_settings_change_nothing(www, name):
    def outcome():
        if name == "masked":
            return tilm.train_masked(www.until(2002), epochs=1).fill("the [MASK]")
        model = tilm.train(www.until(2002), name, topics=3, epochs=1)
        return model.sample(2003), model.perplexity(www.until(2001))

    expected = outcome()
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            assert outcome() == expected
    torch.set_default_dtype(torch.float64)
    try:
        assert outcome() == expected and torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


def test_half_an_emoji_is_text(www, tmp_path):
    cut_short = "web search \ud83d"
    stream = joined(www, [2006], [cut_short])
    model = tilm.train(stream, topics=3, epochs=1)
    model.save(tmp_path)
    assert tilm.load_model(tmp_path).sample(2006, 1, prefix=cut_short)[0].startswith("web search")
    assert tilm.time_aware_bleu([cut_short], ["web search"], order=2) == 1
    assert tilm.train_masked(stream, epochs=1).fill(f"[MASK] {cut_short}")


def test_a_missing_value_is_no_text(trained, www):
    for call in (
        lambda: tilm.Stream([2001], [np.nan]),
        lambda: tilm.tokenize(np.nan),
        lambda: tilm.copy_share(["a"], [np.nan]),
        lambda: tilm.train_masked(["a", np.nan]),
        lambda: tilm.fit_topics(www, 3).text_shares([np.nan]),
        lambda: trained("lstm").sample(2005, prefix=np.nan),
    ):
        with pytest.raises(tilm.TilmError, match="nan"):
            call()
