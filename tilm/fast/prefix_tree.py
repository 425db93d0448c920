"""A batch of texts as a tree of prefixes: no padding, and shared beginnings are computed once.

"# deep learning" and "# deep forests" under one condition make four nodes, not six.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from tilm.paper.text import MARKER, PADDING, Encoded
from tilm.paper.train import Batch, cut_into_batches, make_batch

SCORING_BATCH_WORDS = 4000
# oneDNN compiles a kernel for each new shape, so roots that no text visits round the size up.
ROUND_NODES = 32


@dataclass(frozen=True)
class Predictions:
    """The words to predict from a table of states, each of which is a node."""

    # One entry for each node:
    visits: Tensor  # how many words are predicted from it
    first_prediction: np.ndarray
    # One entry for each word to predict, in order of node:
    node: Tensor
    target: Tensor
    share: Tensor  # the share of the node's predictions that are this word

    @classmethod
    def one_each(cls, target: Tensor, nodes: int) -> "Predictions":
        """A word for each of the first nodes, and none for the rest."""
        visits = (torch.arange(nodes) < len(target)).long()
        first = np.arange(nodes + 1).clip(max=len(target))
        return cls(visits, first, torch.arange(len(target)), target, torch.ones(len(target)))

    def predictions(self, nodes: slice) -> slice:
        return slice(self.first_prediction[nodes.start], self.first_prediction[nodes.stop])


@dataclass(frozen=True)
class PrefixTree(Predictions):
    levels: list[slice]  # the nodes at each depth
    # One entry for each node:
    word: Tensor  # the last word of the prefix
    parent: Tensor  # the prefix without it
    condition: Tensor  # its row among the batch's distinct histories
    # One entry for each word to predict:
    position: np.ndarray  # where it stands among the batch's predictions, text by text


def scoring_batches(
    texts: Encoded, histories: np.ndarray, condition: np.ndarray
) -> Iterator[tuple[np.ndarray, Batch]]:
    """Batches, each with the places of its predictions in `texts.targets`.

    `condition` is each text's row of `histories`. Texts that begin alike go together.
    """
    order = np.lexsort([texts.targets[texts.starts], condition])
    for rows in cut_into_batches(texts, order, SCORING_BATCH_WORDS):
        places = texts.places(rows)
        yield places[places != PADDING], make_batch(texts, rows, histories[condition[rows]])


def distinct(histories: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The different rows, and which of them each row is."""
    numbers: dict[bytes, int] = {}
    rows = np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in histories])
    _, first = np.unique(rows, return_index=True)
    return histories[first], rows


def tree_of(batch: Batch, device: torch.device) -> tuple[PrefixTree, Tensor]:
    """The tree of a batch that lies on the CPU, and its distinct histories."""
    histories, condition = distinct(batch.history.numpy())
    return grow(batch.targets.numpy(), condition, device), torch.from_numpy(histories).to(device)


def grow(targets: np.ndarray, condition: np.ndarray, device: torch.device) -> PrefixTree:
    """`targets` is (texts, steps), padded. Texts share nodes only if they share a condition."""
    is_real = targets != PADDING
    position = is_real.cumsum().reshape(targets.shape) - 1
    # A text's condition, then its words. Sorting puts equal prefixes side by side.
    path = np.where(is_real, np.column_stack([condition, targets[:, :-1]]), PADDING)
    order = np.lexsort(path.T[::-1])
    path, position, targets = path[order].T, position[order].T, targets[order].T  # (depth, texts)
    depth = np.arange(len(path))[:, None]
    real = path != PADDING
    # A text starts a node where it has come to differ from its neighbour.
    new = real & np.logical_or.accumulate(np.diff(path, prepend=PADDING - 1) != 0)
    idle = -new.sum() % ROUND_NODES
    node = idle + new.cumsum().reshape(new.shape) - 1
    level_ends = (idle + new.sum(axis=1).cumsum()).tolist()
    predicting, target = node[real], targets[real]
    visits = np.bincount(predicting)
    _, branch, taken = np.unique(predicting << 32 | target, return_inverse=True, return_counts=True)

    def moved(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(device, non_blocking=True)

    def by_node(table: np.ndarray) -> Tensor:
        return moved(np.append(np.zeros(idle, np.int64), table[new]))

    return PrefixTree(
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
