"""`tilm lab`: hand a student their own copy of the course."""

import sys
from collections.abc import Sequence
from pathlib import Path

from tilm.study.kernel import use_this_python
from tilm.support.files import KIT, check_outside_package, write_atomically


def copy_course(folder: Path) -> list[Path]:
    """Copy the notebooks that the folder lacks. One that is there may hold a student's work."""
    source, copied = KIT / "notebooks", []
    for notebook in sorted([*source.glob("*.ipynb"), *source.glob("solutions/*.ipynb")]):
        if not (target := folder / notebook.relative_to(source)).exists():
            write_atomically(target, notebook.read_bytes())
            copied.append(target)
    return copied


def lab(folder: Path, options: Sequence[str]) -> None:
    folder = check_outside_package(folder)
    print(f"Copied {len(copy_course(folder))} new notebooks to {folder}", flush=True)
    use_this_python()

    from jupyterlab.labapp import LabApp

    sys.argv = ["jupyter-lab", str(folder), *options]
    LabApp.launch_instance()
