"""The network of `paper/model.py` on a prefix tree, with the kernels in place of its layers."""

from typing import Any

import torch
from torch import Tensor

from tilm.fast.kernels import SoftmaxLoss, lstm_reader, product, read_off, tree_lstm
from tilm.fast.prefix_tree import ROUND_NODES, PrefixTree, tree_of
from tilm.fast.sampler import NextLogits
from tilm.paper.baselines import Iilstm
from tilm.paper.train import Batch


def influence(network: Any, histories: Tensor) -> tuple[Tensor, Tensor | None]:
    """γ, and IILSTM's addition to the logits: each with a row for each history."""
    output = network.influence_generator(histories)
    return (histories[:, :0], output) if isinstance(network, Iilstm) else (output, None)


def states(generator: Any, tree: PrefixTree, gamma: Tensor, dtype: torch.dtype) -> Tensor:
    """h after each prefix: (nodes, width)."""
    words, word_of = tree.word.unique(return_inverse=True)
    words = torch.cat([words, words.new_zeros(-len(words) % ROUND_NODES)])  # for fewer shapes
    return tree_lstm(generator.lstm, generator.embedding(words).to(dtype), word_of, gamma, tree)


def mean_loss(network: Any, batch: Batch, dtype: torch.dtype) -> Tensor:
    tree, histories = tree_of(batch, batch.words.device)
    gamma, word_bias = influence(network, histories)
    generator = network.sequence_generator
    h, weight = states(generator, tree, gamma, dtype), generator.output.weight
    if word_bias is not None:  # a bias for each condition is a weight on its one-hot code
        one_hot = torch.eye(len(word_bias), dtype=dtype, device=h.device)[tree.condition]
        h = torch.cat([h, one_hot], 1)
        weight = torch.cat([weight, word_bias.T], 1)
    return SoftmaxLoss.apply(h, weight, generator.output.bias, tree)


def word_probabilities(network: Any, batch: Batch, in_class: Tensor) -> Tensor:
    tree, histories = tree_of(batch, in_class.device)
    gamma, word_bias = influence(network, histories)
    generator = network.sequence_generator
    h = states(generator, tree, gamma, torch.float32)

    def distributions(nodes: slice) -> Tensor:
        logits = product(h[nodes], generator.output.weight.T, generator.output.bias)
        if word_bias is not None:
            logits += word_bias[tree.condition[nodes]]
        return torch.softmax(logits, 1, out=logits)

    return read_off(tree, distributions, in_class)


def reader(network: Any, histories: Tensor, dtype: torch.dtype) -> NextLogits:
    """It keeps the LSTM's state, so each word is read once."""
    gamma, word_bias = influence(network, histories)
    generator = network.sequence_generator
    read = lstm_reader(generator.lstm, gamma, dtype)
    weight, bias = generator.output.weight.to(dtype).T, generator.output.bias
    if word_bias is not None:
        (of_the_period,) = word_bias
        bias = bias + of_the_period
    bias = bias.to(dtype)

    def next_logits(words: Tensor, parents: Tensor) -> Tensor:
        return product(read(generator.embedding(words), parents), weight, bias)

    return next_logits
