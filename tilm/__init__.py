"""A teaching and replication kit for the Topical Influence Language Model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tilm.errors import CarriedForwardWarning, TilmError

if TYPE_CHECKING:
    from tilm.catalogue import load_model, train
    from tilm.corpus import load_stream
    from tilm.metrics import copy_share, time_aware_bleu, time_aware_rouge
    from tilm.models.generators import InfluenceGenerator, SequenceGenerator
    from tilm.streams import Stream
    from tilm.text import tokenize
    from tilm.topics import TopicGenerator, fit_topics

__version__ = "0.1.0"

__all__ = [
    "CarriedForwardWarning",
    "InfluenceGenerator",
    "SequenceGenerator",
    "Stream",
    "TilmError",
    "TopicGenerator",
    "copy_share",
    "fit_topics",
    "load_model",
    "load_stream",
    "time_aware_bleu",
    "time_aware_rouge",
    "tokenize",
    "train",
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
    "time_aware_bleu": "metrics",
    "time_aware_rouge": "metrics",
    "tokenize": "text",
    "train": "catalogue",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tilm' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"tilm.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
