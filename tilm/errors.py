"""The package's error, and the checks on arguments that raise it."""

import warnings
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

MAX_SEED = 2**31 - 1


class TilmError(Exception):
    """Bad input. The message names the cause and the mend."""


class CarriedForwardWarning(UserWarning):
    """A period lies past the known history, so the last known history stands in."""


class DroppedRowsWarning(UserWarning):
    """Some of the input could not be used, or not with certainty. The stream's `report` tells."""


def carrying_forward() -> warnings.catch_warnings:
    """A `with` block for code that knows it goes past the history, and needs no warning."""
    return warnings.catch_warnings(action="ignore", category=CarriedForwardWarning)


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


def check_texts(name: str, texts: Any) -> list[str]:
    if isinstance(texts, str) or hasattr(texts, "columns") or not hasattr(texts, "__iter__"):
        raise TilmError(f"{name} is a {type(texts).__name__}; give a list or column of texts.")
    listed = texts.tolist() if hasattr(texts, "tolist") else list(texts)
    for position, text in enumerate(listed):
        if not isinstance(text, str):
            raise TilmError(f"{name}[{position}] is {text!r}; every text must be a string.")
    return listed
