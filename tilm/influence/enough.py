"""Which period the data bear, and whether they are enough to show a lead if there were one."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from tilm.influence.evidence import MAX_LAG, Pair, Sides
from tilm.influence.lag import likeness_of
from tilm.influence.significance import advantage_of, find_lead, length_of
from tilm.paper.periods import STRAYS, Calendar, periods_up_to, precision_of
from tilm.paper.streams import Stream

WELL_FILLED = 1 / 3  # both streams have texts in this share of the periods, or more
FEWEST_PERIODS = 12
PLANTED_LAG, PLANTINGS = 2, 5
AMPLE_TEXTS, AMPLE_PERIODS = 10_000, 24  # in each stream: no need to plant a lead


def finest_period(streams: Sequence[Stream]) -> str:
    """The finest period that the times tell apart, and that half of the pairs fill well."""
    for unit in reversed(common_periods(streams)):
        numbers = [Calendar(unit).numbers(stream.times) for stream in streams]
        spans = [np.quantile(each, [STRAYS, 1 - STRAYS], method="nearest") for each in numbers]
        filled = [np.unique(each) for each in numbers]
        shares = []
        for a, b in combinations(range(len(streams)), 2):
            periods = min(spans[a][1], spans[b][1]) - max(spans[a][0], spans[b][0]) + 1
            if periods > 0:
                shares.append(len(np.intersect1d(filled[a], filled[b])) / periods)
        if shares and np.median(shares) >= WELL_FILLED:
            return unit
    return "year"


def common_periods(streams: Sequence[Stream]) -> list[str]:
    """The kinds of period that the times of all streams tell apart, from years down."""
    return min(map(periods_told_apart, streams), key=len)


def periods_told_apart(stream: Stream) -> list[str]:
    """A few texts may all fall on a Monday by chance, so a stream's own period always counts."""
    return max(
        periods_up_to(precision_of(stream.times)), periods_up_to(stream.calendar.unit), key=len
    )


def shortfall(pair: Pair, unit: str, level: float, seed: int) -> str:
    """Nothing if a lead planted in these very texts is mostly found; or else what would do."""
    periods = len(pair.periods)
    fewest_texts = min(pair.in_a.sum(), (~pair.in_a).sum())
    if periods < FEWEST_PERIODS:
        return (
            f"Both have texts in {periods} {unit}{'s' * (periods != 1)}. It takes at least "
            f"{2 * FEWEST_PERIODS}, with a few dozen texts of each stream in each."
        )
    if fewest_texts >= AMPLE_TEXTS and periods >= AMPLE_PERIODS:
        return ""

    sides = pair.sides.while_both_run()
    rng, found, strengths = np.random.default_rng(seed), 0, []
    for tries in range(1, PLANTINGS + 1):
        evidence = pair.with_sides(_planted(sides, rng)).evidence
        finding = find_lead(evidence, seed)
        found += finding.a_leads and finding.p < level
        if found > PLANTINGS / 2:
            return ""
        advantage = advantage_of(likeness_of(evidence, a_leads=True))[:, MAX_LAG + PLANTED_LAG]
        strengths.append(advantage.sum() / length_of(advantage))
        if tries - found > PLANTINGS / 2:
            break
    # Strength grows as the root of the span, and this much is nearly always significant.
    needed = np.sqrt(2 * np.log(40 / level))
    times_as_long = max((needed / max(np.mean(strengths), 0.7)) ** 2, 1.5)
    return (
        f"A lead planted in these texts was mostly missed. Both have texts in {periods:,} {unit}s, "
        f"and the smaller has {fewest_texts:,} there; at this rate it would take about "
        f"{_roughly(times_as_long * periods)} {unit}s and {_roughly(times_as_long * fewest_texts)} "
        "texts."
    )


def _planted(sides: Sides, rng: np.random.Generator) -> Sides:
    """Deal the texts out anew and delay B's. Those that pass the end come round to the start."""
    dealt = Sides(sides.rows, rng.permutation(sides.in_a), sides.numbers).delayed(PLANTED_LAG)
    first, span = sides.numbers.min(), np.ptp(sides.numbers) + 1
    return Sides(dealt.rows, dealt.in_a, first + (dealt.numbers - first) % span)


def _roughly(number: float) -> str:
    return f"{float(f'{number:.2g}'):,.0f}"
