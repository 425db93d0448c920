"""From a date without a time of day to the first and last day that it can mean.

`strptime` reads the common layouts. dateparser reads the rest, in any language, but takes a hundred
times as long. It never gets bare numbers, since it would make a date of almost any.
"""

import calendar
import re
from collections.abc import Collection
from contextlib import suppress
from datetime import date, datetime
from functools import cache
from typing import Any

Days = tuple[date, date]

# With a space for any punctuation. {dm} is day and month, in the column's order.
LAYOUTS = (
    "%Y, %Y %m, %Y %m %d, %m %Y, {dm} %Y, {dm} %y, %d %b %y, %b'%y, %G w%V, %Gw%V, "
    "%Y %b, %Y %b %d, %b %Y, %b %d %Y, %d %b %Y, %a %b %d %Y, %a %d %b %Y, "
    "%Y %B, %Y %B %d, %B %Y, %B %d %Y, %d %B %Y, %A %B %d %Y, %A %d %B %Y, %B %d %Y %A"
)
GROUPED_YEAR = r"^([12])[,.' \xa0](\d{3})(?:[eE]\+0?3)?$"  # as a spreadsheet may show it: 2,019
TIDYING = {
    GROUPED_YEAR: r"\1\2",
    r"^(\d+)[.,]0+$": r"\1",  # 2019.0
    r"^([12]\d{3})(\d\d)(\d\d)?$": r"\1 \2 \3",  # 20190305
    r"^(\d{4}/\d*/\d*)/.*": r"\1",  # RIS has free text after the third slash
    r"^(\d{4}\b.*?)([-/]00)+/*$": r"\1",  # 2019-00-00
    r"^([a-z]{3})-(\d\d)$": r"\1'\2",  # Excel's Mar-19
    r"\([a-z ]*\)|\b(utc|gmt)\b": "",  # a zone that is named beside its offset
}
# 2019.1 may be October that has lost its 0, and 14-03-25 may have the year at either end.
UNCLEAR = re.compile(r"\d{4}\.\d|\d\d?-\d\d?-\d\d")
RANGE = re.compile(r"(\d{4}-\d\d-\d\d)/(\d{4}-\d\d-\d\d)")  # how pandas writes a week
# "Mar-Apr 2019" and "Fall 2019" name no one month, though in some language they seem to.
SEVERAL_MONTHS = re.compile(r"[a-z]{3} ?[-–/]+ ?[a-z]{3}|\b(spr|sum|fal|aut|win)")
YEAR = re.compile(r"(?<!\d)[12]\d{3}(?!\d)")
LONGEST, SAMPLES = 80, 40  # characters in a date, and dates that are searched for their language


def days_of(texts: Collection[str], order: str) -> dict[str, Days]:
    """The days of each text that is a date."""
    found, worded = {}, {}
    for text in texts:
        tidy = _tidy(text) if len(text) <= LONGEST else ""
        days = _by_layout(tidy, order)
        if days:
            found[text] = days
        elif re.search(r"[^\d\s./,:+-]", tidy) and re.search(r"\d\d", tidy):
            worded[text] = tidy
    languages = _languages(sorted(worded.values()), order)
    for text, tidy in worded.items():
        days = _by_words(tidy, languages, order)
        if days:
            found[text] = days
    return found


def _tidy(text: str) -> str:
    text = text.strip()
    for pattern, replacement in TIDYING.items():
        text = re.sub(pattern, replacement, text)
    return text.strip(" ,")


def _shape(text: str) -> str:
    """ "5 March 2019" and "25 Mar 2019" are both "9 a 99"."""
    return re.sub(r"\d\d?", "9", re.sub(r"[^\W\d]+", "a", text))


@cache
def _layouts_by_shape(order: str) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for layout in LAYOUTS.format(dm="%d %m" if order == "dmy" else "%m %d").split(", "):
        example = date(2019, 3, 5).strftime(layout)
        found.setdefault(_shape(example), []).append(layout)
    return found


def _by_layout(text: str, order: str) -> Days | None:
    if UNCLEAR.fullmatch(text):
        return None
    with suppress(ValueError):
        if RANGE.fullmatch(text):
            return date.fromisoformat(text[:10]), date.fromisoformat(text[11:])
    spaced = re.sub(r"[-/.,\s]+", " ", text).strip()
    for layout in _layouts_by_shape(order).get(_shape(spaced), []):
        with suppress(ValueError):
            return _strictly(spaced, layout)
    return None


def _strictly(text: str, layout: str) -> Days:
    if "%V" in layout:
        monday, sunday = (datetime.strptime(f"{text} {day}", f"{layout} %u") for day in (1, 7))
        return monday.date(), sunday.date()
    day = datetime.strptime(text, layout).date()
    if day.year < 1000:
        raise ValueError(text)
    if "%y" in layout and day.year > date.today().year + 1:
        day = day.replace(year=day.year - 100)
    if "%d" in layout:
        return day, day
    return _months(day, 12 if layout == "%Y" else 1)


def _months(start: date, count: int) -> Days:
    month = start.month + count - 1
    last = calendar.monthrange(start.year, month)[1]
    return start.replace(day=1), date(start.year, month, last)


def _languages(texts: list[str], order: str) -> list[str]:
    """The languages of a column, with the one first that reads the most of it.

    That matters: "listopad" is November in Polish, and October in Croatian.
    """
    one_of_each_wording = {re.sub(r"\d", "", text): text for text in texts}
    samples = [text for text in one_of_each_wording.values() if not SEVERAL_MONTHS.search(text)]
    samples = samples[:: len(samples) // SAMPLES + 1]
    foreign = [text for text in samples if not _parsed(text, "en", order)]
    found = {_parser(None, order).get_date_data(text).locale for text in foreign}
    reads = {
        language: sum(bool(_parsed(text, language, order)) for text in samples)
        for language in ["en", *sorted(found - {None, "en"})]
    }
    return sorted(filter(reads.__getitem__, reads), key=reads.__getitem__, reverse=True)


def _by_words(text: str, languages: list[str], order: str) -> Days | None:
    """The date in the first language that has one or, failing that, the year that is named."""
    for language in [] if SEVERAL_MONTHS.search(text) else languages:
        days = _parsed(text, language, order)
        if days:
            return days
    year = YEAR.search(text)
    return _months(date(int(year[0]), 1, 1), 12) if year else None


def _parsed(text: str, language: str, order: str) -> Days | None:
    """A day, a month or a quarter."""
    found = _parser(language, order).get_date_data(text)
    if found.date_obj is None or found.date_obj.tzinfo or found.date_obj.year < 1000:
        return None  # the clock is gone, so what passed for a zone was another word
    day = found.date_obj.date()
    if found.period == "quarter":
        return _months(day, 3)
    if "month" not in found.parts:
        return None
    return (day, day) if "day" in found.parts else _months(day, 1)


@cache
def _parser(language: str | None, order: str) -> Any:
    from dateparser.date import DateDataParser

    settings = {
        "PARSERS": ["absolute-time"],  # not "yesterday"
        "REQUIRE_PARTS": ["year"],
        "DATE_ORDER": order.upper(),
        "STRICT_DATE_ORDER": "all",
        "IGNORE_SURROUNDING_TEXT": True,
        "PREFER_DAY_OF_MONTH": "first",
        "PREFER_MONTH_OF_YEAR": "first",
        "PREFER_DATES_FROM": "past",  # a two-digit year is never later than next year
        "RELATIVE_BASE": datetime(date.today().year + 1, 12, 31),
    }
    return DateDataParser(languages=[language] if language else None, settings=settings)
