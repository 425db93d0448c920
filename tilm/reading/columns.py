"""Finding the header, and the columns that hold the text, the time and the stream."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tilm.reading import exports
from tilm.reading.exports import JOINED, Export, key
from tilm.reading.markup import without_markup
from tilm.reading.table import HEADER_ROWS, Table, check_rows
from tilm.support.errors import TilmError, storable

# Where a field is an object, the first of these that it has holds its value.
VALUES = ("raw", "name", "text", "title", "literal", "rendered", "name_d", "$date")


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

    def candidates(self, cells: pd.DataFrame) -> list[str]:
        found = [name for name in cells if self.fits(name)]
        if self.chosen in found:
            return [str(self.chosen)]
        if not found:
            wanted = f"for the {self.option}" if self.chosen is None else repr(self.chosen)
            raise NoSuchColumn(
                f"There is no column {wanted}; name one with {self.option}=. "
                f"The columns are {listed(list(cells))}."
            )
        return found

    def exported(self, cells: pd.DataFrame, export: Export | None) -> list[str]:
        """The export's own fields for this role, best first, unless the caller has chosen."""
        if export is None or self.chosen is not None:
            return []
        return present(export.fields(self.option), cells)

    def undecided(self, names: Collection[str]) -> TilmError:
        return TilmError(
            f"The columns {listed(names)} could each be the {self.option}, and they differ; "
            f"choose one with {self.option}=."
        )


def present(fields: Collection[str], cells: Collection[str]) -> list[str]:
    """Those of the fields that the table has, as it spells them."""
    spelled = {key(name): name for name in reversed(list(cells))}
    found = [[spelled.get(key(part), "") for part in field.split(JOINED)] for field in fields]
    return [JOINED.join(parts) for parts in found if all(parts)]


def has_any(cells: pd.DataFrame, keys: Collection[str]) -> bool:
    return any(key(name) in keys for name in cells)


def listed(names: Collection[object]) -> str:
    shown = [repr(str(name)[:40]) for name in list(names)[:40]]
    return ", ".join(shown) + (" and more" if len(names) > len(shown) else "")


def strings(column: pd.Series) -> pd.Series:
    """Each cell as trimmed text, and "" where there is none."""
    if pd.api.types.infer_dtype(column).startswith("mixed"):
        column = column.map(_flat)
    try:
        written = column.astype(str)
    except UnicodeError:  # a post that was cut off in the middle of an emoji
        written = column.map(lambda cell: storable(str(cell)))
    return written.where(column.notna(), "").str.strip()


def _flat(cell: object) -> object:
    """A list or an object as one value."""
    if isinstance(cell, dict):
        if cell.get("date-parts") is not None:  # [[2019, 3, 5]], in Crossref and CSL
            parts = cell["date-parts"][0] if cell["date-parts"] else []
            return "-".join(str(part).removesuffix(".0") for part in parts if part)
        return next((_flat(cell[name]) for name in VALUES if cell.get(name) is not None), "")
    if isinstance(cell, list | tuple | np.ndarray):
        # Telegram's pieces of a message bring their own spaces. A list of words does not.
        space = "" if any(isinstance(piece, dict) for piece in cell) else " "
        return space.join(str(_flat(piece)) for piece in cell if piece is not None)
    return cell


def usable_cells(table: Table, roles: list[Role]) -> tuple[pd.DataFrame, Export | None]:
    """The cells under their names, if some column fits each role, and the export that they are."""
    cells = _named_cells(table, roles)
    export = table.export or exports.recognised(cells)
    for role in roles:
        if not role.exported(cells, export):
            role.candidates(cells)
    return cells, export


