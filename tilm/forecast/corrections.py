"""Corrects the network by what counting knows.

The network has seen its training texts, so on those it needs no help. How far to trust the
counts can only be learned on texts that it has not seen.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from tilm.fast.kernels import product
from tilm.forecast.counts import PHRASE_TABLES, PHRASE_VIEWS, WORD_FEATURES, Counts
from tilm.forecast.recipe import Recipe

HIDDEN_SIZE = 32
FIRST_TRUST_IN_NETWORK = 3.5  # a logit, against 0 for each phrase table


def _small_network(inputs: int, start: list[float]) -> nn.Module:
    """It answers `start` until it has learned better."""
    last = nn.Linear(HIDDEN_SIZE, len(start))
    nn.init.zeros_(last.weight)
    last.bias.data = torch.tensor(start)
    return nn.Sequential(nn.Linear(inputs, HIDDEN_SIZE), nn.Tanh(), last)


class Corrections(nn.Module):
    """Its weights belong to no particular word, so they carry over to a new vocabulary."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.recipe = recipe
        self.log_sharpness = nn.Parameter(torch.zeros(()))
        self.word_bias = _small_network(WORD_FEATURES, [0.0])
        # For each context: how to mix the network with the phrase tables.
        self.mix = _small_network(
            2 * PHRASE_TABLES, [FIRST_TRUST_IN_NETWORK] + [0.0] * PHRASE_TABLES
        )

    def output_layer(self, table: Tensor, bias: Tensor, counts: Counts) -> "OutputLayer":
        sharpness = self.log_sharpness.exp()
        trend = self.word_bias(counts.features)[:, 0] * self.recipe.word_bias
        return OutputLayer(self, counts, table, sharpness, bias * sharpness + trend)


@dataclass(frozen=True)
class OutputLayer:
    """From the network's state and the recent words to P(next word), for one stream and period."""

    corrections: Corrections
    counts: Counts
    table: Tensor
    sharpness: Tensor
    bias: Tensor

    def distributions(self, states: Tensor, recent: np.ndarray) -> Tensor:
        """(rows, vocabulary), for scoring and sampling."""
        logits = product(states * self.sharpness, self.table.T, self.bias)
        weights, rows = self._mix(recent)
        p = torch.softmax(logits, 1, out=logits).mul_(weights[:, :1])
        for table, row, part in zip(
            self.counts.tables, rows, weights[:, 1:].split(len(PHRASE_VIEWS), 1), strict=True
        ):
            table.add_to(p, row, part)
        return p

    def at_nodes(self, states: Tensor, recent: np.ndarray, nodes: slice) -> Tensor:
        return self.distributions(states[nodes], recent[nodes])

    def loss(self, states: Tensor, recent: np.ndarray, targets: np.ndarray) -> Tensor:
        """The mean of -log `distributions` at the targets, with a gradient for the corrections."""
        logits = torch.addcmul(self.bias, product(states, self.table.T), self.sharpness)
        weights, rows = self._mix(recent)
        counted = [
            table.of_words(row, targets)
            for table, row in zip(self.counts.tables, rows, strict=True)
        ]
        surprise = nn.functional.cross_entropy(logits, self._tensor(targets), reduction="none")
        p = torch.cat([(-surprise[:, None]).exp(), self._tensor(np.hstack(counted))], 1)
        return -(weights * p).sum(1).clamp(min=1e-30).log().mean()

    def _mix(self, recent: np.ndarray) -> tuple[Tensor, list[np.ndarray]]:
        """Weights that sum to 1, (rows, 1 + tables), and each context's row in the tables."""
        rows = [table.rows(recent) for table in self.counts.tables]
        found = [table.evidence[row] for table, row in zip(self.counts.tables, rows, strict=True)]
        evidence = self._tensor(np.hstack(found))
        usable = (evidence[:, ::2] > 1e-4) & self.corrections.recipe.phrases
        scores = self.corrections.mix(evidence)
        of_tables = scores[:, 1:].where(usable, -torch.inf)
        return torch.cat([scores[:, :1], of_tables], 1).softmax(1), rows

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.table.device)
