"""Which words and topics the forecaster expects above or below the usual, and if it was right."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse, stats

from tilm.forecast.model import Forecaster
from tilm.forecast.movement import LEVEL, beyond_chance
from tilm.paper.streams import Streams, check_streams, match_by_name
from tilm.paper.text import tokenize
from tilm.paper.topics import TopicGenerator
from tilm.support.errors import TilmError, check_seed

TEXTS_IMAGINED, WORDS_FOLLOWED, PERIODS_AVERAGED = 4000, 300, 3


@dataclass(frozen=True)
class Outlook:
    """Shares in all periods (`usual`), the `recent` three, the `last`, and the next (`expected`).

    `change` is from the usual: a word that was rare last time by luck is not rising if it returns.
    """

    stream: str
    period: object
    all_words: pd.DataFrame
    all_topics: pd.DataFrame
    generator: TopicGenerator

    @property
    def words(self) -> pd.DataFrame:
        """Those whose change is beyond chance, risers first. There may be none."""
        return self.all_words.query("beyond_chance").drop(columns="beyond_chance")

    @property
    def topics(self) -> pd.DataFrame:
        return self.all_topics.query("beyond_chance").drop(columns="beyond_chance")

    def backtest(self, actual: Streams) -> pd.DataFrame:
        """The error of the forecast, as a multiple of the error of "same as last period".

        One period is a noisy sample, so any average tends to beat it, even on shuffled dates.
        Hence two more rivals; and a direction is right if it has the right side of the usual.
        """
        (own,) = match_by_name("actual", check_streams("actual", actual), [self.stream])
        assert own  # or the others were refused
        texts = own.between(self.period, self.period).texts
        real = {
            "words": _texts_with(texts, self.all_words.index) / len(texts),
            "topics": _topic_shares(texts, self.generator),
        }
        rows = {}
        for kind, table in (("words", self.all_words), ("topics", self.all_topics)):
            forecasts = table[["usual", "recent", "last", "expected"]]
            error = forecasts.sub(real[kind], axis="index").abs().mean()
            moved = np.sign(real[kind][table.index] - table["usual"])
            is_right = np.sign(table["change"]) == moved
            rows[kind] = {
                "forecaster": error["expected"] / error["last"],
                "mean of recent periods": error["recent"] / error["last"],
                "long-run mean": error["usual"] / error["last"],
                # Rises and falls weigh the same, so that always saying "fall" earns a half.
                "direction right": is_right[moved != 0].groupby(moved).mean().mean(),
            }
        return pd.DataFrame.from_dict(rows, orient="index")


def outlook(model: Forecaster, stream: str | None = None, seed: int = 0) -> Outlook:
    """Compare the stream's past with the texts that the model imagines for the next period."""
    if not isinstance(model, Forecaster):
        raise TilmError("outlook needs a forecaster; train one with model='forecaster'.")
    model, rng = model.for_stream(stream), np.random.default_rng(check_seed(seed))
    own, generator = model.stream, model.tracks[0].topics
    imagined = model.imagine(model.past, TEXTS_IMAGINED, rng).texts
    periods = np.unique(own.numbers)
    lately = {
        "recent": own.numbers >= periods[-PERIODS_AVERAGED:][0],
        "last": own.numbers == periods[-1],
    }
    real = np.array(own.texts, dtype=object)
    words = _words(real, lately, imagined, generator)
    topics = _topics(real, lately, imagined, generator, rng)
    return Outlook(own.name, own.calendar.label(model.past.last + 1), words, topics, generator)


def _words(
    real: np.ndarray,
    lately: dict[str, np.ndarray],
    imagined: Sequence[str],
    generator: TopicGenerator,
) -> pd.DataFrame:
    recent = _texts_with(real[lately["recent"]], generator.words)
    everywhere = _texts_with(real, generator.words)
    # The commonest lately, and the commonest in all, which may have died out.
    words = recent.nlargest(WORDS_FOLLOWED).index.union(everywhere.nlargest(WORDS_FOLLOWED).index)
    table = pd.DataFrame({"usual": everywhere[words] / len(real)})
    # Any word that is not very rare could have been followed, so all of those count as tried.
    bar = LEVEL / 2 / len(lately) / max((everywhere >= 5).sum(), len(words))
    moved = []
    for name, chosen in lately.items():
        count = _texts_with(real[chosen], words)
        table[name] = count / chosen.sum()
        # How many of the texts with the word would be among these, if dates were shuffled.
        by_chance = stats.hypergeom(len(real), everywhere[words], chosen.sum())
        moved.append(1 * (by_chance.sf(count - 1) < bar) - 1 * (by_chance.cdf(count) < bar))
    table["expected"] = _texts_with(imagined, words) / len(imagined)
    return _judged(table, np.array(moved))


def _topics(
    real: np.ndarray,
    lately: dict[str, np.ndarray],
    imagined: Sequence[str],
    generator: TopicGenerator,
    rng: np.random.Generator,
) -> pd.DataFrame:
    mixes = generator.text_shares(real)
    table = pd.DataFrame({"usual": mixes.mean(axis=0)}, generator.names())
    for name, chosen in lately.items():
        table[name] = mixes[chosen].mean(axis=0)
    table["expected"] = _topic_shares(imagined, generator)
    (moved,) = beyond_chance(mixes, [sparse.csr_array(np.array([*lately.values()], float))], rng)
    return _judged(table, moved)


def _judged(table: pd.DataFrame, moved: np.ndarray) -> pd.DataFrame:
    """A change counts if the real texts have lately `moved` that way, and still lean that way."""
    table["change"] = table["expected"] - table["usual"]
    way = np.sign(table["change"].to_numpy())
    still_so = np.sign(table["last"] - table["usual"]) == way
    table["beyond_chance"] = (moved * way > 0).any(axis=0) & still_so
    return table.sort_values("change", ascending=False)


def _texts_with(texts: Iterable[str], words: Sequence[str]) -> pd.Series:
    used = Counter(word for text in texts for word in set(tokenize(text)))
    return pd.Series([used[word] for word in words], words)


def _topic_shares(texts: Sequence[str], generator: TopicGenerator) -> pd.Series:
    return pd.Series(generator.text_shares(texts).mean(axis=0), generator.names())
