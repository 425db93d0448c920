"""`lead_lag`: for each pair of streams, which comes first, by how long, and with what."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tilm.influence.enough import FEWEST_PERIODS, finest_period, periods_told_apart, shortfall
from tilm.influence.evidence import LAGS, MAX_LAG, Pair, Sides
from tilm.influence.lag import heights_of, is_mostly_at_once, lag_of, likeness_of
from tilm.influence.significance import LEVEL, STATISTICS, Finding, find_lead, holm
from tilm.influence.stories import find_stories
from tilm.influence.terms import Corpus
from tilm.influence.travelled import Travelled
from tilm.paper.periods import FREQUENCIES, Calendar, periods_up_to
from tilm.paper.stop_words import StopWords, check_stop_words
from tilm.paper.streams import MAX_TEXTS, Stream, Streams, listed_streams
from tilm.support.errors import TilmError, check_choice, check_seed
from tilm.support.progress import progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_STREAMS = 50
# A lead too long for the finest period may show in the next two. They get less of the level.
SHARES_OF_THE_LEVEL = (0.7, 0.2, 0.1)
LEADS, NO_LEAD, TOO_LITTLE = "leads", "no lead found", "too little data"
WORD_COLUMNS = ["leader", "follower", "word", "weight"]
EXAMPLE_COLUMNS = [
    "leader",
    "follower",
    "leader_time",
    "leader_text",
    "follower_time",
    "follower_text",
]
CURVES_KEPT = 3


@dataclass(frozen=True, repr=False)
class Leads:
    """What `lead_lag` found. Lags count in `period`s; words and examples are of the leads alone."""

    period: str
    pairs: pd.DataFrame
    words: pd.DataFrame
    examples: pd.DataFrame
    strengths: pd.DataFrame  # of each pair at each lag; 1 is the pair's greatest
    curves: dict[tuple[str, str, str], pd.DataFrame]  # by leader, follower and word

    def plot(self) -> "Figure":
        """Who leads whom, the strength at each lag, and the curves of the leading words."""
        from tilm.plots.leads import leads_figure

        return leads_figure(self.pairs, self.strengths, self.curves, self.period)

    def sentences(self, most: int = 5) -> list[str]:
        """The `most` surest leads in plain words, and a count of the verdicts."""
        lines = []
        for lead in self.pairs[self.pairs["verdict"] == LEADS].head(most).itertuples():
            own = self.words.query("leader == @lead.leader and follower == @lead.follower")
            words = ", ".join(f"“{word}”" for word in own["word"].head(3))
            lines.append(
                f"{lead.leader} leads {lead.follower} by about {lead.lag:.0f} {self.period}"
                f"{'s' * (lead.lag != 1)} ({lead.low:.0f} to {lead.high:.0f}; p = {lead.p:.2g})"
                + (f", with {words}." if words else ".")
            )
        count = Counter(self.pairs["verdict"])
        lines.append(
            f"Pairs of streams with a lead: {count[LEADS]}. With no lead found: {count[NO_LEAD]}. "
            f"With too little data to tell: {count[TOO_LITTLE]}."
        )
        return lines

    def __repr__(self) -> str:
        return "\n".join(self.sentences())


@dataclass(frozen=True)
class Tested:
    """A pair at one kind of period."""

    pair: Pair
    calendar: Calendar
    finding: Finding
    p: float  # corrected for the kinds of period too


def lead_lag(
    streams: Streams,
    period: str = "auto",
    *,
    statistic: str = "both",
    stop_words: StopWords = None,
    seed: int = 0,
) -> Leads:
    """Test every pair of streams for a lead. See docs/leads.md."""
    listed = _checked(streams)
    period = check_choice("period", period, [*FREQUENCIES, "auto"])
    statistic = check_choice("statistic", statistic, ["both", *STATISTICS])
    check_stop_words(stop_words)
    period = finest_period(listed) if period == "auto" else _exact_enough(listed, period)
    statistics = STATISTICS if statistic == "both" else [statistic]
    search = Search(listed, period, statistics, stop_words, check_seed(seed))

    couples = list(combinations(range(len(listed)), 2))
    found = [
        search.judge(a, b, LEVEL / len(couples))
        for a, b in progress("pairs", len(couples), couples)
    ]
    pairs = pd.DataFrame([judged.row for judged in found])
    pairs["p"] = holm(pairs["p"].to_numpy())
    pairs["verdict"] = np.where(pairs["note"] == "", NO_LEAD, TOO_LITTLE)
    pairs.loc[pairs["p"] < LEVEL, ["verdict", "note"]] = [LEADS, ""]
    pairs = pairs.sort_values(["p", "z"], ascending=[True, False])

    leading = [found[row] for row in pairs.index[pairs["verdict"] == LEADS]]
    return Leads(
        period,
        pairs[["leader", "follower", "lag", "low", "high", "p", "verdict", "note"]].reset_index(
            drop=True
        ),
        pd.DataFrame([row for each in leading for row in each.words], columns=WORD_COLUMNS),
        pd.DataFrame([row for each in leading for row in each.examples], columns=EXAMPLE_COLUMNS),
        pd.concat([found[row].strengths for row in pairs.index], ignore_index=True),
        {key: curve for each in leading for key, curve in each.curves.items()},
    )


@dataclass
class Judged:
    """One pair's rows for the tables of `Leads`."""

    row: dict[str, Any]
    strengths: pd.DataFrame
    words: list[tuple] = field(default_factory=list)
    examples: list[tuple] = field(default_factory=list)
    curves: dict[tuple[str, str, str], pd.DataFrame] = field(default_factory=dict)


