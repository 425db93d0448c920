"""The paper's claims, each as comparisons that a run can settle."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import pandas as pd

from tilm.datasets.venues import VENUES
from tilm.study.design import PROTOCOLS
from tilm.study.evidence import Evidence, judged
from tilm.study.significance import BETTER, INCONCLUSIVE, TOO_FEW_SEEDS, WORSE, Estimate

HOLDS, FAILS = "holds", "fails"
REACHED, NOT_REACHED, NOT_RUN, NOT_APPLICABLE = "reached", "not reached", "not run", "no test"
NEAR = 0.1  # how close to a published figure ours must be
SIMPLER = ("bigram", "lstm", "rilstm")


@dataclass(frozen=True)
class Test:
    """A way of looking at the claims: a column of the table."""

    name: str
    protocol: str
    metrics: tuple[str, ...]


TESTS = (
    Test("fitted", "fitted", ("bleu4", "rougeL")),
    Test("forecast", "forecast", ("bleu4", "rougeL")),
    Test("forecast perplexity", "forecast", ("perplexity",)),
)
BLEU_VARIANTS = {
    "bleu4_unsmoothed": "no smoothing",
    "bleu4": "method 1",
    "bleu4_skipping": "orders skipped",
}
VARIANT_TESTS = tuple(
    Test(f"{protocol}, {name}", protocol, (metric,))
    for protocol in PROTOCOLS
    for metric, name in BLEU_VARIANTS.items()
)


def always(found: Counter[str]) -> str:
    return FAILS if found[FAILS] else INCONCLUSIVE if found[INCONCLUSIVE] else HOLDS


def mostly(found: Counter[str]) -> str:
    half = found.total() / 2
    return HOLDS if found[HOLDS] > half else FAILS if found[FAILS] >= half else INCONCLUSIVE


def sometimes(found: Counter[str]) -> str:
    if found[HOLDS] and found[FAILS]:
        return HOLDS
    return INCONCLUSIVE if found[INCONCLUSIVE] or found.total() < 2 else FAILS


@dataclass(frozen=True)
class Finding:
    verdict: str
    ours: str = ""
    comparisons: Sequence[dict[str, Any]] = ()


def _settled(
    rule: Callable[[Counter[str]], str], ours: str, leads: list[tuple[dict[str, str], Estimate]]
) -> Finding:
    """A venue bears a claim out if all its comparisons do. The rule then counts the venues."""
    rows = [about | judged(about["metric"], lead, len(leads)) for about, lead in leads]
    by_venue: dict[Any, Counter[str]] = defaultdict(Counter)
    for row in rows:
        said = {BETTER: HOLDS, WORSE: FAILS}.get(str(row["verdict"]), INCONCLUSIVE)
        by_venue[row["venues"]][said] += 1
    if any(row["verdict"] == TOO_FEW_SEEDS for row in rows):
        return Finding(TOO_FEW_SEEDS, ours, rows)
    found = Counter(map(always, by_venue.values()))
    if len(by_venue) > 1:
        ours += f"; venues: {found[HOLDS]} for, {found[FAILS]} against, {found[INCONCLUSIVE]} open"
    elif rows:
        venues = leads[0][0]["venues"].upper().split()
        ours += f"; on {venues[0]} only" if len(venues) == 1 else f"; {len(venues)} venues pooled"
    return Finding(rule(found), ours, rows) if rows else Finding(NOT_RUN)


@dataclass(frozen=True)
class Ranking:
    """In each pair the first model is the better: on each venue, or on the venues pooled."""

    text: str
    published: str
    pairs: Sequence[tuple[str, str]]
    rule: Callable[[Counter[str]], str] = always
    pooled: bool = False
    unseen_only: bool = False

    def find(self, evidence: Evidence, test: Test) -> Finding:
        if self.unseen_only and test.protocol == "fitted":
            return Finding(NOT_APPLICABLE)
        models = list(dict.fromkeys(model for pair in self.pairs for model in pair))
        first = test.protocol, test.metrics[0]
        venues = [v for v in VENUES if all(evidence.runs(m, *first, [v]) for m in models)]
        if not venues:
            return Finding(NOT_RUN)
        leads, groups = [], [venues] if self.pooled else [[venue] for venue in venues]
        for group, metric, (better, worse) in product(groups, test.metrics, self.pairs):
            if lead := evidence.lead(better, worse, test.protocol, metric, group):
                about = {"venues": " ".join(group), "metric": metric}
                leads.append((about | {"model": better, "baseline": worse}, lead))
        digits = 1 if "perplexity" in test.metrics else 3
        ours = ", ".join(f"{m} {evidence.mean(m, *first, venues):.{digits}f}" for m in models)
        return _settled(self.rule, ours, leads)


@dataclass(frozen=True)
class Figure:
    """A score on KDD, in whichever variant the test uses."""

    text: str
    model: str
    metric: str
    published: float

    def find(self, evidence: Evidence, test: Test) -> Finding:
        metric = next((name for name in test.metrics if name.startswith(self.metric)), None)
        if metric is None:
            return Finding(NOT_APPLICABLE)
        ours = evidence.mean(self.model, test.protocol, metric, ["kdd"])
        if pd.isna(ours):
            return Finding(NOT_RUN)
        return Finding(
            REACHED if abs(ours - self.published) <= NEAR else NOT_REACHED, f"{ours:.3f}"
        )


@dataclass(frozen=True)
class Trend:
    """On each venue, TILM's topic shares rise and fall with the real ones."""

    text: str
    published: str

    def find(self, evidence: Evidence, test: Test) -> Finding:
        if test not in TESTS[:2]:
            return Finding(NOT_APPLICABLE)
        about = {"metric": "correlation", "model": "tilm", "baseline": "no trend"}
        trends = {venue: evidence.trend("tilm", test.protocol, venue) for venue in VENUES}
        leads = [({"venues": venue} | about, found) for venue, found in trends.items() if found]
        mean = pd.Series([found.value for _, found in leads]).mean()
        return _settled(always, f"correlation {mean:.2f}", leads)


