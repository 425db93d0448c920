import datetime as dt

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tilm
from tests.test_reading import periods

pytestmark = pytest.mark.filterwarnings("ignore::tilm.DroppedRowsWarning")
DAYS = st.dates(dt.date(1940, 1, 1), dt.date(2025, 12, 31))


@pytest.mark.parametrize(
    "time",
    [
        "5. März 2019",
        "5 mars 2019",
        "martes, 5 de marzo de 2019",
        "5 марта 2019 г.",
        "2019年3月5日",
        "5. März 2019 um 10:15 Uhr",
        "March 5, 2019 Tuesday, Late Edition",
        "March 6, 2019 Wednesday 12:15 AM BST",
        "Wed Mar 06 2019 00:15:00 GMT+0100 (Central European Time)",
        "2019-03-05 10:15:00 +0000 UTC",
        "10:15 Mar 5 2019",
        "10:15 Tue 5 March 2019",
        "05Mar2019",
        '="2019-03-05"',
        "2019/03/05/Spring issue",
        43529,
        "43529.75",
    ],
)
def test_more_spellings_of_a_day(time):
    assert periods([time], "day") == ["2019-03-05"]


def test_months_as_excel_and_others_leave_them():
    assert periods(["Jun2023", "Jun-23", "juin 2023", "2023-06-00"]) == ["2023-06"] * 4


@pytest.mark.parametrize("time", ["2019 Mar-Apr", "Fall 2019", "2019 SPR", "c2019", "31 Feb 2019"])
def test_a_date_that_names_no_one_month_is_its_year(time):
    assert periods([time], "year") == ["2019"]
    with pytest.raises(tilm.TilmError, match="too coarse"):
        periods([time], "month")


@pytest.mark.parametrize(
    "time", ["yesterday", "5 March", "2019-13-01", "2019.1", "14-03-25", "12", "2019-03-05 25:00"]
)
def test_what_is_no_date_is_not_made_one(time):
    with pytest.raises(tilm.TilmError, match="is not a time"):
        periods([time], "year")


def test_a_columns_language_settles_a_word_with_two_meanings():
    assert periods(["5 listopada 2019", "5 grudnia 2019"]) == ["2019-11", "2019-12"]
    assert periods(["5. listopada 2019.", "5. prosinca 2019."]) == ["2019-10", "2019-12"]
    assert periods(["10 gen 2019", "10 set 2019", "10 ott 2019"]) == [
        "2019-01",
        "2019-09",
        "2019-10",
    ]


def test_day_and_month_are_not_guessed_beside_words_either():
    with pytest.raises(tilm.TilmError, match="day or the month first"):
        periods(["Posted 01/02/2014"])


@given(DAYS, st.sampled_from(["%d-%b-%y", "%d %B %y", "%b %d, %y", "%d/%m/%y", "%m/%d/%y"]))
def test_a_two_digit_year_is_never_in_the_future(day, layout):
    order = "mdy" if layout.startswith("%m") else "dmy"
    assert periods([day.strftime(layout)], "day", date_order=order) == [str(day)]


@given(
    st.lists(DAYS, min_size=1, max_size=4), st.sampled_from(["%d/%m/%Y", "%m-%d-%Y", "%d %m %Y"])
)
def test_a_numeric_date_is_read_rightly_or_asked_about(days, layout):
    written = [day.strftime(layout) for day in days]
    if all(day.day <= 12 for day in days) and any(day.day != day.month for day in days):
        with pytest.raises(tilm.TilmError, match="date_order="):
            periods(written, "day")
    else:
        assert periods(written, "day") == sorted(map(str, days))


@given(DAYS, st.times(), st.integers(-48, 56))
def test_a_zone_is_taken_off(day, clock, quarters):
    zone = dt.timezone(dt.timedelta(minutes=15 * quarters))
    time = dt.datetime.combine(day, clock.replace(microsecond=0), zone)
    frame = pd.DataFrame({"date": [time.strftime("%a, %d %b %Y %H:%M:%S %z")], "text": "a"})
    assert pd.Timestamp(tilm.read_stream(frame).times[0], tz="UTC") == time


@given(DAYS)
def test_excels_serial_dates(day):
    assert periods([(day - dt.date(1899, 12, 30)).days], "day") == [str(day)]


def test_a_year_with_a_digit_too_many_is_no_serial_date():
    assert periods([2018, 2019, 20199], "year") == ["2018", "2019"]


@pytest.mark.parametrize("year", ["2,019", "2.019", "2 019", "2.019E+03", "2019.0"])
def test_a_year_in_a_spreadsheets_number_format(year):
    assert periods([year], "year") == ["2019"]
    parts = pd.DataFrame({"year": [year], "month": "Mar", "text": "a"})
    assert str(tilm.read_stream(parts, "month").periods[0]) == "2019-03"


def test_the_order_is_not_asked_for_where_a_better_field_settles_the_time():
    frame = pd.DataFrame({"date_unixtime": [1551780000], "date": "05.03.2019", "text": "a"})
    assert str(tilm.read_stream(frame, "day").periods[0]) == "2019-03-05"


def test_an_unsure_day_is_not_passed_on_as_exact():
    frame = pd.DataFrame({"date": ["03/04/2014"], "text": "a"})
    assert str(tilm.read_stream(frame).times[0]) == "2014-01-01T00:00:00"


def stray_rows(times, period="year"):
    stream = tilm.read_stream(pd.DataFrame({"date": times, "text": "a"}), period)
    return stream.report.dropped.get("time far from all the others", [])


@pytest.mark.parametrize("year", [9999, 2109, 1019])
def test_a_mistyped_year_does_not_stretch_the_timeline(year):
    assert stray_rows([2018, 2019, year, 2020]) == ["The DataFrame, row 3"]


@pytest.mark.parametrize("day", ["1970-01-01", "1919-03-05", "2009-03-05"])
def test_nor_does_one_among_many_days(day):
    days = pd.date_range("2019-01-01", periods=200).strftime("%Y-%m-%d")
    assert stray_rows([day, *days], "day") == ["The DataFrame, row 1"]


def test_old_and_made_up_years_are_kept():
    assert stray_rows([1859, *[1995, 2005, 2020] * 100]) == []
    assert stray_rows([1948, 2019, 2019, 2020]) == []
    assert stray_rows(list(range(2000, 2100))) == []
    assert stray_rows([3000, 3001]) == []
