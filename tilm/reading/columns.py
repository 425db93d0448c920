"""Finding the header, and the columns that hold the text, the time and the stream."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pandas as pd

from tilm.reading.formats import Table, check_rows
from tilm.support.errors import TilmError, storable

HEADER_ROWS = 30  # how far down the header may stand


@lru_cache(maxsize=4096)
def key(name: object) -> str:
    """ "Created_At" and "created at" are one name."""
    return re.sub(r"[\W_]", "", str(name)).casefold() or str(name).strip()


def _keys(names: str) -> frozenset[str]:
    return frozenset(map(key, names.split(",")))


TEXTS = _keys(
    "text, texts, title, titles, TI, article title, document title, paper title, headline, tweet, "
    "tweet text, full text, content, body, message, post, comment"
)
SUMMARIES = _keys("abstract, AB, abstract note, summary, description, full description")
# Where these stand beside a title and an abstract, the title is the text, as in the paper.
BIBLIOGRAPHIC = _keys("author, authors, AU, doi, venue, source title, publication title, journal")
# Dates of adding, changing, access and export are left out on purpose.
TIMES = _keys(
    "year, PY, publication year, pub year, date, PD, publication date, pub date, date published, "
    "published, published at, published date, publish date, created, created at, created utc, "
    "posted, posted at, post date, time, timestamp, datetime, period, month, quarter, week, day"
)
STREAMS = _keys(
    "stream, venue, outlet, source, channel, subreddit, conference, journal, source title, "
    "publication title, SO"
)


class NoSuchColumn(TilmError):
    pass


@dataclass(frozen=True)
class Role:
    """What a column is wanted for, the names that it goes by, and the caller's choice if any."""

    option: str
    usual: Collection[str]
    chosen: str | None

    def fits(self, name: object) -> bool:
        return key(name) in self.usual if self.chosen is None else key(name) == key(self.chosen)

    def candidates(self, cells: pd.DataFrame) -> dict[str, pd.Series]:
        found = {name: column for name, column in cells.items() if self.fits(name)}
        if self.chosen in found:
            return {str(self.chosen): found[self.chosen]}
        if not found:
            wanted = f"for the {self.option}" if self.chosen is None else repr(self.chosen)
            raise NoSuchColumn(
                f"There is no column {wanted}; name one with {self.option}=. "
                f"The columns are {listed(list(cells))}."
            )
        return found

    def undecided(self, names: Collection[str]) -> TilmError:
        return TilmError(
            f"The columns {listed(names)} could each be the {self.option}, and they differ; "
            f"choose one with {self.option}=."
        )


def listed(names: Collection[object]) -> str:
    shown = [repr(str(name)[:40]) for name in list(names)[:40]]
    return ", ".join(shown) + (" and more" if len(names) > len(shown) else "")


def strings(column: pd.Series) -> pd.Series:
    """Each cell as trimmed text, and "" where there is none."""
    if pd.api.types.infer_dtype(column) == "mixed":
        column = column.map(_joined)
    if column.dtype == object:  # only Python's own strings can hold half an emoji
        column = column.map(lambda cell: storable(cell) if isinstance(cell, str) else cell)
    return column.astype(str).where(column.notna(), "").str.strip()


def _joined(cell: object) -> object:
    """Crossref's titles are lists, and so are texts that are already split into words."""
    return " ".join(map(str, cell)) if isinstance(cell, list | tuple | np.ndarray) else cell


def named_cells(table: Table, roles: list[Role]) -> pd.DataFrame:
    """The table under its header, with no blank rows, indexed by row number in the file."""
    cells = table.cells
    check_rows(len(cells) - 1)
    if table.named:
        if isinstance(cells.index, pd.DatetimeIndex | pd.PeriodIndex) and cells.index.name is None:
            cells = cells.rename_axis("time")
        cells = cells.reset_index(drop=not any(cells.index.names), allow_duplicates=True)
        return cells.set_axis(_distinct(list(cells)), axis="columns").set_axis(cells.index + 1)
    top = [strings(row).tolist() for _, row in cells.head(HEADER_ROWS).iterrows()]
    if not top:
        raise NoSuchColumn("There are no rows; export the data again.")
    fitness = [
        (sum(any(map(r.fits, row)) for r in roles), len(list(filter(None, row)))) for row in top
    ]
    # The first row that names the most roles or, if none names any, the first of the widest.
    at = max(
        range(len(top)),
        key=lambda row: fitness[row] if not fitness[row][0] else (fitness[row][0], 0),
    )
    width = cells.iloc[at].notna().sum()
    cells = cells.iloc[at + 1 :].set_axis(cells.index[at + 1 :] + 1)
    for _, beyond in cells.iloc[:, width:].items():
        if len(overfull := cells.index[strings(beyond) != ""]):
            raise TilmError(
                f"Row {overfull[0]:,} has more fields than the header; "
                "put texts that hold the separator in quotes."
            )
    blank = cells
    for number in cells:  # nearly all rows drop out at the first column
        blank = blank[strings(blank[number]) == ""]
    return (
        cells.drop(blank.index).iloc[:, :width].set_axis(_distinct(top[at][:width]), axis="columns")
    )


def _distinct(names: list) -> list[str]:
    """A repeated name gets a mark that `key` ignores, so that both stay candidates."""
    seen: dict[str, None] = {}
    for name in map(str, names):
        while name in seen:
            name += "'"
        seen[name] = None
    return list(seen)


def one_column(
    cells: pd.DataFrame, role: Role, prefer: Callable[[str], bool]
) -> tuple[str, pd.Series]:
    """The only candidate that is not blank, or the preferred one, or one of those that agree."""
    found = {name: strings(column) for name, column in role.candidates(cells).items()}
    found = {name: column for name, column in found.items() if (column != "").any()} or found
    found = {name: column for name, column in found.items() if prefer(key(name))} or found
    (name, first), *others = found.items()
    if not all(first.equals(column) for _, column in others):
        raise role.undecided(found)
    return name, first


def text_column(cells: pd.DataFrame, role: Role) -> tuple[str, pd.Series]:
    if role.chosen is None and "FullDescription" in cells:  # Kaggle's job adverts also have titles
        role = replace(role, chosen="FullDescription")
    bibliographic = not BIBLIOGRAPHIC.isdisjoint(map(key, cells))
    return one_column(cells, role, lambda name: bibliographic and name in TEXTS)
