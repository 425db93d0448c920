"""Files that are tables already: CSV and its kin, workbooks and Parquet."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import pandas as pd

from tilm.paper.streams import MAX_TEXTS
from tilm.reading.exports import key
from tilm.reading.table import HEADER_ROWS, MAX_COLUMNS, File, Table, check_rows, limited
from tilm.support.errors import TilmError

SEPARATORS = ",;\t|"
FIELD_LIMIT = 2**31 - 1  # a column that is never read may hold long cells
# A quoted field ends only at a quotation mark that stands before the next field or the line's end.
LOOSE_FIELD = re.compile(r'(?:^|,)(?:"(.*?)"(?=,"|,,|,[\d.]+,|,?[\d.]*$)|([^,"]*))')


def header_of(file: File) -> tuple[str, int] | None:
    """The separator and the width of the first line that names known columns, if one does."""
    lines = file.start.splitlines()[:HEADER_ROWS]
    for least in (2, 1):
        for line in lines:
            for separator in SEPARATORS:
                names = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                if len(names) > 1 and sum(key(name) in file.known for name in names) >= least:
                    return separator, len(names)
    return None


def _sniffed(file: File) -> str:
    import clevercsv

    dialect = clevercsv.Sniffer().sniff(file.start, delimiters=SEPARATORS)
    return (dialect and dialect.delimiter) or ","


def delimited(file: File) -> Iterator[Table]:
    csv.field_size_limit(FIELD_LIMIT)
    separator, width = header_of(file) or (_sniffed(file), 0)
    # Spreadsheets quote their tab-separated files. Web of Science and most scripts do not.
    attempts: list[tuple[Iterable[str], Any]] = []
    if not file.start.startswith("PT\t"):
        attempts.append((file.text(), csv.QUOTE_MINIMAL))
    if separator == "\t":
        attempts.append((file.text(), csv.QUOTE_NONE))
    else:
        attempts.append(((_requoted(line, width) for line in file.text()), csv.QUOTE_MINIMAL))
    for lines, quoting in attempts:
        reader = csv.reader(
            lines, delimiter=separator, quoting=quoting, strict=True, skipinitialspace=True
        )
        try:
            rows = limited(map(tuple, reader))  # the garbage collector soon stops visiting tuples
        except csv.Error:
            continue
        spans_lines = separator == "\t" and reader.line_num > len(rows)
        if spans_lines and any("\t" in cell and "\n" in cell for row in rows for cell in row):
            continue  # two stray quotation marks have swallowed the rows between them
        yield Table(_frame(rows), named=False)
        return
    raise TilmError(
        f"A quotation mark at or before line {reader.line_num:,} is out of place; put that field "
        'in quotes, and double each " inside it.'
    )


def _requoted(line: str, width: int) -> str:
    """IEEE Xplore leaves quotes inside a field single. Mend the line if it then fits the header."""
    with suppress(csv.Error):
        next(csv.reader([line], strict=True, skipinitialspace=True))
        return line
    found = list(LOOSE_FIELD.finditer(line.rstrip()))
    if len(found) != width or "".join(field[0] for field in found) != line.rstrip():
        return line
    mended = io.StringIO()
    csv.writer(mended).writerow(field[1] or field[2] for field in found)
    return mended.getvalue()


def _frame(rows: list[tuple]) -> pd.DataFrame:
    width = max(map(len, rows), default=0)
    if width > MAX_COLUMNS:
        raise TilmError(f"A row has more than {MAX_COLUMNS:,} columns; keep only those needed.")
    filled = [row + (None,) * (width - len(row)) for row in rows]
    return pd.DataFrame(filled, dtype=object)


def workbook(file: File) -> Iterator[Table]:
    options: dict[str, Any] = {"header": None, "dtype": object, "keep_default_na": False}
    sheets = pd.read_excel(
        io.BytesIO(file.content), None, engine="calamine", nrows=MAX_TEXTS + 1, **options
    )
    return (Table(cells, named=False, sheet=name) for name, cells in sheets.items())


def parquet(file: File) -> Iterator[Table]:
    from pyarrow.parquet import ParquetFile

    stored = ParquetFile(io.BytesIO(file.content))
    check_rows(stored.metadata.num_rows)
    yield Table(stored.read().to_pandas())
