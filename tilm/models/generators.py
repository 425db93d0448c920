"""The Influence Generator and the Sequence Generator (sections 3.2, 3.4 and 3.5)."""

import torch
from torch import Tensor, nn

from tilm.models.kernels import (
    Distributions,
    SoftmaxLoss,
    TreeLSTM,
    lstm_reader,
    product,
)
from tilm.models.prefix_tree import PrefixTree
from tilm.models.sampling import NextLogits

HIDDEN_SIZE = 256
EMBEDDING_SIZE = 256


class InfluenceGenerator(nn.Module):
    """Maps the topic history of the last r periods to the influence vector γ (Eq. 5)."""

    def __init__(self, history_size: int, influence_size: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(history_size, HIDDEN_SIZE)
        self.output = nn.Linear(HIDDEN_SIZE, influence_size)

    def forward(self, history: Tensor) -> Tensor:  # (periods, streams * r * topics)
        return self.output(self.hidden(history).relu())  # (periods, K)


class SequenceGenerator(nn.Module):
    """An LSTM language model that reads γ beside every word (Eqs. 6-8 and 11).

    `gamma` has one row for each condition: a period, or for RILSTM a text. `word_bias`, also one
    row for each, is added to the logits; that multiplies two distributions, as IILSTM does.
    """

    def __init__(self, vocabulary_size: int, influence_size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary_size, EMBEDDING_SIZE)
        # This holds the weights, and `kernels` applies them.
        self.lstm = nn.LSTMCell(EMBEDDING_SIZE + influence_size, HIDDEN_SIZE)
        self.output = nn.Linear(HIDDEN_SIZE, vocabulary_size)

    def states(self, tree: PrefixTree, gamma: Tensor, dtype: torch.dtype) -> Tensor:
        """h after each prefix: (nodes, hidden)."""
        x = torch.cat(
            [self.embedding(tree.word), gamma.index_select(0, tree.condition)], 1
        )  # Eq. 8
        lstm = self.lstm
        bias = lstm.bias_ih + lstm.bias_hh
        return TreeLSTM.apply(x.to(dtype), lstm.weight_ih, lstm.weight_hh, bias, tree)  # Eq. 7

    def loss(
        self, tree: PrefixTree, gamma: Tensor, word_bias: Tensor | None, dtype: torch.dtype
    ) -> Tensor:
        """The mean negative log-likelihood of the batch's words (Eq. 15)."""
        h, weight = self.states(tree, gamma, dtype), self.output.weight
        if word_bias is not None:  # a bias for each condition is a weight on its one-hot code
            one_hot = torch.eye(len(word_bias), dtype=dtype, device=h.device)[tree.condition]
            h, weight = torch.cat([h, one_hot], 1), torch.cat([weight, word_bias.T], 1)
        return SoftmaxLoss.apply(h, weight, self.output.bias, tree)

    def distributions(
        self, tree: PrefixTree, gamma: Tensor, word_bias: Tensor | None
    ) -> Distributions:
        """A function from a block of the tree's nodes to P(next word): (nodes, vocabulary)."""
        h = self.states(tree, gamma, gamma.dtype)

        def distributions(nodes: slice) -> Tensor:
            logits = product(h[nodes], self.output.weight.T, self.output.bias)  # Eq. 6
            if word_bias is not None:
                logits += word_bias[tree.condition[nodes]]
            return torch.softmax(logits, 1, out=logits)  # Eq. 11

        return distributions

    def reader(self, gamma: Tensor, word_bias: Tensor | None, dtype: torch.dtype) -> NextLogits:
        """A function that reads one more word of each text and gives the next word's logits."""
        read, weight = lstm_reader(self.lstm, gamma, dtype), self.output.weight.to(dtype).T
        bias = (self.output.bias + (0 if word_bias is None else word_bias[0])).to(dtype)
        return lambda words, parents: product(read(self.embedding(words), parents), weight, bias)
