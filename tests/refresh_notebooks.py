"""Run the notebooks and store their outputs: python -m tests.refresh_notebooks [04 s04 ...]."""

import sys
import tempfile
import time
from pathlib import Path

import nbformat

from tilm.study import course
from tilm.support.files import KIT


def refresh(path):
    with tempfile.TemporaryDirectory() as folder:
        course.execute(path, Path(folder) / path.name, {}, cwd=path.parent)
        executed = nbformat.read(Path(folder) / path.name, 4)
    notebook = nbformat.read(path, 4)  # its metadata stays free of times and paths
    for cell, ran in zip(notebook.cells, executed.cells, strict=True):
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = ran.outputs, ran.execution_count
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for path in [*course.notebooks(), *course.notebooks(KIT / "notebooks" / "solutions")]:
        name = "s" * (path.parent.name == "solutions") + path.name[:2]
        if not sys.argv[1:] or name in sys.argv[1:]:
            start = time.perf_counter()
            refresh(path)
            print(f"{name}: {time.perf_counter() - start:.0f} s", flush=True)
