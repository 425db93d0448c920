"""One entry for each model and each metric. All else asks the entry, and never the name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from tilm.fast.ngrams import time_aware_bleu, time_aware_rouge


@dataclass(frozen=True)
class Kind:
    """What a model can do. The defaults describe a network that reads γ beside every word."""

    label: str
    about: str  # what it is, for a reader of the report
    role: Literal["paper", "control", "extension"]  # a study runs the first two unasked
    reads: Literal["nothing", "noise per text", "noise per period", "topic history"] = "nothing"
    influence_enters_at: Literal["input", "output"] = "input"
    standardise: bool = True  # the default of `train`
    has_seed: bool = True  # it trains by gradient descent, for some epochs, from a random start
    has_perplexity: bool = True
    needs_earlier_period: bool = False  # it has nothing to write for a stream's first period
    learns_from_sources: bool = False  # it trains on the influence's texts, and can write them
    stops_by_itself: bool = False  # even in the fitted protocol
    future_history: str = "carried forward"
    why_no_own_network: str = ""
    usual_epochs: int = 6  # roughly, to foretell a wait
    # Its code goes by name, so that a cached result needs no import of torch.
    fit: str = "tilm.models.fitting:fit"
    load: str = "tilm.models.neural:NeuralModel.from_state"
    code: tuple[str, ...] = ()  # the files that its results depend on, besides the core

    @property
    def reads_history(self) -> bool:
        return self.reads == "topic history"

    @property
    def has_influence_vector(self) -> bool:
        is_of_a_period = self.reads in ("noise per period", "topic history")
        return is_of_a_period and self.influence_enters_at == "input"


_KINDS = [
    Kind(
        "replay",
        "real texts of the period before, drawn at random",
        "control",
        has_seed=False,
        has_perplexity=False,
        needs_earlier_period=True,
        why_no_own_network="it hands back real texts, and has no network",
        usual_epochs=0,
        fit="tilm.models.counting:Replay.fit",
        load="tilm.models.counting:Replay.from_state",
    ),
    Kind(
        "bigram",
        "counts of which word follows which",
        "paper",
        has_seed=False,
        why_no_own_network="it counts pairs of words, and has no network",
        usual_epochs=0,
        fit="tilm.models.counting:Bigram.fit",
        load="tilm.models.counting:Bigram.from_state",
    ),
    Kind("lstm", "a network that does not know the period", "paper"),
    Kind("rilstm", "the LSTM, given noise beside every word", "paper", reads="noise per text"),
    Kind(
        "iilstm",
        "the LSTM, whose word probabilities are tilted by the topic history",
        "paper",
        reads="topic history",
        influence_enters_at="output",
        standardise=False,  # its logits follow the history directly, and would swing too far
        why_no_own_network="its influence joins the logits, so the network is never given γ",
    ),
    Kind(
        "period-vector",
        "the LSTM, given a random tag for each period",
        "control",
        reads="noise per period",
    ),
    Kind(
        "tilm",
        "a network that reads the topic history beside every word",
        "paper",
        reads="topic history",
    ),
    Kind(
        "forecaster",
        "our regularised LSTM, mixed with counts of recent phrases",
        "extension",
        reads="topic history",
        learns_from_sources=True,
        stops_by_itself=True,
        future_history="rolled forward on its own output",
        why_no_own_network="its corrections reach inside its own network, which recipe= shapes",
        usual_epochs=30,
        fit="tilm.forecast.fitting:fit",
        load="tilm.forecast.model:Forecaster.from_state",
        code=("forecast/*.py",),
    ),
]
MODELS = {kind.label: kind for kind in _KINDS}

# It comes from `train_masked`, and fills gaps where the others write texts.
MASKED = Kind(
    "masked",
    "a network that fills gaps",
    "extension",
    has_perplexity=False,
    fit="tilm.masked.training:train_masked",
    load="tilm.masked.model:MaskedModel.from_state",
    code=("masked/*.py", "reading/*.py"),
)
EVERY_KIND = MODELS | {MASKED.label: MASKED}


@dataclass(frozen=True)
class Variant:
    """A model with other settings, under a label of its own in a study."""

    model: str
    about: str = ""
    sources: tuple[Literal["own", "external"], ...] = ("own",)
    settings: Mapping[str, Any] = field(default_factory=dict)


VARIANTS = {
    "tilm-raw": Variant(
        "tilm", "TILM, with a history that is not standardised", settings={"standardise": False}
    ),
    "tilm-ei": Variant("tilm", "TILM, with another stream's history", sources=("external",)),
    "tilm-ci": Variant("tilm", "TILM, with its own history and another's", ("own", "external")),
}


@dataclass(frozen=True)
class Metric:
    label: str
    score: Callable[[list[str], list[str]], float]  # (samples, real texts); higher is better
    variant: str = ""  # for a table's caption


METRICS = {
    "bleu1": Metric("BLEU-1", partial(time_aware_bleu, order=1)),
    "bleu2": Metric("BLEU-2", partial(time_aware_bleu, order=2)),
    "bleu3": Metric("BLEU-3", partial(time_aware_bleu, order=3)),
    "bleu4": Metric("BLEU-4", time_aware_bleu, "BLEU-4 is time-aware, with smoothing method 1."),
    "bleu4_unsmoothed": Metric("BLEU-4, unsmoothed", partial(time_aware_bleu, smoothing="none")),
    "bleu4_skipping": Metric("BLEU-4, orders skipped", partial(time_aware_bleu, smoothing="skip")),
    "rouge1": Metric("ROUGE-1", partial(time_aware_rouge, variant="1")),
    "rouge2": Metric("ROUGE-2", partial(time_aware_rouge, variant="2")),
    "rougeL": Metric("ROUGE-L", time_aware_rouge, "ROUGE-L is time-aware F1, with no stemming."),
}


def metric_name(name: str) -> str:
    """As a table or a figure names it."""
    if name in METRICS:
        return METRICS[name].label
    others = {"copy_share": "share of copies", "perplexity_known": "perplexity of known words"}
    return others.get(name, name)


def labels_with(role: str) -> list[str]:
    return [label for label, kind in MODELS.items() if kind.role == role]


def in_order(labels: Any) -> list[str]:
    """Each label once: the catalogue's in its order, then any others."""
    known = [label for label in [*MODELS, *VARIANTS] if label in set(labels)]
    return known + sorted(set(labels) - set(known))


def on_own_history(labels: Any) -> list[str]:
    """Without the variants that need a second stream, which a study runs on few of its streams."""
    external = [label for label, variant in VARIANTS.items() if "external" in variant.sources]
    return [label for label in in_order(labels) if label not in external]
