import datetime as dt
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.tokenize import tokenize as rouge_tokenize

import tilm
from tilm.datasets.venues import VENUES
from tilm.fast.ngrams import number_words
from tilm.paper.text import detokenize


@pytest.mark.parametrize(
    ("period", "before", "after"),
    [
        ("year", "2019-12-31T23:59:59", "2020-01-01"),
        ("quarter", "2020-03-31", "2020-04-01"),
        ("month", "2020-02-29", "2020-03-01"),
        ("week", "2020-03-01", "2020-03-02"),  # a Sunday and a Monday
        ("day", "2020-03-01 23:59", "2020-03-02 00:00"),
        ("hour", "2020-03-01T10:59:00Z", "2020-03-01T13:00:00+02:00"),
    ],
)
def test_periods_end_on_calendar_boundaries(period, before, after):
    assert tilm.Stream([after, before], ["b", "a"], period).counts.tolist() == [1, 1]


@given(st.lists(st.dates(dt.date(1960, 1, 1), dt.date(2030, 1, 1)), min_size=1, max_size=12))
def test_binning_keeps_every_text_and_every_month(dates):
    stream = tilm.Stream(dates, [str(date) for date in dates], "month")
    months = [date.year * 12 + date.month for date in dates]
    assert stream.counts.sum() == len(dates)
    assert len(stream.periods) == max(months) - min(months) + 1
    assert all(str(period) == text[:7] for period, text in stream.frame.itertuples(index=False))
    assert tilm.Stream.from_json(stream.to_json()).frame.equals(stream.frame)


def test_slices_include_both_ends(www):
    assert www.until(2003).periods.tolist() == [2001, 2002, 2003]
    assert www.between("2002", 2004.0).periods.tolist() == [2002, 2003, 2004]
    monthly = tilm.Stream(["2019-01-05", "2019-12-31", "2020-01-01"], list("abc"), "month")
    assert monthly.until(2019).texts == monthly.between("2019-01", "2019-12").texts == ("a", "b")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tilm.Stream([2001], ["a", "b"]), "one time for each text"),
        (lambda: tilm.Stream([], []), "at least one text"),
        (lambda: tilm.Stream([2001], [None]), "must be a string"),
        (lambda: tilm.Stream([None], ["a"]), "not a time"),
        (lambda: tilm.Stream(["01/02/2003"], ["a"]), "ISO date"),
        (lambda: tilm.Stream([2001], ["a"], "month"), "spans several months"),
        (lambda: tilm.Stream([2001], ["a"], "decade"), "choose one of year"),
        (lambda: tilm.Stream([2001], ["a" * 100_001]), "shorter texts"),
        (lambda: tilm.Stream(["1015-01-01", "2015-01-01"], ["a", "b"], "day"), "mistyped date"),
        (lambda: tilm.load_stream("acl"), "kdd, nips"),
        (lambda: tilm.load_stream("WWW").until(1990), "no texts up to 1990"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(tilm.TilmError, match=message):
        call()


@given(st.text(st.characters(max_codepoint=127)))
def test_ascii_words_are_those_of_rouge_score(text):
    assert tilm.tokenize(text) == rouge_tokenize(text, None)
    assert tilm.tokenize(text + " é")[:-1] == tilm.tokenize(text)


@given(st.lists(st.text(), max_size=4))
def test_a_run_of_texts_has_the_same_words(texts):
    words = [tilm.tokenize(text) for text in texts]
    index = list(dict.fromkeys([None, *(word for text in words for word in text)]))
    numbered = number_words(texts)
    assert numbered.lengths.tolist() == [len(text) for text in words]
    assert numbered.words.tolist() == [index.index(word) for text in words for word in text]


@pytest.mark.parametrize("text", ["naïve café", "поиск в сети", "हिन्दी भाषा", "深度学习 web 搜索"])
def test_other_scripts_survive(text):
    assert detokenize(tilm.tokenize(text.upper())) == text
    assert tilm.time_aware_rouge([text], [text]) == 1


def test_the_bundled_years():
    spans = {venue: tuple(tilm.load_stream(venue).periods[[0, -1]]) for venue in VENUES}
    assert spans == {
        "kdd": (2010, 2020), "nips": (2000, 2019), "sigir": (2010, 2020),
        "icml": (2000, 2019), "www": (2001, 2020), "cvpr": (2007, 2020),
    }  # fmt: skip


@pytest.mark.parametrize("venue", VENUES)
def test_the_bundled_titles_match_an_independent_list(venue, test_data):
    stream = tilm.load_stream(venue)
    other = pd.read_csv(test_data / "titles" / f"{venue}.csv")
    other = other[other["year"].isin(stream.periods) & ~other["source"].str.endswith("companion")]

    def keys(years, titles):
        return {(y, "".join(tilm.tokenize(t))) for y, t in zip(years, titles, strict=True)}

    differing = keys(stream.numbers, stream.texts) ^ keys(other["year"], other["title"])
    assert len(differing) < 0.003 * len(other)
    assert not [text for text in stream.texts if re.search(r"\\[a-z]|&\w+;", text)]


def test_a_week_over_new_year_falls_on_one_side():
    weeks = tilm.Stream(["2019-12-20", "2019-12-31", "2020-01-03"], list("abc"), "week")
    assert (weeks.until(2019).texts, weeks.between(2020, 2020).texts) == (("a",), ("b", "c"))
