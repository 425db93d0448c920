"""`train_masked`, and a split that keeps held-out text really held out."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import torch

from tilm.masked import batches
from tilm.masked.model import MaskedModel
from tilm.masked.network import ARCHITECTURES
from tilm.masked.pieces import SPECIAL_PIECES, Pieces
from tilm.masked.presets import PRESETS, Preset
from tilm.masked.steps import step_for
from tilm.models.descent import Batches, descend
from tilm.paper.streams import Stream, Streams, check_streams, holds_streams, texts_in
from tilm.reading.reader import read_texts
from tilm.support.devices import pick_device, seeded, seeded_epochs
from tilm.support.errors import TilmError, check_choice, check_seed, check_texts, check_whole

TOKENS_READ, MOST_EPOCHS = 4_500_000, 40  # what sets the default number of epochs
WARM_UP = 0.05
MAX_PERIODS = 5000
Texts: TypeAlias = Streams | Iterable[str] | str | Path | pd.DataFrame


def _listed(source: Texts, text: str | None = None) -> list[str]:
    if isinstance(source, str | Path | pd.DataFrame):
        return read_texts(source, text)
    return texts_in("texts", source)


def _pooled(source: Texts) -> Texts:
    """Several streams become one, with all their texts and periods."""
    if not holds_streams(source):
        return source
    streams = check_streams("source", source)
    if len(streams) == 1:
        return streams[0]
    calendar, name = streams[0].calendar, " + ".join(stream.name for stream in streams)
    periods = calendar.labels(np.concatenate([stream.numbers for stream in streams]))
    return Stream(periods, texts_in("source", streams), calendar.unit, name)


def split_texts(source: Texts, every: int = 10, text: str | None = None) -> tuple:
    """(training, held out): every `every`-th text is held out, whole. Streams give two streams.

    A line that occurs again is kept only where it first appears, so that no held-out line can
    have been trained on.
    """
    every, source = check_whole("every", every, 2, 10**6), _pooled(source)
    seen = set()
    parts: tuple[dict[int, str], dict[int, str]] = ({}, {})
    for row, whole in enumerate(_listed(source, text)):
        lines = []
        for line in whole.splitlines():
            key = " ".join(line.lower().split())
            if key and key not in seen:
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
    source = _pooled(source)
    texts, stream = _listed(source, text), source if isinstance(source, Stream) else None
    numbers = np.unique(stream.numbers).tolist() if stream else []
    if len(numbers) > MAX_PERIODS:
        raise TilmError(f"{stream!r} has over {MAX_PERIODS:,} periods; choose a longer period.")
    vocabulary = (
        Pieces.train(texts, preset.pieces)
        if pieces is None
        else Pieces(check_texts("pieces", pieces))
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
    model.network.bias.data[: len(counts)] = torch.from_numpy(np.log((counts + 1) / counts.mean()))
    periods = model.period_tokens(stream.numbers.tolist() if stream else [None] * len(texts))
    usual_epochs = int(np.clip(round(TOKENS_READ / sum(map(len, encoded))), 1, MOST_EPOCHS))
    losses = descend(
        model.network,
        lambda: _batches_of_an_epoch(model, encoded, periods, rng),
        step_for(picked, preset),
        epochs=epochs or usual_epochs,
        learning_rate=preset.learning_rate,
        weight_decay=preset.weight_decay,
        schedule=lambda done: min(done / WARM_UP, (1 - done) / (1 - WARM_UP)),
        label=architecture,
    )
    for loss in seeded_epochs(losses, seed, picked):
        if not math.isfinite(loss):
            raise TilmError("The loss diverged; lower the preset's learning_rate.")
        model.losses.append(loss)
    return model


def _batches_of_an_epoch(
    model: MaskedModel, texts: list[np.ndarray], periods: list[int | None], rng: np.random.Generator
) -> Batches:
    """For each step, the small batches that it adds up."""
    preset, size = model.preset, len(model.pieces)
    cut = batches.windows(texts, periods, preset.window, rng)
    cut = [cut[row] for row in rng.permutation(len(cut))]
    groups = list(batches.equal_lengths(cut, preset))
    waiting, fullness = [], 0.0
    for done, group in enumerate(rng.permutation(len(groups)), start=1):
        rows, full = groups[group]
        original = batches.framed([cut[row] for row in rows])
        if model.architecture == "left-to-right":
            waiting.append(batches.shifted(original, size))
        else:
            waiting.append(batches.corrupt(original, preset.mask_rate, size, rng))
        fullness += full
        if fullness > preset.accumulate - 0.5 or done == len(groups):
            yield waiting, sum(len(batch.inputs) for batch in waiting) / len(cut)
            waiting, fullness = [], 0.0
