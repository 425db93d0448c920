"""Type a text with gaps, and slide through the years."""

from html import escape
from typing import Any

import ipywidgets as widgets
from matplotlib.figure import Figure

from tilm.masked.model import MaskedModel
from tilm.plots.style import BLUE, plain
from tilm.support.errors import TilmError
from tilm.widgets.panel import Panel


def fill_in(model: MaskedModel, text: str = "[MASK] networks", top_k: int = 6) -> "FillIn":
    """A widget that ranks candidates for each [MASK], with a slider if the model knows periods."""
    if not isinstance(model, MaskedModel):
        raise TilmError("fill_in needs a masked model; get one from tilm.train_masked.")
    return FillIn(model, text, top_k)


class FillIn(Panel):
    def __init__(self, model: MaskedModel, text: str, top_k: int) -> None:
        super().__init__()
        self.model, self.top_k = model, top_k
        self.ranked: list[list[tuple[str, float]]] = []
        periods: list[Any] = model.periods.tolist() if model.calendar else [None]
        self.text = widgets.Text(text, description="text", layout={"width": "auto"}).add_class(
            "tilm-text"
        )
        self.period = widgets.SelectionSlider(
            options=[(str(period), period) for period in periods], index=len(periods) - 1,
            description="period", layout={"width": "auto"},
        ).add_class("tilm-period")  # fmt: skip
        self.output = widgets.HTML()
        slider = [self.period] if model.calendar else []
        self.children = [self.text, *slider, self.message, self.output]
        self.watch(self.text, self.period)
        self.refresh()

    def draw(self) -> None:
        self.ranked, self.output.value = [], ""
        self.ranked = self.model.fill(self.text.value, self.top_k, self.period.value)
        gaps = "".join(
            f"<div><b>gap {number}</b>{''.join(_bar(*candidate) for candidate in candidates)}</div>"
            for number, candidates in enumerate(self.ranked, start=1)
        )
        self.output.value = (
            f'<div style="display:flex;flex-wrap:wrap;gap:24px;line-height:1.5">{gaps}</div>'
        )

    def picture(self) -> Figure:
        figure = Figure(figsize=(7, 2.4), layout="constrained")
        ax = figure.subplots()
        candidates = self.ranked[0] if self.ranked else []
        ax.barh([plain(piece) for piece, _ in candidates], [p for _, p in candidates], color=BLUE)
        when = f" in {self.period.label}" if self.model.calendar else ""
        ax.set(
            title=plain(f"A still of the widget: {self.text.value[:50]}{when}"),
            xlabel="probability",
        )
        ax.invert_yaxis()
        return figure


def _bar(piece: str, p: float) -> str:
    return (
        '<div style="display:flex;align-items:center;gap:6px;width:380px">'
        f'<span class="tilm-sample" style="width:120px">{escape(piece)}</span>'
        f'<span style="background:{BLUE};height:12px;width:{200 * p:.0f}px"></span>{p:.0%}</div>'
    )
