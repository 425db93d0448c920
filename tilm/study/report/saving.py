"""A study's folder: its tables and figures for a paper, and the page that explains them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from tilm.catalogue import in_order
from tilm.plots.gains import gains, mean_scores
from tilm.plots.style import save_figure, styled
from tilm.study.design import Design
from tilm.study.evidence import JUDGED, TEXT_COLUMNS, TREND_COLUMNS, Evidence
from tilm.study.report import course_parts, provenance
from tilm.study.report.page import about_model, write_page
from tilm.study.report.tables import comparison_tables, mean_tables
from tilm.study.wording import findings
from tilm.support.files import write_atomically, write_csv
from tilm.support.outputs import draft_for, publish
from tilm.support.tables import read_table

MOST_ROWS_DRAWN = 60
COURSE_SEEDS = "the same command with -p seeds 3"


def save_study(
    folder: Path,
    design: Design,
    tables: dict[str, pd.DataFrame],
    metrics: Sequence[str],
    summary: list[str],
) -> Path:
    """For `compare`. `tables` are those of a `Comparison`, by their names there."""
    draft, arguments = draft_for(folder), design.models[design.streams[0].name]
    write_csv(draft / "results.csv", tables["scores"])
    for name in ("samples", "texts", "failures"):
        if len(tables[name]):
            write_csv(draft / "tables" / f"{name}.csv", tables[name])
    models = {label: about_model(given) for label, given in arguments.items()}
    settings = {"test_periods": design.test_periods, "seed": design.seed, "seeds": design.seeds}
    if "fitted" in design.protocols:
        settings["epochs"] = design.epochs
    run = {"profile": "compare", "parameters": settings}
    run["checksums"] = {repr(stream): stream.checksum() for stream in design.streams}
    run |= provenance.made_with(next(iter(arguments.values()))["device"])
    parts = _write_results(draft, tables["means"], tables["comparisons"], metrics)
    write_page(draft, run, summary=summary, models=models, failures=tables["failures"], **parts)
    publish(draft, run)
    return folder / "report.html"


def write_run_report(folder: Path, run: dict[str, Any]) -> None:
    """For `tilm replicate`, from the tables that its notebooks have left."""
    scores = read_table(folder / "results.csv")
    models = in_order(scores["model"].unique())
    scores = scores.sort_values("model", key=lambda labels: labels.map(models.index), kind="stable")
    texts = course_parts.table(folder, "texts", TEXT_COLUMNS)
    evidence = Evidence(scores, texts, course_parts.table(folder, "trends", TREND_COLUMNS))
    comparisons = evidence.comparisons([(model, "lstm") for model in models if model != "lstm"])
    parts = _write_results(folder, evidence.means(), comparisons, JUDGED)
    course = course_parts.gather(folder, evidence)
    summary = course["verdicts"].sentences(COURSE_SEEDS)
    if run["parameters"].get("data"):
        summary = course["own"].sentences + summary
    if not course["verdicts"].venues and len(scores):
        summary += findings(comparisons, COURSE_SEEDS)
    about = {model: about_model({"model": model}) for model in models}
    write_page(folder, run, summary=summary, models=about, course=course, **parts)


def _write_results(
    folder: Path, means: pd.DataFrame, comparisons: pd.DataFrame, metrics: Sequence[str]
) -> dict[str, Any]:
    """Write the tables and figures, and give what the page shows of them."""
    if means.empty:
        return {}
    metrics = [*metrics, "copy_share"]
    write_csv(folder / "tables" / "means.csv", means)
    write_csv(folder / "tables" / "gains.csv", comparisons)
    tables = {"means": list(mean_tables(means, metrics))}
    tables["gains"] = list(comparison_tables(comparisons, means))
    for table in [*tables["means"], *tables["gains"]]:
        write_atomically(folder / "tables" / f"{table.name}.tex", table.latex().encode())

    def keep(figure: Figure, name: str) -> None:
        save_figure(figure, folder / "figures", name)
        plt.close(figure)

    with styled(), plt.ioff():
        for protocol, own in means.groupby("protocol"):
            keep(mean_scores(own, metrics), f"means-{protocol}")
        for protocol, own in comparisons.groupby("protocol"):
            if own.groupby("metric").size().max() <= MOST_ROWS_DRAWN:
                keep(gains(own), f"gains-{protocol}")
    return {"tables": tables, "means": means}
