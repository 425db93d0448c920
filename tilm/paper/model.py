"""The Topical Influence Language Model (sections 3.2, 3.4 and 3.5, and Figure 1).

TILM writes a text for a period T, such as a year, one word at a time:

    topic history ──> Influence Generator ──> γ ──┐
                                                  ├──> Sequence Generator ──> the next word
    the words so far ─────────────────────────────┘

The topic history is an input here. `topics.py` finds n topics with LDA, and sums up each period
by their shares θ. `history.py` puts the shares of the r periods before T end to end (Eq. 4).
Nothing in it is learned by gradient descent.

A word is a number: its place in the vocabulary. Comments give each tensor's shape, in which
`texts` counts the texts of a batch, `steps` the words read of each, and K the numbers in γ.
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
        hidden = torch.relu(self.hidden(history))  # Eq. 5, inside the brackets
        return self.output(hidden)  # Eq. 5: (texts, K)


class SequenceGenerator(nn.Module):
    """Ω: an LSTM language model that reads γ beside every word.

    The paper allows any language model here, and so does `tilm.train(sequence_generator=...)`.
    It must be built from the first two arguments, and its `forward` must take and give these
    shapes. The logits at a step may depend on the words up to that step, and on no later one.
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
        h, _ = self.lstm(x)  # Eq. 7: (texts, steps, width)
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
