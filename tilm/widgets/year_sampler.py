"""The year sampler: drag through time and see what a model writes."""

import textwrap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from html import escape
from typing import Any

import ipywidgets as widgets
import pandas as pd
from matplotlib.figure import Figure

from tilm.models.base import Model
from tilm.paper.periods import period_seed
from tilm.paper.streams import check_streams
from tilm.plots.style import BLUE, GREEN, ORANGE, plain
from tilm.support.errors import TilmError, carrying_forward, check_seed, check_whole
from tilm.widgets.nearest import Match, RealTexts
from tilm.widgets.panel import DARK_RED, Panel, complaint
from tilm.widgets.what_if import TopicControls

MOST_SAMPLES = 30
PERIODS_WARMED = 30


def year_sampler(
    model: Model | Sequence[Model] | Mapping[str, Model],
    *others: Model,
    period: Any = None,
    future: int = 5,
    n: int = 5,
    seed: int = 0,
) -> "YearSampler":
    """A widget for one model or several; a dict names them. It runs `future` periods ahead."""
    given: Any = list(model.values()) if isinstance(model, Mapping) else model
    models = [*(given if isinstance(given, list | tuple) else [given]), *others]
    if not models or not all(isinstance(each, Model) for each in models):
        raise TilmError("year_sampler needs trained models; get one from tilm.train.")
    check_streams("models", [each.stream for each in models])
    names = list(model) if isinstance(model, Mapping) else []
    for each in models[len(names) :]:
        names.append(each.name if each.name not in names else f"{each.name} {len(names) + 1}")
    named = dict(zip(map(str, names), models, strict=True))
    future, n = check_whole("future", future, 0, 1000), check_whole("n", n, 1, MOST_SAMPLES)
    return YearSampler(named, period, future, n, check_seed(seed))


