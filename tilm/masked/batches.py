"""From texts to masked batches. Windows of one length go together, so nothing is ever padded."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tilm.masked.pieces import CLS, MASK, SEP, SPECIAL_PIECES
from tilm.masked.presets import Preset

PERIOD_PLACE = 1  # just after [CLS]
PERIOD_MASK_RATE = 0.4
Window = tuple[np.ndarray, int | None]  # its pieces, and its period's token


@dataclass(frozen=True)
class Batch:
    inputs: np.ndarray  # (windows, tokens): what the network sees
    original: np.ndarray
    chosen: np.ndarray  # where the loss is taken


def places_of(chosen: np.ndarray) -> np.ndarray:
    """Where the true cells stand, row by row, once the network has flattened (tokens, windows)."""
    row, column = np.nonzero(chosen)
    return column * len(chosen) + row


def windows(
    texts: Sequence[np.ndarray],
    periods: Sequence[int | None],
    size: int,
    rng: np.random.Generator | None = None,
) -> list[Window]:
    """Cut every text, losing nothing. With `rng` the cuts fall anew, and end windows overlap."""
    cut = []
    for text, period in zip(texts, periods, strict=True):
        starts = np.arange(0, len(text), size)
        if rng and len(text) > size:
            starts = np.arange(-rng.integers(size), len(text), size).clip(0, len(text) - size)
        cut += [(text[start : start + size], period) for start in starts.tolist()]
    return cut


def framed(group: Sequence[Window]) -> np.ndarray:
    """[CLS], the period if there is one, the pieces, and [SEP]."""
    pieces, periods = zip(*group, strict=True)
    ones = np.ones(len(group), np.int64)
    return np.column_stack(
        [CLS * ones, *([] if periods[0] is None else [periods]), np.array(pieces), SEP * ones]
    )


def equal_lengths(cut: Sequence[Window], preset: Preset) -> Iterator[tuple[np.ndarray, float]]:
    """The windows' rows in batches, each with how full it is."""
    by_length = defaultdict(list)
    for row, (pieces, _) in enumerate(cut):
        by_length[len(pieces)].append(row)
    for length, rows in by_length.items():
        room = max(1, min(preset.batch_texts, preset.batch_tokens // max(length, 1)))
        for start in range(0, len(rows), room):
            yield np.array(rows[start : start + room]), min(len(rows) - start, room) / room


def corrupt(original: np.ndarray, rate: float, pieces: int, rng: np.random.Generator) -> Batch:
    """Choose `rate` of the pieces. Of those, mask 80%, replace 10% at random and keep 10%."""
    is_period = original >= pieces
    chosen = (rng.random(original.shape) < rate) & (original >= len(SPECIAL_PIECES)) & ~is_period
    fate, strangers = (
        rng.random(original.shape),
        rng.integers(len(SPECIAL_PIECES), pieces, original.shape),
    )
    hidden = is_period & (fate < PERIOD_MASK_RATE)
    inputs = np.select(
        [hidden | (chosen & (fate < 0.8)), chosen & (fate < 0.9)], [MASK, strangers], original
    )
    return Batch(inputs, original, chosen | hidden)


def shifted(original: np.ndarray, pieces: int) -> Batch:
    """For a left-to-right model: every piece is predicted, from the true pieces before it."""
    inputs = np.roll(original, 1, axis=1)
    inputs[:, 0] = CLS
    return Batch(inputs, original, (original >= len(SPECIAL_PIECES)) & (original < pieces))
