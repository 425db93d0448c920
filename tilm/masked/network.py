"""The post's residual BiLSTM, and two rivals of the same size."""

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from tilm.fast.kernels import dropout
from tilm.masked.presets import Preset
from tilm.support.devices import autocast

ARCHITECTURES = ("bilstm", "left-to-right", "transformer")
HEADS = ((-1, 2.0), (1, 2.0), (-2, 0.3), (2, 0.3))  # where each looks, and how sharply


class ResidualLSTM(nn.Module):
    """x + LSTM(x): the layer only has to learn what to add."""

    def __init__(self, width: int, both_ways: bool, rate: float) -> None:
        super().__init__()
        # One direction with 3/4 of the width, projected back, has as many weights as two halves.
        hidden = width // 2 if both_ways else 3 * width // 4
        self.norm, self.rate = nn.LayerNorm(width), rate
        self.lstm = nn.LSTM(width, hidden, bidirectional=both_ways)
        self.widen = nn.Identity() if both_ways else nn.Linear(hidden, width)

    def forward(self, x: Tensor) -> Tensor:  # (tokens, windows, width)
        return x + dropout(self.widen(self.lstm(self.norm(x))[0]), self.rate * self.training)


class NearsightedTransformer(nn.Module):
    """A Transformer layer whose heads start out looking at the neighbours on either side.

    Attention alone knows nothing of order. With the usual sines and cosines added to the
    embeddings it barely learns in a run as short as ours, and would be no fair rival.
    """

    def __init__(self, width: int, rate: float) -> None:
        super().__init__()
        self.layer = nn.TransformerEncoderLayer(width, len(HEADS), width, rate, norm_first=True)

    def forward(self, x: Tensor) -> Tensor:  # (tokens, windows, width)
        places = torch.arange(len(x), device=x.device)
        distance = places - places[:, None]
        penalty = torch.stack([-slope * (distance - offset).abs() for offset, slope in HEADS])
        with sdpa_kernel(SDPBackend.MATH):  # on short windows, flash attention is the slower
            return self.layer(x, src_mask=penalty.to(x.dtype).repeat(x.shape[1], 1, 1))


class MaskedNetwork(nn.Module):
    def __init__(self, tokens: int, preset: Preset, architecture: str) -> None:
        super().__init__()
        size, width = preset.embedding_size, preset.width
        self.embedding = nn.Embedding(tokens, size)
        nn.init.normal_(self.embedding.weight, std=size**-0.5)
        self.project_in = nn.Identity() if size == width else nn.Linear(size, width)
        self.layers = nn.Sequential()
        for _ in range(preset.layers):
            self.layers.append(
                NearsightedTransformer(width, preset.dropout)
                if architecture == "transformer"
                else ResidualLSTM(width, architecture == "bilstm", preset.dropout)
            )
        self.project_out = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, size))
        self.bias = nn.Parameter(torch.zeros(tokens))

    def states(self, inputs: Tensor, places: Tensor | None, dtype: torch.dtype) -> Tensor:
        """A vector at each of `places`, which index `inputs` flattened; None is everywhere."""
        with autocast(inputs.device, dtype):
            x = self.embedding(inputs).to(dtype) * self.embedding.embedding_dim**0.5
            h = self.layers(self.project_in(x)).flatten(0, 1)
            return self.project_out(h if places is None else h.index_select(0, places))

    def forward(
        self, inputs: Tensor, places: Tensor | None = None, dtype: torch.dtype = torch.float32
    ) -> Tensor:
        """The logits, from the same table that read the pieces. `inputs` is (tokens, windows)."""
        states = self.states(inputs, places, dtype)
        with autocast(inputs.device, dtype):
            return nn.functional.linear(states, self.embedding.weight, self.bias)
