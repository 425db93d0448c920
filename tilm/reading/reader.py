"""`read_stream`: every row ends up in a stream or in the report, with the reason."""

import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tilm.paper.periods import PERIOD_CHOICES, Calendar
from tilm.paper.streams import Stream
from tilm.paper.text import tokenize
from tilm.reading import columns, exports, markup, times
from tilm.reading.columns import NoSuchColumn, Role
from tilm.reading.exports import Export
from tilm.reading.sources import Source, blaming, name_of, tables
from tilm.reading.table import check_rows
from tilm.support.errors import DroppedRowsWarning, TilmError, check_choice

DELETED = "a placeholder for a missing text"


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
        if names:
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
    role = Role("stream", exports.STREAMS, stream)
    rows, report = _read(source, period, text, time, role, date_order, encoding)
    rows["stream"] = rows["stream"].str.normalize("NFKC")
    groups = rows.groupby(rows["stream"].str.casefold().str.rstrip("."))  # "WWW" and "www." are one
    parts = sorted((part for _, part in groups), key=len, reverse=True)
    names = [Counter(part["stream"]).most_common(1)[0][0] for part in parts]
    return {name: _stream(part, name, report) for name, part in zip(names, parts, strict=True)}


def read_texts(source: Source, text: str | None = None, encoding: str | None = None) -> list[str]:
    """The text column alone, for work that needs no times."""
    role, report = _text_role(text), Report()
    texts: list[str] = []
    for where, cells, export in _usable_tables(source, [role], None, encoding, report):
        with blaming(where):
            column = pd.concat({where: columns.text_column(cells, role, export)[1]})
        reasons = {"no words": column == "", DELETED: markup.is_placeholder(column)}
        texts += column[_account(reasons, column.index, report)].tolist()
    report.rows_kept = len(texts)
    _tell(report)
    return texts


def _text_role(chosen: str | None) -> Role:
    return Role("text", exports.TEXTS + exports.SUMMARIES, chosen)


def _stream(rows: pd.DataFrame, name: str, report: Report) -> Stream:
    stream = Stream(rows["time"], rows["text"], report.period, name)
    stream.report = report
    return stream


def _usable_tables(
    source: Source, needed: list[Role], stream: Role | None, encoding: str | None, report: Report
) -> Iterator[tuple[str, pd.DataFrame, Export | None]]:
    """A workbook's sheet of notes is passed over. A file without the columns is an error."""
    refusals, found = [], False
    chosen = tuple(str(role.chosen) for role in [*needed, stream] if role and role.chosen)
    for where, table in tables(source, encoding, chosen, report.skipped):
        try:
            with blaming(where):
                cells, export = columns.usable_cells(table, needed)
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
        yield where, cells, export
    if not found:
        raise refusals[0]


def _read(
    source: Source,
    period: str,
    text: str | None,
    time: str | None,
    stream: Role | None,
    date_order: str | None,
    encoding: str | None,
) -> tuple[pd.DataFrame, Report]:
    """The `time`, `text` and `stream` of each row that is kept."""
    report = Report(period=check_choice("period", period, PERIOD_CHOICES))
    order = date_order and check_choice("date_order", date_order, ("dmy", "mdy"))
    text_role, time_role = _text_role(text), Role("time", exports.TIMES, time)
    texts, dated = {}, {}
    found = _usable_tables(source, [text_role, time_role], stream, encoding, report)
    for where, cells, export in found:
        with blaming(where):
            text_fields, column = columns.text_column(cells, text_role, export)
            named = columns.stream_column(cells, stream, export) if stream else None
            dated[where] = times.TimeColumns(cells, time_role, export, order)
        report.use("text", *text_fields)
        if named:
            report.use("stream", *named[0])
        texts[where] = pd.DataFrame(
            {"text": column, "stream": named[1] if named else name_of(source)}
        )

    if report.period == "auto":
        by_year = _binned(dated, Calendar("year"), Report())
        report.period, report.period_reason = times.fitting_period(by_year)
    unit = Calendar(report.period)
    rows = _binned(dated, unit, report)
    rows = pd.concat([pd.concat(texts), rows], axis="columns")
    rows = rows[_account(_reasons_to_drop(rows), rows.index, report)]
    report.rows_kept = len(rows)
    if rows.empty:
        raise TilmError(f"No row has both a text and a time; check the data. {report}")
    _tell(report)
    # Where day and month may be either way round, only the period is certain.
    exact = rows["first"].to_numpy().astype("datetime64[s]")
    unsure = rows["unsure"].to_numpy(bool)
    exact[unsure] = unit.starts(rows["number"][unsure])
    return rows[["text", "stream"]].assign(time=exact).reset_index(drop=True), report


def _binned(dated: dict[str, times.TimeColumns], unit: Calendar, report: Report) -> pd.DataFrame:
    """The times of all tables, indexed by table and row."""
    binned = {}
    for where, time_columns in dated.items():
        with blaming(where):
            fields, binned[where] = time_columns.binned(unit)
        report.use("time", *fields)
    rows = pd.concat(binned)
    fine = rows["problem"].to_numpy() == times.FINE
    rows.loc[fine, "problem"] = np.where(times.strays(rows[fine]), times.STRAY, times.FINE)
    return rows


def _reasons_to_drop(rows: pd.DataFrame) -> dict[str, pd.Series]:
    texts = rows["text"]
    wordless = ~texts.str.contains("[A-Za-z0-9]")  # which settles most at once
    wordless[wordless] = np.array([not tokenize(text) for text in texts[wordless]], bool)
    return {
        "no words": wordless,
        DELETED: markup.is_placeholder(texts),
        "no stream name": rows["stream"] == "",
        **{reason: rows["problem"] == problem for problem, reason in times.PROBLEMS.items()},
    }


def _account(reasons: dict[str, pd.Series], places: pd.Index, report: Report) -> np.ndarray:
    """Report each dropped row under the first reason that holds, and say which rows are left."""
    kept = np.ones(len(places), bool)
    for reason, holds in reasons.items():
        dropped = kept & holds.to_numpy(bool)
        report.drop(reason, [f"{where}, row {row}" for where, row in places[dropped]])
        kept &= ~dropped
    return kept


def _tell(report: Report) -> None:
    if report.dropped or report.skipped or report.guessed:
        warnings.warn(str(report), DroppedRowsWarning, stacklevel=4)
