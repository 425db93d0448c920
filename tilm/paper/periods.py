"""Calendar periods (section 3.1). Inside the package a period is a number: the next is one more."""

import re
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from tilm.support.errors import MAX_SEED, TilmError

FREQUENCIES = {
    "year": "Y",
    "quarter": "Q",
    "month": "M",
    "week": "W",  # Monday to Sunday
    "day": "D",
    "hour": "h",
    "minute": "min",
    "second": "s",
}
PERIOD_CHOICES = (*FREQUENCIES, "auto")
PANDAS_YEAR_ZERO = 1970
# What `choose_period` looks for: enough periods to show a trend, and enough texts to measure each.
FEWEST_PERIODS, MOST_PERIODS, TEXTS_A_PERIOD = 6, 80, 50
STRAYS = 0.01  # this share of the times at either end may be mistyped, and has no say


@dataclass(frozen=True)
class Calendar:
    """Converts between period numbers and what users see: `2019` for a year, else a `pd.Period`."""

    unit: str

    @property
    def _shift(self) -> int:
        return PANDAS_YEAR_ZERO if self.unit == "year" else 0

    @property
    def seconds(self) -> float:
        """The mean length of a period."""
        first, later = self.starts([self._shift, self._shift + 48]).astype(np.int64)
        return (later - first) / 48

    def numbers(self, times: Any) -> np.ndarray:
        """The period that holds each time. Times with a zone are binned in UTC."""
        column = pd.Series(times)
        if isinstance(column.dtype, pd.DatetimeTZDtype):
            column = column.dt.tz_convert(None)
        if column.dtype.kind == "M" and column.notna().all():
            return pd.PeriodIndex(column, freq=FREQUENCIES[self.unit]).asi8 + self._shift
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        return np.array([self.number(time) for time in distinct], dtype=np.int64)[codes]

    def number(self, time: Any, edge: Literal["start", "end"] | None = None) -> int:
        """The period that holds `time`. If `time` spans several, `edge` says which is meant."""
        span = _span(time)
        start, end = (span.asfreq(FREQUENCIES[self.unit], how).ordinal for how in ("S", "E"))
        if start != end and edge is None:
            example = self.label(start + self._shift)
            raise TilmError(f"{time!r} spans several {self.unit}s; name one, such as '{example}'.")
        if (
            start != end
            and pd.Period(ordinal=end, freq=FREQUENCIES[self.unit]).end_time > span.end_time
        ):
            end -= 1  # a week that runs over New Year belongs to the later year alone
        return (end if edge == "end" else start) + self._shift

    def starts(self, numbers: Any) -> np.ndarray:
        """The first second of each period."""
        ordinals = np.asarray(numbers, dtype=np.int64) - self._shift
        periods = pd.PeriodIndex.from_ordinals(ordinals, freq=FREQUENCIES[self.unit])
        return periods.asfreq("s", "start").asi8.astype("datetime64[s]")

    def labels(self, numbers: Any) -> pd.Index:
        numbers = np.asarray(numbers, dtype=np.int64)
        if self.unit == "year":
            return pd.Index(numbers, name="period")
        return pd.PeriodIndex.from_ordinals(numbers, freq=FREQUENCIES[self.unit], name="period")

    def label(self, number: int) -> Any:
        return self.labels([number]).tolist()[0]


def exact_times(times: Any) -> np.ndarray:
    """Each time to the second, in UTC. A year, a month or a day stands for its first second."""
    column = pd.Series(times)
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        column = column.dt.tz_convert(None)
    if column.dtype.kind == "M" and column.notna().all():
        return column.to_numpy().astype("datetime64[s]")
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    seconds = [_span(time).asfreq("s", "start").ordinal for time in distinct]
    return np.array(seconds, dtype=np.int64)[codes].astype("datetime64[s]")


def precision_of(times: np.ndarray) -> str:
    """The finest period that the times tell apart: "day" if nearly all are at midnight."""
    distinct, counts = np.unique(times, return_counts=True)
    for unit in FREQUENCIES:
        calendar = Calendar(unit)
        at_a_start = calendar.starts(calendar.numbers(distinct)) == distinct
        if counts[at_a_start].sum() >= 0.9 * len(times):
            break
    return unit


def periods_up_to(finest: str) -> list[str]:
    """The kinds of period from years down to `finest`."""
    units = list(FREQUENCIES)
    return units[: units.index(finest) + 1]


def choose_period(times: Any) -> tuple[str, str]:
    """The period that suits these times, and a sentence that says why."""
    times = np.sort(exact_times(times))
    if not len(times):
        raise TilmError("There are no times to choose a period from; give at least one text.")
    strays = int(STRAYS * len(times))
    ends = times[[strays, -1 - strays]]
    chosen, so_far, objection = "year", 0, "The times are no more exact than that."
    for unit in periods_up_to(precision_of(times)):
        first, last = Calendar(unit).numbers(ends)
        periods = last - first + 1
        if so_far >= FEWEST_PERIODS and periods > MOST_PERIODS:
            objection = f"By {unit} there would be about {periods:,}, too many to take in."
            break
        if so_far >= FEWEST_PERIODS and len(times) < TEXTS_A_PERIOD * periods:
            objection = f"By {unit} a period would have fewer than {TEXTS_A_PERIOD} texts."
            break
        if so_far >= 2 and periods > len(times):
            objection = f"By {unit} most periods would be empty."
            break
        chosen, so_far = unit, periods
    _, counts = np.unique(Calendar(chosen).numbers(times), return_counts=True)
    found = f"{len(counts):,} have texts, and the median one has {np.median(counts):,.0f}"
    return chosen, f"The periods are {chosen}s: {found}. {objection}"


def period_seed(seed: int, period: int) -> int:
    """Other luck in each period, so that equal models do not write the same texts in all."""
    return (seed * 100_003 + period) % MAX_SEED


def _span(time: Any) -> pd.Period:
    try:
        if isinstance(time, pd.Period):
            return time
        if isinstance(time, Real) and 1000 <= float(time) <= 9999 and float(time).is_integer():
            return pd.Period(str(int(float(time))), freq="Y")
        # Only year-first spellings, so that day and month are never guessed.
        year_first = isinstance(time, str) and re.match(r"\s*\d{4}", time)
        if year_first and ":" not in time:
            return pd.Period(time.strip())
        if (year_first or hasattr(time, "year") or isinstance(time, np.datetime64)) and pd.notna(
            time
        ):
            return pd.to_datetime(time, utc=True).tz_convert(None).to_period("s")
    except ValueError:
        pass
    raise TilmError(f"{time!r} is not a time; give a year (2019) or an ISO date ('2019-03-25').")
