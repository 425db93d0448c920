"""The package's error, and the checks on arguments that raise it."""

import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral, Real
from typing import Any

MAX_SEED = 2**31 - 1
_CARRYING_FORWARD = ContextVar("carrying forward", default=False)


class TilmError(Exception):
    """Bad input. The message names the cause and the mend."""


class CarriedForwardWarning(UserWarning):
    """A period lies past the known history, so the last known history stands in."""


class DroppedRowsWarning(UserWarning):
    """Some of the input could not be used, or not with certainty. The stream's `report` tells."""


class FailedFitWarning(UserWarning):
    """Some of a study's fits failed. The others are kept, and its `failures` tell why."""


@contextmanager
def carrying_forward() -> Iterator[None]:
    """A `with` block for code that knows it goes past the history. Other threads still warn."""
    token = _CARRYING_FORWARD.set(True)
    try:
        yield
    finally:
        _CARRYING_FORWARD.reset(token)


def warn_of_carrying_forward(message: str) -> None:
    if not _CARRYING_FORWARD.get():
        warnings.warn(message, CarriedForwardWarning, stacklevel=1)


def check_whole(name: str, value: Any, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise TilmError(f"{name} is {value!r}; give a whole number from {low:,} to {high:,}.")
    return int(value)


def check_number(name: str, value: Any, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise TilmError(f"{name} is {value!r}; give a number from {low:g} to {high:g}.")
    return float(value)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    """Return the choice that `value` spells, in any letter case."""
    if not isinstance(value, str) or value.strip().lower() not in choices:
        raise TilmError(f"{name} is {value!r}; choose one of {', '.join(choices)}.")
    return value.strip().lower()


def check_seed(seed: Any) -> int:
    return check_whole("seed", seed, 0, MAX_SEED)


def check_switch(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise TilmError(f"{name} is {value!r}; give True or False.")
    return value


def storable(text: str) -> str:
    """Half an emoji, as in a post that was cut short, is no UTF-8 and becomes "?"."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def check_texts(name: str, texts: Any) -> list[str]:
    is_no_list = isinstance(texts, str | Mapping) or hasattr(texts, "columns")
    if is_no_list or not hasattr(texts, "__iter__"):
        raise TilmError(f"{name} is a {type(texts).__name__}; give a list or column of texts.")
    listed = texts.tolist() if hasattr(texts, "tolist") else list(texts)
    for position, text in enumerate(listed):
        if not isinstance(text, str):
            raise TilmError(f"{name}[{position}] is {text!r}; every text must be a string.")
        if not text.isascii():
            listed[position] = storable(text)
    return listed


def check_some_texts(name: str, texts: Any) -> list[str]:
    listed = check_texts(name, texts)
    if not listed:
        raise TilmError(f"{name} is empty; give at least one text.")
    return listed
