"""Tables that notebooks hand to a run: each in a file of its own, joined when the run ends."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from tilm.support.files import write_csv

TEXT_COLUMNS = dict.fromkeys(["stream", "period", "source", "target", "text"], str)


def keep_table(output_dir: str | Path, name: str, part: str, table: pd.DataFrame) -> None:
    """Keep one notebook's part of the run's table `name`, if there is an `output_dir`."""
    if output_dir:
        write_csv(Path(str(output_dir)) / "tables" / name / f"{part}.csv", table)


def read_table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=TEXT_COLUMNS, keep_default_na=False)


def join_tables(paths: Iterable[Path]) -> dict[str, pd.DataFrame]:
    """The files that `keep_table` wrote, as one table for each name, with each row once."""
    parts: dict[str, list[pd.DataFrame]] = {}
    for path in sorted(paths):
        parts.setdefault(path.parent.name, []).append(read_table(path))
    return {name: pd.concat(tables).drop_duplicates() for name, tables in parts.items()}