def _named_cells(table: Table, roles: list[Role]) -> pd.DataFrame:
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
    # The header is the first row that names the most roles or, if none names any, the widest.
    named = [sum(any(map(role.fits, row)) for role in roles) for row in top]
    filled = [sum(map(bool, row)) for row in top]
    at = int(np.argmax(named if any(named) else filled))
    header = top[at][: cells.iloc[at].notna().sum()]
    cells = cells.iloc[at + 1 :].set_axis(cells.index[at + 1 :] + 1)
    blank = cells
    for number in cells:  # nearly all rows drop out at the first column
        blank = blank[strings(blank[number]) == ""]
    if len(blank):
        cells = cells.drop(blank.index)
    return _as_wide_as(header, cells).set_axis(_distinct(header), axis="columns")


def _as_wide_as(header: list[str], cells: pd.DataFrame) -> pd.DataFrame:
    overfull = np.zeros(len(cells), bool)
    for _, beyond in cells.iloc[:, len(header) :].items():
        overfull |= (strings(beyond) != "").to_numpy(bool)
    cells = cells.iloc[:, : len(header)]
    if not overfull.any():
        return cells
    keys = list(map(key, header))
    ragged = [place for place, name in enumerate(keys) if name in exports.RAGGED]
    if "eid" not in keys or not ragged:
        raise TilmError(
            f"Row {cells.index[overfull][0]:,} has more fields than the header; "
            "put texts that hold the separator in quotes."
        )
    cells = cells.copy()
    cells.iloc[overfull, ragged[0] :] = None  # which of these is which cannot be told
    return cells


def _distinct(names: list) -> list[str]:
    """A repeated name gets a mark that `key` ignores, so that both stay candidates."""
    seen: dict[str, None] = {}
    for name in map(str, names):
        while name in seen:
            name += "'"
        seen[name] = None
    return list(seen)


def text_column(
    cells: pd.DataFrame, role: Role, export: Export | None
) -> tuple[list[str], pd.Series]:
    """The names of the fields used, and each row's text."""
    fields = role.exported(cells, export)
    if not fields:
        preferred = exports.TEXTS if has_any(cells, exports.TITLED) else ()
        fields = [_one_column(cells, role, preferred)]
        titles = [name for name in cells if _may_be_the_title(key(name))]
        if role.chosen is None and key(fields[0]) in exports.ABSTRACTS and titles:
            raise role.undecided([*titles, *fields])
    return _first_filled(cells, fields)


def _may_be_the_title(name: str) -> bool:
    """A name that is not in the lists, but must not lose to the abstract unnoticed."""
    if name in exports.TEXTS or re.search("source|publication|journal|book|series|conf", name):
        return False
    return bool(re.search("title|titel|titre|t[ií]tulo|titolo|^(display|paper)?name$", name))


def stream_column(
    cells: pd.DataFrame, role: Role, export: Export | None
) -> tuple[list[str], pd.Series] | None:
    """Like `text_column`, or None if the table names no streams."""
    if export:  # there, "source" is the database or the app
        role = replace(role, usual=set(role.usual) - {"source"})
    fields = [] if has_any(cells, ["stream"]) else role.exported(cells, export)
    if not fields and (role.chosen or any(map(role.fits, cells))):
        fields = [_one_column(cells, role, exports.VENUES)]
    if not fields:
        return None
    used, names = _first_filled(cells, fields)
    return (used, names) if used or role.chosen else None


def _one_column(cells: pd.DataFrame, role: Role, preferred: Collection[str]) -> str:
    """The only candidate that is not blank, or the preferred one, or one of those that agree."""
    names = role.candidates(cells)
    if len(names) == 1:
        return names[0]
    found = {name: strings(cells[name]) for name in names}
    names = [name for name in names if (found[name] != "").any()] or names
    names = [name for name in names if key(name) in preferred] or names
    if not all(found[name].equals(found[names[0]]) for name in names):
        raise role.undecided(names)
    return names[0]


def _first_filled(cells: pd.DataFrame, fields: list[str]) -> tuple[list[str], pd.Series]:
    merged = strings(cells[fields[0]])
    used = fields[:1] if (merged != "").any() else []
    for name in fields[1:]:
        column = strings(cells[name])
        fills = (merged == "") & (column != "")
        if fills.any():
            merged = merged.mask(fills, column)
            used.append(name)
    return used, without_markup(merged)
