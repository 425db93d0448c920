"""One parser for each kind of file. Each gives the cells as they stand, and judges none."""

import csv
import io
import json
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import chardet
import pandas as pd

from tilm.paper.streams import MAX_TEXTS
from tilm.support.errors import TilmError, storable

MAX_COLUMNS = 1000
SNIFFED_CHARACTERS = 20_000
FIELD_LIMIT = 2**31 - 1  # a column that is never read may hold long cells
Wanted = Callable[[str], bool]  # whether a column of this name is worth keeping


@dataclass
class Table:
    """Either `cells` has column names, or its header is one of its first rows."""

    cells: pd.DataFrame
    named: bool = True
    sheet: str = ""
    guessed_encoding: str = ""  # set only where the guess can be wrong
    unreadable: list[str] = field(default_factory=list)  # entries that could not be parsed


def limited(rows: Iterable[Any]) -> list[Any]:
    listed = list(islice(rows, MAX_TEXTS + 1))
    check_rows(len(listed))
    return listed


def check_rows(rows: int) -> None:
    if rows > MAX_TEXTS:
        raise TilmError(f"There are more than {MAX_TEXTS:,} rows; take a sample of them.")


@dataclass
class File:
    content: bytes
    encoding: str | None
    wanted: Wanted

    def text(self) -> io.TextIOWrapper:
        self.encoding = (
            self.encoding
            or chardet.detect(
                self.content,
                encoding_era=chardet.EncodingEra.MODERN_WEB,
                max_bytes=len(self.content),
            )["encoding"]
        )
        if self.encoding is None:
            raise TilmError("This is a binary file; export it as CSV, Excel or JSON Lines.")
        return io.TextIOWrapper(io.BytesIO(self.content), self.encoding, newline="")


def delimited(file: File) -> Iterator[Table]:
    import clevercsv

    text = file.text()
    sample = text.read(SNIFFED_CHARACTERS)
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=",;\t|")
    separator = (dialect and dialect.delimiter) or ","
    csv.field_size_limit(FIELD_LIMIT)
    # Spreadsheets quote their tab-separated files. Web of Science and most scripts do not.
    quotings: list[Any] = [csv.QUOTE_NONE] if sample.startswith("PT\t") else [csv.QUOTE_MINIMAL]
    for quoting in quotings + [csv.QUOTE_NONE] * (separator == "\t"):
        text.seek(0)
        reader = csv.reader(
            text, delimiter=separator, quoting=quoting, strict=True, skipinitialspace=True
        )
        try:
            rows = limited(map(tuple, reader))  # the garbage collector soon stops visiting tuples
        except csv.Error:
            continue
        spans_lines = separator == "\t" and reader.line_num > len(rows)
        if spans_lines and any("\t" in cell and "\n" in cell for row in rows for cell in row):
            continue  # two stray quotation marks have swallowed the rows between them
        if (width := max(map(len, rows), default=0)) > MAX_COLUMNS:
            raise TilmError(f"A row has more than {MAX_COLUMNS:,} columns; keep only those needed.")
        rows = [row + (None,) * (width - len(row)) for row in rows]
        yield Table(pd.DataFrame(rows, dtype=object), named=False)
        return
    raise TilmError(
        f"A quotation mark at or before line {reader.line_num:,} is out of place; put that field "
        'in quotes, and double each " inside it.'
    )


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


def json_records(file: File) -> Iterator[Table]:
    """JSON Lines, or one list of objects. An Open Academic Graph venue may itself be an object."""
    text, records, unreadable = file.text(), [], []
    whole = text.read(100).lstrip().startswith("[")
    text.seek(0)
    for number, item in enumerate(limited(json.load(text) if whole else text), start=1):
        try:
            if whole or item.strip():
                records.append(
                    _slim(item if whole else json.loads(item.rstrip(",\r\n")), file.wanted)
                )
        except (ValueError, AttributeError):
            unreadable.append(f"{'item' if whole else 'line'} {number}")
    yield Table(pd.DataFrame(records, dtype=object), unreadable=unreadable)


def _slim(record: dict[str, Any], wanted: Wanted) -> dict[str, Any]:
    """Other columns keep their names, for messages, and lose their bulk."""
    slim: dict[str, Any] = dict.fromkeys(record)
    for key in filter(wanted, record):
        value = record[key]
        value = value.get("raw") or value.get("name") if isinstance(value, dict) else value
        # A tweet cut off in the middle of an emoji holds half a character.
        slim[key] = storable(value) if isinstance(value, str) else value
    return slim


def bibtex(file: File) -> Iterator[Table]:
    import bibtexparser

    from tilm.reading.latex import plain_text

    logging.getLogger("bibtexparser").setLevel(logging.ERROR)  # the report says it better
    library = bibtexparser.parse_string(file.text().read())
    records, unreadable = [], []
    for block in library.blocks:
        # An entry with a repeated key or field is set aside by the parser, but is still whole.
        entry: Any = getattr(block, "ignore_error_block", None) or block
        if isinstance(entry, bibtexparser.model.Entry):
            fields = {f.key.lower(): _unquoted(str(f.value)) for f in reversed(entry.fields)}
            fields["kind"] = entry.entry_type
            fields.setdefault("venue", fields.get("booktitle") or fields.get("journal") or "")
            records.append(
                {k: plain_text(v) if file.wanted(k) else None for k, v in fields.items()}
            )
        elif isinstance(block, bibtexparser.model.ParsingFailedBlock):
            unreadable.append(f"line {(block.start_line or 0) + 1}")
    yield Table(pd.DataFrame(records, dtype=object), unreadable=unreadable)


def _unquoted(value: str) -> str:
    """The parser leaves the quotes on joined strings, and on entries that it sets aside."""
    return re.sub(r'^"(.*)"$', r"\1", value, flags=re.S)


def ris(file: File) -> Iterator[Table]:
    import rispy

    text = file.text().read()
    text = re.sub(r"\r\n?", "\n", text).replace("\xa0", " ")
    records = rispy.loads(text, skip_unknown_tags=True)
    names = {
        "title": ("title", "primary_title"),
        "year": ("year", "publication_year"),
        "venue": ("secondary_title", "journal_name", "alternate_title3"),
    }
    for record in records:
        for name, tags in names.items():
            record[name] = next(filter(None, [record.pop(tag, None) for tag in tags]), None)
    unfinished = len(re.findall(r"^TY {1,2}-", text, flags=re.M)) - len(records)
    yield Table(
        pd.DataFrame(records, dtype=object), unreadable=["an entry with no ER line"] * unfinished
    )


def by_first_line(file: File) -> Iterator[Table]:
    """Web of Science, the Open Academic Graph and some RIS exports all end in .txt."""
    start = file.text().read(100).lstrip()
    marks = {"{": json_records, "@": bibtex, "TY  -": ris}
    parser = next((parser for mark, parser in marks.items() if start.startswith(mark)), delimited)
    return parser(file)


PARSERS = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], delimited),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], workbook),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], json_records),
    **dict.fromkeys([".bib", ".bibtex"], bibtex),
    ".parquet": parquet,
    ".ris": ris,
    ".txt": by_first_line,
}
