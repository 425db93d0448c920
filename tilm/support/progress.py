"""One look for every progress bar."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tqdm import tqdm

Listener = Callable[[float], None]
_LISTENER: ContextVar[Listener | None] = ContextVar("listener", default=None)


def progress(
    label: str, total: int, items: Iterable[Any] | None = None, delay: float = 1.5
) -> tqdm:
    """A bar that appears only if the work lasts, and leaves no trace. TQDM_DISABLE=1 hides it."""
    listener = _LISTENER.get()
    if listener:
        hidden = tqdm(items, disable=True)
        hidden.update = listener
        return hidden
    look = "{desc}: {percentage:3.0f}% |{bar:30}| {elapsed}<{remaining}"
    # Steps are uneven, so each may redraw the bar, and the time left comes from the mean rate.
    pace = {"delay": delay, "mininterval": 0.5, "miniters": 0, "smoothing": 0}
    # Shares of the work can add up to a little more than the total, which tqdm would warn of.
    return tqdm(items, label, total + 1e-6, leave=False, bar_format=look, **pace)


@contextmanager
def no_progress(listener: Listener = lambda step: None) -> Iterator[None]:
    """Draw no bars. `listener` hears of each step that one would have taken."""
    token = _LISTENER.set(listener)
    try:
        yield
    finally:
        _LISTENER.reset(token)
