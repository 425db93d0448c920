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
PANDAS_YEAR_ZERO = 1970


@dataclass(frozen=True)
class Calendar:
    """Converts between period numbers and what users see: `2019` for a year, else a `pd.Period`."""

    unit: str

    @property
    def _shift(self) -> int:
        return PANDAS_YEAR_ZERO if self.unit == "year" else 0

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

    def labels(self, numbers: Any) -> pd.Index:
        numbers = np.asarray(numbers, dtype=np.int64)
        if self.unit == "year":
            return pd.Index(numbers, name="period")
        return pd.PeriodIndex.from_ordinals(numbers, freq=FREQUENCIES[self.unit], name="period")

    def label(self, number: int) -> Any:
        return self.labels([number]).tolist()[0]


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
