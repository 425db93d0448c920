"""`read_stream`: every row ends up in a stream or in the report, with the reason."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tilm.paper.periods import FREQUENCIES, Calendar, choose_period
from tilm.paper.streams import Stream
from tilm.paper.text import tokenize
from tilm.reading import columns, times
from tilm.reading.columns import NoSuchColumn, Role, key, strings
from tilm.reading.formats import check_rows
from tilm.reading.sources import Source, blaming, name_of, tables
from tilm.support.errors import DroppedRowsWarning, TilmError, check_choice

JOINED = " + "
NOT_EXACT = "The periods are {}s. Some of the times are no more exact than that."
PARTS_OF_A_TIME = (
    ("year", "month", "day"), ("year", "month"), ("year", "quarter"), ("date", "time"),
    ("py", "pd"), ("publicationyear", "publicationdate"),  # Web of Science: "2019" and "MAR 5"
)  # fmt: skip


@dataclass
class Report:
    """What became of the rows: `rows_read` is always `rows_kept` plus `rows_dropped`."""

    rows_read: int = 0
    rows_kept: int = 0
    dropped: dict[str, list[str]] = field(default_factory=dict)  # reason -> where each row is
    columns: dict[str, list[str]] = field(default_factory=dict)  # role -> the columns used
    skipped: list[str] = field(default_factory=list)  # files and sheets that hold no data

    guessed: dict[str, str] = field(default_factory=dict)  # file -> an encoding that is not Unicode
    period: str = ""
    period_reason: str = ""  # set only where the reader chose the period

    @property
    def rows_dropped(self) -> int:
        return sum(map(len, self.dropped.values()))

    def drop(self, reason: str, places: list[str]) -> None:
        if places:
            self.dropped.setdefault(reason, []).extend(places)

    def use(self, role: str, *names: str) -> None:
        self.columns[role] = list(dict.fromkeys([*self.columns.get(role, []), *names]))

    def __repr__(self) -> str:
        lines = [
            f"Read {self.rows_read:,} rows: kept {self.rows_kept:,}, dropped {self.rows_dropped:,}."
        ]
        lines += [
            f"  {why}: {len(rows):,} (first: {rows[0]})" for why, rows in self.dropped.items()
        ]
        lines += [
            f"The {role} is from {columns.listed(names)}." for role, names in self.columns.items()
        ]
        lines += [
            f"{file} is not Unicode and was read as {guess}; if letters look wrong, give encoding=."
            for file, guess in self.guessed.items()
        ]
        if self.period_reason:
            lines.append(self.period_reason)
        if self.skipped:
            lines.append(f"Not read: {columns.listed(self.skipped)}.")
        return "\n".join(lines)


def read_stream(
    source: Source,
    period: str = "year",
    *,
    text: str | None = None,
    time: str | None = None,
    name: str | None = None,
    date_order: str | None = None,
    encoding: str | None = None,
) -> Stream:
    """One stream from a file, a folder of files or a DataFrame. See docs/your-data.md.

    `.report` on the result says what became of each row.
    """
    rows, report = _read(source, period, text, time, None, date_order, encoding)
    return _stream(rows, name or name_of(source), report)


def read_streams(
    source: Source,
    period: str = "year",
    *,
    text: str | None = None,
    time: str | None = None,
    stream: str | None = None,
    date_order: str | None = None,
    encoding: str | None = None,
) -> dict[str, Stream]:
    """Like `read_stream`, split by a stream column if there is one; the largest comes first."""
    rows, report = _read(
        source, period, text, time, Role("stream", columns.STREAMS, stream), date_order, encoding
    )
    rows["stream"] = rows["stream"].str.normalize("NFKC")
    groups = rows.groupby(rows["stream"].str.casefold().str.rstrip("."))  # "WWW" and "www." are one
    parts = sorted((part for _, part in groups), key=len, reverse=True)
    names = [Counter(part["stream"]).most_common(1)[0][0] for part in parts]
    return {name: _stream(part, name, report) for name, part in zip(names, parts, strict=True)}


def read_texts(source: Source, text: str | None = None, encoding: str | None = None) -> list[str]:
    """The text column alone, for work that needs no times."""
    role, report = _text_role(text), Report()
    texts: list[str] = []
    for where, cells in _usable_tables(source, [role], [role], encoding, report):
        with blaming(where):
            column = columns.text_column(cells, role)[1]
        report.drop("no words", [f"{where}, row {row}" for row in column.index[column == ""]])
        texts += filter(None, column.tolist())
    report.rows_kept = len(texts)
    _tell(report)
    return texts


def _text_role(chosen: str | None) -> Role:
    return Role("text", columns.TEXTS | columns.SUMMARIES, chosen)


def _stream(rows: pd.DataFrame, name: str, report: Report) -> Stream:
    stream = Stream(rows["time"], rows["text"], report.period, name)
    stream.report = report
    return stream


def _usable_tables(
    source: Source, needed: list[Role], roles: list[Role], encoding: str | None, report: Report
) -> Iterator[tuple[str, pd.DataFrame]]:
    """A workbook's sheet of notes is passed over. A file without the columns is an error."""
    refusals, found = [], False
    for where, table in tables(
        source, encoding, lambda name: any(r.fits(name) for r in roles), report.skipped
    ):
        try:
            with blaming(where):
                cells = columns.named_cells(table, needed)
                for role in needed:
                    role.candidates(cells)
        except NoSuchColumn as error:
            if not table.sheet:
                raise
            refusals.append(error)
            report.skipped += [where] * (not table.cells.empty)
            continue
        found = True
        if table.guessed_encoding:
            report.guessed[where] = table.guessed_encoding
        report.rows_read += len(cells) + len(table.unreadable)
        check_rows(report.rows_read)
        report.drop("unreadable entry", [f"{where}, {place}" for place in table.unreadable])
        yield where, cells
    if not found:
        raise refusals[0]


