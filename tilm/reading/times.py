"""Each row's time and period, from the one or several columns that may hold it."""

from datetime import date

import numpy as np
import pandas as pd

from tilm.paper.periods import Calendar, choose_period, periods_up_to
from tilm.reading import exports
from tilm.reading.columns import Role, has_any, present, strings
from tilm.reading.dates import DAY, spans_of
from tilm.reading.days import GROUPED_YEAR
from tilm.reading.exports import JOINED, Export, key
from tilm.support.errors import TilmError

FINE, NO_TIME, UNREADABLE, TOO_COARSE, STRAY = range(5)
PROBLEMS = {
    NO_TIME: "no time",
    UNREADABLE: "unreadable time",
    TOO_COARSE: "time too coarse for the period",
    STRAY: "time far from all the others",
}
YEAR = 365 * DAY
STRAYS = 0.01  # the share of the rows that may be mistyped, or less exact than the rest


class TimeColumns:
    """The columns of one table that may hold the time, best first. Each is parsed once."""

    def __init__(
        self, cells: pd.DataFrame, role: Role, export: Export | None, date_order: str | None
    ) -> None:
        self.role, self.rows = role, len(cells)
        names = role.exported(cells, export)
        bibliographic = role.chosen is None and has_any(cells, exports.BIBLIOGRAPHIC)
        self.ranked = bool(names) or bibliographic  # whether the best may overrule the others
        self.written = {
            name: strings(cells[name]) if name in cells else _joined(cells, name.split(JOINED))
            for name in names or _usual(role.candidates(cells), bibliographic)
        }
        self.spans = {
            name: spans_of(column, name, date_order) for name, column in self.written.items()
        }

    def binned(self, unit: Calendar) -> tuple[list[str], pd.DataFrame]:
        """The columns used, and each row's `first` and `last` second, period and `problem`.

        Columns fill each other's gaps. One that is mostly unusable does not count.
        """
        read = {name: self._binned(name, unit) for name in self.written}
        self._check_order(read)
        usable = [name for name in read if self._is_usable(name, read[name]["problem"])]
        if not usable and any((rows["problem"] != NO_TIME).any() for rows in read.values()):
            raise self._unusable(read, unit)
        if not usable:
            return [], next(iter(read.values()))
        used, merged = usable[:1], read[usable[0]]
        for name, rows in read.items():
            good, missing = rows["problem"] == FINE, merged["problem"] != FINE
            if name not in usable:  # it can still say why a row has no time
                merged = merged.mask((merged["problem"] == NO_TIME) & ~good, rows, axis=0)
                continue
            agrees = merged["number"] == rows["number"]
            if not self.ranked and (good & ~missing & ~agrees).any():
                raise self.role.undecided(usable)
            more_exact = rows["last"] - rows["first"] < merged["last"] - merged["first"]
            better = good & (missing | (agrees & more_exact))
            if better.any():
                merged = merged.mask(better, rows, axis=0)
                used.append(name)
        return used, merged

    def _binned(self, name: str, unit: Calendar) -> pd.DataFrame:
        spans, written = self.spans[name], self.written[name]
        first, last = spans["first"].to_numpy(), spans["last"].to_numpy()
        start, end = (unit.numbers(seconds.astype("datetime64[s]")) for seconds in (first, last))
        cases = [(written == "").to_numpy(bool), first > last, start != end]
        problem = np.select(cases, [NO_TIME, UNREADABLE, TOO_COARSE], FINE)
        return spans.assign(number=start, problem=problem)

    def _check_order(self, read: dict[str, pd.DataFrame]) -> None:
        """Ask for the order of day and month if a row's period depends on it."""
        unsettled = np.ones(self.rows, bool)
        for name, rows in read.items():
            in_doubt = rows["unsure"] & (rows["problem"] == TOO_COARSE) & unsettled
            if in_doubt.any():
                raise TilmError(
                    f"In column {name!r}, {self.written[name][in_doubt].iloc[0]!r} could have the "
                    "day or the month first; say which with date_order='dmy' or date_order='mdy'."
                )
            if self.ranked:
                unsettled &= rows["problem"].to_numpy() != FINE

    def _is_usable(self, name: str, problem: pd.Series) -> bool:
        good = (problem == FINE).sum()
        if JOINED in name:
            return good > 0
        return 2 * good >= (problem != NO_TIME).sum() > 0

    def _unusable(self, read: dict[str, pd.DataFrame], unit: Calendar) -> TilmError:
        mends = {
            TOO_COARSE: f"is too coarse to bin by {unit.unit}; choose a longer period",
            UNREADABLE: "is not a time; write years or ISO dates, or choose a column with time=",
        }
        name, bad, mend = next(
            (name, column[read[name]["problem"] == problem], mend)
            for problem, mend in mends.items()
            for name, column in self.written.items()
            if (read[name]["problem"] == problem).any()
        )
        return TilmError(f"In column {name!r}, row {bad.index[0]}, {bad.iloc[0][:40]!r} {mend}.")


