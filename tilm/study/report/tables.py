"""The tables for a paper: each with a caption that says how to read it, as a page or as LaTeX."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from tilm.catalogue import METRICS, metric_name
from tilm.study.evidence import PERPLEXITIES
from tilm.study.wording import gain_with_interval

MOST_ROWS_ON_A_PAGE = 40
# Characters that LaTeX reads as commands, or that its default font sets as other signs.
ESCAPES = {sign: rf"\{sign}" for sign in "#$%&_{}"} | {sign: f"{{{sign}}}" for sign in "[]*"}
ESCAPES |= {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "|": r"\textbar{}"}
ESCAPES |= {"<": r"\textless{}", ">": r"\textgreater{}"}


@dataclass(frozen=True)
class Table:
    name: str
    caption: str
    cells: pd.DataFrame  # all text
    text_columns: int  # the others hold numbers

    def latex(self) -> str:
        """It needs the booktabs package. A long table goes on in further floats."""
        rows = [self._row(row) for row in self.cells.itertuples(index=False)]
        alignment = "l" * self.text_columns + "r" * (self.cells.shape[1] - self.text_columns)
        lines = [r"% \usepackage{booktabs, graphicx}"]
        for start in range(0, len(rows), MOST_ROWS_ON_A_PAGE):
            caption = self.caption + " Continued." * (start > 0)
            lines += [
                r"\begin{table*}",
                rf"\caption{{{escaped(caption)}}}",
                r"\smallskip\centering\small",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{alignment}}}",
                r"\toprule",
                self._row(self.cells.columns),
                r"\midrule",
                *rows[start : start + MOST_ROWS_ON_A_PAGE],
                r"\bottomrule",
                r"\end{tabular}}",
                r"\end{table*}",
                *[r"\clearpage"] * (len(rows) > MOST_ROWS_ON_A_PAGE),
            ]
        return "\n".join(lines) + "\n"

    def _row(self, cells: Sequence[str]) -> str:
        return " & ".join(map(escaped, cells)) + r" \\"


def escaped(text: str) -> str:
    """Text as text. It stays UTF-8, so scripts other than Latin need XeLaTeX and a font."""
    return " ".join(text.split()).translate(str.maketrans(ESCAPES))


def mean_tables(means: pd.DataFrame, metrics: Sequence[str]) -> Iterator[Table]:
    """One for each protocol."""
    for protocol, own in means[means["metric"].isin(metrics)].groupby("protocol", sort=False):
        shown = [metric for metric in metrics if metric in set(own["metric"])]
        cells: dict[tuple[str, str], dict[str, str]] = {}
        for stream in own["stream"].unique():
            for row in own[own["stream"] == stream].itertuples():
                cell = _mean_with_interval(row.metric, row.mean, row.low, row.high)
                cells.setdefault((stream, row.model), {})[row.metric] = cell
        rows = [[*key, *(of.get(metric, "") for metric in shown)] for key, of in cells.items()]
        caption = (
            f"Mean scores under the {protocol} protocol, over {_span(own['periods'], 'period')} "
            f"and {_span(own['seeds'], 'seed')}. Means are arithmetic"
            f"{', and geometric for perplexity' * ('perplexity' in shown)}. Brackets hold the 95% "
            f"interval over seeds, where there are three or more. {_variants(shown)}"
        )
        columns = ["stream", "model", *map(metric_name, shown)]
        yield Table(f"means-{protocol}", caption, pd.DataFrame(rows, columns=columns), 2)


def comparison_tables(comparisons: pd.DataFrame, means: pd.DataFrame) -> Iterator[Table]:
    """One for each protocol."""
    for protocol, own in comparisons.groupby("protocol", sort=False):
        about = means[means["protocol"] == protocol]
        rows = [
            [
                row.stream,
                metric_name(row.metric),
                row.model,
                row.baseline,
                row.verdict,
                gain_with_interval(row),
            ]
            for row in own.itertuples()
        ]
        shown = list(own["metric"].unique())
        caption = (
            f"Each model's gain over a baseline under the {protocol} protocol, over "
            f"{_span(about['periods'], 'period')} and {_span(about['seeds'], 'seed')}: the "
            "difference of arithmetic means"
            f"{', or the share of geometric mean perplexity saved' * ('perplexity' in shown)}. "
            "The 95% intervals count the variation between seeds, texts and periods, and are "
            f"corrected for {len(comparisons)} comparisons (Bonferroni). {_variants(shown)}"
        )
        columns = ["stream", "metric", "model", "baseline", "verdict", "gain"]
        yield Table(f"gains-{protocol}", caption, pd.DataFrame(rows, columns=columns), 5)


def _mean_with_interval(metric: str, *values: float) -> str:
    digits = 1 if metric in PERPLEXITIES or abs(values[0]) >= 100 else 3
    look = "{:z.0%}" if metric == "copy_share" else f"{{:z.{digits}f}}"
    mean, low, high = map(look.format, values)
    return mean if math.isnan(values[1]) or low == high else f"{mean} [{low}, {high}]"


def _span(counts: pd.Series, noun: str) -> str:
    least, most = counts.min(), counts.max()
    number = f"{most}" if least == most else f"{least} to {most}"
    return f"{number} {noun}s" if most > 1 else f"{number} {noun}"


def _variants(metrics: Sequence[str]) -> str:
    notes = [METRICS[name].variant for name in metrics if name in METRICS]
    if "perplexity" in metrics:
        notes.append(
            "Perplexity is per word, and words seen under twice in training are one class."
        )
    return " ".join(notes)
