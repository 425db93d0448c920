"""A trained masked model: filling gaps, dating texts, and its held-out score."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tilm.masked import batches
from tilm.masked.batches import PERIOD_PLACE, Window
from tilm.masked.network import MaskedNetwork
from tilm.masked.pieces import MASK, SPECIAL_PIECES, Pieces
from tilm.masked.presets import Preset
from tilm.paper.periods import Calendar
from tilm.paper.streams import MAX_CHARACTERS, Streams, check_streams, holds_streams, texts_in
from tilm.support.errors import TilmError, check_number, check_seed, check_whole, storable
from tilm.support.storage import arrays_of, restore, write_model

GAP = re.compile(r"\[MASK\]", re.IGNORECASE)


class MaskedModel:
    name = "masked"

    def __init__(
        self, pieces: Pieces, preset: Preset, architecture: str, calendar: Calendar | None,
        period_numbers: Sequence[int], device: torch.device,
    ) -> None:  # fmt: skip
        self.pieces, self.preset, self.architecture, self.device = (
            pieces,
            preset,
            architecture,
            device,
        )
        self.calendar, self.period_numbers = calendar, list(period_numbers)
        self.network = MaskedNetwork(len(pieces) + len(period_numbers), preset, architecture)
        self.network.to(device).eval()
        self.losses: list[float] = []
        self.commonest = len(SPECIAL_PIECES)  # the piece to guess if one knows nothing

    @property
    def periods(self) -> pd.Index:
        """The periods that have a token: those with training texts."""
        if self.calendar is None:
            raise TilmError("This model was trained without periods; train it on a stream.")
        return self.calendar.labels(self.period_numbers)

    def period_tokens(self, numbers: Iterable[int | None]) -> list[int | None]:
        """A period that is not given, or has no token, is masked."""
        tokens: dict[int | None, int] = {
            n: len(self.pieces) + i for i, n in enumerate(self.period_numbers)
        }
        return [tokens.get(number, MASK) if tokens else None for number in numbers]

    def logits(self, inputs: np.ndarray, chosen: np.ndarray) -> Tensor:
        """A row for each true cell of `chosen`, in the order of `inputs[chosen]`."""
        return self.network(self.tensor(inputs.T), self.tensor(batches.places_of(chosen)))

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(self.device, non_blocking=True)

    def _piece_logits(self, inputs: np.ndarray, chosen: np.ndarray) -> Tensor:
        if self.architecture == "left-to-right":
            inputs = batches.shifted(inputs, len(self.pieces)).inputs
        logits = self.logits(inputs, chosen)[:, : len(self.pieces)]
        logits[:, : len(SPECIAL_PIECES)] = -torch.inf
        return logits

    @torch.inference_mode()
    def fill(self, text: str, top_k: int = 5, period: Any = None) -> list[list[tuple[str, float]]]:
        """For each [MASK] in turn, the likeliest pieces with their probabilities."""
        if not isinstance(text, str) or not GAP.search(text) or len(text) > MAX_CHARACTERS:
            raise TilmError(
                f"Give one text, of at most {MAX_CHARACTERS:,} characters, with a [MASK] in it."
            )
        top_k = min(check_whole("top_k", top_k, 1, 10**6), len(self.pieces) - len(SPECIAL_PIECES))
        (token,) = self.period_tokens([None if period is None else self._known_period(period)])
        (pieces,), size = (
            self.pieces.encode([GAP.sub("[MASK]", storable(text))]),
            self.preset.window,
        )
        ranked = []
        for gap in np.flatnonzero(pieces == MASK).tolist():
            start = max(0, min(gap - size // 2, len(pieces) - size))  # the gap near the middle
            inputs = batches.framed([(pieces[start : start + size], token)])
            chosen = np.arange(inputs.shape[1])[None] == gap - start + 1 + (token is not None)
            p, best = self._piece_logits(inputs, chosen)[0].softmax(0).topk(top_k)
            ranked.append(
                [(self.pieces.names[i], x) for i, x in zip(best.tolist(), p.tolist(), strict=True)]
            )
        return ranked

    def complete(self, text: str, period: Any = None) -> str:
        """The text as typed, with the likeliest piece in each gap."""
        best = iter(self.fill(text, 1, period))
        return GAP.sub(lambda _: next(best)[0][0].removeprefix("##"), text)

    def _known_period(self, period: Any) -> int:
        periods = self.periods
        assert self.calendar
        if (number := self.calendar.number(period)) not in self.period_numbers:
            raise TilmError(
                f"The model has no token for {period}; choose a period with training texts, "
                f"from {periods[0]} to {periods[-1]}, or leave it out."
            )
        return number

    @torch.inference_mode()
    def date(self, texts: str | Iterable[str]) -> pd.DataFrame:
        """P(period) for each text: (texts, periods). Of a long text, the first window is read."""
        periods = self.periods
        if self.architecture == "left-to-right":
            raise TilmError("A left-to-right model meets the period before the text; use a bilstm.")
        listed = texts_in("texts", [texts] if isinstance(texts, str) else texts)
        cut: list[Window] = [
            (pieces[: self.preset.window], MASK) for pieces in self.pieces.encode(listed)
        ]
        found = np.empty((len(cut), len(periods)))
        for rows, _ in batches.equal_lengths(cut, self.preset):
            inputs = batches.framed([cut[row] for row in rows])
            chosen = np.broadcast_to(np.arange(inputs.shape[1]) == PERIOD_PLACE, inputs.shape)
            found[rows] = self.logits(inputs, chosen)[:, len(self.pieces) :].softmax(1).cpu()
        return pd.DataFrame(found, columns=periods)

    @torch.inference_mode()
    def evaluate(
        self, texts: Streams | Iterable[str], mask_rate: float = 0.15, seed: int = 0
    ) -> pd.Series:
        """Loss and accuracy where a held-out text shows [MASK]. A stream's periods are given.

        The masks depend on the pieces and the seed alone. A left-to-right model is scored at the
        same places, and sees the true pieces before each.
        """
        rate = check_number("mask_rate", mask_rate, 0.001, 1)
        rng = np.random.default_rng(check_seed(seed))
        encoded = self.pieces.encode(texts_in("texts", texts))
        numbers: list[int | None] = [None] * len(encoded)
        if holds_streams(texts):
            streams = check_streams("texts", texts, self.calendar)
            numbers = [number for stream in streams for number in stream.numbers.tolist()]
        cut = batches.windows(encoded, self.period_tokens(numbers), self.preset.window)
        scores = [np.zeros((0, 4))]
        for rows, _ in batches.equal_lengths(cut, self.preset):
            original = batches.framed([cut[row] for row in rows])
            text = slice(1 + bool(self.period_numbers), None)
            inputs, chosen = original.copy(), np.zeros(original.shape, bool)
            inputs[:, text] = batches.corrupt(original[:, text], rate, len(self.pieces), rng).inputs
            chosen[:, text] = (inputs != original)[:, text] & (inputs[:, text] == MASK)
            seen = original if self.architecture == "left-to-right" else inputs
            log_p, truth = (
                self._piece_logits(seen, chosen).log_softmax(1),
                self.tensor(original[chosen])[:, None],
            )
            right = log_p.gather(1, truth)
            better = (log_p > right).sum(1, keepdim=True)
            scores.append(
                torch.cat([-right, better < 1, better < 5, truth == self.commonest], 1)
                .cpu()
                .numpy()
            )
        table = pd.DataFrame(np.concatenate(scores), columns=["loss", "top1", "top5", "commonest"])
        if table.empty:
            raise TilmError("No piece was masked; give more texts or a higher mask_rate.")
        return pd.concat([table.mean(), pd.Series({"masks": len(table)})])

    def save(self, folder: str | Path) -> None:
        """Write the model as JSON and safetensors. It holds pieces, but no training texts."""
        description = {
            "settings": {"model": self.name, "architecture": self.architecture},
            "preset": asdict(self.preset),
            "pieces": self.pieces.names,
            "period": self.calendar and self.calendar.unit,
            "periods": self.period_numbers,
            "commonest": self.commonest,
            "losses": self.losses,
        }
        write_model(folder, description, arrays_of(self.network))

    @classmethod
    def from_state(
        cls, saved: dict[str, Any], arrays: dict[str, np.ndarray], _: Any, device: torch.device
    ) -> "MaskedModel":
        pieces, preset = Pieces(saved["pieces"]), Preset(**saved["preset"])
        calendar = saved["period"] and Calendar(saved["period"])
        model = cls(
            pieces, preset, saved["settings"]["architecture"], calendar, saved["periods"], device
        )
        restore(model.network, arrays)
        model.commonest, model.losses = saved["commonest"], saved["losses"]
        return model

    def __repr__(self) -> str:
        sizes = f"{len(self.pieces):,} pieces, {len(self.period_numbers)} periods"
        return f"MaskedModel({self.architecture!r}, {sizes})"
