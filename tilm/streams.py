"""A text stream (section 3.1): texts binned into calendar periods."""

import copy
import hashlib
import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from tilm.errors import TilmError, check_choice, check_texts
from tilm.periods import FREQUENCIES, Calendar

MAX_TEXTS, MAX_CHARACTERS, MAX_PERIODS = 5_000_000, 100_000, 100_000


class Stream:
    """Texts in order of their period. A stream never changes; slicing makes a new one."""

    report: Any = None  # what became of the rows, if the stream was read from a file

    def __init__(
        self, times: Iterable[Any], texts: Iterable[str], period: str = "year", name: str = "stream"
    ) -> None:
        self.name = str(name)
        self.calendar = Calendar(check_choice("period", period, FREQUENCIES))
        listed, numbers = check_texts("texts", texts), self.calendar.numbers(times)
        if len(listed) != len(numbers) or not listed:
            raise TilmError(
                f"Got {len(numbers):,} times and {len(listed):,} texts; "
                "a stream needs one time for each text, and at least one text."
            )
        if len(listed) > MAX_TEXTS:
            raise TilmError(f"A stream holds at most {MAX_TEXTS:,} texts; take a sample of them.")
        if len(longest := max(listed, key=len)) > MAX_CHARACTERS:
            raise TilmError(
                f"The text that starts {longest[:40]!r} has more than {MAX_CHARACTERS:,} "
                "characters; split it into shorter texts."
            )
        order = np.argsort(numbers, kind="stable")
        self.numbers = numbers[order]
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
        rows, part = np.flatnonzero(keep), copy.copy(self)
        part.numbers, part.texts = (
            self.numbers[rows],
            tuple(map(self.texts.__getitem__, rows.tolist())),
        )
        return part if len(part) else None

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


def check_streams(name: str, streams: Any, calendar: Calendar | None = None) -> list[Stream]:
    """Return one stream or several as a list, provided that they share a calendar."""
    listed = list(streams) if isinstance(streams, list | tuple) else [streams]
    if not listed or not all(isinstance(stream, Stream) for stream in listed):
        raise TilmError(f"{name} must hold streams; get one from load_stream or read_stream.")
    calendar = calendar or listed[0].calendar
    for stream in listed:
        if stream.calendar != calendar:
            raise TilmError(
                f"{stream!r} is not binned by {calendar.unit}; give all streams the same period."
            )
    return listed


def check_stream(name: str, stream: Any, calendar: Calendar | None = None) -> Stream:
    return check_streams(name, [stream], calendar)[0]
