"""One look for every progress bar."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tqdm import tqdm

_HIDDEN = ContextVar("hidden", default=False)


def progress(
    label: str, total: int, items: Iterable[Any] | None = None, delay: float = 1.5
) -> tqdm:
    """A bar that appears only if the work lasts, and leaves no trace. TQDM_DISABLE=1 hides it."""
    hidden = {"disable": True} if _HIDDEN.get() else {}
    look = "{desc}: {percentage:3.0f}% |{bar:30}| {elapsed}<{remaining}"
    # Steps are uneven, so each may redraw the bar, and the time left comes from the mean rate.
    pace = {"delay": delay, "mininterval": 0.5, "miniters": 1, "smoothing": 0}
    # Shares of the work can add up to a little more than the total, which tqdm would warn of.
    return tqdm(items, label, total + 1e-6, leave=False, bar_format=look, **pace, **hidden)


@contextmanager
def no_progress() -> Iterator[None]:
    token = _HIDDEN.set(True)
    try:
        yield
    finally:
        _HIDDEN.reset(token)
