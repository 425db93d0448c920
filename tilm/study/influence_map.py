"""Which stream's topics help to forecast which stream's text, beyond telling the time."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tilm.paper.streams import Streams, check_streams
from tilm.study.batch import checked_device, run_all
from tilm.study.influence import Probe
from tilm.study.protocols import Experiment, Result
from tilm.study.significance import FEWEST_SEEDS, LEVEL, Estimate, Runs, difference, luck_of_texts
from tilm.support.errors import TilmError, check_seed, check_whole


@dataclass(frozen=True)
class InfluenceMap:
    """`cells` has a row for each source and target, and `moves` one for each source topic too.

    A gain is the share of perplexity saved. `p` is corrected for the number of cells, and a cell
    `counts` if it beats both the year alone and its own source with the periods shuffled.
    """

    cells: pd.DataFrame
    moves: pd.DataFrame

    def strongest_moves(self) -> pd.DataFrame:
        """For each cell, the topic that moves the target most; the surest cells come first."""
        strongest = self.moves.sort_values("moved").groupby(["source", "target"]).tail(1)
        table = self.cells.merge(strongest).sort_values(["p", "gain over clock"], key=_best_first)
        return table[["source", "target", "counts", "topic", "moved", "words that rise"]]


def _best_first(column: pd.Series) -> pd.Series:
    return column if column.name == "p" else -column


def influence_map(
    targets: Streams,
    sources: Streams,
    *,
    topics: int = 15,
    seed: int = 0,
    seeds: int = FEWEST_SEEDS,
    device: str | None = None,
) -> InfluenceMap:
    """Forecast each target's last period from each source. It takes at least three seeds."""
    targets = check_streams("targets", targets)
    sources = check_streams("sources", sources, targets[0].calendar)
    if any(len({s.name for s in streams}) < len(streams) for streams in (targets, sources)):
        raise TilmError("Two targets or two sources share a name; give each its own.")
    count, device = max(check_whole("seeds", seeds, 1, 100), FEWEST_SEEDS), checked_device(device)
    runs = [(target, check_seed(seed + i)) for target in targets for i in range(count)]
    plain = {"model": "lstm", "device": device}
    lstms = run_all([Experiment("lstm", target, target.last, s, plain) for target, s in runs])
    probes = []
    for (target, own_seed), lstm in zip(runs, lstms, strict=True):
        (epochs,) = (int(value) for _, metric, value in lstm["scores"] if metric == "epochs")
        settings = {"model": "tilm", "topics": topics, "epochs": epochs, "device": device}
        probes.append(Probe(target, sources, own_seed, own_seed == seed, settings))
    found, columns, moves = run_all(probes), [], []
    for number, target in enumerate(targets):
        own = slice(number * count, (number + 1) * count)
        columns.append(
            _column(lstms[own], found[own], len(targets) * len(sources)).assign(target=target.name)
        )
        moves += [[target.name, *row] for row in found[own][0]["moves"]]
    cells = pd.concat(columns, ignore_index=True)
    cells = cells[["source", "target", *cells.columns[1:-1]]].assign(counts=cells["p"] < LEVEL)
    names = ["target", "source", "topic", "moved", "words that rise"]
    return InfluenceMap(cells, pd.DataFrame(moves, columns=names))


def _column(lstms: list[Result], probes: list[Result], cells: int) -> pd.DataFrame:
    """One target's cells. Every array is the log-probability of (seeds, texts)."""
    lstm, words = np.array([result["texts"] for result in lstms]).transpose(2, 0, 1)[2:]
    names, clock = list(probes[0]["real"]), np.array([probe["clock"] for probe in probes])
    real, shuffled = (
        np.array([[probe[arm][name] for probe in probes] for name in names])
        for arm in ("real", "shuffled")
    )
    rows = []
    for name, own, control in zip(names, real, shuffled, strict=True):
        rivals = {"lstm": lstm, "clock": clock, "shuffled": control}
        gains = {
            f"gain over {rival}": 1 - np.exp((other - own).sum() / words.sum())
            for rival, other in rivals.items()
        }
        leads = [_lead(own, other, words[0]) for other in (clock, control)]
        p = max(lead.p(cells) if lead.value > 0 else 1.0 for lead in leads)
        rows.append({"source": name, **gains, "p": p})
    return pd.DataFrame(rows)


def _lead(own: np.ndarray, other: np.ndarray, words: np.ndarray) -> Estimate:
    """Of one model over another, on the one test period."""
    period = pd.MultiIndex.from_tuples([("target", 0)], names=["stream", "period"])
    runs = [Runs(pd.DataFrame([each.sum(axis=1) / words.sum()], period)) for each in (own, other)]
    texts = pd.MultiIndex.from_product([["target"], [0], range(len(words))])
    texts.names = ["stream", "period", "text"]
    gained = pd.Series((own - other).mean(axis=0), texts)
    return difference(runs[0], runs[1], luck_of_texts(gained, pd.Series(words, texts)))
