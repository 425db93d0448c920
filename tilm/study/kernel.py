"""Notebooks run on the Python and the package that started them, whatever else is registered."""

import os
from pathlib import Path

from tilm.support.files import KIT, PACKAGE

# Jupyter reads the plain "python" in this folder's kernel as its own interpreter.
KERNELS = Path(__file__).with_name("jupyter")


def use_this_python() -> None:
    _put_first("JUPYTER_PATH", KERNELS)
    if PACKAGE.parent == KIT:  # a checkout, which need not be the package that is installed
        _put_first("PYTHONPATH", KIT)


def _put_first(variable: str, folder: Path) -> None:
    others = os.environ.get(variable, "").split(os.pathsep)
    others = [each for each in others if each not in ("", str(folder))]
    os.environ[variable] = os.pathsep.join([str(folder), *others])
