"""From a time as it is written to the first and last second that it can mean, in UTC."""

import re
from datetime import date
from functools import cache

import numpy as np
import pandas as pd

from tilm.reading.days import days_of
from tilm.support.errors import TilmError

DAY, EPOCH = 86_400, date(1970, 1, 1).toordinal()
NEVER = (1, 0)  # the span of what is no time at all
ISO = r"[12]\d{3}(?:-\d\d-\d\d[T ]\d\d:\d\d:\d\d|\d{4}T\d{6})(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?"
PACKED = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d[0-2]\d(?:[0-5]\d){0,2}"
UNIX = r"(\d{9,10})(?:\d{3}){0,3}(?:\.\d*)?"  # in seconds, down to nanoseconds
SERIAL, EXCELS_EPOCH = r"[1-6]\d{4}(?:\.\d+)?", 25_569  # Excel counts days from 1900
CLOCK = re.compile(
    r"(?:(?<=\d)t|(?<!\d))(?P<hours>\d\d?):(?P<minutes>\d\d)(?::(?P<seconds>\d\d)(?:[.,]\d+)?)?"
    r"\s*(?:(?P<half>[ap])\.?m\b\.?)?\s*(?P<zone>[a-z]{1,4}\b)?"
    r"\s*(?:(?P<sign>[+-])(?P<zone_hours>\d\d?):?(?P<zone_minutes>\d\d)?(?!\d))?"
)
YEAR_LAST = re.compile(r"(?<!\d)(\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{4}|(?<!-)\d\d)")


def spans_of(column: pd.Series, name: str, date_order: str | None) -> pd.DataFrame:
    """For each cell of text its `first` and `last` second; the first is later if it is no time.

    Day and month are never guessed: an `unsure` cell spans both of its readings.
    """
    codes, distinct = pd.factorize(column)
    values = pd.Series(distinct, dtype=str).str.strip('="')  # Excel's ="2019-03-05"
    instants = _instants(values, name)
    rest = np.isnat(instants)
    written = [value.lower() for value in values[rest].tolist()]
    orders = [date_order] if date_order else _possible_orders(written, name)
    readings = np.array([_written_spans(written, order) for order in orders], np.int64)
    readings = readings.reshape(len(orders), -1, 2)

    first, last = instants.astype(np.int64), instants.astype(np.int64)
    first[rest], last[rest] = readings[:, :, 0].min(axis=0), readings[:, :, 1].max(axis=0)
    unsure = np.zeros(len(values), bool)
    unsure[rest] = (readings != readings[0]).any(axis=(0, 2))
    readable = first <= last
    if not (first[readable] % DAY).any():  # spreadsheets give every date a time of 00:00
        last[readable] = np.maximum(last, first + DAY - 1)[readable]
    spans = {"first": first[codes], "last": last[codes], "unsure": unsure[codes]}
    return pd.DataFrame(spans, index=column.index)


def _instants(values: pd.Series, name: str) -> np.ndarray:
    """Times as machines write them, all at once; NaT for the rest, which are read one by one."""
    found = np.full(len(values), np.datetime64("NaT", "s"))
    numbers = values[values.str.fullmatch(r"\d{4,}(?:\.\d*)?")]
    long = numbers[numbers.str.fullmatch(r"\d{9,}")]
    if len(long) and long.str.fullmatch(PACKED).all():  # Unix times never all look like this
        packed = long.str.ljust(14, "0").str.replace(r"^(\d{8})", r"\1T", regex=True)
        values = values.mask(values.index.isin(packed.index), packed)
        numbers = numbers.drop(long.index)

    unix = numbers[numbers.str.fullmatch(UNIX)].str.replace(f"^{UNIX}$", r"\1", regex=True)
    found[unix.index] = unix.astype(np.int64).to_numpy().astype("datetime64[s]")

    # Among years, 20199 is a slip of the finger, and among quarters 20191 is a code.
    serials = numbers[numbers.str.fullmatch(SERIAL)].astype(float)
    years = numbers.str.fullmatch(r"\d{4}(?:\.0*)?").sum()
    if len(serials) > years and not re.search("year|quarter|^py$", name.lower()):
        seconds = ((serials - EXCELS_EPOCH) * DAY).round().to_numpy(np.int64)
        found[serials.index] = seconds.astype("datetime64[s]")

    iso = values[values.str.fullmatch(ISO)].str.replace(r"\.\d+", "", regex=True)
    times = pd.to_datetime(iso, format="ISO8601", utc=True, errors="coerce")
    found[iso.index] = times.dt.tz_convert(None).to_numpy("datetime64[s]")
    return found


def _possible_orders(values: list[str], name: str) -> list[str]:
    """One date such as 25/03/2015 settles the whole column."""
    found = list(filter(None, map(YEAR_LAST.search, values)))
    if not found:
        return ["dmy"]  # no date depends on it
    proofs: dict[str, str] = {}
    for match in found:
        one, other = int(match[1]), int(match[3])
        if min(one, other) <= 12 < max(one, other):
            proofs.setdefault("dmy" if one > other else "mdy", match[0])
    if len(proofs) > 1:
        raise TilmError(
            f"Column {name!r} has both {proofs['dmy']!r} and {proofs['mdy']!r}; write all dates "
            "one way, or give date_order='dmy' or 'mdy' to drop those that do not fit."
        )
    return list(proofs) or ["dmy", "mdy"]


def _written_spans(values: list[str], order: str) -> list[tuple[int, int]]:
    """The clock is taken off first, so that the many times of one day share its parsing."""
    parts = [_date_and_clock(value) for value in values]
    days = days_of({written for written, _ in parts}, order)
    spans = []
    for written, clock in parts:
        if written not in days or clock == NEVER:
            spans.append(NEVER)
            continue
        first, last = ((day.toordinal() - EPOCH) * DAY for day in days[written])
        if clock and first == last:
            spans.append((first + clock[0], first + clock[1]))
        else:
            spans.append((first, last + DAY - 1))
    return spans


def _date_and_clock(value: str) -> tuple[str, tuple[int, int] | None]:
    """The text without its time of day, and that time's first and last second after midnight."""
    clock = CLOCK.search(value) if ":" in value else None
    if clock is None:
        return value, None
    hours, minutes = int(clock["hours"]), int(clock["minutes"])
    if hours > 24 or minutes > 59:
        return value, NEVER
    if clock["half"]:
        hours = hours % 12 + (12 if clock["half"] == "p" else 0)
    end, offset = clock.end(), _offset_of(clock["zone"])
    if offset is None:  # the word was no zone, so it belongs to the date
        end, offset = clock.start("zone"), 0
    elif clock["sign"]:
        size = 3600 * int(clock["zone_hours"]) + 60 * int(clock["zone_minutes"] or 0)
        offset = size if clock["sign"] == "+" else -size
    first = 3600 * hours + 60 * minutes + int(clock["seconds"] or 0) - offset
    last = first if clock["seconds"] else first + 59
    return f"{value[: clock.start()]} {value[end:]}", (first, last)


@cache
def _offset_of(zone: str | None) -> int | None:
    """How many seconds the named zone is ahead of UTC, or None if there is no such zone."""
    if zone in (None, "z", "utc", "gmt"):
        return 0
    import dateparser

    noon = dateparser.parse(f"2000-01-01 12:00 {zone}".upper(), languages=["en"])
    offset = noon.utcoffset() if noon else None
    return None if offset is None else int(offset.total_seconds())
