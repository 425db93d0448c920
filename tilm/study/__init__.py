"""The paper's experiments: two protocols, run in parallel and cached."""

from tilm.study.batch import run_all, train_all
from tilm.study.cache import cached
from tilm.study.study import CONTROLS, PAPER_MODELS, Study

__all__ = ["CONTROLS", "PAPER_MODELS", "Study", "cached", "run_all", "train_all"]
