"""Algorithm 1, for many texts at once."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from tilm.paper.text import MARKER

# (last word of each prefix, its row in the previous call) -> logits of the next word
NextLogits = Callable[[Tensor, Tensor], Tensor]
BLOCK = 64


def write_texts(
    next_logits: NextLogits,
    rows: Tensor,
    prefix: Sequence[int],
    banned: Sequence[int],
    longest: int,
    temperature: float,
    top_p: float,
    rng: np.random.Generator,
) -> list[list[int]]:
    """Draw the words that follow `prefix`, for each text. `rows` gives each text's condition.

    Texts that agree so far share a row, and finished texts drop out.
    """
    parents = rows.unique()
    for word in [MARKER, *prefix]:
        logits = next_logits(torch.full_like(parents, word), parents)
        parents = torch.arange(len(parents), device=rows.device)
    if not prefix:
        logits[:, MARKER] = -torch.inf  # no empty texts
    size = logits.shape[1]
    written = rows.new_full((len(rows), longest + 1), MARKER)
    unfinished = torch.arange(len(rows), device=rows.device)
    for position in range(longest):
        for word in banned:
            logits[:, word] = -torch.inf
        if temperature != 1 or top_p < 1:
            logits = logits.float().div_(temperature)
        words = draw_from_nucleus(torch.softmax(logits, 1, out=logits), rows, top_p, rng)
        written[unfinished, position] = words
        going = words != MARKER
        unfinished = unfinished[going]
        if not len(unfinished):
            break
        prefixes, rows = (rows * size + words)[going].unique(return_inverse=True)
        logits = next_logits(prefixes % size, prefixes // size)
    return [text[: text.index(MARKER)] for text in written[:, : position + 2].tolist()]


def draw_from_nucleus(p: Tensor, rows: Tensor, top_p: float, rng: np.random.Generator) -> Tensor:
    """Draw from the likeliest words that together reach `top_p`, without sorting any.

    A word is outside if the likelier ones reach `top_p` without it; then draw again among those.
    """
    words = draw(p, rows, rng)
    doubtful = torch.arange(len(rows) if top_p < 1 else 0, device=rows.device)
    while len(doubtful):
        likelier = p[rows[doubtful]]
        likelier *= likelier > likelier.gather(1, words[doubtful, None])
        outside = (likelier.sum(1) >= top_p).nonzero()[:, 0]
        doubtful = doubtful[outside]
        words[doubtful] = draw(likelier, outside, rng)
    return words


def draw(weights: Tensor, rows: Tensor, rng: np.random.Generator) -> Tensor:
    """Draw a column for each of `rows`: first a block of columns, then one inside it."""
    size = weights.shape[1]
    whole = size - size % BLOCK
    blocks = weights[:, :whole].unflatten(1, (whole // BLOCK, BLOCK)).sum(2)
    blocks = torch.cat([blocks, weights[:, whole:].sum(1, keepdim=True)], 1)
    columns = _pick(blocks[rows], rng) * BLOCK + torch.arange(BLOCK, device=rows.device)
    inside = weights.take(rows[:, None] * size + columns.clamp(max=size - 1)) * (columns < size)
    return columns.gather(1, _pick(inside, rng))[:, 0]


def _pick(weights: Tensor, rng: np.random.Generator) -> Tensor:
    # The luck comes from NumPy, so that a seed means the same on every device. It is never 0.
    luck = torch.from_numpy(1 - rng.random((len(weights), 1), np.float32)).to(weights.device)
    running = weights.cumsum(1, dtype=torch.float32)
    return torch.searchsorted(running, luck * running[:, -1:])
