"""Comparisons in plain words."""

import math
from typing import Any

import pandas as pd

from tilm.catalogue import metric_name
from tilm.study.evidence import PERPLEXITIES
from tilm.study.significance import BETTER, FEWEST_SEEDS, INCONCLUSIVE, TOO_FEW_SEEDS, WORSE

MOST_NAMED = 6


def amount(metric: str, gain: float) -> str:
    if math.isnan(gain):
        return ""
    return f"{gain:+.1%}" if metric in PERPLEXITIES else f"{gain:+.3f}"


def gain_with_interval(row: Any) -> str:
    gain, low, high = (amount(row.metric, value) for value in (row.gain, row.low, row.high))
    return f"{gain} ({low} to {high})" if low else gain


def findings(comparisons: pd.DataFrame, how_to_settle: str) -> list[str]:
    """A few sentences: what is clear, and what is not."""
    if comparisons.empty:
        return ["No two models were scored on the same texts, so there is no verdict."]
    verdicts, total = comparisons["verdict"], len(comparisons)
    clear = comparisons[verdicts.isin([BETTER, WORSE])]
    sentences = [_in_words(row, "beats") for row in clear.head(MOST_NAMED).itertuples()]
    if len(clear) > MOST_NAMED:
        sentences.append(f"In all, {len(clear)} of {total} comparisons have a clear winner.")
    open_ones = (verdicts == INCONCLUSIVE).sum()
    if open_ones:
        sentences.append(f"In {open_ones} of {total} comparisons, the difference may be luck.")
    unsure = comparisons[verdicts == TOO_FEW_SEEDS]
    if len(unsure):
        sentences.append(
            f"In {len(unsure)} of {total} comparisons there are too few seeds for a verdict, since "
            f"a trained model needs {FEWEST_SEEDS}. To settle them, run {how_to_settle}."
        )
        widest = max(unsure.itertuples(), key=lambda row: abs(row.gain))
        sentences.append(_in_words(widest, "may be ahead of"))
    return sentences


def _in_words(row: Any, verb: str) -> str:
    """From the side of the model that is ahead."""
    ahead, behind = (row.model, row.baseline) if row.gain >= 0 else (row.baseline, row.model)
    margin = f"{abs(row.gain):.3f} higher"
    if row.metric in PERPLEXITIES:
        saved = row.gain if row.gain >= 0 else 1 - 1 / (1 - row.gain)
        margin = f"{saved:.1%} lower"
    score = f"{row.protocol} {metric_name(row.metric)}"
    return f"On {row.stream}, {ahead} {verb} {behind}: its {score} is {margin}."
