"""What plain counting knows: how each word is trending, and which phrases are in use."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from tilm.forecast.panel import Panel
from tilm.paper.text import SPECIAL_WORDS, Encoded

WORD_HALF_LIVES = (0.6, 1.5, 4.0, np.inf)  # in periods
# (only the stream's own texts, half-life)
PHRASE_VIEWS = ((False, np.inf), (False, 1.5), (True, 3.0))
CONTEXT_LENGTHS = (1, 2)
RECENT_WORDS = max(CONTEXT_LENGTHS)
WORD_FEATURES = 4 * len(WORD_HALF_LIVES) + 1 + len(SPECIAL_WORDS)
PHRASE_TABLES = len(PHRASE_VIEWS) * len(CONTEXT_LENGTHS)


def recent_words(texts: Encoded, length: int = RECENT_WORDS) -> np.ndarray:
    """The words before each prediction, nearest first, filled up with markers."""
    inputs, sizes = texts.inputs, texts.lengths + 1
    start = np.repeat(sizes.cumsum() - sizes, sizes)
    return inputs[np.maximum(np.arange(len(inputs))[:, None] - np.arange(length), start[:, None])]


def word_features(panel: Panel, stream: int, size: int, dated: bool) -> np.ndarray:
    """(words, WORD_FEATURES): each word's use lately and in the long run, here and elsewhere."""
    targets, own = panel.texts.targets, panel.by_prediction(panel.stream == stream)
    overall = np.bincount(targets, minlength=size) + 0.5
    columns = [np.log(overall / overall.mean()) / 2, *np.eye(len(SPECIAL_WORDS), size)]
    for half_life in WORD_HALF_LIVES:
        weights = panel.by_prediction(panel.weights(half_life if dated else np.inf))
        for part in (own, ~own):
            counts = np.bincount(targets, weights * part, size)
            expected = overall * counts.sum() / overall.sum()
            # A small prior trusts a few sightings, and a large one only many.
            columns += [np.log((counts + prior) / (expected + prior)) for prior in (0.4, 3.0)]
    return np.stack(columns, axis=1).astype(np.float32)


@dataclass(frozen=True)
class PhraseTable:
    """Which words have followed each context of one length, under each of PHRASE_VIEWS."""

    length: int
    size: int
    contexts: np.ndarray  # sorted keys; a last, empty one stands for every context not seen
    pairs: np.ndarray  # sorted keys of (context's row, next word)
    starts: np.ndarray  # each context's first pair
    shares: np.ndarray  # (pairs, views): P(word | context)
    evidence: np.ndarray  # (contexts, 2 * views): how much was seen, and how varied it was

    @classmethod
    def of(cls, panel: Panel, stream: int, size: int, length: int, dated: bool) -> "PhraseTable":
        keys = _keys(recent_words(panel.texts, length), size)
        contexts, rows = np.unique(keys, return_inverse=True)
        contexts = np.append(contexts, np.iinfo(np.int64).max)
        pairs, pair = np.unique(rows * size + panel.texts.targets, return_inverse=True)
        row_of_pair, shares, evidence = pairs // size, [], []
        for only_own, half_life in PHRASE_VIEWS:
            weights = panel.weights(half_life if dated else np.inf)
            counts = np.bincount(
                pair,
                panel.by_prediction(weights * (~np.bool_(only_own) | (panel.stream == stream))),
            )
            # The network serves chance pairs better than counts do: favour the repeated ones.
            firm = counts**2 / (counts + 1.5)
            totals, kinds = (
                np.bincount(row_of_pair, x, len(contexts)) for x in (firm, counts / (counts + 1))
            )
            shares.append(firm / np.maximum(totals[row_of_pair], 1e-300))
            evidence += [np.log1p(4 * totals) / 3, np.log1p(4 * kinds) / 3]
        starts = np.searchsorted(row_of_pair, np.arange(len(contexts) + 1))
        shares_, evidence_ = (np.stack(x, axis=1).astype(np.float32) for x in (shares, evidence))
        return cls(length, size, contexts, pairs, starts, shares_, evidence_)

    def rows(self, recent: np.ndarray) -> np.ndarray:
        keys = _keys(recent[:, : self.length], self.size)
        rows = np.searchsorted(self.contexts, keys)
        return np.where(self.contexts[rows] == keys, rows, len(self.contexts) - 1)

    def of_words(self, rows: np.ndarray, words: np.ndarray) -> np.ndarray:
        """P(word | context) under each view: (rows, views)."""
        keys = rows * self.size + words
        at = np.searchsorted(self.pairs, keys).clip(max=len(self.pairs) - 1)
        return self.shares[at] * (self.pairs[at] == keys)[:, None]

    def add_to(self, p: Tensor, rows: np.ndarray, weights: Tensor) -> None:
        """Add the views' whole distributions to `p`, each times its weight."""
        sizes = self.starts[rows + 1] - self.starts[rows]
        owner = np.repeat(np.arange(len(rows)), sizes)
        at = np.arange(len(owner)) + (self.starts[rows] - sizes.cumsum() + sizes)[owner]
        mass = np.einsum("ij,ij->i", self.shares.take(at, 0), weights.cpu().numpy().take(owner, 0))
        cells = owner * self.size + self.pairs[at] % self.size
        p.view(-1).index_add_(
            0, torch.from_numpy(cells).to(p.device), torch.from_numpy(mass).to(p.device)
        )


def _keys(contexts: np.ndarray, size: int) -> np.ndarray:
    return contexts @ size ** np.arange(contexts.shape[1])


@dataclass(frozen=True)
class Counts:
    """All that counting says of one stream's next period."""

    features: Tensor
    tables: list[PhraseTable]

    @classmethod
    def of(
        cls, panel: Panel, stream: int, size: int, dated: bool, device: torch.device
    ) -> "Counts":
        features = torch.from_numpy(word_features(panel, stream, size, dated)).to(device)
        return cls(
            features, [PhraseTable.of(panel, stream, size, n, dated) for n in CONTEXT_LENGTHS]
        )
