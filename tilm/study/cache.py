"""Results kept as JSON, under a key made of the data, the settings and the code."""

import hashlib
import inspect
import json
from collections.abc import Callable
from dataclasses import asdict, is_dataclass
from functools import cache, wraps
from pathlib import Path
from typing import Any

from tilm.errors import TilmError
from tilm.files import cache_folder, write_atomically
from tilm.streams import Stream

_PACKAGE = Path(__file__).parents[1]
# The code that results depend on. A change to a plot or a message does not empty the cache.
CORE = (
    *("periods.py", "streams.py", "text.py", "stop_words.py", "topics.py", "history.py"),
    *("coherence.py", "metrics.py", "models/*.py", "catalogue.py", "study/protocols.py"),
)
# By model or by protocol: what else a result depends on.
EXTENSIONS = {"forecaster": "forecast/*.py", "masked": "masked/*.py", "map": "study/influence.py"}


def _as_json(value: Any) -> Any:
    if isinstance(value, Stream):
        return value.checksum()
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    raise TilmError(f"{value!r} cannot be part of a cache's key; call tilm.train yourself.")


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=_as_json).encode()).hexdigest()


@cache
def code_checksum(patterns: tuple[str, ...] = CORE) -> str:
    paths = [path for pattern in patterns for path in sorted(_PACKAGE.glob(pattern))]
    return _digest([path.read_text(encoding="utf-8") for path in paths])


def code_for(*names: str) -> str:
    return code_checksum(tuple(EXTENSIONS[name] for name in names if name in EXTENSIONS))


def all_code() -> str:
    """One checksum of all the code that any result depends on."""
    return code_checksum((*CORE, *EXTENSIONS.values()))


def entry(label: str, *ingredients: Any) -> Path:
    """The folder for one result. Ingredients are streams, or anything that JSON can hold."""
    return cache_folder() / f"{label}-{_digest([code_checksum(), *ingredients])[:20]}"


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
    """Remember what a function returns, by its source and its arguments.

    Pass it everything that it depends on: a change to a global variable goes unnoticed.
    """
    source = inspect.getsource(function)

    @wraps(function)
    def remembering(*args: Any, **kwargs: Any) -> Any:
        folder = entry(function.__name__, source, args, kwargs)
        result = read(folder)
        return write(folder, function(*args, **kwargs)) if result is None else result

    return remembering