def _read(
    source: Source, period: str, text: str | None, time: str | None, stream: Role | None,
    date_order: str | None, encoding: str | None,
) -> tuple[pd.DataFrame, Report]:  # fmt: skip
    period = check_choice("period", period, [*FREQUENCIES, "auto"])
    order = date_order and check_choice("date_order", date_order, ("dmy", "mdy"))
    needed = [_text_role(text), Role("time", columns.TIMES, time)]
    report, kept = Report(), []
    roles = [*needed, *filter(None, [stream])]
    found = list(_usable_tables(source, needed, roles, encoding, report))
    if period == "auto":
        period, report.period_reason = _fitting_period(found, needed[1], order)
    report.period, unit = period, Calendar(period)
    for where, cells in found:
        with blaming(where):
            text_name, texts = columns.text_column(cells, needed[0])
            time_names, rows = _time_column(cells, needed[1], unit, order)
            rows = rows.assign(text=texts, stream=name_of(source))
            if stream and (stream.chosen or any(map(stream.fits, cells))):
                stream_name, rows["stream"] = columns.one_column(
                    cells, stream, lambda n: n in ("stream", "venue", "sourcetitle")
                )
                report.use("stream", stream_name)
        report.use("text", text_name)
        report.use("time", *time_names)
        problem = (
            rows["problem"]
            .mask(rows["stream"] == "", "no stream name")
            .mask(_wordless(texts), "no words")
        )
        for reason, dropped in problem[problem != ""].groupby(problem):
            report.drop(str(reason), [f"{where}, row {row}" for row in dropped.index])
        kept.append(rows[problem == ""])
    rows = pd.concat(kept, ignore_index=True)
    report.rows_kept = len(rows)
    if rows.empty:
        raise TilmError(f"No row has both a text and a time; check the data. {report}")
    _tell(report)
    return rows, report


