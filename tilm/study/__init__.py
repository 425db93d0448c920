"""The paper's experiments: two protocols, run in parallel and cached."""

from tilm.study.batch import run_all, train_all
from tilm.study.cache import cached
from tilm.study.study import CONTROLS, EXTERNAL_MODELS, PAPER_MODELS, RAW_MODELS, Study

__all__ = [
    "CONTROLS",
    "EXTERNAL_MODELS",
    "PAPER_MODELS",
    "RAW_MODELS",
    "Study",
    "cached",
    "run_all",
    "train_all",
]
