"""`train_masked`, and a split that keeps held-out text really held out."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tilm.errors import TilmError, check_choice, check_seed, check_texts, check_whole
from tilm.masked import batches
from tilm.masked.batches import Batch
from tilm.masked.model import MaskedModel
from tilm.masked.network import ARCHITECTURES
from tilm.masked.pieces import SPECIAL_PIECES, Pieces
from tilm.masked.presets import PRESETS, Preset
from tilm.models.descent import Adam, Steps, descend
from tilm.models.devices import fast_dtype, pick_device, seeded
from tilm.reading.reader import read_texts
from tilm.streams import Stream

TOKENS_READ, MOST_EPOCHS = 4_500_000, 40  # what sets the default number of epochs
WARM_UP = 0.05
MAX_PERIODS = 5000
Texts: TypeAlias = Stream | Iterable[str] | str | Path | pd.DataFrame


def _listed(source: Texts, text: str | None = None) -> list[str]:
    if isinstance(source, str | Path | pd.DataFrame):
        return read_texts(source, text)
    return check_texts("texts", source.texts if isinstance(source, Stream) else source)


def split_texts(source: Texts, every: int = 10, text: str | None = None) -> tuple:
    """(training, held out): every `every`-th text is held out, whole. A stream gives two streams.

    A line that occurs again is kept only where it first appears, so that no held-out line can
    have been trained on.
    """
    every, seen = check_whole("every", every, 2, 10**6), set()
    parts: tuple[dict[int, str], dict[int, str]] = ({}, {})
    for row, whole in enumerate(_listed(source, text)):
        lines = []
        for line in whole.splitlines():
            if (key := " ".join(line.lower().split())) and key not in seen:
                seen.add(key)
                lines.append(line)
        if lines:
            parts[row % every == every - 1][row] = "\n".join(lines)
    if not all(parts):
        raise TilmError(f"There are too few different texts to hold out one in {every}; add more.")
    if not isinstance(source, Stream):
        return tuple(list(part.values()) for part in parts)
    periods = source.calendar.labels(source.numbers)
    return tuple(
        Stream(periods[list(p)], p.values(), source.calendar.unit, source.name) for p in parts
    )


def train_masked(
    source: Texts,
    preset: str | Preset = "class",
    *,
    architecture: str = "bilstm",
    epochs: int | None = None,
    pieces: Sequence[str] | None = None,
    text: str | None = None,
    seed: int = 0,
    device: str | None = None,
) -> MaskedModel:
    """Train on a stream, a list of texts or a file. A stream's periods become maskable tokens.

    `pieces` reuses another model's `pieces.names`, so that their scores compare. `text` names a
    file's column. Without `epochs`, about 4.5 million tokens are read, in whole epochs.
    """
    preset = (
        preset if isinstance(preset, Preset) else PRESETS[check_choice("preset", preset, PRESETS)]
    )
    architecture = check_choice("architecture", architecture, ARCHITECTURES)
    epochs = None if epochs is None else check_whole("epochs", epochs, 1, 10_000)
    picked, rng = pick_device(device), np.random.default_rng(check_seed(seed))
    texts, stream = _listed(source, text), source if isinstance(source, Stream) else None
    numbers = np.unique(stream.numbers).tolist() if stream else []
    if len(numbers) > MAX_PERIODS:
        raise TilmError(f"{stream!r} has over {MAX_PERIODS:,} periods; choose a longer period.")
    vocabulary = (
        Pieces(check_texts("pieces", pieces)) if pieces else Pieces.train(texts, preset.pieces)
    )
    encoded = vocabulary.encode(texts)
    counts = np.bincount(
        np.concatenate([[0], *encoded[:: 1 + len(encoded) // 50_000]]), minlength=len(vocabulary)
    )
    counts[: len(SPECIAL_PIECES)] = 0
    if not counts.any():
        raise TilmError("The texts hold no words; give some that do.")
    with seeded(seed, picked):
        model = MaskedModel(
            vocabulary, preset, architecture, stream.calendar if stream else None, numbers, picked
        )
        model.commonest = int(counts.argmax())
        model.network.bias.data[: len(counts)] = torch.from_numpy(
            np.log((counts + 1) / counts.mean())
        )
        periods = model.period_tokens(stream.numbers.tolist() if stream else [None] * len(texts))
        epochs = epochs or int(np.clip(round(TOKENS_READ / sum(map(len, encoded))), 1, MOST_EPOCHS))
        model.losses = list(
            descend(
                model.network, Adam(model.network, preset.learning_rate, preset.weight_decay),
                lambda: _epoch_of_gradients(model, encoded, periods, rng), epochs, architecture,
                schedule=lambda done: min(done / WARM_UP, (1 - done) / (1 - WARM_UP)),
            )
        )  # fmt: skip
    return model


def _epoch_of_gradients(
    model: MaskedModel, texts: list[np.ndarray], periods: list[int | None], rng: np.random.Generator
) -> Steps:
    preset, size = model.preset, len(model.pieces)
    cut = batches.windows(texts, periods, preset.window, rng)
    cut = [cut[row] for row in rng.permutation(len(cut))]
    groups = list(batches.equal_lengths(cut, preset))
    waiting, fullness = [], 0.0
    for left, group in zip(range(len(groups), 0, -1), rng.permutation(len(groups)), strict=True):
        rows, full = groups[group]
        original = batches.framed([cut[row] for row in rows])
        if model.architecture == "left-to-right":
            waiting.append(batches.shifted(original, size))
        else:
            waiting.append(batches.corrupt(original, preset.mask_rate, size, rng))
        fullness += full
        if fullness > preset.accumulate - 0.5 or left == 1:
            share = sum(len(batch.inputs) for batch in waiting) / len(cut)
            yield accumulate(model, waiting, fast_dtype(model.device)), share
            waiting, fullness = [], 0.0


def accumulate(model: MaskedModel, small: Sequence[Batch], dtype: torch.dtype) -> Tensor:
    """Add up the gradients of small batches, to exactly the gradient of one large batch.

    Each is divided by the number of chosen tokens in all of them, and not by its own.
    """
    chosen, total = (
        sum(int(batch.chosen.sum()) for batch in small),
        torch.zeros((), device=model.device),
    )
    for batch in small:
        if batch.chosen.any():
            logits, truth = (
                model.logits(batch.inputs, batch.chosen, dtype),
                model.tensor(batch.original[batch.chosen]),
            )
            loss = (
                torch.nn.functional.cross_entropy(logits.float(), truth, reduction="sum") / chosen
            )
            loss.backward()
            total += loss.detach()
    return total
