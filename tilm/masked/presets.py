"""The sizes and training settings of a masked model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Preset:
    pieces: int  # of the WordPiece vocabulary, at most
    embedding_size: int
    width: int  # of each layer: half for each direction
    layers: int
    window: int  # tokens; a longer text is cut into several
    mask_rate: float
    batch_texts: int  # a batch ends at this many windows,
    batch_tokens: int  # or at this many tokens
    accumulate: int  # batches for one step
    learning_rate: float
    weight_decay: float
    dropout: float


PRESETS = {
    "class": Preset(
        pieces=4000, embedding_size=256, width=256, layers=2, window=48, mask_rate=0.15,
        batch_texts=200, batch_tokens=3072, accumulate=1,
        learning_rate=0.005, weight_decay=0.05, dropout=0.0,
    ),
    # The sizes, masking and batches are those of the post's code. The rest is our choice.
    "post": Preset(
        pieces=36_000, embedding_size=512, width=2 * 392, layers=6, window=128, mask_rate=0.2,
        batch_texts=8, batch_tokens=8 * 131, accumulate=8,
        learning_rate=0.001, weight_decay=0.01, dropout=0.1,
    ),
}  # fmt: skip
