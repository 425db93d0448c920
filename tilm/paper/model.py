"""The Topical Influence Language Model (sections 3.2, 3.4 and 3.5, and Figure 1).

TILM writes a text for a period T, such as a year, one word at a time:

    topic history ──> Influence Generator ──> γ ──┐
                                                  ├──> Sequence Generator ──> the next word
    the words so far ─────────────────────────────┘

A topic is a group of words that tend to occur together. Before any training, `topics.py` finds n
of them by latent Dirichlet allocation (LDA), and says what share of each period's texts each one
has. The topic history is the shares of the r periods before T, end to end (Eq. 4). With n = 3
topics and r = 2, that of 2020 might be

    0.5 0.3 0.2   0.4 0.2 0.4
    └── 2018 ─┘   └── 2019 ─┘

It holds nothing of T itself, so the model can write for a period that has not yet come. All texts
of a period have the same history, and so the same γ, a vector of K numbers. The paper has n = 15,
r = 3 and K = 15, so with 5,000 words its network is

    Tilm(InfluenceGenerator(3 * 15, 15), SequenceGenerator(5000, 15))

A word is a number: its place in the vocabulary. All rare words share one, UNKNOWN. Comments give
each tensor's shape, in which `texts` counts the texts of a batch and `steps` the words read of
each. Equation numbers, and letters such as Γ and W1, only point to the paper.
"""

import torch
from torch import Tensor, nn

WIDTH = 256  # the paper's number of hidden units, in both generators


class InfluenceGenerator(nn.Module):
    """Γ: squeezes the topic history of a period into its influence vector γ."""

    def __init__(self, history_size: int, influence_size: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(history_size, WIDTH)  # W1 and B1
        self.output = nn.Linear(WIDTH, influence_size)  # W2 and B2

    def forward(self, history: Tensor) -> Tensor:  # (texts, r * n)
        hidden = torch.relu(self.hidden(history))
        return self.output(hidden)  # Eq. 5: γ = W2 ReLU(W1 history + B1) + B2, (texts, K)


class SequenceGenerator(nn.Module):
    """Ω: an LSTM language model that reads γ beside every word.

    The paper allows any language model here. A class of your own can take this one's place if it
    is built from `vocabulary_size` and `influence_size` (K), and its `forward` has these shapes.
    Its logits at a step may depend on the words up to that step, and on no later one.
    """

    def __init__(self, vocabulary_size: int, influence_size: int, width: int = WIDTH) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary_size, width)
        self.lstm = nn.LSTM(width + influence_size, width, batch_first=True)
        self.output = nn.Linear(width, vocabulary_size)  # W and B

    def forward(self, words: Tensor, gamma: Tensor) -> Tensor:  # (texts, steps), (texts, K)
        """At each step, a score for every word that could come next: its logit."""
        steps = words.shape[1]
        gamma = gamma[:, None].expand(-1, steps, -1)  # the same at every step: (texts, steps, K)
        x = torch.cat([self.embedding(words), gamma], dim=2)  # Eq. 8
        h, _ = self.lstm(x)  # Eq. 7: a summary of the words so far, (texts, steps, width)
        return self.output(h)  # Eq. 6: (texts, steps, vocabulary)


class Tilm(nn.Module):
    """Both generators as one network, so that one loss trains them together.

    Nobody says what γ should mean. The gradient flows back through it, and so the Influence
    Generator learns to pass on whatever in the history helps to predict words.
    """

    def __init__(self, influence_generator: nn.Module, sequence_generator: nn.Module) -> None:
        super().__init__()
        self.influence_generator = influence_generator
        self.sequence_generator = sequence_generator

    def forward(self, words: Tensor, history: Tensor) -> Tensor:  # (texts, steps), (texts, r * n)
        """The logits Y. Their softmax (Eq. 11) is taken in `train.py` and in `sample.py`."""
        gamma = self.influence_generator(history)  # Eq. 10
        return self.sequence_generator(words, gamma)  # Eq. 9: (texts, steps, vocabulary)
