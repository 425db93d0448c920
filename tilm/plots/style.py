"""One look for all figures. Colours are Okabe and Ito's, which colour-blind readers tell apart."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tilm.catalogue import MODELS, VARIANTS, in_order, metric_name
from tilm.support.files import write_atomically
from tilm.support.tables import keep_table

BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
SKY, PINK, GREY, BLACK = "#56B4E9", "#CC79A7", "#999999", "#222222"
WINE = "#882255"  # a ninth, from Paul Tol, as are the spare ones
_LOOKS = {
    "replay": (BLACK, "X"),
    "bigram": (GREY, "P"),
    "lstm": (ORANGE, "s"),
    "rilstm": (PINK, "v"),
    "iilstm": (GREEN, "^"),
    "period-vector": (RED, "D"),
    "tilm": (BLUE, "o"),
    "tilm-raw": (SKY, "d"),
    "tilm-ei": (GREEN, "<"),
    "tilm-ci": (PINK, ">"),
    "forecaster": (WINE, "*"),
}
_SPARE_LOOKS = [("#332288", "h"), ("#999933", "p"), ("#44AA99", "8"), ("#AA4499", "H")]


def looks(models: Iterable[str]) -> tuple[dict[str, str], dict[str, str]]:
    """The colours and the markers of these models. One that has none gets a spare."""
    spare = cycle(_SPARE_LOOKS)
    chosen = {model: _LOOKS.get(model) or next(spare) for model in in_order(list(models))}
    colours = {model: colour for model, (colour, _) in chosen.items()}
    return colours, {model: marker for model, (_, marker) in chosen.items()}


def metric_label(name: str) -> str:
    return plain(metric_name(name))


COLOURS, _ = looks([*MODELS, *VARIANTS])
SETTINGS: dict[str, Any] = {
    "figure.figsize": (8, 3.4),
    "figure.dpi": 100,
    "figure.constrained_layout.use": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "date.converter": "concise",
    "grid.color": "#E8E8E8",
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
}


FOR_PRINT = ("png", "svg", "pdf")


def set_style() -> None:
    palette = [BLUE, ORANGE, GREEN, RED, SKY, PINK, GREY, BLACK]
    sns.set_theme("notebook", "whitegrid", palette, "DejaVu Sans", 0.85, rc=SETTINGS)


@contextmanager
def styled() -> Iterator[None]:
    """Our look for a while, with the caller's own settings left as they were."""
    with matplotlib.rc_context():
        set_style()
        yield


class Gallery:
    """Sets the style, shows figures and, given a folder, also saves figures and tables."""

    def __init__(self, output_dir: str | Path = "", prefix: str = "") -> None:
        self.output_dir = output_dir
        self.prefix = f"{prefix}-" if prefix else ""
        set_style()

    def show(self, figure: Figure, name: str) -> None:
        if self.output_dir:
            folder = Path(str(self.output_dir)) / "figures"
            kinds = FOR_PRINT if name.startswith("figure-") else ["png"]  # the paper's figures
            save_figure(figure, folder, f"{self.prefix}{name}", kinds)
        plt.show()

    def keep(self, table: pd.DataFrame, name: str) -> None:
        """Hand a table to the run's report."""
        keep_table(self.output_dir, name, f"{self.prefix}{name}", table)


def save_figure(figure: Figure, folder: Path, name: str, kinds: Iterable[str] = FOR_PRINT) -> None:
    for kind in kinds:
        buffer = io.BytesIO()
        figure.savefig(buffer, format=kind, dpi=120)
        write_atomically(folder / f"{name}.{kind}", buffer.getvalue())


def png(figure: Figure, dpi: int = 120) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=dpi)
    return buffer.getvalue()


def plain(text: str) -> str:
    """A user's text as a label. Matplotlib would read "$" as maths, and hide a legend's "_name"."""
    return text.replace("$", r"\$").replace("_", "\u200b_", text.startswith("_"))


def whole_numbers(*axes: Axes) -> None:
    """No year 2012.5 on the horizontal axis."""
    for ax in axes:
        ax.xaxis.set_major_locator(MaxNLocator(nbins="auto", integer=True, steps=[1, 2, 5, 10]))
