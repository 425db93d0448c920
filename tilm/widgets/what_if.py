"""The topic history behind a period, with a slider to make each topic larger or smaller."""

from collections.abc import Callable
from html import escape
from typing import Any

import ipywidgets as widgets
import numpy as np
import pandas as pd

from tilm.models.base import Model
from tilm.plots.style import BLUE, ORANGE

ROW = 22  # pixels; the bars and the sliders keep in line
MOST_COLUMNS = 6


class TopicControls(widgets.HBox):
    """One table of bars and one column of sliders, for each stream that the model reads."""

    def __init__(self, model: Model, on_change: Callable[[Any], None]) -> None:
        self.names = [track.topics.names() for track in model.tracks]
        self.tables = [widgets.HTML(layout={"margin": "0"}) for _ in self.names]
        self.sliders = [[_slider(name, on_change) for name in names] for names in self.names]
        self.widest = 1.5 * max((track.shares.max() for track in model.tracks), default=1)
        column = {"margin": f"{ROW}px 16px 0 0", "overflow": "visible"}
        parts = [
            widgets.HBox([table, widgets.VBox(sliders, layout=column)])
            for table, sliders in zip(self.tables, self.sliders, strict=True)
        ]
        super().__init__(parts, layout={"flex_flow": "row wrap"})

    @property
    def factors(self) -> np.ndarray:  # (streams, topics)
        return np.array([[slider.value for slider in sliders] for sliders in self.sliders])

    def reset(self) -> None:
        for sliders in self.sliders:
            for slider in sliders:
                slider.value = 1

    def apply(self, history: pd.DataFrame) -> pd.DataFrame:
        """Scale each topic by its slider, make the shares add up to 1 again, and draw them."""
        window = len(history) // len(self.names)
        edited = history * self.factors.repeat(window, axis=0)
        edited = edited.div(edited.sum(axis=1), axis="index").fillna(1 / history.shape[1])
        for i, table in enumerate(self.tables):
            table.value = self._bars(
                i, edited.iloc[i * window : (i + 1) * window].tail(MOST_COLUMNS)
            )
        return edited

    def _bars(self, stream: int, shares: pd.DataFrame) -> str:
        cells = [f"<b>{escape(shares.index[0][0])}</b>"]
        cells += [f"<b>{str(period).split('/')[0]}</b>" for _, period in shares.index]
        for name, factor, row in zip(
            self.names[stream], self.factors[stream], shares.to_numpy().T, strict=True
        ):
            colour = BLUE if factor == 1 else ORANGE
            cells.append(escape(name))
            cells += [
                f'<div title="{share:.1%}" style="background:{colour};height:12px;margin-top:5px;'
                f'width:{min(share / self.widest, 1):.0%}"></div>'
                for share in row
            ]
        grid = f"display:grid;grid-template-columns:280px repeat({len(shares)},76px);gap:0 6px"
        cell = f"height:{ROW}px;line-height:{ROW}px;overflow:hidden;white-space:nowrap"
        inside = "".join(f'<div style="{cell}">{content}</div>' for content in cells)
        return f'<div style="{grid}">{inside}</div>'


def _slider(name: str, on_change: Callable[[Any], None]) -> widgets.FloatSlider:
    layout = {"height": f"{ROW}px", "margin": "0", "width": "210px"}
    slider = widgets.FloatSlider(1, min=0, max=5, step=0.25, tooltip=name, layout=layout)
    slider.observe(on_change, "value")
    return slider.add_class("tilm-topic")
