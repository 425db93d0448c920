"""The forecaster's parts, each of which can be switched off to measure it."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Recipe:
    """The defaults were chosen on conference titles up to 2012."""

    # The network
    embedding_size: int = 128
    hidden_size: int = 256
    dropout: float = 0.3
    weight_decay: float = 0.45
    learning_rate: float = 0.006
    batch_words: int = 1000
    averaging: float = 1.0  # epochs that the running average of the weights looks back over
    affixes: bool = True
    # What it knows of time
    topic_history: bool = True
    clock: bool = True
    recency: float = 1.0  # the newest texts are read e^recency times as often as the oldest
    dated_counts: bool = True
    # The corrections
    word_bias: bool = True
    phrases: bool = True
    repeats: bool = True

    def static(self) -> "Recipe":
        """The static twin: the same, but blind to dates."""
        return replace(self, topic_history=False, clock=False, recency=0.0, dated_counts=False)
