"""A teaching and replication kit for the Topical Influence Language Model."""

from importlib import import_module
from typing import Any

__version__ = "0.4.0"

# The public names, by their home. torch takes seconds to import, so each loads when first used.
_PUBLIC = {
    "api": ["train", "load_model"],
    "paper.streams": ["Stream"],
    "paper.text": ["tokenize", "Vocabulary"],
    "paper.topics": ["TopicGenerator", "fit_topics"],
    "paper.coherence": ["coherence"],
    "paper.history": ["HistoryExtractor", "TopicTrack"],
    "paper.model": ["InfluenceGenerator", "SequenceGenerator"],
    "paper.metrics": ["copy_share"],
    "fast.ngrams": ["time_aware_bleu", "time_aware_rouge"],
    "datasets.venues": ["VENUES", "load_stream", "venues_in"],
    "datasets.made_up": ["THEMES", "made_up_streams"],
    "reading.reader": ["read_stream", "read_streams", "read_texts"],
    "forecast.recipe": ["Recipe"],
    "forecast.outlook": ["outlook"],
    "forecast.movement": ["topic_movement"],
    "forecast.panel": ["Panel"],
    "influence.leads": ["lead_lag"],
    "masked.training": ["train_masked", "split_texts"],
    "masked.presets": ["PRESETS"],
    "masked.pieces": ["Pieces"],
    "masked.batches": ["corrupt"],
    "masked.network": ["ResidualLSTM"],
    "study.compare": ["compare"],
    "widgets.year_sampler": ["year_sampler"],
    "widgets.fill_in": ["fill_in"],
    "widgets.nearest": ["RealTexts"],
    "support.files": ["downloaded"],
    "support.errors": [
        "TilmError",
        "CarriedForwardWarning",
        "DroppedRowsWarning",
        "FailedFitWarning",
    ],
}
_HOMES = {name: home for home, names in _PUBLIC.items() for name in names}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tilm' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"tilm.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
