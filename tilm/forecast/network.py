"""TILM's network with the usual remedies for little data: tied weights, dropout and affixes."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from tilm.forecast.recipe import Recipe
from tilm.models.conditioning import GeneratorFactory, checked_generator
from tilm.models.kernels import SoftmaxLoss, TreeLSTM, dropout
from tilm.models.prefix_tree import PrefixTree

STREAM_SIZE = 16
HISTORY_DROPOUT = 0.5  # a history that keeps changing makes a poor name tag
# Tied vectors must be short to give sane logits, and the LSTM wants inputs of like sizes.
WORD_SCALE, GAMMA_SCALE = 3.0, 0.1


def affixes(words: Sequence[str]) -> Tensor:
    """Numbers for each word's beginnings and endings, so that "hash" can lend to "hashing"."""
    numbers: dict[tuple[int, str], int] = {}
    parts = [(word[:4], word[:6], word[-1:], word[-3:]) for word in words]
    return torch.tensor(
        [[numbers.setdefault(part, len(numbers)) for part in enumerate(row)] for row in parts]
    )


class ForecastNetwork(nn.Module):
    affixes: Tensor

    def __init__(
        self,
        words: Sequence[str],
        streams: int,
        history_size: int,
        influence_size: int,
        influence_generator: GeneratorFactory,
        recipe: Recipe,
    ) -> None:
        super().__init__()
        size, self.recipe = recipe.embedding_size, recipe
        self.register_buffer("affixes", affixes(words), persistent=False)
        self.word_vectors = nn.Parameter(0.05 * torch.randn(len(words), size))
        self.affix_vectors = nn.Parameter(0.05 * torch.randn(int(self.affixes.max()) + 1, size))
        self.stream_vectors = nn.Parameter(0.3 * torch.randn(streams, STREAM_SIZE))
        self.influence_generator = checked_generator(
            influence_generator, history_size, influence_size
        )
        self.lstm = nn.LSTMCell(size + STREAM_SIZE + influence_size + 1, recipe.hidden_size)
        self.projection = nn.Linear(recipe.hidden_size, size, bias=False)
        self.bias = nn.Parameter(torch.zeros(len(words)))

    def embeddings(self) -> Tensor:
        """One table serves both to read words and to predict them."""
        if not self.recipe.affixes:
            return self.word_vectors
        parts = nn.functional.embedding_bag(self.affixes, self.affix_vectors, mode="sum")
        return self.word_vectors.add(parts, alpha=0.5)

    def gamma(self, history: Tensor) -> Tensor:
        history = dropout(history, HISTORY_DROPOUT * self.training)
        return self.influence_generator(history) * (GAMMA_SCALE * self.recipe.topic_history)

    def conditions(self, stream: Tensor, history: Tensor, clock: Tensor) -> Tensor:
        """What is read beside every word: the stream's own vector, the paper's γ, and a clock."""
        clock = clock[:, None] * self.recipe.clock
        return torch.cat(
            [self.stream_vectors.index_select(0, stream), self.gamma(history), clock], 1
        )

    def states(
        self, tree: PrefixTree, conditions: Tensor, table: Tensor, dtype: torch.dtype
    ) -> Tensor:
        """After each prefix, a vector to compare with every word's: (nodes, embedding size)."""
        rate, lstm = self.recipe.dropout * self.training, self.lstm
        words = dropout(table.index_select(0, tree.word), rate) * WORD_SCALE
        x = torch.cat([words, conditions.index_select(0, tree.condition)], 1).to(dtype)
        h = TreeLSTM.apply(x, lstm.weight_ih, lstm.weight_hh, lstm.bias_ih + lstm.bias_hh, tree)
        return dropout(h, rate) @ self.projection.weight.T.to(dtype)

    def loss(self, tree: PrefixTree, conditions: Tensor, dtype: torch.dtype) -> Tensor:
        table = self.embeddings()
        return SoftmaxLoss.apply(
            self.states(tree, conditions, table, dtype), table, self.bias, tree
        )
