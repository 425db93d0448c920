"""How often a verdict is false, and the smallest gain that is found: python -m benchmarks.verdicts.

One model is fitted with many seeds, and three of them are held against three others.
"""

import argparse

import numpy as np
import pandas as pd

import tilm
from tests.test_significance import CALIBRATED, share_with_a_verdict
from tilm.study.evidence import JUDGED, Evidence

SEEDS, TRIES = 24, 400


def simulated(tries=4000):
    for periods, is_forecast, of_periods in CALIBRATED:
        share = share_with_a_verdict(periods, is_forecast, of_periods, tries=tries)
        protocol = "forecast" if is_forecast else "fitted"
        print(f"{protocol}, {periods} periods that vary by {of_periods}: {share:.1%} false")


def against_itself(found, rng):
    """Evidence on two models, each of which is three seeds of the one."""
    seeds = rng.choice(found.scores["seed"].unique(), 6, replace=False)
    label = dict(zip(seeds, "aaabbb", strict=True))

    def relabelled(table):
        return table.assign(model=table["seed"].map(label)).dropna(subset="model")

    scores = found.scores[found.scores["metric"].isin(JUDGED)]
    return Evidence(relabelled(scores), relabelled(found.texts))


def real(model):
    stream, rng = tilm.load_stream("www"), np.random.default_rng(0)
    found = tilm.compare(stream, [model], seeds=SEEDS)
    leads = []
    for _ in range(TRIES):
        evidence = against_itself(found, rng)
        leads.append({m: evidence.lead("a", "b", "forecast", m, ["www"]) for m in JUDGED})
    leads = pd.DataFrame(leads)
    false = leads.map(lambda lead: lead.verdict(len(JUDGED)) != "inconclusive")
    print(f"{model} against itself: {false.any(axis=1).mean():.1%} of tables have a verdict")
    for metric in JUDGED:
        alone = leads[metric].map(lambda lead: lead.verdict() != "inconclusive").mean()
        smallest = [smallest_gain(leads[metric], metric, count) for count in (1, 9)]
        print(f"{metric}: {alone:.1%} false; found 4 times in 5, alone and among 9:", *smallest)


def smallest_gain(leads, metric, comparisons):
    """A true gain moves an estimate and leaves its luck, so it must outweigh the low end."""
    lacking = np.quantile([-lead.interval(comparisons)[0] for lead in leads], 0.8)
    return f"{1 - np.exp(-lacking):.1%}" if metric == "perplexity" else f"{lacking:.3f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", help="simulated, or a model's name")
    what = parser.parse_args().what
    if what == "simulated":
        simulated()
    else:
        real(what)
