"""`lead_lag`: for each pair of streams, which comes first, by how long, and with what."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tilm.influence.enough import finest_period, periods_told_apart
from tilm.influence.search import Search
from tilm.influence.significance import LEVEL, STATISTICS, holm
from tilm.paper.periods import PERIOD_CHOICES
from tilm.paper.stop_words import StopWords, check_stop_words
from tilm.paper.streams import MAX_TEXTS, Stream, Streams, listed_streams
from tilm.support.errors import TilmError, check_choice, check_seed
from tilm.support.progress import progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_STREAMS = 50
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
    period = check_choice("period", period, PERIOD_CHOICES)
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
