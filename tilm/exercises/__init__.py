"""Self-checks for the notebooks' exercises. A check says what is wrong, and never raises."""

from dataclasses import dataclass
from typing import Any

from tilm.exercises.checks import CHECKS
from tilm.exercises.marking import Unanswered, Wrong
from tilm.support.errors import check_choice

__all__ = ["Feedback", "check"]


@dataclass(frozen=True)
class Feedback:
    """True if the answer is right."""

    exercise: str
    right: bool
    message: str

    def __bool__(self) -> bool:
        return self.right

    def __repr__(self) -> str:
        return f"Exercise {self.exercise}: {self.message}"


def check(exercise: str, answer: Any) -> Feedback:
    """Mark an answer. `...` stands for none, as a value or as what a function returns."""
    mark = CHECKS[check_choice("exercise", exercise, CHECKS)]
    try:
        if answer is ...:
            raise Unanswered
        mark(answer)
    except Unanswered:
        return Feedback(exercise, False, "not answered yet.")
    except Wrong as wrong:
        return Feedback(exercise, False, f"not yet. {wrong}")
    except Exception as error:  # the student's own code ran, and "Run All" must go on
        problem = f"not yet. Trying your answer raised {type(error).__name__}: {error}"
        return Feedback(exercise, False, problem)
    return Feedback(exercise, True, "right.")
