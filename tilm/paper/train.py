"""Training (section 3.6): make the real texts likely, a batch at a time, with Adam.

At each step the network reads a real word, and is asked for the one that follows. Here is a batch
of two texts, in which "#" marks the start and "*" the end:

    words    #    web     search   engines        #       graphs  #        #
    targets  web  search  engines  *              graphs  *       PADDING  PADDING

The start is only ever read and the end only predicted, so one word number, MARKER, serves for both.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Adam, Optimizer

from tilm.paper.text import MARKER, PADDING, Encoded
from tilm.support.progress import progress

BATCH_WORDS = 2000  # the paper's batch size, which counts words and not texts
LEARNING_RATE = 0.01  # the paper's too

# Takes each text's period, and gives its topic history: (texts,) -> (texts, r * n)
HistoryOf = Callable[[np.ndarray], np.ndarray]


class Batch(NamedTuple):
    words: Tensor  # (texts, steps): what the network reads
    targets: Tensor  # (texts, steps): what it should predict; PADDING once a text has ended
    history: Tensor  # (texts, r * n)

    def to(self, device: torch.device) -> "Batch":
        moved = [tensor.to(device, non_blocking=True) for tensor in self]
        return Batch(*moved)


def make_batch(texts: Encoded, rows: np.ndarray, history: np.ndarray) -> Batch:
    """`texts` holds all texts as word numbers, and `rows` picks some. Each has its `history`."""
    targets = torch.from_numpy(texts.padded_targets(rows))  # each text, its end, then PADDING
    start = torch.full((len(rows), 1), MARKER)
    words = torch.cat([start, targets[:, :-1]], dim=1)  # the targets, shifted right
    words[words == PADDING] = MARKER  # PADDING has no embedding, and no loss is taken there
    return Batch(words, targets, torch.tensor(history, dtype=torch.float32))


def cut_into_batches(texts: Encoded, order: np.ndarray, batch_words: int) -> list[np.ndarray]:
    """Cut `order`, a list of the texts' rows, into parts of about `batch_words` predictions.

    4,500 predictions make two parts of about 2,250, and not 2,000, 2,000 and 500: Adam would move
    the weights as far for that small last part as for the others. Texts stay whole.
    """
    predictions_so_far = np.cumsum(texts.lengths[order] + 1)  # the end marker is one more
    total = predictions_so_far[-1]
    batches = max(1, round(total / batch_words))
    ideal_cuts = total * np.arange(1, batches) / batches
    cuts = np.searchsorted(predictions_so_far, ideal_cuts, side="right")  # the texts there
    parts = np.split(order, cuts)
    return [rows for rows in parts if len(rows)]  # a very long text can leave a part empty


def mean_loss(network: nn.Module, batch: Batch) -> Tensor:
    """Eq. 15, as a mean: minus the log-probability of each word that really came next."""
    logits = network(batch.words, batch.history)  # (texts, steps, vocabulary)
    logits = logits.flatten(0, 1)  # (texts * steps, vocabulary)
    targets = batch.targets.flatten()  # (texts * steps,)
    # cross_entropy takes the softmax (Eq. 11) itself.
    return nn.functional.cross_entropy(logits, targets, ignore_index=PADDING)  # Eq. 15


def update_weights(
    network: nn.Module,
    optimiser: Optimizer,
    batch: Batch,
    loss_of: Callable[[Any, Batch], Tensor] = mean_loss,
) -> Tensor:
    """Move every weight a little, in the direction that lowers this batch's loss (Eq. 14)."""
    optimiser.zero_grad()
    loss = loss_of(network, batch)
    loss.backward()
    optimiser.step()
    return loss.detach()


def train(
    network: nn.Module,
    texts: Encoded,
    periods: np.ndarray,
    history_of: HistoryOf,
    *,
    epochs: int,
    rng: np.random.Generator,
    learning_rate: float = LEARNING_RATE,
    batch_words: int = BATCH_WORDS,
    update: Callable[[Any, Optimizer, Batch], Tensor] = update_weights,
    label: str = "training",
) -> Iterator[float]:
    """Train the network in place on `texts`, each of which has its period in `periods`.

    An epoch is one pass over the texts. Calling this trains nothing yet: each turn of
    `for loss in train(...)` runs one epoch, so the caller can score the network or stop early.

    `tilm.fast` has stand-ins for `update` and `loss_of` that give the same result sooner.
    """
    device = next(network.parameters()).device
    optimiser = Adam(network.parameters(), learning_rate, fused=True)  # `fused` is only faster
    predictions = texts.lengths + 1
    all_predictions = predictions.sum()

    with progress(label, epochs) as bar:
        for _ in range(epochs):
            network.train()
            epoch_loss = torch.zeros((), device=device)
            order = rng.permutation(len(periods))
            for rows in cut_into_batches(texts, order, batch_words):
                batch = make_batch(texts, rows, history_of(periods[rows]))
                loss = update(network, optimiser, batch.to(device))
                share_of_epoch = predictions[rows].sum() / all_predictions
                epoch_loss += loss * share_of_epoch
                bar.update(share_of_epoch)
            network.eval()
            yield epoch_loss.item()
