"""TILM's network with the usual remedies for little data: tied weights, dropout and affixes."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from tilm.fast.kernels import SoftmaxLoss, dropout, tree_lstm
from tilm.fast.prefix_tree import PrefixTree, tree_of
from tilm.forecast.recipe import Recipe
from tilm.models.contract import Generators
from tilm.paper.train import Batch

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
    """A text's context is its stream's number, its clock, and then its topic history."""

    affixes: Tensor

    def __init__(
        self,
        words: Sequence[str],
        streams: int,
        history_size: int,
        influence_size: int,
        generators: Generators,
        recipe: Recipe,
    ) -> None:
        super().__init__()
        size, self.recipe = recipe.embedding_size, recipe
        self.register_buffer("affixes", affixes(words), persistent=False)
        self.word_vectors = nn.Parameter(0.05 * torch.randn(len(words), size))
        self.affix_vectors = nn.Parameter(0.05 * torch.randn(int(self.affixes.max()) + 1, size))
        self.stream_vectors = nn.Parameter(0.3 * torch.randn(streams, STREAM_SIZE))
        self.influence_generator = generators.influence(history_size, influence_size)
        inputs = size + STREAM_SIZE + influence_size + 1
        self.lstm = nn.LSTM(inputs, recipe.hidden_size, batch_first=True)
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

    def conditions(self, context: Tensor) -> Tensor:
        """What is read beside every word: the stream's own vector, the paper's γ, and a clock."""
        stream, clock, history = context[:, 0].long(), context[:, 1:2], context[:, 2:]
        stream_vector = nn.functional.embedding(stream, self.stream_vectors)
        return torch.cat([stream_vector, self.gamma(history), clock * self.recipe.clock], 1)

    def forward(self, words: Tensor, context: Tensor) -> Tensor:  # (texts, steps), (texts, ...)
        table, rate = self.embeddings(), self.recipe.dropout * self.training
        vectors = dropout(nn.functional.embedding(words, table), rate) * WORD_SCALE
        conditions = self.conditions(context)[:, None].expand(-1, words.shape[1], -1)
        h, _ = self.lstm(torch.cat([vectors, conditions], 2))
        state = self.projection(dropout(h, rate))
        return nn.functional.linear(state, table, self.bias)  # (texts, steps, vocabulary)

    def tree_states(
        self, batch: Batch, table: Tensor, dtype: torch.dtype
    ) -> tuple[PrefixTree, Tensor]:
        """`forward` up to `state`, on the batch's prefix tree: (nodes, embedding size)."""
        tree, contexts = tree_of(batch, table.device)
        rate = self.recipe.dropout * self.training
        vectors = dropout(table.index_select(0, tree.word), rate) * WORD_SCALE
        own_row = torch.arange(len(vectors), device=table.device)  # dropout makes them all differ
        h = tree_lstm(self.lstm, vectors.to(dtype), own_row, self.conditions(contexts), tree)
        return tree, dropout(h, rate) @ self.projection.weight.T.to(dtype)

    def tree_loss(self, batch: Batch, dtype: torch.dtype) -> Tensor:
        """`paper.train.mean_loss`, sooner."""
        table = self.embeddings()
        tree, states = self.tree_states(batch, table, dtype)
        return SoftmaxLoss.apply(states, table, self.bias, tree)