def _fitting_period(
    found: list[tuple[str, pd.DataFrame]], role: Role, order: str | None
) -> tuple[str, str]:
    """The period that suits the times, or a longer one if they are not that exact."""

    def dated(period: str) -> pd.Series:
        parts = []
        for where, cells in found:
            with blaming(where):
                rows = _time_column(cells, role, Calendar(period), order)[1]
            parts.append(rows["time"][rows["problem"] == ""])
        return pd.concat(parts)

    by_year = dated("year")
    if by_year.empty:
        return "year", ""
    wanted, reason = choose_period(by_year)
    units = list(FREQUENCIES)
    for period in reversed(units[1 : units.index(wanted) + 1]):
        with suppress(TilmError):
            if len(dated(period)) >= 0.99 * len(by_year):
                return period, reason if period == wanted else NOT_EXACT.format(period)
    return "year", reason if wanted == "year" else NOT_EXACT.format("year")


def _wordless(texts: pd.Series) -> np.ndarray:
    wordless = ~texts.str.contains("[A-Za-z0-9]").to_numpy(bool)  # which settles most at once
    wordless[wordless] = [not tokenize(text) for text in texts[wordless]]
    return wordless


def _tell(report: Report) -> None:
    if report.dropped or report.skipped or report.guessed:
        warnings.warn(str(report), DroppedRowsWarning, stacklevel=4)


def _time_candidates(cells: pd.DataFrame, role: Role) -> dict[str, pd.Series]:
    """Each column that may hold the time, and those that are parts of one, joined."""
    found = {name: strings(column) for name, column in role.candidates(cells).items()}
    named = {key(name): name for name in found}
    for parts in PARTS_OF_A_TIME:
        if all(part in named for part in parts):
            joined, *rest = (found[named[part]].str.removesuffix(".0") for part in parts)
            if "quarter" in parts:  # or "2019 2" would be February
                rest = [rest[0].str.replace(r"^(\d)$", r"Q\1", regex=True)]
            unbroken = joined != ""
            for part in rest:  # a day without its month must not pass for the month
                unbroken &= part != ""
                joined += (" " + part).where(unbroken, "")
            found[JOINED.join(named[part] for part in parts)] = joined
    return found


def _time_column(
    cells: pd.DataFrame, role: Role, unit: Calendar, order: str | None
) -> tuple[list[str], pd.DataFrame]:
    """Columns that agree fill each other's gaps. One that is mostly unusable does not count."""
    written = _time_candidates(cells, role)
    read = {name: times.periods_of(column, name, unit, order) for name, column in written.items()}
    good = {name: found["problem"] == "" for name, found in read.items()}
    usable = [name for name in read if 2 * good[name].sum() >= (written[name] != "").sum() > 0]
    if not usable and any((column != "").any() for column in written.values()):
        raise _unusable(written, read, unit)
    usable += [name for name in read if JOINED in name and name not in usable and good[name].any()]
    used = (usable or list(read))[:1]
    merged = read[used[0]]
    for name in read:
        missing = merged["problem"] != ""
        if name not in usable:  # it can still say why a row has no time
            merged = merged.mask(
                (merged["problem"] == times.NO_TIME) & ~good[name], read[name], axis=0
            )
        elif (merged["number"] != read[name]["number"])[good[name] & ~missing].any():
            raise role.undecided(usable)
        elif (good[name] & missing).any():
            merged = merged.mask(good[name], read[name], axis=0)
            used.append(name)
    return used, merged


def _unusable(
    written: dict[str, pd.Series], read: dict[str, pd.DataFrame], unit: Calendar
) -> TilmError:
    for problem, mend in (
        (times.TOO_COARSE, f"is too coarse to bin by {unit.unit}; choose a longer period"),
        (
            times.UNREADABLE,
            "is not a time; write years or ISO dates, or choose a column with time=",
        ),
    ):
        for name, column in written.items():
            if len(bad := column[read[name]["problem"] == problem]):
                return TilmError(
                    f"In column {name!r}, row {bad.index[0]}, {bad.iloc[0][:40]!r} {mend}."
                )
    raise AssertionError("an unusable column has a bad cell")
