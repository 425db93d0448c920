"""A batch of texts as a tree of prefixes: no padding, and shared beginnings are computed once.

"# deep learning" and "# deep forests" under one condition make four nodes, not six.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from tilm.text import MARKER, Encoded

PADDING = -1
SCORING_BATCH_WORDS = 4000
# oneDNN compiles a kernel for each new shape, so roots that no text visits round the size up.
ROUND_NODES = 32


@dataclass(frozen=True)
class PrefixTree:
    conditions: Tensor  # the distinct conditions in the batch
    levels: list[slice]  # the nodes at each depth
    # One entry for each node:
    word: Tensor  # the last word of the prefix
    parent: Tensor  # the prefix without it
    condition: Tensor  # an index into `conditions`
    visits: Tensor  # how many texts pass through it
    first_prediction: np.ndarray
    # One entry for each word to predict, in order of node:
    node: Tensor
    target: Tensor
    share: Tensor  # the share of the node's texts that go on with this word
    position: np.ndarray  # where it stands in `Encoded.targets`

    def predictions(self, nodes: slice) -> slice:
        return slice(self.first_prediction[nodes.start], self.first_prediction[nodes.stop])


def prefix_trees(
    texts: Encoded, condition: np.ndarray, order: np.ndarray, batch_words: int, device: torch.device
) -> Iterator[PrefixTree]:
    """Cut the texts, taken in `order`, into batches of about `batch_words` predictions."""
    targets, lengths = texts.targets, texts.lengths + 1
    starts = lengths.cumsum() - lengths
    ends = lengths[order].cumsum()
    # Equal batches: a small last one would get a full step of Adam from a few words.
    batches = max(1, round(ends[-1] / batch_words))
    cuts = np.searchsorted(ends, ends[-1] * np.arange(1, batches) / batches, side="right")
    for rows in filter(len, np.split(order, cuts)):
        yield _grow(targets, starts[rows], lengths[rows], condition[rows], device)


def scoring_trees(
    texts: Encoded, condition: np.ndarray, device: torch.device
) -> Iterator[PrefixTree]:
    """Where order is free, texts that begin alike go into one batch, and share more nodes."""
    first_words = texts.targets[(texts.lengths + 1).cumsum() - texts.lengths - 1]
    return prefix_trees(
        texts, condition, np.lexsort([first_words, condition]), SCORING_BATCH_WORDS, device
    )


def _grow(
    targets: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    condition: np.ndarray,
    device: torch.device,
) -> PrefixTree:
    conditions, condition = np.unique(condition, return_inverse=True)
    depth = np.arange(lengths.max())[:, None]
    # (depth, texts): a text's condition, then its words. Sorting puts equal prefixes side by side.
    path = np.where(depth < lengths, targets[(starts + depth - 1) % len(targets)], PADDING)
    path[0] = condition
    order = np.lexsort(path[::-1])
    path, position = path[:, order], starts[order] + depth
    real = path != PADDING
    new = real & np.logical_or.accumulate(np.diff(path, prepend=PADDING - 1) != 0)
    idle = -new.sum() % ROUND_NODES
    node = idle + new.cumsum().reshape(new.shape) - 1
    level_ends = (idle + new.sum(axis=1).cumsum()).tolist()
    predicting, target = node[real], targets[position[real]]
    visits = np.bincount(predicting)
    _, branch, taken = np.unique(predicting << 32 | target, return_inverse=True, return_counts=True)

    def moved(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(device, non_blocking=True)

    def by_node(table: np.ndarray) -> Tensor:
        return moved(np.append(np.zeros(idle, np.int64), table[new]))

    return PrefixTree(
        conditions=moved(conditions),
        levels=list(map(slice, [0, *level_ends], level_ends)),
        word=by_node(np.where(depth > 0, path, MARKER)),
        parent=by_node(np.roll(node, 1, axis=0)),
        condition=by_node(np.broadcast_to(path[0], new.shape)),
        visits=moved(visits),
        first_prediction=np.append(0, visits.cumsum()),
        node=moved(predicting),
        target=moved(target),
        share=moved((taken[branch] / visits[predicting]).astype(np.float32)),
        position=position[real],
    )