Claim = Ranking | Figure | Trend
CLAIMS: tuple[Claim, ...] = (
    Ranking(
        "TILM beats every baseline on every venue",
        "Figure 2",
        [("tilm", other) for other in (*SIMPLER, "iilstm")],
    ),
    Figure("TILM's BLEU-4 on KDD", "tilm", "bleu4", 0.57),
    Figure("The LSTM's BLEU-4 on KDD", "lstm", "bleu4", 0.22),
    Figure("TILM's ROUGE-L on KDD", "tilm", "rougeL", 0.63),
    Figure("The LSTM's ROUGE-L on KDD", "lstm", "rougeL", 0.31),
    Ranking(
        "RILSTM is worse than the LSTM on most venues", "Figure 2", [("lstm", "rilstm")], mostly
    ),
    Ranking(
        "IILSTM is second",
        "Figure 2",
        [("tilm", "iilstm"), *(("iilstm", other) for other in SIMPLER)],
    ),
    Ranking("TILM-CI beats TILM", "Figure 4", [("tilm-ci", "tilm")]),
    Ranking("TILM-EI only sometimes beats TILM", "Figure 4", [("tilm-ei", "tilm")], sometimes),
    Trend("Generated topic trends follow the real ones", "Figure 5"),
    Ranking(
        "TILM forecasts future text better than the LSTM",
        "section 4.2",
        [("tilm", "lstm")],
        pooled=True,
        unseen_only=True,
    ),
    Ranking(
        "TILM beats a random tag for each year",
        "our control",
        [("tilm", "period-vector")],
        pooled=True,
    ),
    Ranking(
        "The forecaster beats TILM on every venue",
        "our model",
        [("forecaster", "tilm")],
        unseen_only=True,
    ),
)


def _findings(evidence: Evidence, tests: Sequence[Test]) -> Iterator[tuple[dict, Finding]]:
    for claim, test in product(CLAIMS, tests):
        about = {"claim": claim.text, "published": str(claim.published), "test": test.name}
        yield about, claim.find(evidence, test)


def judge(evidence: Evidence, tests: Sequence[Test] = TESTS) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each claim and test, and a row for each comparison behind those."""
    verdicts, comparisons = [], []
    for about, finding in _findings(evidence, tests):
        verdicts.append(about | {"ours": finding.ours, "verdict": finding.verdict})
        comparisons += [about | row for row in finding.comparisons]
    columns = ["claim", "test", "venues", "metric", "model", "baseline", "gain", "low", "high"]
    return pd.DataFrame(verdicts), pd.DataFrame(comparisons, columns=[*columns, "verdict"])
