import numpy as np
import pytest
from gensim.corpora import Dictionary
from gensim.models import CoherenceModel

import tilm
from tilm.datasets.made_up import THEMES
from tilm.paper.coherence import coherence
from tilm.paper.history import HistoryExtractor, TopicTrack
from tilm.paper.topics import recent_fits


@pytest.mark.parametrize("method", ["gibbs", "gensim"])
def test_topics_repeat_and_are_dense(www, method):
    first = tilm.fit_topics(www.until(2003), 4, 1, method)
    recent_fits.clear()
    again = tilm.fit_topics(www.until(2003), 4, 1, method)
    assert first.shares.equals(again.shares)
    assert first.shares.shape == (3, 4)
    assert (first.shares > 0).all(axis=None)
    assert np.allclose(first.shares.sum(axis=1), 1)


def test_planted_topics_are_found(themes):
    found = {frozenset(row) for row in tilm.fit_topics(themes[0], 3).top_words(10).to_numpy()}
    assert found == {frozenset(words.split()) for words in THEMES.values()}


def test_alpha_is_not_re_estimated(www, monkeypatch):
    import tomotopy

    recent_fits.clear()
    made, real = [], tomotopy.LDAModel
    monkeypatch.setattr(tomotopy, "LDAModel", lambda **kw: made.append(real(**kw)) or made[0])
    tilm.fit_topics(www, 4)
    assert np.allclose(made[0].alpha, 0.1) and made[0].eta == pytest.approx(0.05)


def test_a_texts_shares_do_not_depend_on_its_company(www):
    topics = tilm.fit_topics(www, 4)
    together = topics.text_shares([*www.texts, "unheard"])
    assert np.array_equal(together[7], topics.text_shares([www.texts[7]])[0])
    assert np.allclose(together[-1], 0.25)


def test_coherence_equals_gensims(www):
    topics, texts = tilm.fit_topics(www, 4), [tilm.tokenize(text) for text in www.texts]
    oracle = CoherenceModel(
        topics=topics.top_words(10).to_numpy().tolist(), texts=texts, dictionary=Dictionary(texts),
        coherence="c_npmi", window_size=1000, processes=1,
    )  # fmt: skip
    assert np.allclose(coherence(topics, www.texts), oracle.get_coherence_per_topic(), atol=1e-6)


def test_history_at_the_edges_and_across_a_gap():
    texts = ["sea wave"] * 3 + ["farm barn"] * 3
    track = TopicTrack.fit(tilm.Stream([2001] * 3 + [2003] * 3, texts), 2, seed=0)
    early, gap, late = track.shares
    assert np.array_equal(early, gap) and not np.allclose(early, late)
    extractor = HistoryExtractor.fit([track, track], 2, np.array([2001, 2003]), standardise=False)
    usual = (2 * early + late) / 3
    expected = {2001: (usual, usual), 2002: (usual, early), 2004: (gap, late), 2030: (late, late)}
    for year, shares in expected.items():
        assert np.allclose(extractor.raw([year])[0], np.concatenate(shares * 2))


def test_standardising_uses_the_training_periods(www):
    periods = np.arange(2001, 2007)
    extractor = HistoryExtractor.fit([TopicTrack.fit(www, 4, 0)], 3, periods, standardise=True)
    scaled = extractor.scale(extractor.raw(periods))
    assert np.allclose(scaled.mean(axis=0), 0) and np.allclose(scaled.std(axis=0), 1)


@pytest.mark.parametrize(
    ("text", "function_words"),
    [
        ("Die Suche im Netz und die Daten der Nutzer", {"die", "im", "und", "der"}),
        ("Поиск в сети и данные для него", {"в", "и", "для"}),
        ("网络的搜索和用户的数据", {"的", "和"}),
        ("The search system of the computer", {"the", "of"}),
    ],
)
def test_function_words_stay_out_in_any_language(text, function_words):
    stream = tilm.Stream([2001, 2002], [text, text])
    words = set(tilm.fit_topics(stream, 2).words)
    assert words and not words & function_words
    assert function_words < set(tilm.fit_topics(stream, 2, stop_words=[]).words)


def test_stop_words_by_language():
    stream = tilm.Stream([2001, 2002], ["die Nutzer the Netz Daten"] * 2)
    assert set(tilm.fit_topics(stream, 2, stop_words="DE").words) == {
        "nutzer",
        "the",
        "netz",
        "daten",
    }


def test_listed_stop_words_add_to_the_built_in_ones():
    stream = tilm.Stream([2001, 2002], ["the web of search in graphs"] * 2)
    assert set(tilm.fit_topics(stream, 2, stop_words=["Web"]).words) == {"search", "graphs"}
    model = tilm.train(stream, topics=2, epochs=1, stop_words=["Web"])
    assert set(model.tracks[0].topics.words) == {"search", "graphs"}


def test_too_few_words():
    with pytest.raises(tilm.TilmError, match="too few for 15 topics"):
        tilm.fit_topics(tilm.Stream([2001, 2002], ["web search"] * 2))
