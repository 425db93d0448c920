"""What the widgets share: errors in view, and a picture for readers."""

import base64
from html import escape
from typing import Any

import ipywidgets as widgets
from matplotlib.figure import Figure

from tilm.plots.style import png
from tilm.support.errors import TilmError, carrying_forward

DARK_RED = "#B33F00"


class Panel(widgets.VBox):
    """A widget that redraws itself when a control changes."""

    def __init__(self) -> None:
        super().__init__()
        self.message = widgets.HTML().add_class("tilm-message")
        self.paused = False

    def watch(self, *controls: widgets.Widget) -> None:
        for control in controls:
            control.observe(self.refresh, "value")

    def refresh(self, _change: Any = None) -> None:
        """Jupyter hides an error in a callback in its log, so this one shows it."""
        if self.paused:
            return
        try:
            with carrying_forward():  # the widget says so in its own words
                self.draw()
            self.message.value = ""
        except Exception as error:
            self.message.value = complaint(error)

    def draw(self) -> None:
        raise NotImplementedError

    def picture(self) -> Figure:
        raise NotImplementedError

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        bundle = super()._repr_mimebundle_(**kwargs)
        image = base64.b64encode(png(self.picture(), dpi=90)).decode()
        return bundle | {"text/plain": f"<{type(self).__name__}>", "image/png": image}


def complaint(error: Exception) -> str:
    text = str(error) if isinstance(error, TilmError) else f"{type(error).__name__}: {error}"
    return f'<p role="alert" style="color:{DARK_RED};line-height:1.4">{escape(text)}</p>'
