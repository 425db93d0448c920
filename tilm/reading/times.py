"""From dates as people write them to periods. Day and month are never guessed."""

import calendar
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from functools import cache, partial

import numpy as np
import pandas as pd
from dateutil import parser

from tilm.paper.periods import FREQUENCIES, Calendar
from tilm.support.errors import TilmError

DAY, EPOCH = 86_400, date(1970, 1, 1).toordinal()
NEVER = (1, 0)  # the span of what is no time at all
ZONES = {
    "z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2,
    "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7,
}  # fmt: skip
CLOCK = re.compile(
    r"(?:t|\b)(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?\s*([ap]\.?m\.?)?\s*"
    rf"({'|'.join(ZONES)})?\s*(?:([+-])(\d\d?):?(\d\d)?(?!\d))?"
)
YEAR_FIRST = re.compile(  # not "2019.1", which may be a number that has lost its last 0
    r"(?!\d{4}\.\d$)(\d{4})(?:[-/. ]\s*(\d\d?)(?:[-/. ]\s*(\d\d?))?)?(?:\.|/+[a-z]*)?"
)
PACKED = re.compile(r"([12]\d{3})(\d\d)(\d\d)?")
YEAR_LAST = re.compile(r"(?<!\d)(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|(?<!-)\d\d)")
MONTH_YEAR = re.compile(r"(\d\d?)[-/.](\d{4})")
QUARTER = re.compile(r"(\d{4})\W?q([1-4])|q([1-4])\W?(\d{4})")
WEEK = re.compile(r"(\d{4})-?w(\d\d)")
RANGE = re.compile(r"(\d{4}-\d\d-\d\d)/(\d{4}-\d\d-\d\d)")
ISO = r"[12]\d{3}(?:-\d\d-\d\d[T ]\d\d:\d\d:\d\d|\d{4}T\d{6})(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?"
PACKED_TIME = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d[0-2]\d(?:[0-5]\d){0,2}"
UNIX = r"(\d{9,10})(?:\d{3}){0,3}(?:\.\d*)?"  # in seconds, down to nanoseconds
Span = tuple[int, int]  # the first and the last second, in UTC

NO_TIME, UNREADABLE, TOO_COARSE = "no time", "unreadable time", "time too coarse for the period"


def periods_of(
    column: pd.Series, name: str, unit: Calendar, date_order: str | None
) -> pd.DataFrame:
    """For each cell of text, its `time` and period `number`, or the `problem` with it."""
    codes, distinct = pd.factorize(column)
    instants = _instants(pd.Series(distinct, dtype=str))
    spans = np.column_stack([instants, instants]).astype(np.int64)
    rest = np.isnat(instants)
    values = [value.lower() for value in distinct[rest].tolist()]
    readings = []
    for order in [date_order] if date_order else _possible_orders(values, name):
        day_of = cache(partial(_date_span, day_first=order == "dmy"))  # many times share a date
        spans[rest] = np.array([_span(value, day_of) for value in values], np.int64).reshape(-1, 2)
        readings.append(_periods(spans.copy(), distinct == "", unit))
    first, *others = readings
    for other in others:
        differs = (first != other)[["number", "problem"]].any(axis=1)
        if differs.any():
            raise TilmError(
                f"In column {name!r}, {distinct[differs.argmax()]!r} could have the day or the "
                "month first; say which with date_order='dmy' or date_order='mdy'."
            )
        # The period is certain but the day is not, so the time is the period's start.
        unsure = first["time"] != other["time"]
        starts = first["time"].dt.to_period(FREQUENCIES[unit.unit]).dt.start_time
        first["time"] = first["time"].mask(unsure, starts)
    return first.iloc[codes].set_axis(column.index)


def _instants(values: pd.Series) -> np.ndarray:
    """Times as machines write them, all at once; NaT for the rest, which are read one by one."""
    numbers = values[values.str.fullmatch(r"\d{9,}")]
    if numbers.str.fullmatch(PACKED_TIME).all():  # Unix times never all look like this
        packed = numbers.str.ljust(14, "0").str.replace(r"^(\d{8})", r"\1T", regex=True)
        values = values.mask(values.index.isin(packed.index), packed)
    unix = values[values.str.fullmatch(UNIX)].str.replace(f"^{UNIX}$", r"\1", regex=True)
    iso = values[values.str.fullmatch(ISO)].str.replace(r"\.\d+", "", regex=True)
    iso = iso.str.replace(r"([T ][\d:]+)$", r"\1Z", regex=True)  # or pandas 2 borrows a zone
    times = pd.to_datetime(iso, format="ISO8601", utc=True, errors="coerce")
    found = np.full(len(values), np.datetime64("NaT", "s"))
    found[unix.index] = unix.astype(np.int64).to_numpy().astype("datetime64[s]")
    found[iso.index] = times.dt.tz_convert(None).to_numpy("datetime64[s]")
    return found