class YearSampler(Panel):
    def __init__(
        self, models: dict[str, Model], period: Any, future: int, n: int, seed: int
    ) -> None:
        super().__init__()
        self.models, self.seed, names = models, seed, list(models)
        stream = models[names[0]].stream
        self.calendar = stream.calendar
        first = min(model.stream.first for model in models.values())
        last = max(model.stream.last for model in models.values()) + future
        start = stream.last if period is None else self.calendar.number(period)
        # Its value is a period number; the label under it says which period that is.
        self.period = widgets.IntSlider(start, min(first, start), max(last, start), readout=False)
        self.period.description, self.period.layout.width = self.calendar.unit, "auto"
        self.period.add_class("tilm-period")
        self.left = widgets.Dropdown(options=names, description="model")
        self.right = widgets.Dropdown(
            options=["", *names], value=[*names, ""][1], description="beside"
        )
        self.temperature = widgets.FloatSlider(
            1, min=0.1, max=2, step=0.1, description="temperature"
        )
        self.temperature.style.description_width = "initial"
        self.count = widgets.IntSlider(n, 1, MOST_SAMPLES, description="count")
        self.prefix = widgets.Text(description="prefix", placeholder="first words").add_class(
            "tilm-prefix"
        )
        self.resample = widgets.Button(description="Resample")
        self.reset = widgets.Button(description="Reset topics")
        self.output, self.explanation, self.topics = widgets.HTML(), widgets.HTML(), widgets.Box()
        self.shown: list[tuple[str, list[Match] | Exception]] = []
        self.history: pd.DataFrame | None = None
        self._real = cache(lambda name: RealTexts(models[name].training_streams))
        self._controls = cache(lambda name: TopicControls(models[name], self.refresh))

        controls = [self.left, self.right, self.prefix, self.temperature, self.count, self.resample]
        self.children = [
            widgets.HBox(controls, layout={"flex_flow": "row wrap"}), self.period, self.message,
            self.output, widgets.HBox([self.reset, self.explanation]), self.topics,
        ]  # fmt: skip
        self.watch(self.period, self.left, self.right, self.temperature, self.count, self.prefix)
        self.resample.on_click(self._resample)
        self.reset.on_click(self._reset)
        self._warm_up()
        self.refresh()

    def _warm_up(self) -> None:
        """A forecaster counts its past once for each period. Better now than in mid-drag."""
        for name, model in self.models.items():
            self._real(name)
            for number in range(self.period.min, self.period.max + 1)[-PERIODS_WARMED:]:
                with suppress(TilmError), carrying_forward():
                    model.sample(self.calendar.label(number), 1)

    def _resample(self, _button: Any) -> None:
        self.seed += 1
        self.refresh()

    def _reset(self, _button: Any) -> None:
        self.paused = True
        self._controls(self.left.value).reset()
        self.paused = False
        self.refresh()

    def draw(self) -> None:
        label, name = self.calendar.label(self.period.value), self.left.value
        model, controls = self.models[name], self._controls(name)
        self.history = controls.apply(model.topic_history(label)) if model.tracks else None
        self.topics.children, self.reset.disabled = [controls], not model.tracks
        self.explanation.value = (
            f"The topic history that <b>{escape(name)}</b>, on the left, reads for {label}. "
            "What if a topic had been larger? A slider multiplies its share."
            if model.tracks
            else f"<b>{escape(name)}</b> reads no topic history."
        )
        self.shown = [(name, self._write(name, self.history))]
        if self.right.value:
            self.shown.append((self.right.value, self._write(self.right.value, None)))
        columns = "".join(self._column(*side) for side in self.shown)
        self.output.value = (
            f'{self._timeline(model)}<div class="tilm-label" style="font-size:1.6em">{label}</div>'
            f'<div style="display:flex;gap:24px;line-height:1.35">{columns}</div>'
        )

    def _write(self, name: str, history: pd.DataFrame | None) -> list[Match] | Exception:
        try:
            written = self.models[name].sample(
                self.calendar.label(self.period.value), self.count.value,
                period_seed(self.seed, self.period.value), prefix=self.prefix.value,
                temperature=self.temperature.value, topic_history=history,
            )  # fmt: skip
        except TilmError as error:  # the other side may still have something to show
            return error
        return self._real(name).nearest(written)

    def _standing(self, model: Model) -> str:
        """Where the period lies for this model."""
        ahead, end = self.period.value - model.stream.last, model.stream.periods[-1]
        if ahead <= 0:
            seen = self.period.value in model.stream.numbers
            return "trained on this period" if seen else "no training texts in this period"
        stale = any(self.period.value > track.last + 1 for track in model.tracks)
        how = model.kind.future_history
        return f"future: the data end in {end}" + (f"; history {how}" if stale else "")

    def _timeline(self, model: Model) -> str:
        """A strip under the slider, which changes colour where the data end."""
        low, high = self.period.min, self.period.max
        known = min((model.stream.last + 0.5 - low) / max(high - low, 1), 1)
        return (
            '<div style="display:flex;margin-left:96px;font-size:0.9em;line-height:1.4">'
            f'<div style="width:{known:.1%};border-top:4px solid {BLUE}">'
            f"data, {self.calendar.label(model.stream.first)} to {model.stream.periods[-1]}</div>"
            f'<div style="flex:1;border-top:4px dotted {ORANGE};text-align:right">'
            f"{'future' if known < 1 else ''}</div></div>"
        )

    def _column(self, name: str, matches: list[Match] | Exception) -> str:
        head = f"<b>{escape(name)}</b> <i>({self._standing(self.models[name])})</i>"
        body = complaint(matches) if isinstance(matches, Exception) else "".join(map(_row, matches))
        return f'<div style="flex:1;min-width:0">{head}{body}</div>'

    def picture(self) -> Figure:
        figure = Figure(figsize=(10.5, 3.9), layout="constrained")
        ax, bars = figure.subplots(1, 2, width_ratios=[3.2, 1])
        label, (name, matches) = self.calendar.label(self.period.value), self.shown[0]
        figure.suptitle("A still of the year sampler. Run the notebook to move it.", style="italic")
        ax.set_title(plain(f"{name}, {label} ({self._standing(self.models[name])})"), loc="left")
        ax.axis("off")
        for row, match in enumerate([] if isinstance(matches, Exception) else matches[:5]):
            y, short = 0.93 - 0.2 * row, lambda text: plain(textwrap.shorten(text, 78))
            ax.text(0, y, "copy" if match.copied else "new", weight="bold", size=9)
            ax.text(0.08, y, short(match.sample), size=9)
            ax.text(
                0.08, y - 0.07, short(f"nearest, {match.origin}: {match.real}"), size=8.5, c="#555"
            )
        if self.history is None:
            bars.axis("off")
            return figure
        source, before = self.history.index[self.models[name].settings.window - 1]
        shares = self.history.iloc[self.models[name].settings.window - 1].head(15)
        bars.barh(self._controls(name).names[0][:15], shares, color=BLUE)
        bars.tick_params(labelsize=8)
        bars.set_xlabel(plain(f"share in {source[:24]},\n{before}"), size=9)
        bars.invert_yaxis()
        return figure


def _row(match: Match) -> str:
    kind, colour = ("copy", DARK_RED) if match.copied else ("new", GREEN)
    return (
        f'<div style="margin:6px 0 0 3.2em"><b style="color:{colour};float:left;margin-left:-3.2em"'
        f'>{kind}</b><span class="tilm-sample">{escape(match.sample)}</span>'
        '<div class="tilm-real" style="opacity:0.7;font-size:0.92em">'
        f"nearest, {escape(match.origin)}: {escape(match.real)}</div></div>"
    )
