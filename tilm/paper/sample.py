"""Algorithm 1 (section 3.5): write a text for a period, one word at a time.

"Line 2" and the like point to the algorithm as the paper prints it. `tilm.fast.sampler` draws from
the same distribution, for many texts at once.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from tilm.paper.model import Tilm
from tilm.paper.text import MARKER, UNKNOWN


@torch.no_grad()
def sample(
    network: Tilm,
    history: Tensor,
    longest: int,
    *,
    prefix: Sequence[int] = (),
    temperature: float = 1.0,
    top_p: float = 1.0,
) -> list[int]:
    """The word numbers of one new text. `history` is its period's topic history: (1, r * n).

    It adds at most `longest` words to `prefix`. `prefix`, `temperature` and `top_p` are our
    additions, and their defaults change nothing.
    """
    text = [MARKER, *prefix]  # line 2: the start marker
    for _ in range(longest):  # line 6: one word a turn
        words = torch.tensor([text], device=history.device)  # (1, steps)
        # As in the paper, the network reads the whole text again for each new word.
        logits = network(words, history)  # lines 4 and 7-10: (1, steps, vocabulary)
        last_logits = logits[0, -1]  # (vocabulary,)
        p = next_word_distribution(last_logits, len(text) == 1, temperature, top_p)
        word = int(torch.multinomial(p, 1))  # line 11: draw a word at random, by its probability
        if word == MARKER:  # line 14: the end marker
            break
        text.append(word)  # line 12
    return text[1:]  # line 15, without the start marker


def next_word_distribution(
    logits: Tensor, is_first: bool, temperature: float = 1.0, top_p: float = 1.0
) -> Tensor:
    """Each word's probability of coming next: (vocabulary,).

    A temperature below 1 makes the likely words likelier, and one above 1 evens the chances.
    """
    logits = logits / temperature
    # These two bans are ours. A logit of minus infinity is a probability of 0.
    logits[UNKNOWN] = -torch.inf  # it stands for all rare words, so it cannot be written out
    if is_first:
        logits[MARKER] = -torch.inf  # no empty texts
    p = torch.softmax(logits, dim=0)  # Eq. 11
    return nucleus(p, top_p) if top_p < 1 else p


def nucleus(p: Tensor, top_p: float) -> Tensor:
    """Keep only the "nucleus": the likeliest words that together reach `top_p`.

    With `top_p` at 0.7, (0.5, 0.3, 0.2) loses its last word and becomes (0.625, 0.375, 0).
    """
    falling, words = p.sort(descending=True)
    likelier = falling.cumsum(dim=0) - falling  # for each word, the sum of those before it
    dropped = words[likelier >= top_p]
    kept = p.clone()
    kept[dropped] = 0
    return kept / kept.sum()
