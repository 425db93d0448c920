"""Which words and topics the forecaster expects to rise and fall, and whether it was right."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tilm.forecast.model import Forecaster
from tilm.paper.streams import Streams, check_streams, match_by_name
from tilm.paper.text import tokenize
from tilm.paper.topics import TopicGenerator
from tilm.support.errors import TilmError, check_seed

TEXTS_IMAGINED, WORDS_FOLLOWED, PERIODS_AVERAGED = 4000, 300, 3


@dataclass(frozen=True)
class Outlook:
    """Shares in the `last` period, the `recent` three and the next, `expected`; risers first."""

    stream: str
    period: object
    words: pd.DataFrame
    topics: pd.DataFrame
    generator: TopicGenerator

    def backtest(self, actual: Streams) -> pd.DataFrame:
        """The error of the forecast, as a multiple of the error of "same as last period".

        One period is a noisy sample, so any average tends to beat it: hence the second rival.
        """
        (own,) = match_by_name("actual", check_streams("actual", actual), [self.stream])
        assert own  # or the others were refused
        texts = own.between(self.period, self.period).texts
        real = {
            "words": _word_shares(texts, self.words.index),
            "topics": _topic_shares(texts, self.generator),
        }
        rows = {}
        for kind, table in (("words", self.words), ("topics", self.topics)):
            error = table[["last", "recent", "expected"]].sub(real[kind], axis="index").abs().mean()
            moved = np.sign(real[kind][table.index] - table["last"])
            rows[kind] = {
                "forecaster": error["expected"] / error["last"],
                "mean of recent periods": error["recent"] / error["last"],
                "direction right": (np.sign(table["change"]) == moved)[moved != 0].mean(),
            }
        return pd.DataFrame.from_dict(rows, orient="index")


def outlook(model: Forecaster, stream: str | None = None, seed: int = 0) -> Outlook:
    """Compare the stream's last period with the texts that the model imagines for the next."""
    if not isinstance(model, Forecaster):
        raise TilmError("outlook needs a forecaster; train one with model='forecaster'.")
    model = model.for_stream(stream)
    own, generator, period = model.stream, model.tracks[0].topics, model.past.last + 1
    periods = np.unique(own.numbers)
    last, recent = (
        own.between(*own.calendar.labels(periods[[-min(n, len(periods)), -1]]))
        for n in (1, PERIODS_AVERAGED)
    )
    texts = {"last": last.texts, "recent": recent.texts}
    texts["expected"] = model.imagine(
        model.past, TEXTS_IMAGINED, np.random.default_rng(check_seed(seed))
    ).texts
    content = set(generator.words)
    used = Counter(word for text in recent.texts for word in tokenize(text) if word in content)
    words = [word for word, _ in used.most_common(WORDS_FOLLOWED)]
    tables = (
        pd.DataFrame({name: _word_shares(part, words) for name, part in texts.items()}),
        pd.DataFrame({name: _topic_shares(part, generator) for name, part in texts.items()}),
    )
    by_word, by_topic = (
        t.assign(change=t["expected"] - t["last"]).sort_values("change", ascending=False)
        for t in tables
    )
    return Outlook(own.name, own.calendar.label(period), by_word, by_topic, generator)


def _word_shares(texts: Sequence[str], words: Sequence[str]) -> pd.Series:
    """The share of texts that use each word."""
    used = Counter(word for text in texts for word in set(tokenize(text)))
    return pd.Series([used[word] / len(texts) for word in words], words)


def _topic_shares(texts: Sequence[str], generator: TopicGenerator) -> pd.Series:
    return pd.Series(generator.text_shares(texts).mean(axis=0), generator.names())
