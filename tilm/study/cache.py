"""Results kept as JSON, under a key made of the data, the settings and the code."""

import hashlib
import inspect
import json
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any

from tilm.catalogue import EVERY_KIND
from tilm.study.fingerprint import Fingerprint
from tilm.support.files import PACKAGE, cache_folder, write_atomically

# The code that every result depends on. A model's entry in the catalogue may name more.
# A change to a plot or a widget does not empty the cache.
CORE = (
    "__init__.py",
    "api.py",
    "catalogue.py",
    "paper/*.py",
    "fast/*.py",
    "models/*.py",
    "support/*.py",
    "study/protocols.py",
    "study/influence.py",
    "study/jobs.py",
)


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def files_matching(patterns: tuple[str, ...]) -> list[Path]:
    found = []
    for pattern in patterns:
        paths = sorted(PACKAGE.glob(pattern))
        if not paths:
            raise FileNotFoundError(f"The cache's key names {pattern}, and tilm has no such file.")
        found += paths
    return found


@cache
def code_checksum(patterns: tuple[str, ...]) -> str:
    return _digest([path.read_text(encoding="utf-8") for path in files_matching(patterns)])


def code_for(model: str) -> tuple[str, ...]:
    return CORE + EVERY_KIND[model].code


def all_code() -> str:
    """One checksum of the code of every model."""
    extensions = [pattern for kind in EVERY_KIND.values() for pattern in kind.code]
    return code_checksum((*CORE, *extensions))


def entry(label: str, code: tuple[str, ...], *ingredients: Any) -> Path:
    """The folder for one result."""
    key = _digest([code_checksum(code), Fingerprint(ingredients).description])
    return cache_folder() / f"{label}-{key[:20]}"


def read(folder: Path) -> Any | None:
    """The stored result, or None if it is missing or damaged."""
    try:
        stored = json.loads((folder / "result.json").read_bytes())
        return stored["result"] if stored["sha256"] == _digest(stored["result"]) else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def write(folder: Path, result: Any) -> Any:
    """Store a result, and return it as `read` will."""
    result = json.loads(json.dumps(result))
    stored = {"sha256": _digest(result), "result": result}
    write_atomically(folder / "result.json", json.dumps(stored).encode())
    return result


def cached(function: Callable[..., Any]) -> Callable[..., Any]:
    """Remember what a function returns, by its source, its arguments and all of tilm's code.

    Pass it everything that it depends on: a change to a global variable goes unnoticed.
    """
    source = inspect.getsource(function)

    @wraps(function)
    def remembering(*args: Any, **kwargs: Any) -> Any:
        folder = entry(function.__name__, ("**/*.py",), source, args, kwargs)
        result = read(folder)
        return write(folder, function(*args, **kwargs)) if result is None else result

    return remembering
