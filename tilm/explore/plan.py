"""Which texts each step of a first look takes, so that it ends in minutes, and what it leaves."""

import copy
from collections.abc import Mapping

import numpy as np
import pandas as pd

from tilm.paper.periods import STRAYS
from tilm.paper.streams import Stream, pooled, without_links
from tilm.paper.text import detokenize, tokenize
from tilm.support.errors import TilmError, check_seed, check_whole

TOPIC_WORDS, LEAD_WORDS = 600_000, 3_000_000
MOST_LEAD_STREAMS = 16
FEWEST_TEXTS = 30  # of a stream, for its topic shares or its leads
FEWEST_TRAINING_TEXTS, FEWEST_TRAINING_PERIODS, FEWEST_TEST_TEXTS = 100, 3, 10
HANDFUL = 3
MOST_TRAINING_PERIODS = 24
LONGEST_TEXT = 40  # words that the forecast reads of a text
# Seconds on two cores, for a million words.
TOPIC_PACE, LEAD_PACE, FIT_PACE = 45, 2, 450


class Plan:
    """The streams for each step. `notes` says, in sentences, what was sampled or left out."""

    def __init__(
        self,
        streams: Mapping[str, Stream],
        target: str = "",
        source: str = "",
        test_periods: int = 2,
        forecast_words: int = 20_000,
        seed: int = 0,
    ) -> None:
        self.read = dict(streams)
        self.test_periods = check_whole("test_periods", test_periods, 1, 100)
        self.forecast_words = check_whole("forecast_words", forecast_words, 5000, 10**8)
        self.rng = np.random.default_rng(check_seed(seed))
        self.notes: list[str] = []
        target, source = self._name("target", target), self._name("source", source)

        self.streams = self._cleaned()
        self.whole = pooled(self.streams)
        large = [stream for stream in self.streams if len(stream) >= FEWEST_TEXTS]
        if not large:
            raise TilmError(
                f"No stream has {FEWEST_TEXTS} texts; add texts, or set stream_column to 'none' "
                "to read them all as one stream."
            )
        small = [stream for stream in self.streams if len(stream) < FEWEST_TEXTS]
        self._leave_out(small, f"every step, with fewer than {FEWEST_TEXTS} texts")
        self.for_topics = self._sample(large, TOPIC_WORDS, "Topics are fitted on")
        self.for_leads = self._for_leads(large)
        self.for_forecast = self._for_forecast(large, target, source)  # the target, and any source

    def table(self) -> pd.DataFrame:
        """Each stream's span, and how many of its texts each step uses."""
        rows = {
            name: {"first": str(each.periods[0]), "last": str(each.periods[-1]), "read": len(each)}
            for name, each in self.read.items()
        }
        table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("stream")
        steps = {"topics": self.for_topics, "leads": self.for_leads, "forecast": self.for_forecast}
        for step, streams in steps.items():
            used = {stream.name: len(stream) for stream in streams}
            table[f"used for {step}"] = [used.get(name, 0) for name in table.index]
        return table

    def wait(self, seeds: int = 1) -> str:
        """Roughly how long it all takes, in a sentence."""
        topics, leads, forecast = (
            sum(map(words_in, streams)) / 1e6
            for streams in (self.for_topics, self.for_leads, self.for_forecast)
        )
        first = 5 + TOPIC_PACE * topics + LEAD_PACE * leads * len(self.for_leads) / 3
        fits = 1 + 3 * self.test_periods * seeds  # in units of one forecaster
        minutes = (first + (20 + FIT_PACE * forecast * fits) * bool(forecast)) / 60
        return (
            f"On two cores, topics and leads take about {np.ceil(first / 10) * 10:.0f} seconds, "
            f"and everything about {np.ceil(minutes):.0f} min. Older processors need twice that."
        )

    def _name(self, parameter: str, wanted: str) -> str:
        """The stream's name as the file spells it."""
        wanted = str(wanted).strip()
        for name in ["", *self.read]:
            if name.lower() == wanted.lower():
                return name
        raise TilmError(f"{parameter} is {wanted!r}; choose one of {_listed(list(self.read))}.")

    def _cleaned(self) -> list[Stream]:
        """Largest first, without links and handles, and without dates far from all the rest."""
        numbers = np.concatenate([stream.numbers for stream in self.read.values()])
        low, high = np.quantile(numbers, [STRAYS, 1 - STRAYS], method="nearest")
        first, last = 2 * low - high - 1, 2 * high - low + 1
        if strays := ((numbers < first) | (numbers > last)).sum():
            self.notes.append(f"Left out, as dated far from all the rest: {strays:,} of the texts.")
        cleaned, changed = [], 0
        for name, stream in self.read.items():
            texts = [without_links(text) for text in stream.texts]
            changed += sum(
                len(a.split()) != len(b.split()) for a, b in zip(texts, stream.texts, strict=True)
            )
            has_words = np.array([any(map(str.isalnum, text)) for text in texts])
            in_the_span = (stream.numbers >= first) & (stream.numbers <= last)
            kept = _with_texts(stream.named(name), texts).where(has_words & in_the_span)
            cleaned += [kept] if kept else []
        if changed:
            self.notes.append(f"Links and handles were taken out of {changed:,} of the texts.")
        if not cleaned:
            raise TilmError("The texts hold only links and handles; set text_column to another.")
        return sorted(cleaned, key=len, reverse=True)

    def _for_leads(self, streams: list[Stream]) -> list[Stream]:
        if len(streams) < 2:
            return []
        self._leave_out(
            streams[MOST_LEAD_STREAMS:], f"the leads, as not among the largest {MOST_LEAD_STREAMS}"
        )
        streams = streams[:MOST_LEAD_STREAMS]
        share = LEAD_WORDS / sum(map(words_in, streams))
        if share >= 1:
            return streams
        # A random sample would lose one of the two texts of most stories.
        start = np.quantile(pooled(streams).times, 1 - share, method="nearest")
        self.notes.append(f"Leads are sought in the latest texts alone, from {str(start)[:10]}.")
        latest = [stream.where(stream.times >= start) for stream in streams]
        ended = [stream for stream, part in zip(streams, latest, strict=True) if not part]
        self._leave_out(ended, "the leads, as ending before that")
        return list(filter(None, latest)) if len(streams) - len(ended) > 1 else []

    def _for_forecast(self, streams: list[Stream], target: str, source: str) -> list[Stream]:
        chosen = None
        for stream in [each for each in streams if target in ("", each.name)]:
            chosen = self._forecastable(stream)
            if chosen:
                break
            self._leave_out(
                [stream],
                f"the forecast, which takes {FEWEST_TRAINING_TEXTS} texts in "
                f"{FEWEST_TRAINING_PERIODS} whole periods, and then test_periods more periods of "
                f"{FEWEST_TEST_TEXTS} texts each",
            )
        if not chosen:
            return []
        others = [
            each for each in streams if each.name != chosen.name and source in ("", each.name)
        ]
        used = [chosen, *self._source(others, chosen)]
        shortened = [_with_texts(each, list(map(_start, each.texts))) for each in used]
        if any(a.texts != b.texts for a, b in zip(used, shortened, strict=True)):
            self.notes.append(f"The forecast reads the first {LONGEST_TEXT} words of each text.")
        used = shortened
        if len(used) > 1:  # the source takes a third of the words at most
            used[1:] = self._sample(
                used[1:], self.forecast_words // 3, f"Of {used[1].name}, the forecast learns from"
            )
        spare = self.forecast_words - sum(map(words_in, used[1:]))
        return [*self._sample(used[:1], spare, f"Of {chosen.name}, the forecast uses"), *used[1:]]

    def _forecastable(self, stream: Stream) -> Stream | None:
        """Its latest whole periods, if they are enough to train on and to test."""
        counts = stream.counts.drop(stream.partial_periods)
        testable = counts.index[counts >= FEWEST_TEST_TEXTS]
        if len(testable) < self.test_periods:
            return None
        tested = testable[-self.test_periods :]
        earlier = counts[(counts.index < tested[0]) & (counts > 0)].tail(MOST_TRAINING_PERIODS)
        if len(earlier) < FEWEST_TRAINING_PERIODS or earlier.sum() < FEWEST_TRAINING_TEXTS:
            return None
        return stream.where(stream.frame["period"].isin([*earlier.index, *tested]).to_numpy())

    def _source(self, others: list[Stream], target: Stream) -> list[Stream]:
        """The stream that shares most periods with the target, if it starts soon enough."""
        last_trained = np.unique(target.numbers)[-self.test_periods - 1]
        usable, late = [], []
        for stream in others:
            past = stream.cut(target.first, last_trained)
            periods = len(np.unique(past.numbers)) if past else 0
            if past and len(past) >= FEWEST_TRAINING_TEXTS and periods >= FEWEST_TRAINING_PERIODS:
                usable.append((periods, stream))
            else:
                late.append(stream)
        self._leave_out(late, "the forecast, with too few texts in the target's training periods")
        if not usable:
            return []
        _, best = max(usable, key=lambda each: each[0])
        return list(filter(None, [best.cut(target.first, target.last)]))

    def _sample(self, streams: list[Stream], words: int, opening: str) -> list[Stream]:
        """About so many words. No stream or period is thinned to less than a handful of texts."""
        share = words / sum(map(words_in, streams))
        if share >= 1:
            return streams
        samples = []
        for stream in streams:
            luck = pd.Series(self.rng.random(len(stream))).groupby(stream.numbers)
            wanted = np.maximum((share * luck.transform("size")).round(), HANDFUL)
            samples.append(stream.where((luck.rank() <= wanted).to_numpy()) or stream)
        kept, total = (sum(map(len, each)) for each in (samples, streams))
        self.notes.append(f"{opening} a random sample: {kept:,} of {total:,} texts.")
        return samples

    def _leave_out(self, streams: list[Stream], of_what: str) -> None:
        if streams:
            self.notes.append(f"Left out of {of_what}: {_listed([s.name for s in streams])}.")


def words_in(stream: Stream) -> int:
    """Estimated from a thousand texts or so, spread evenly."""
    some = stream.texts[:: 1 + len(stream) // 1000]
    return max(sum(len(tokenize(text)) for text in some) * len(stream) // len(some), 1)


def _start(text: str) -> str:
    words = tokenize(text)
    return detokenize(words[:LONGEST_TEXT]) if len(words) > LONGEST_TEXT else text


def _with_texts(stream: Stream, texts: list[str]) -> Stream:
    changed = copy.copy(stream)
    changed.texts = tuple(texts)
    return changed


def _listed(names: list[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
