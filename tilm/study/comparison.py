"""What a study found: its fits' results as tables, with a verdict on each pair of models."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from tilm.catalogue import MODELS
from tilm.study.batch import failure_of, try_all
from tilm.study.design import Design, Run
from tilm.study.evidence import COLUMNS, JUDGED, Evidence
from tilm.study.jobs import Failed
from tilm.study.protocols import Result, texts_of
from tilm.study.wording import findings
from tilm.support.errors import FailedFitWarning, TilmError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

OwnMetric = Callable[[list[str], list[str]], float]
HOW_TO_SETTLE = "compare(..., seeds=3), or tilm compare ... --seeds 3"


@dataclass(frozen=True, repr=False)
class Comparison:
    """Each table is tidy. Printing it gives the finding in words."""

    design: Design
    finished: Sequence[tuple[Run, Result]]
    failed: Sequence[tuple[Run, Failed]]
    own_metrics: Sequence[str] = ()

    @cached_property
    def scores(self) -> pd.DataFrame:
        return self._gathered("scores", ["period", "metric", "value"])[COLUMNS]

    @cached_property
    def samples(self) -> pd.DataFrame:
        """The samples that were scored, each marked as a copy of a training text or not."""
        return self._gathered("samples", ["period", "text", "copied"])

    @cached_property
    def texts(self) -> pd.DataFrame:
        """The log-probability and the number of predicted words of each forecast text."""
        return self._gathered("texts", ["period", "text", "log_probability", "words"])

    @cached_property
    def curves(self) -> pd.DataFrame:
        """The fitted scores as training went on."""
        return self._gathered("curve", ["epoch", "period", "metric", "value"])

    @cached_property
    def failures(self) -> pd.DataFrame:
        rows = [
            [*_about(run).values(), _period_of(run), failed.cause] for run, failed in self.failed
        ]
        return pd.DataFrame(rows, columns=[*COLUMNS[:3], "seed", "period", "cause"])

    @cached_property
    def evidence(self) -> Evidence:
        """Without a model that lost a whole period, whose mean would be of other texts."""
        had = {(*_place(run), _period_of(run)) for run, _ in self.finished}
        lost = {_place(run) for run, _ in self.failed if (*_place(run), _period_of(run)) not in had}
        places = pd.MultiIndex.from_frame(self.scores[COLUMNS[:3]])
        untrained = [
            label
            for label, arguments in self.models.items()
            if not MODELS[arguments["model"]].has_seed
        ]
        return Evidence(self.scores[~places.isin(lost)], self.texts, untrained=untrained)

    @property
    def models(self) -> Mapping[str, dict[str, Any]]:
        return self.design.models[self.design.streams[0].name]

    @property
    def judged_metrics(self) -> list[str]:
        return [*JUDGED, *self.own_metrics]

    @cached_property
    def means(self) -> pd.DataFrame:
        return self.evidence.means()

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """Each model against those listed before it."""
        return self.evidence.comparisons(metrics=self.judged_metrics)

    def judge(
        self, pairs: Sequence[tuple[str, str]] | None = None, metrics: Sequence[str] | None = None
    ) -> pd.DataFrame:
        """`comparisons` for just these (model, baseline) pairs and metrics, so a sharper test."""
        known = {"model": self.models, "metric": self.scores["metric"].unique()}
        asked = {"model": [label for pair in pairs or () for label in pair], "metric": metrics}
        for what, names in asked.items():
            for name in names or ():
                if name not in known[what]:
                    choices = ", ".join(known[what])
                    raise TilmError(f"There is no {what} {name!r}; choose from {choices}.")
        return self.evidence.comparisons(pairs, metrics or self.judged_metrics)

    def plot(self, comparisons: pd.DataFrame | None = None) -> "Figure":
        """Each comparison's gain, with its interval. It takes a table from `judge` too."""
        from tilm.plots.gains import gains
        from tilm.plots.style import styled

        with styled():
            return gains(self.comparisons if comparisons is None else comparisons)

    def save(self, folder: str | Path) -> Path:
        """Write a report, CSV and LaTeX tables, and figures. It gives the report's path."""
        from tilm.study.report.saving import save_study

        names = ("scores", "samples", "texts", "failures", "means", "comparisons")
        tables = {name: getattr(self, name) for name in names}
        summary = repr(self).splitlines()
        return save_study(Path(folder), self.design, tables, self.judged_metrics, summary)

    def __repr__(self) -> str:
        lines = findings(self.comparisons, HOW_TO_SETTLE)
        if self.failed:
            lines.append(f"{len(self.failed)} fits failed; the table of failures has their causes.")
        return "\n".join(lines)

    def _gathered(self, part: str, columns: list[str]) -> pd.DataFrame:
        """One part of every result, as one table."""
        tables = []
        for run, result in self.finished:
            table = pd.DataFrame(result.get(part, []), columns=columns)
            table["period"] = run.stream.calendar.labels(table["period"])
            tables.append(table.assign(**_about(run)))
        return pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)


def carry_out(design: Design, metrics: Mapping[str, OwnMetric], strict: bool = False) -> Comparison:
    """Run whatever the cache lacks. A failed fit is an error if `strict`, or if none succeeded."""
    runs = list(design.runs())
    finished, failed = [], []
    for run, result in zip(runs, try_all([run.experiment for run in runs]), strict=True):
        if isinstance(result, Failed):
            failed.append((run, result))
            continue
        own = result["others"].get(run.stream.name, result)
        finished.append((run, own | {"scores": own["scores"] + _own_scores(run, own, metrics)}))
    if failed and (strict or not finished):
        raise failure_of(failed[0][0].experiment, failed[0][1])
    found = Comparison(design, finished, failed, list(metrics))
    for (model, cause), fits in found.failures.groupby(["model", "cause"]):
        message = f"{len(fits)} fits of {model} failed, and the others are kept. {cause}"
        warnings.warn(message, FailedFitWarning, stacklevel=3)
    return found


def _own_scores(run: Run, result: Result, metrics: Mapping[str, OwnMetric]) -> list[list[Any]]:
    """From the stored samples, so a new or edited metric needs no new fit."""
    written: dict[int, list[str]] = {}
    for period, text, _ in result["samples"] if metrics else ():
        written.setdefault(period, []).append(text)
    rows = []
    for period, samples in written.items():
        real = texts_of(run.stream, period).texts
        for name, metric in metrics.items():
            rows.append([period, name, score_with(name, metric, samples, real)])
    return rows


def score_with(name: str, metric: OwnMetric, samples: Sequence[str], real: Sequence[str]) -> float:
    try:
        value = float(metric(list(samples), list(real)))
    except Exception as error:
        raise TilmError(
            f"The metric {name} must map (samples, references), two lists of texts, to a number. "
            f"{type(error).__name__}: {error}"
        ) from error
    if not math.isfinite(value):
        raise TilmError(f"The metric {name} gave {value}; make it give a number for any texts.")
    return value


def _about(run: Run) -> dict[str, Any]:
    job = run.experiment
    return {
        "stream": run.stream.name,
        "model": job.label,
        "protocol": job.protocol,
        "seed": job.seed,
    }


def _place(run: Run) -> tuple[str, str, str]:
    return run.stream.name, run.experiment.label, run.experiment.protocol


def _period_of(run: Run) -> Any:
    period = run.experiment.test_period
    return "all" if period is None else run.stream.calendar.label(period)
