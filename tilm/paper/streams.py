"""A text stream (section 3.1): texts binned into calendar periods."""

import copy
import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence, ValuesView
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tilm.paper.periods import (
    PERIOD_CHOICES,
    Calendar,
    choose_period,
    exact_times,
    precision_of,
)
from tilm.paper.text import wording
from tilm.support.errors import TilmError, check_choice, check_texts, storable

MAX_TEXTS, MAX_CHARACTERS, MAX_PERIODS = 5_000_000, 100_000, 100_000
A_HANDFUL = 50  # different texts
LINKS = re.compile(
    r"""(?:https?://|\bwww\.)\S+                               # an address
    | (?<![\w.-])[\w.-]+\.(?:com|org|net|co|ly|gl|be|me)/\S+  # a bare one, such as bit.ly/1a2b
    | (?<![\w.+-])[\w.+-]+@[\w-]+\.[a-z][\w.]+                # mail
    | (?:\bRT\ |\bvia\ )?(?<!\w)@\w+:?                        # a handle
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
NEARLY_WHOLE = 0.9  # a period counts as whole if the times cover this much of it


class Stream:
    """Texts in order of their period. A stream never changes; slicing makes a new one."""

    report: Any = None  # what became of the rows, if the stream was read from a file

    def __init__(
        self, times: Iterable[Any], texts: Iterable[str], period: str = "year", name: str = "stream"
    ) -> None:
        self.name = storable(str(name))
        period = check_choice("period", period, PERIOD_CHOICES)
        listed, given = check_texts("texts", texts), pd.Series(times)
        if len(listed) != len(given) or not listed:
            raise TilmError(
                f"Got {len(given):,} times and {len(listed):,} texts; "
                "a stream needs one time for each text, and at least one text."
            )
        if len(listed) > MAX_TEXTS:
            raise TilmError(f"A stream holds at most {MAX_TEXTS:,} texts; take a sample of them.")
        longest = max(listed, key=len)
        if len(longest) > MAX_CHARACTERS:
            raise TilmError(
                f"The text that starts {longest[:40]!r} has more than {MAX_CHARACTERS:,} "
                "characters; split it into shorter texts."
            )
        exact = exact_times(given)
        self.calendar = Calendar(choose_period(exact)[0] if period == "auto" else period)
        numbers = self.calendar.numbers(given)
        order = np.argsort(numbers, kind="stable")
        self.numbers = numbers[order]
        self.times = exact[order]  # each text's own time, whatever the period
        self.texts = tuple(listed[row] for row in order.tolist())
        if self.last - self.first >= MAX_PERIODS:
            raise TilmError(
                f"{self!r} spans more than {MAX_PERIODS:,} periods; "
                "choose a longer period, or look for a mistyped date."
            )

    @property
    def first(self) -> int:
        return int(self.numbers[0])

    @property
    def last(self) -> int:
        return int(self.numbers[-1])

    @property
    def frame(self) -> pd.DataFrame:
        return pd.DataFrame({"period": self.calendar.labels(self.numbers), "text": self.texts})

    @property
    def periods(self) -> pd.Index:
        """Every period from the first to the last, empty ones included."""
        return self.calendar.labels(np.arange(self.first, self.last + 1))

    @property
    def counts(self) -> pd.Series:
        return pd.Series(np.bincount(self.numbers - self.first), self.periods, name="texts")

    @property
    def partial_periods(self) -> pd.Index:
        """The first period if the texts begin well into it, and the last if they stop early."""
        return self.calendar.labels(sorted(self._partial_numbers()))

    def _partial_numbers(self) -> set[int]:
        exactness = Calendar(precision_of(self.times))
        # A text covers the whole of its day, if the times are days.
        ticks = np.unique(exactness.numbers(self.times))
        begins, ends = exactness.starts(ticks), exactness.starts(ticks + 1)
        silences = begins[1:] - ends[:-1]
        period_of_silence = self.calendar.numbers(begins[1:])
        partial = set()
        for number in (self.first, self.last):
            start, end = self.calendar.starts([number, number + 1])
            missing = max(begins[0] - start, end - ends[-1])
            # A stream that rests at weekends, or meets once a year, has not stopped early.
            nearby = silences[np.abs(period_of_silence - number) <= 2]
            usual = nearby.max(initial=np.timedelta64(0, "s"))
            if missing > usual and missing / (end - start) > 1 - NEARLY_WHOLE:
                partial.add(number)
        return partial

    def without_partial_periods(self) -> "Stream":
        """The stream without its `partial_periods`."""
        whole = ~np.isin(self.numbers, list(self._partial_numbers()))
        return self._required(self.where(whole), f"in a whole {self.calendar.unit}")

    def until(self, last: Any) -> "Stream":
        """The texts up to and including period `last`."""
        return self._required(self.cut(last=self.calendar.number(last, "end")), f"up to {last}")

    def between(self, first: Any, last: Any) -> "Stream":
        """The texts from period `first` to period `last`, both included."""
        part = self.cut(self.calendar.number(first, "start"), self.calendar.number(last, "end"))
        return self._required(part, f"from {first} to {last}")

    def cut(self, first: float = -np.inf, last: float = np.inf) -> "Stream | None":
        """Slice by period number; None if no text is left."""
        return self.where((first <= self.numbers) & (self.numbers <= last))

    def where(self, keep: np.ndarray) -> "Stream | None":
        """The texts at which `keep` is true; None if there are none."""
        rows = np.flatnonzero(keep)
        part = copy.copy(self)
        part.numbers = self.numbers[rows]
        part.times = self.times[rows]
        part.texts = tuple(self.texts[row] for row in rows.tolist())
        return part if len(part) else None

    def named(self, name: str) -> "Stream":
        """The same texts under another name."""
        renamed = copy.copy(self)
        renamed.name = storable(str(name))
        return renamed

    def without_repeats(self) -> "Stream":
        """Each text once in its period, however often overlapping exports have brought it.

        A stream made of a handful of texts is left alone, since its repeats are its data.
        """
        wordings, distinct = pd.factorize(np.array([wording(text) for text in self.texts], object))
        if len(distinct) <= A_HANDFUL:
            return self
        repeated = pd.DataFrame({"period": self.numbers, "wording": wordings}).duplicated()
        return self.where(~repeated.to_numpy()) or self

    def _required(self, part: "Stream | None", span: str) -> "Stream":
        if part is None:
            raise TilmError(f"{self!r} has no texts {span}; choose periods inside its span.")
        return part

    def to_json(self) -> dict[str, Any]:
        periods, counts = np.unique(self.numbers, return_counts=True)
        return {
            "name": self.name,
            "period": self.calendar.unit,
            "periods": periods.tolist(),
            "counts": counts.tolist(),
            "texts": self.texts,
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Stream":
        times = Calendar(saved["period"]).labels(np.repeat(saved["periods"], saved["counts"]))
        return cls(times, saved["texts"], saved["period"], saved["name"])

    def checksum(self) -> str:
        return hashlib.sha256(json.dumps(self.to_json()).encode()).hexdigest()

    def __len__(self) -> int:
        return len(self.texts)

    def __repr__(self) -> str:
        first, last = self.calendar.labels([self.first, self.last])
        return (
            f"Stream({self.name!r}: {len(self):,} texts by {self.calendar.unit}, {first} to {last})"
        )


Streams: TypeAlias = Stream | Sequence[Stream] | Mapping[str, Stream]


def without_links(text: str) -> str:
    may_have_one = "/" in text or "@" in text or "www." in text.lower()
    return " ".join(LINKS.sub(" ", text).split()) if may_have_one else text


def listed_streams(name: str, streams: Any) -> list[Stream]:
    """One stream, a list or a dict, as a list. Keys become names."""
    if not holds_streams(streams):
        raise TilmError(f"{name} must hold streams; get one from load_stream or read_stream.")
    if isinstance(streams, Mapping):
        return [stream.named(key) for key, stream in streams.items()]
    return [streams] if isinstance(streams, Stream) else list(streams)


def check_streams(name: str, streams: Any, calendar: Calendar | None = None) -> list[Stream]:
    """The streams as a list. They must share a calendar."""
    listed = listed_streams(name, streams)
    calendar = calendar or listed[0].calendar
    for stream in listed:
        if stream.calendar != calendar:
            raise TilmError(
                f"{stream!r} is not binned by {calendar.unit}; give all streams the same period."
            )
    return listed


def check_stream(name: str, stream: Any, calendar: Calendar | None = None) -> Stream:
    listed = check_streams(name, stream, calendar)
    if len(listed) > 1:
        raise TilmError(f"{name} holds the streams {_names(listed)}; pick one of them.")
    return listed[0]


def pooled(streams: Sequence[Stream]) -> Stream:
    """The texts of streams that share a calendar, as one."""
    whole = copy.copy(streams[0])
    numbers = np.concatenate([stream.numbers for stream in streams])
    order = np.argsort(numbers, kind="stable")
    texts = [text for stream in streams for text in stream.texts]
    whole.numbers, whole.texts = numbers[order], tuple(texts[row] for row in order.tolist())
    whole.times = np.concatenate([stream.times for stream in streams])[order]
    return whole


def holds_streams(value: Any) -> bool:
    items = value.values() if isinstance(value, Mapping) else value
    if isinstance(items, list | tuple | ValuesView):
        return len(items) > 0 and all(isinstance(item, Stream) for item in items)
    return isinstance(value, Stream)


def texts_in(name: str, source: Any) -> list[str]:
    """The texts of a list, a column, a stream or several streams."""
    if holds_streams(source):
        return [text for stream in check_streams(name, source) for text in stream.texts]
    return check_texts(name, source)


def match_by_name(name: str, given: Sequence[Stream], wanted: Sequence[str]) -> list[Stream | None]:
    """For each name in `wanted`, the given stream that has it, or None.

    Other streams are passed over, unless one may be a wanted stream under a wrong name.
    """
    by_name = {stream.name: stream for stream in given}
    for each in set(wanted):
        namesakes = [stream for stream in given if stream.name == each]
        if len(namesakes) > 1 or (namesakes and wanted.count(each) > 1):
            raise TilmError(
                f"Two streams are named {each!r}, so {name} is ambiguous; give each stream its "
                "own name, with name= or stream.named(...)."
            )
    missing = [each for each in wanted if each not in by_name]
    strangers = [stream for stream in given if stream.name not in wanted]
    if missing and strangers:
        raise TilmError(
            f"{name} holds {_names(strangers)} and lacks {missing}. Streams are matched by name; "
            "rename with stream.named(...), or leave out those that the model does not follow."
        )
    return [by_name.get(each) for each in wanted]


def _names(streams: Sequence[Stream]) -> list[str]:
    return [stream.name for stream in streams]
