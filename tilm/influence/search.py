"""One pair at a time: test it at each kind of period, time its lead, and say what travelled."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from tilm.influence.enough import FEWEST_PERIODS, common_periods, shortfall
from tilm.influence.evidence import LAGS, MAX_LAG, PHASES, Pair, Sides
from tilm.influence.lag import heights_of, is_mostly_at_once, lag_of, likeness_of
from tilm.influence.significance import LEVEL, Finding, find_lead
from tilm.influence.stories import find_stories
from tilm.influence.terms import Corpus
from tilm.influence.travelled import Travelled
from tilm.paper.periods import Calendar, periods_up_to
from tilm.paper.stop_words import StopWords
from tilm.paper.streams import Stream

# A lead too long for the finest period may show in the next two. They get less of the level.
# A fifth of it is held back, since neighbouring stretches of time are not quite independent.
SHARES_OF_THE_LEVEL = (0.6, 0.15, 0.05)
CURVES_KEPT = 3
OUT_OF_STEP = (
    "They appear at different times of the {0}, which would pass for a lead. It takes texts from "
    "the same part of the {0}; or give each text's {0} alone, and allow for the calendar yourself."
)


@dataclass(frozen=True)
class Tested:
    """A pair at one kind of period."""

    pair: Pair
    calendar: Calendar
    finding: Finding
    p: float  # corrected for the kinds of period too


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
        exact = Calendar(common_periods(streams)[-1])
        times = exact.starts(exact.numbers(self.corpus.times))
        self.phases = [_phases(times, calendar) for calendar in self.calendars]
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

        row: dict[str, Any] = names | {
            "p": min(1, *(test.p for test in tests)),
            "z": finding.z,
            "note": "",
        }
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
            if len(tests[0].pair.sides.rows) < np.isin(self.corpus.owners, [a, b]).sum() / 4:
                row["note"] = row["note"] and OUT_OF_STEP.format(finest.unit)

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
        for scale, calendar in enumerate(self.calendars):
            sides = Sides(rows, in_a, self.numbers[scale][rows])
            sides = sides.in_step(self.phases[scale][rows], self.seed)
            pair = Pair(self.corpus, self.stories, sides)
            if tests and len(pair.periods) < FEWEST_PERIODS:
                break
            finding = find_lead(pair.evidence, self.seed, self.statistics)
            tests.append(Tested(pair, calendar, finding, finding.p / SHARES_OF_THE_LEVEL[scale]))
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


def _phases(times: np.ndarray, calendar: Calendar) -> np.ndarray:
    """In which part of its period each time lies."""
    numbers = calendar.numbers(times)
    starts, ends = calendar.starts(numbers), calendar.starts(numbers + 1)
    return (times - starts) * PHASES // (ends - starts)
