"""`report.html`: one page that needs no other file, made from the tables in a run's folder."""

import base64
from pathlib import Path
from typing import Any

import jinja2
import matplotlib.pyplot as plt
import pandas as pd

from tilm import plots
from tilm.catalogue import in_order, on_own_history
from tilm.datasets.venues import VENUES
from tilm.plots.style import png
from tilm.study.report import claims
from tilm.study.report.evidence import Evidence
from tilm.study.report.intervals import DRAWS
from tilm.support.files import write_atomically, write_csv
from tilm.support.tables import read_table

# Figures from the notebooks, by the end of their names.
FIGURES = {
    "figure-2-scores": "Figure 2: mean scores, with the share of samples that are copies",
    "figure-3-scores-by-year": "Figure 3: fitted scores by year",
    "figure-4-external-influence": "Figure 4: external and combined influence",
    "figure-5-topic-trends": "Figure 5: real and generated shares of two topics, fitted",
    "forecast-gain": "Forecast perplexity against the LSTM",
}
TABLES = {
    "table-1": "Table 1: the corpus",
    "table-3": "Table 3: the most coherent topics of KDD and SIGIR",
    "table-4": "Table 4: samples of the fitted TILM, not picked for quality",
}


def write_report(folder: Path, run: dict[str, Any]) -> None:
    def table(name: str, *columns: str) -> pd.DataFrame:
        path = folder / "tables" / f"{name}.csv"
        return read_table(path) if path.exists() else pd.DataFrame(columns=columns)

    scores = read_table(folder / "results.csv")
    texts, trends = (
        table("texts", "stream", "model"),
        table("trends", "stream", "model", "protocol", "period"),
    )
    evidence = Evidence(scores, texts, trends)
    verdicts, comparisons = claims.judge(evidence)
    write_csv(folder / "tables" / "claims.csv", verdicts)
    write_csv(folder / "tables" / "comparisons.csv", comparisons)
    venues = [venue for venue in VENUES if venue in set(scores["stream"])]
    page = _template().render(
        run=run,
        venues=venues,
        claims=_by_claim(verdicts),
        comparisons=comparisons,
        overview=_overview(folder, scores[scores["stream"].isin(venues)]),
        means=_means(evidence),
        variants=_variants(evidence, venues),
        variant_claims=_by_claim(claims.judge(evidence, claims.VARIANT_TESTS)[0]),
        correlations=_correlations(evidence, venues),
        figures={title: _pictures(folder, name) for name, title in FIGURES.items()},
        tables={title: table(name) for name, title in TABLES.items()},
        influence={name: table(f"influence-{name}") for name in ("cells", "moves")},
        influence_figure=_pictures(folder, "influence-map")[:1],
        notebooks=[p.relative_to(folder).as_posix() for p in sorted(folder.rglob("*.ipynb"))],
        rule={"near": claims.NEAR, "draws": DRAWS},
    )
    write_atomically(folder / "report.html", page.encode())


def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader("tilm.study.report", ".")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["cell"] = _cell
    return environment.get_template("page.html")


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.{1 if abs(value) > 10 else 3}f}" if isinstance(value, float) else str(value)


def _by_claim(verdicts: pd.DataFrame) -> list[list[dict[str, str]]]:
    """A row of cells for each claim that some column tests."""
    rows = (cells for _, cells in verdicts.groupby("claim", sort=False))
    return [r.to_dict("records") for r in rows if (r["verdict"] != claims.NOT_APPLICABLE).any()]


def _overview(folder: Path, scores: pd.DataFrame) -> list[tuple[str, str]]:
    """Across venues. With one venue, its notebook's own figure says it all."""
    if scores["stream"].nunique() < 2:
        return []
    plt.switch_backend("agg")
    plots.Gallery()  # for its style
    figure = plots.scores_by_venue(scores)
    write_atomically(folder / "figures" / "all-venues.png", png(figure))
    plt.close(figure)
    return _pictures(folder, "all-venues")


def _pictures(folder: Path, name: str) -> list[tuple[str, str]]:
    """(its venue or notebook, the PNG in base 64) for each figure of this name."""
    return [
        (
            f"notebook {path.name[:2]}"
            if path.parent.name == "figures"
            else path.parent.name.upper(),
            base64.b64encode(path.read_bytes()).decode(),
        )
        for path in sorted((folder / "figures").rglob(f"*{name}.png"))
    ]


def _model_order(models: pd.Index) -> pd.Index:
    return models.map(in_order(models).index)


def _means(evidence: Evidence) -> pd.DataFrame:
    metrics = ["bleu4", "rougeL", "copy_share", "perplexity", "perplexity_known", "unknown_share"]
    runs = evidence.scores[["stream", "protocol"]].drop_duplicates().itertuples(index=False)
    tables = {
        (stream, protocol): pd.DataFrame(
            {metric: evidence.means(protocol, metric, [stream]) for metric in metrics}
        ).sort_index(key=_model_order)
        for stream, protocol in sorted(runs)
    }
    return (
        pd.concat(tables, names=["stream", "protocol", "model"]).reset_index()
        if tables
        else pd.DataFrame()
    )


def _variants(evidence: Evidence, venues: list[str]) -> pd.DataFrame:
    tests = claims.VARIANT_TESTS
    means = {test.name: evidence.means(test.protocol, test.metrics[0], venues) for test in tests}
    table = pd.DataFrame(means)
    return table.loc[on_own_history(table.index)].rename_axis("model").reset_index()


def _correlations(evidence: Evidence, venues: list[str]) -> pd.DataFrame:
    runs = evidence.trends[["protocol", "model"]].drop_duplicates().itertuples(index=False)
    rows = [
        {"protocol": protocol, "model": model}
        | {v: found.estimate for v in venues if (found := evidence.trend(model, protocol, [v]))}
        for protocol, model in sorted(runs)
    ]
    return pd.DataFrame(rows)