def _possible_orders(values: list[str], name: str) -> list[str]:
    found = [match for value in values if (match := YEAR_LAST.search(value))]
    if not found:
        return ["dmy"]  # no date depends on it
    proofs = {
        order: next(
            (match[0] for match in found if int(match[day]) > 12 >= int(match[month])), None
        )
        for order, day, month in (("dmy", 1, 3), ("mdy", 3, 1))
    }
    if all(proofs.values()):
        raise TilmError(
            f"Column {name!r} has both {proofs['dmy']!r} and {proofs['mdy']!r}; write all dates "
            "one way, or give date_order='dmy' or 'mdy' to drop those that do not fit."
        )
    return [order for order, proof in proofs.items() if proof] or list(proofs)


def _periods(spans: np.ndarray, blank: np.ndarray, unit: Calendar) -> pd.DataFrame:
    readable = spans[:, 0] <= spans[:, 1]
    if not (spans[readable, 0] % DAY).any():  # spreadsheets give every date a time of 00:00
        spans[:, 1] = np.maximum(spans[:, 1], spans[:, 0] + DAY - 1)
    start, end = (unit.numbers(seconds.astype("datetime64[s]")) for seconds in spans.T)
    problem = np.select([blank, ~readable, start != end], [NO_TIME, UNREADABLE, TOO_COARSE], "")
    number, time = np.where(problem == "", start, 0), spans[:, 0].astype("datetime64[s]")
    return pd.DataFrame({"time": time, "number": number, "problem": problem})


def _span(value: str, day_of: Callable[[str], Span]) -> Span:
    if ":" not in value:
        return day_of(value)
    if not (clock := CLOCK.search(value)):
        return NEVER
    start, end = day_of(value[: clock.start()] + " " + value[clock.end() :])
    hours, minutes, seconds, half, zone, sign, zone_hours, zone_minutes = clock.groups()
    hour = int(hours) % 12 + 12 * (half[0] == "p") if half else int(hours)
    if end - start != DAY - 1 or hour > 24 or int(minutes) > 59:
        return NEVER
    offset = 60 * ZONES.get(zone, 0)
    if sign:
        offset = int(sign + "1") * (60 * int(zone_hours) + int(zone_minutes or 0))
    start += 60 * (60 * hour + int(minutes) - offset) + int(seconds or 0)
    return start, start if seconds else start + 59


def _date_span(text: str, day_first: bool) -> Span:
    with suppress(ValueError, OverflowError):
        first, last = _days(" ".join(text.strip(" ,").split()), day_first)
        if first.year >= 1000:
            return (first.toordinal() - EPOCH) * DAY, (last.toordinal() - EPOCH + 1) * DAY - 1
    return NEVER


def _days(text: str, day_first: bool) -> tuple[date, date]:
    """The first and the last day that the text can mean."""
    text = re.sub(r"^(\d),(\d{3})$", r"\1\2", re.sub(r"^(\d+)[.,]0+$", r"\1", text))
    if match := YEAR_FIRST.fullmatch(text) or PACKED.fullmatch(text):
        return _calendar_days(*(int(part) for part in match.groups() if part))
    if match := YEAR_LAST.fullmatch(text):
        day, month = (match[1], match[3]) if day_first else (match[3], match[1])
        year, latest = int(match[4]), date.today().year + 1
        if year < 100:
            year = latest - (latest - year) % 100
        return _calendar_days(year, int(month), int(day))
    if match := MONTH_YEAR.fullmatch(text):
        return _calendar_days(int(match[2]), int(match[1]))
    if match := QUARTER.fullmatch(text):
        year, last = int(match[1] or match[4]), 3 * int(match[2] or match[3])
        return date(year, last - 2, 1), _calendar_days(year, last)[1]
    if match := WEEK.fullmatch(text):
        return (
            date.fromisocalendar(int(match[1]), int(match[2]), 1),
            date.fromisocalendar(int(match[1]), int(match[2]), 7),
        )
    if match := RANGE.fullmatch(text):
        return date.fromisoformat(match[1]), date.fromisoformat(match[2])
    if len(text) > 40 or not re.search("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", text):
        raise ValueError(text)
    # dateutil fills in what the text lacks from a default, so two defaults show what that is.
    one, other = (parser.parse(text, default=datetime(2000 + 4 * n, n, n)) for n in (1, 2))
    if one.year != other.year:
        raise ValueError(text)
    return _calendar_days(one.year, one.month, one.day if one.day == other.day else None)


def _calendar_days(
    year: int, month: int | None = None, day: int | None = None
) -> tuple[date, date]:
    if month is None:
        return date(year, 1, 1), date(year, 12, 31)
    if day is None:
        return date(year, month, 1), date(year, month, calendar.monthrange(year, month)[1])
    return (date(year, month, day),) * 2
