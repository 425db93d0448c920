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
from tilm.paper.periods import choose_period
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


def evenly(first, last, n):
    return pd.date_range(first, last, periods=n)


@given(st.lists(st.datetimes(dt.datetime(1600, 1, 1), dt.datetime(2400, 1, 1)), min_size=1))
def test_each_text_keeps_its_exact_time(times):
    written = [time.isoformat(timespec="seconds") for time in times]
    stream = tilm.Stream(written, written, "year")
    for part in (stream, stream.until(stream.first), stream.named("other")):
        assert part.times.astype(str).tolist() == list(part.texts)


@pytest.mark.parametrize(
    ("times", "period", "why"),
    [
        (evenly("2015-09-06", "2016-09-26", 20_000), "week", "By day there would be"),
        (evenly("2015-09-06", "2016-09-26", 1_000), "month", "fewer than 50"),
        (evenly("2015-09-06", "2016-09-26", 40), "month", "fewer than 50"),
        (evenly("2012-01-01", "2015-12-31", 150_000), "month", "By week there would be"),
        (evenly("2020-03-01", "2020-03-03", 9_000), "hour", "By minute"),
        (evenly("2020-03-01", "2020-03-04", 9_000).normalize(), "day", "no more exact"),
        ([2018, 2019, 2020] * 500, "year", "no more exact"),
        (["2019-01", "2019-02", "2019-03"] * 500, "month", "no more exact"),
        ([pd.Timestamp("1970-01-01"), *evenly("2020-03-01", "2020-04-30", 9_000)], "day", "hour"),
    ],
)
def test_the_period_suits_the_times(times, period, why):
    assert tilm.Stream(times, ["a"] * len(times), "auto").calendar.unit == period
    assert why in choose_period(times)[1]


@pytest.mark.parametrize(
    ("times", "period", "partial"),
    [
        (pd.date_range("2015-09-16", "2016-03-10"), "month", ["2015-09", "2016-03"]),
        (pd.date_range("2015-09-01", "2016-03-30"), "month", []),
        (pd.date_range("2015-09-01", "2016-03-10"), "month", ["2016-03"]),
        (pd.date_range("2015-09-01", "2016-03-10"), "day", []),
        (pd.bdate_range("2024-01-01", "2024-03-01"), "week", []),  # Monday to Friday
        (["2018-06-12", "2019-06-20", "2020-06-15"], "year", []),  # a yearly meeting
        ([2018, 2019], "year", []),
    ],
)
def test_a_part_of_a_period_is_marked(times, period, partial):
    stream = tilm.Stream(times, ["a"] * len(times), period)
    assert stream.partial_periods.astype(str).tolist() == partial
    assert len(stream.without_partial_periods().periods) == len(stream.periods) - len(partial)
