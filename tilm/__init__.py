"""A teaching and replication kit for the Topical Influence Language Model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tilm.errors import CarriedForwardWarning, DroppedRowsWarning, TilmError

if TYPE_CHECKING:
    from tilm.catalogue import load_model, train
    from tilm.corpus import load_stream
    from tilm.forecast.outlook import outlook
    from tilm.forecast.recipe import Recipe
    from tilm.masked.training import split_texts, train_masked
    from tilm.metrics import copy_share, time_aware_bleu, time_aware_rouge
    from tilm.models.generators import InfluenceGenerator, SequenceGenerator
    from tilm.reading.reader import read_stream, read_streams
    from tilm.streams import Stream
    from tilm.text import tokenize
    from tilm.topics import TopicGenerator, fit_topics
    from tilm.widgets.fill_in import fill_in
    from tilm.widgets.year_sampler import year_sampler

__version__ = "0.2.0"

__all__ = [
    "CarriedForwardWarning",
    "DroppedRowsWarning",
    "InfluenceGenerator",
    "Recipe",
    "SequenceGenerator",
    "Stream",
    "TilmError",
    "TopicGenerator",
    "copy_share",
    "fill_in",
    "fit_topics",
    "load_model",
    "load_stream",
    "outlook",
    "read_stream",
    "read_streams",
    "split_texts",
    "time_aware_bleu",
    "time_aware_rouge",
    "tokenize",
    "train",
    "train_masked",
    "year_sampler",
]

# torch takes seconds to import, so each name is loaded when it is first used.
_HOMES = {
    "InfluenceGenerator": "models.generators",
    "SequenceGenerator": "models.generators",
    "Stream": "streams",
    "TopicGenerator": "topics",
    "copy_share": "metrics",
    "fit_topics": "topics",
    "load_model": "catalogue",
    "load_stream": "corpus",
    "outlook": "forecast.outlook",
    "Recipe": "forecast.recipe",
    "read_stream": "reading.reader",
    "read_streams": "reading.reader",
    "time_aware_bleu": "metrics",
    "time_aware_rouge": "metrics",
    "tokenize": "text",
    "train": "catalogue",
    "train_masked": "masked.training",
    "split_texts": "masked.training",
    "fill_in": "widgets.fill_in",
    "year_sampler": "widgets.year_sampler",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tilm' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"tilm.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