def _usual(names: list[str], bibliographic: bool) -> list[str]:
    """The columns with a usual name, years first, and then those that are parts of one time."""
    if bibliographic:  # its timestamp tells when the record was made
        names = [name for name in names if key(name) in exports.PUBLISHED] or names
        names.sort(key=lambda name: exports.TIMES.index(key(name)))
    return names + present(exports.PARTS_OF_A_TIME, names)


def _joined(cells: pd.DataFrame, names: list[str]) -> pd.Series:
    """One time from its parts, such as "2019" and "MAR 5"."""
    joined, *parts = (strings(cells[name]).str.removesuffix(".0") for name in names)
    joined = joined.str.replace(GROUPED_YEAR, r"\1\2", regex=True)
    only_a_year = joined.str.fullmatch(r"(?:\d{4})?")
    unbroken = joined != ""
    for name, part in zip(names[1:], parts, strict=True):
        if key(name) == "quarter":  # or "2019 2" would be February
            part = part.str.replace(r"^(\d)$", r"Q\1", regex=True)
        whole = only_a_year & part.str.contains(r"\d{4}|/\d+/")  # it has a year of its own
        # A day without its month must not pass for the month, and 03/05 may be either.
        unbroken &= ~whole & ~part.str.fullmatch(r"(?:\d+[-/.]\d+/?)?")
        joined = joined.mask(unbroken, joined + " " + part).mask(whole, part)
    return joined


def strays(rows: pd.DataFrame) -> np.ndarray:
    """Which times are cut off from the rest by a gap that only a mistyped year explains."""
    first, last = rows["first"].to_numpy(), rows["last"].to_numpy()
    if rows.empty:
        return np.zeros(0, bool)
    distinct = np.unique(first // DAY) * DAY
    gaps, after_the_gap = np.diff(distinct), distinct[1:]
    low = np.quantile(first, STRAYS, method="lower")
    high = np.quantile(last, 1 - STRAYS, method="higher")
    far_ahead = after_the_gap > (date.today().year + 2 - 1970) * YEAR
    wide = gaps > max(10 * (high - low), 0.8 * YEAR)
    wide |= gaps > np.where(far_ahead, 10 * YEAR, 500 * YEAR)
    groups = np.searchsorted(after_the_gap[wide], first, side="right")
    sizes = np.bincount(groups)
    if 2 * sizes.max() <= len(first):  # no group is the bulk
        return np.zeros(len(first), bool)
    return groups != sizes.argmax()


def fitting_period(rows: pd.DataFrame) -> tuple[str, str]:
    """The period that suits these times, or a longer one if some are not that exact, and why."""
    rows = rows[rows["problem"] == FINE]
    if rows.empty:
        return "year", ""
    first, last = (rows[edge].to_numpy().astype("datetime64[s]") for edge in ("first", "last"))
    wanted, reason = choose_period(first)
    for period in reversed(periods_up_to(wanted)):
        unit = Calendar(period)
        too_coarse = (unit.numbers(first) != unit.numbers(last)) & ~rows["unsure"].to_numpy(bool)
        if too_coarse.mean() <= STRAYS:
            break
        reason = "The periods are {}s. Some of the times are no more exact than that."
    return period, reason.format(period)
