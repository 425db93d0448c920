"""The forecaster's parts, each of which can be switched off to measure it."""

from dataclasses import dataclass, fields, replace
from typing import Any

from tilm.support.errors import check_number, check_switch, check_whole


@dataclass(frozen=True)
class Recipe:
    """The defaults were chosen on conference titles up to 2012."""

    # The network
    embedding_size: int = 128
    hidden_size: int = 256
    dropout: float = 0.3
    weight_decay: float = 0.38  # an epoch, so that a small stream is held as firmly as a large
    learning_rate: float = 0.006
    batch_words: int = 1000
    averaging: float = 1.0  # epochs that the running average of the weights looks back over
    affixes: bool = True
    # What it knows of time
    topic_history: bool = True
    clock: bool = True
    recency: float = 0.0  # read the newest texts e^recency times as often as the oldest
    dated_counts: bool = True
    rehearse_on_latest: bool = True  # or on as many texts, drawn at random
    # The corrections
    word_bias: bool = True
    phrases: bool = True

    def __post_init__(self) -> None:
        for name in ("embedding_size", "hidden_size", "batch_words"):
            check_whole(name, getattr(self, name), 1, 100_000)
        for name, most in (
            ("dropout", 0.9),
            ("learning_rate", 1),
            ("weight_decay", 10),
            ("averaging", 100),
            ("recency", 10),
        ):
            check_number(name, getattr(self, name), 1e-6 if name == "learning_rate" else 0, most)
        for field in fields(self):
            if field.type is bool:
                check_switch(field.name, getattr(self, field.name))

    def static(self) -> "Recipe":
        """The static twin: the same, but blind to dates."""
        dated = ("topic_history", "clock", "dated_counts", "rehearse_on_latest")
        off: dict[str, Any] = dict.fromkeys(dated, False)
        return replace(self, recency=0.0, **off)