class Search:
    """What all pairs share: the texts' terms, their stories and their periods."""

    def __init__(
        self,
        streams: list[Stream],
        period: str,
        statistics: Collection[str],
        stop_words: StopWords,
        seed: int,
    ) -> None:
        self.names = [stream.name for stream in streams]
        self.statistics, self.seed = statistics, seed
        coarser = [unit for unit in periods_up_to(period)[:-1] if unit != "quarter"]
        units = [period, *reversed(coarser)][: len(SHARES_OF_THE_LEVEL)]
        self.calendars = [Calendar(unit) for unit in units]
        self.corpus = Corpus.of(streams, stop_words, seed)
        self.numbers = [calendar.numbers(self.corpus.times) for calendar in self.calendars]
        reach = (MAX_LAG + 1) * self.calendars[-1].seconds
        self.stories = find_stories(self.corpus, np.timedelta64(int(reach), "s"))

    def judge(self, a: int, b: int, level: float) -> Judged:
        """`level` is the p that a pair must reach, among all the pairs, to be sure to count."""
        tests = self._tests(a, b)
        best, finest = self._best(tests, level), self.calendars[0]
        pair, finding = best.pair, best.finding
        leader, follower = (a, b) if finding.a_leads else (b, a)
        names = {"leader": self.names[leader], "follower": self.names[follower]}
        scale = best.calendar.seconds / finest.seconds

        row = names | {"p": min(1, *(test.p for test in tests)), "z": finding.z, "note": ""}
        if finding.z:
            lag, low, high = lag_of(pair, finding.a_leads, self.seed)
            margin = 0.5 * (scale > 1)  # a coarser period tells the lag no better than this
            ends = np.array([lag, low - margin, high + margin]) * scale
            row["lag"], row["low"], row["high"] = ends.round().clip(min=1)
        else:
            row |= {"lag": np.nan, "low": np.nan, "high": np.nan}
        if row["p"] >= level:
            planted_level = level * SHARES_OF_THE_LEVEL[0]
            row["note"] = shortfall(tests[0].pair, finest.unit, planted_level, self.seed)

        weights = pair.evidence.weights.sum(axis=0)
        heights = heights_of(likeness_of(pair.evidence, finding.a_leads).sum(axis=0), weights)
        strengths = {
            "lag": np.round(LAGS * scale),
            "strength": heights / (np.abs(heights).max() or 1),
        }
        judged = Judged(row, pd.DataFrame(names | strengths)[weights > 0])
        if row["p"] < LEVEL:
            self._explain(judged, best)
        return judged

    def _tests(self, a: int, b: int) -> list[Tested]:
        rows = np.flatnonzero((self.corpus.owners == a) | (self.corpus.owners == b))
        in_a = self.corpus.owners[rows] == a
        tests: list[Tested] = []
        for calendar, numbers, share in zip(
            self.calendars, self.numbers, SHARES_OF_THE_LEVEL, strict=False
        ):
            pair = Pair(self.corpus, self.stories, Sides(rows, in_a, numbers[rows]))
            if tests and len(pair.periods) < FEWEST_PERIODS:
                break
            finding = find_lead(pair.evidence, self.seed, self.statistics)
            tests.append(Tested(pair, calendar, finding, finding.p / share))
        return tests

    def _best(self, tests: list[Tested], level: float) -> Tested:
        """The finest test that shows a lead, unless a coarser finds it to be out of its reach."""
        enough = max(level, min(1, *(test.p for test in tests)))
        best, *coarser = [test for test in tests if min(test.p, 1) <= enough]
        for test in coarser:
            if test.p > level or is_mostly_at_once(test.pair.evidence, test.finding.a_leads):
                break
            lag, _, _ = lag_of(test.pair, test.finding.a_leads, self.seed)
            if lag * test.calendar.seconds > (MAX_LAG + 1) * best.calendar.seconds:
                best = test
        return best

    def _explain(self, judged: Judged, test: Tested) -> None:
        pair = (
            test.pair if test.finding.a_leads else test.pair.with_sides(test.pair.sides.swapped())
        )
        travelled = Travelled(pair, test.calendar, *test.finding.run)
        names, terms = (judged.row["leader"], judged.row["follower"]), travelled.terms()
        for term, weight in terms.items():
            judged.words.append((*names, self.corpus.terms[term], weight))
        for term in terms.index[:CURVES_KEPT]:
            judged.curves[*names, self.corpus.terms[term]] = travelled.curve(term)
        for rows in travelled.examples(terms.index):
            first, second = self.calendars[0].labels(self.numbers[0][rows])
            said, repeated = self.corpus.texts[rows]
            judged.examples.append((*names, first, said, second, repeated))


def _checked(streams: Streams) -> list[Stream]:
    """In order of their names, so that the order in which they were given changes nothing."""
    listed = sorted(listed_streams("streams", streams), key=lambda stream: stream.name)
    if not 2 <= len(listed) <= MAX_STREAMS:
        raise TilmError(f"lead_lag got {len(listed)} streams; give from 2 to {MAX_STREAMS}.")
    name, count = Counter(stream.name for stream in listed).most_common(1)[0]
    if count > 1:
        raise TilmError(
            f"{count} streams are named {name!r}; give a dict of them, or use stream.named(...)."
        )
    if sum(map(len, listed)) > MAX_TEXTS:
        raise TilmError(f"lead_lag takes at most {MAX_TEXTS:,} texts in all; take a shorter span.")
    return listed


def _exact_enough(streams: list[Stream], period: str) -> str:
    for stream in streams:
        if period not in periods_told_apart(stream):
            raise TilmError(
                f"The times of {stream!r} do not tell {period}s apart; choose a longer period."
            )
    return period
