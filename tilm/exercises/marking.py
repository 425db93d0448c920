"""How an answer is compared with the right one, and with the usual mistakes."""

import copy
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np

Mark = Callable[[Any], None]


class Unanswered(Exception):
    pass


class Wrong(Exception):
    """Its message tells the student what to look at."""


def require(condition: Any, otherwise: str) -> None:
    if not condition:
        raise Wrong(otherwise)


def result_of(function: Any, *arguments: Any) -> Any:
    require(callable(function), "Pass the function itself, without calling it.")
    result = function(*arguments)
    if result is ...:
        raise Unanswered
    require(result is not None, "Your function returns nothing; does it lack a `return`?")
    return result


def same(found: Any, expected: Any) -> bool:
    if isinstance(expected, str):
        return isinstance(found, str) and found == expected
    found = found.detach() if hasattr(found, "detach") else found
    found, expected = np.asarray(found, float), np.asarray(expected, float)
    return found.shape == expected.shape and np.allclose(found, expected, atol=1e-3)


def number(right: float, hint: str, mistakes: Mapping[float, str], within: float = 0.0) -> Mark:
    """One number. `mistakes` maps each likely wrong answer to its cause."""

    def mark(answer: Any) -> None:
        answer = answer.item() if getattr(answer, "ndim", None) == 0 else answer
        require(isinstance(answer, Real), "Give one number.")
        if not abs(answer - right) <= within:
            causes = (cause for wrong, cause in mistakes.items() if abs(answer - wrong) <= within)
            raise Wrong(next(causes, f"That is too {'high' if answer > right else 'low'}. {hint}"))

    return mark


def function(*cases: tuple[tuple, Any, str]) -> Mark:
    """Cases of (arguments, the right result, a hint), from the plainest to the trickiest."""

    def mark(answer: Any) -> None:
        for arguments, expected, hint in cases:
            found = result_of(answer, *copy.deepcopy(arguments))
            right = repr(expected) if isinstance(expected, str) else np.round(expected, 3)
            given = ", ".join(map(repr, arguments))
            require(same(found, expected), f"For {given} it gives {found!r}, not {right}. {hint}")

    return mark
