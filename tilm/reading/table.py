"""What every parser takes and gives, and the limits that all keep."""

import io
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

import chardet
import pandas as pd

from tilm.paper.streams import MAX_TEXTS
from tilm.reading import exports
from tilm.reading.exports import Export, key
from tilm.support.errors import TilmError

MAX_COLUMNS = 1000
HEADER_ROWS = 30  # how far down the header may stand
SNIFFED_CHARACTERS = 20_000
USUAL = frozenset(exports.TEXTS + exports.SUMMARIES + exports.TIMES + exports.STREAMS)


@dataclass
class File:
    content: bytes
    encoding: str | None
    chosen: tuple[str, ...]  # the fields that the caller has named

    def text(self) -> io.TextIOWrapper:
        if self.encoding is None:
            found = chardet.detect(
                self.content,
                encoding_era=chardet.EncodingEra.MODERN_WEB,
                max_bytes=len(self.content),
            )
            self.encoding = found["encoding"]
            if self.encoding is None:
                raise not_read(f"a binary file ({found['mime_type']})")
        return io.TextIOWrapper(io.BytesIO(self.content), self.encoding, newline="")

    @cached_property
    def start(self) -> str:
        return self.text().read(SNIFFED_CHARACTERS)

    @cached_property
    def known(self) -> frozenset[str]:
        """The keys of the names that a text, a time or a stream may have."""
        return USUAL.union(map(key, self.chosen))


@dataclass
class Table:
    """The cells as they stand. Either they have column names, or a first row is the header."""

    cells: pd.DataFrame
    named: bool = True
    export: Export | None = None  # set where the format itself says what the fields are
    sheet: str = ""
    guessed_encoding: str = ""  # set only where the guess can be wrong
    unreadable: list[str] = field(default_factory=list)  # entries that could not be parsed


class NotRead(TilmError):
    """A file is of another kind. In a folder, it is passed over."""


def not_read(kind: str) -> NotRead:
    return NotRead(
        f"This is {kind}, which is not read; export the data as CSV, Excel, JSON, BibTeX or RIS."
    )


def frame_of(records: Iterable[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(limited(records), dtype=object)


def limited(rows: Iterable[Any]) -> list[Any]:
    listed = list(islice(rows, MAX_TEXTS + 1))
    check_rows(len(listed))
    return listed


def check_rows(rows: int) -> None:
    if rows > MAX_TEXTS:
        raise TilmError(f"There are more than {MAX_TEXTS:,} rows; take a sample of them.")
