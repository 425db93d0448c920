"""The parts of the report that come from notebooks: the paper's claims, figures and tables."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from tilm.catalogue import in_order, on_own_history
from tilm.datasets.venues import VENUES
from tilm.study.evidence import Evidence
from tilm.study.report import claims
from tilm.study.significance import INCONCLUSIVE, TOO_FEW_SEEDS
from tilm.support.files import write_atomically, write_csv
from tilm.support.tables import read_table

# Figures from the notebooks, by the end of their names.
FIGURES = {
    "figure-2-scores": "Figure 2: mean scores, with the share of samples that are copies",
    "figure-3-scores-by-year": "Figure 3: fitted scores by year",
    "figure-4-external-influence": "Figure 4: external and combined influence",
    "figure-5-topic-trends": "Figure 5: real and generated shares of two topics, fitted",
    "forecast-gain": "Forecast perplexity, with and without another stream's history",
}
TABLES = {
    "table-1": "Table 1: the corpus",
    "table-3": "Table 3: the most coherent topics of KDD and SIGIR",
    "table-4": "Table 4: samples of the fitted TILM, not picked for quality",
}
OWN_TABLES = {
    "own-reading": "What was read",
    "own-topics": "Topics",
    "own-leads": "Who leads whom",
    "own-samples": "Samples",
}
UNTESTED = (claims.NOT_RUN, claims.NOT_APPLICABLE)


@dataclass(frozen=True)
class Verdicts:
    """On the paper's claims."""

    evidence: Evidence
    venues: list[str]
    table: pd.DataFrame  # a row for each claim and test
    comparisons: pd.DataFrame

    def rows(self, table: pd.DataFrame | None = None) -> list[list[dict[str, str]]]:
        """A row of cells for each claim that was tested."""
        table = self.table if table is None else table
        rows = (cells for _, cells in table.groupby("claim", sort=False))
        return [row.to_dict("records") for row in rows if not row["verdict"].isin(UNTESTED).all()]

    @property
    def not_run(self) -> int:
        return self.table["claim"].nunique() - len(self.rows())

    def sentences(self, how_to_settle: str) -> list[str]:
        found = [sentence for sentence in map(self._gap, ("fitted", "forecast")) if sentence]
        count = Counter(self.table["verdict"])
        if count[claims.HOLDS] + count[claims.FAILS] + count[INCONCLUSIVE]:
            found.append(
                f"Of the tests of claims below, {count[claims.HOLDS]} hold, {count[claims.FAILS]} "
                f"fail and {count[INCONCLUSIVE]} are inconclusive."
            )
        if count[TOO_FEW_SEEDS]:
            found.append(
                f"{count[TOO_FEW_SEEDS]} tests of claims have too few seeds for a verdict, so "
                f"these figures are estimates. To settle them, run {how_to_settle}."
            )
        return found

    def _gap(self, protocol: str) -> str:
        def mean(model: str, metric: str) -> float:
            return self.evidence.mean(model, protocol, metric, self.venues)

        if pd.isna(mean("tilm", "bleu4") + mean("lstm", "bleu4")):
            return ""
        years = "they were trained on" if protocol == "fitted" else "they have not seen"
        ours, plain = mean("tilm", "bleu4"), mean("lstm", "bleu4")
        gap = (
            f"On years that {years}, TILM's titles match the real ones with a score (BLEU-4) of "
            f"{ours:.2f}, and those of a plain LSTM with {plain:.2f}."
        )
        if protocol == "fitted":
            return (
                f"{gap} {mean('tilm', 'copy_share'):.0%} of TILM's are copies of training titles."
            )
        return (
            f"{gap} TILM's perplexity there is {mean('tilm', 'perplexity'):.1f}, and the LSTM's "
            f"{mean('lstm', 'perplexity'):.1f}; lower is better."
        )


@dataclass(frozen=True)
class OwnData:
    """What notebook 11 found in a user's file."""

    sentences: list[str]
    tables: dict[str, pd.DataFrame]
    figures: list[Path]


def table(folder: Path, name: str, columns: Sequence[str] = ()) -> pd.DataFrame:
    path = folder / "tables" / f"{name}.csv"
    return read_table(path) if path.exists() else pd.DataFrame(columns=list(columns))


def gather(folder: Path, evidence: Evidence) -> dict[str, Any]:
    venues = [venue for venue in VENUES if venue in set(evidence.scores["stream"])]
    verdicts = Verdicts(evidence, venues, *claims.judge(evidence))
    if venues:
        write_csv(folder / "tables" / "claims.csv", verdicts.table)
        write_csv(folder / "tables" / "comparisons.csv", verdicts.comparisons)
    pictures = sorted(folder.glob("figures/**/*.png"))
    return {
        "verdicts": verdicts,
        "near": claims.NEAR,
        "variants": _variants(evidence, venues),
        "variant_claims": verdicts.rows(claims.judge(evidence, claims.VARIANT_TESTS)[0]),
        "correlations": _correlations(evidence, venues),
        "figures": {
            title: [path for path in pictures if path.stem.endswith(name)]
            for name, title in FIGURES.items()
        },
        "tables": {title: table(folder, name) for name, title in TABLES.items()},
        "influence": {name: table(folder, f"influence-{name}") for name in ("cells", "moves")},
        "influence_figure": [path for path in pictures if path.stem.endswith("influence-map")][:1],
        "own": _own_data(folder, pictures),
        "notebooks": _notebook_pages(folder),
    }


def _own_data(folder: Path, pictures: list[Path]) -> OwnData:
    names = [path.stem for path in sorted(folder.glob("tables/own-*.csv"))]
    titles = OWN_TABLES | {name: name[4:].capitalize() for name in names if name not in OWN_TABLES}
    titles.pop("own-findings", None)
    return OwnData(
        sentences=table(folder, "own-findings", ["sentence"])["sentence"].tolist(),
        tables={title: table(folder, name) for name, title in titles.items() if name in names},
        figures=[path for path in pictures if path.name.startswith("11-")],
    )


def _notebook_pages(folder: Path) -> list[str]:
    """A browser would download a notebook, so each gets a page."""
    from nbconvert import HTMLExporter

    # Its sanitiser would garble headings and tables. The lessons show a user's text only in
    # printed lines and tables, which are escaped.
    exporter = HTMLExporter(require_js_url="", mermaid_js_url="")
    pages = []
    for notebook in sorted(folder.glob("executed/**/*.ipynb")):
        page = notebook.with_suffix(".html")
        write_atomically(page, exporter.from_filename(str(notebook))[0].encode())
        pages.append(page.relative_to(folder).as_posix())
    return pages


def _variants(evidence: Evidence, venues: list[str]) -> pd.DataFrame:
    models = on_own_history(evidence.scores["model"].unique())
    means = {
        test.name: [evidence.mean(m, test.protocol, test.metrics[0], venues) for m in models]
        for test in claims.VARIANT_TESTS
    }
    return pd.DataFrame(means, pd.Index(models, name="model")).dropna(how="all").reset_index()


def _correlations(evidence: Evidence, venues: list[str]) -> pd.DataFrame:
    rows = []
    for protocol in sorted(evidence.trends["protocol"].unique()):
        for model in in_order(evidence.trends["model"].unique()):
            trends = {venue: evidence.trend(model, protocol, venue) for venue in venues}
            values = {venue: trend.value for venue, trend in trends.items() if trend}
            rows.append({"protocol": protocol, "model": model} | values)
    return pd.DataFrame(rows)
