"""The tables of docs/forecaster.md: python -m benchmarks.forecaster YEAR ... [--rows ROW ...].

Each row trains on the six venues from 1996 to the year before, and scores the year. The titles
come from TILM_TEST_DATA if it is set, and otherwise from `tilm download paper`.
"""

import argparse
import copy
from dataclasses import replace
from unittest.mock import patch

import joblib
import numpy as np
import pandas as pd
import torch

import tilm
from benchmarks.inputs import DATA
from tilm.datasets.venues import VENUES
from tilm.forecast import fitting
from tilm.forecast.corrections import Corrections
from tilm.forecast.recipe import Recipe
from tilm.paper.perplexity import Scoring
from tilm.paper.text import Vocabulary
from tilm.support.progress import no_progress

FULL = Recipe()
RECIPES = {
    "forecaster": FULL,
    "static twin": FULL.static(),
    "twin + recency weights": replace(FULL.static(), recency=0.5),
    "twin + dated rehearsal": replace(FULL.static(), rehearse_on_latest=True),
    "no topic history": replace(FULL, topic_history=False),
    "no clock": replace(FULL, clock=False),
    "no affixes": replace(FULL, affixes=False),
}
# These share the forecaster's networks, and come with its row.
OTHER_CORRECTIONS = {
    "no dated counts": replace(FULL, dated_counts=False),
    "no word bias": replace(FULL, word_bias=False),
    "no phrases": replace(FULL, phrases=False),
}
POOLED_RATE, POOLED_EPOCHS = 0.0015, 7  # the best of three rates on 2012


def venues(last):
    if not DATA.is_dir():
        return [tilm.load_stream(venue, "paper").between(1996, last) for venue in VENUES]
    return [
        tilm.read_stream(DATA / "titles" / f"{venue}.csv").between(1996, last) for venue in VENUES
    ]


def pooled_tilm(past, future):
    """The paper's TILM on all venues. They lie end to end in time: each has its own history."""

    def moved(streams, only=None):
        parts = [(s, i) for i, s in enumerate(streams) if only in (None, i)]
        years = np.concatenate([s.numbers + 30 * i for s, i in parts])
        return tilm.Stream(years, [text for s, _ in parts for text in s.texts])

    model = tilm.train(moved(past), epochs=POOLED_EPOCHS, learning_rate=POOLED_RATE)
    views = [copy.copy(model) for _ in past]  # each scored on its venue's own vocabulary
    for view, stream in zip(views, past, strict=True):
        own = Vocabulary.of(map(tilm.tokenize, stream.without_repeats().texts), 2)
        view.scoring = Scoring(model.vocabulary, own, model.unknown_reserve)
    return [view.word_scores(moved(future, i)) for i, view in enumerate(views)]


def forecasters(row, past):
    with patch.object(fitting, "fit_corrections", wraps=fitting.fit_corrections) as watched:
        model = tilm.train(past[0], "forecaster", past, recipe=RECIPES[row])
    yield row, model
    rehearsal, *held_out = watched.call_args.args
    for name, recipe in OTHER_CORRECTIONS.items() if row == "forecaster" else ():
        torch.manual_seed(0)
        corrections = Corrections(recipe).to(model.device)
        for each in (rehearsal, model):
            each.recipe, each.corrections, each._memory = recipe, corrections, {}
        fitting.fit_corrections(rehearsal, *held_out)
        yield name, model


def summary(row, year, scores):
    table = pd.DataFrame({"row": row, "year": year, "venue": VENUES})
    table["perplexity"] = [np.exp(-s["log_probability"].mean()) for s in scores]
    table["known"] = [np.exp(-s["log_probability"][~s["unknown"]].mean()) for s in scores]
    return table.assign(unknown_share=[s["unknown"].mean() for s in scores]).round(3)


def run(row, year):
    torch.set_num_threads(1)
    streams = venues(year)
    past, future = [s.until(year - 1) for s in streams], [s.between(year, year) for s in streams]
    with no_progress():
        if row == "tilm":
            return summary(
                row, year, [tilm.train(p).word_scores(f) for p, f in zip(past, future, strict=True)]
            )
        if row == "pooled tilm":
            return summary(row, year, pooled_tilm(past, future))
        return pd.concat(
            summary(name, year, [model.word_scores(f, stream=f.name) for f in future])
            for name, model in forecasters(row, past)
        )


if __name__ == "__main__":
    rows = [*RECIPES, "pooled tilm", "tilm"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("years", nargs="+", type=int)
    parser.add_argument("--rows", nargs="+", choices=rows, default=rows)
    arguments = parser.parse_args()
    jobs = [joblib.delayed(run)(row, year) for row in arguments.rows for year in arguments.years]
    for i, table in enumerate(joblib.Parallel(-1, return_as="generator")(jobs)):
        print(table.to_csv(index=False, header=not i), end="", flush=True)
