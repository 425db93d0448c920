"""`tilm compare`: the built-in models on the streams in some files."""

import re
import sys
import warnings
from argparse import Namespace
from pathlib import Path
from typing import Any

from tilm.datasets.venues import VENUES, load_stream
from tilm.paper.streams import Stream
from tilm.reading.reader import read_streams
from tilm.study.compare import compare
from tilm.support.errors import TilmError
from tilm.support.outputs import draft_for

FOR_READING = ("period", "text", "time", "stream", "date_order", "encoding")
FOR_COMPARING = ("models", "protocols", "test_periods", "seeds", "seed", "epochs", "device")


def compare_files(arguments: Namespace) -> None:
    draft_for(arguments.out)  # a folder that will not do is refused before any fit
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: print(f"tilm: {message}", file=sys.stderr)
        streams = _read(arguments.files, _given(arguments, FOR_READING))
        print(*streams, sep="\n", flush=True)
        found = compare(streams, **_given(arguments, FOR_COMPARING))
    print(found)
    print(f"Wrote {found.save(arguments.out)}, with the tables and figures beside it")
    if found.failed:
        raise TilmError("Some fits failed, as the report tells; run this again to try only those.")


def _given(arguments: Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    values = {name: getattr(arguments, name) for name in names}
    for name in ("models", "protocols"):
        if values.get(name):
            values[name] = " ".join(values[name]).replace(",", " ").split()
    return {name: value for name, value in values.items() if value is not None}


def _read(files: list[str], options: dict[str, Any]) -> list[Stream]:
    streams = []
    for file in files:
        if file.lower() in VENUES and not Path(file).exists():
            streams.append(load_stream(file))
            continue
        try:
            streams += read_streams(file, **options).values()
        except TilmError as error:
            message = re.sub(rf"\b({'|'.join(FOR_READING)})=", _as_option, str(error))
            raise TilmError(message) from error
    names = [stream.name for stream in streams]
    for name in names:
        if names.count(name) > 1:
            raise TilmError(f"Two streams are named {name!r}; rename a file, or join the two.")
    return streams


def _as_option(argument: re.Match) -> str:
    return f"--{argument[1].replace('_', '-')} "
