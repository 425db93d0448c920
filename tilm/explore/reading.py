"""Notebook 11's parameters, and errors that speak of those."""

import re
from pathlib import Path
from typing import Any

import stopwordsiso
from IPython import get_ipython

from tilm.paper.stop_words import StopWords
from tilm.paper.streams import Stream
from tilm.reading.reader import read_stream, read_streams
from tilm.support.errors import TilmError

COLUMN_OPTION = re.compile(r"(?<![\w'\"])(text|time|stream)=")


def short_errors() -> None:
    """From now on, this kernel shows a `TilmError` as its message alone."""

    def show(shell: Any, kind: type, error: Exception, *_: Any, **__: Any) -> None:
        shell.showtraceback((kind, error, None), exception_only=True)

    shell = get_ipython()
    if shell:
        shell.set_custom_exc((TilmError,), show)


def read_own_file(
    data: str | Path,
    period: str = "auto",
    text_column: str = "",
    time_column: str = "",
    stream_column: str = "",
    date_order: str = "",
    encoding: str = "",
) -> dict[str, Stream]:
    """`read_streams`, with an empty text for "not given". A stream column "none" gives one."""
    given = {
        "text": text_column,
        "time": time_column,
        "date_order": date_order,
        "encoding": encoding,
    }
    # papermill makes a number of a column that is named 2.
    options: dict[str, Any] = {name: str(value) for name, value in given.items() if value != ""}
    try:
        if str(stream_column).lower() == "none":
            whole = read_stream(data, period, **options)
            return {whole.name: whole}
        return read_streams(data, period, stream=str(stream_column) or None, **options)
    except TilmError as error:
        raise TilmError(COLUMN_OPTION.sub(r"\1_column=", str(error))) from None


def stop_words_in(parameter: str) -> StopWords:
    """A language's code, or words to add to the usual ones, such as "says, new"."""
    parameter = str(parameter).strip()
    if stopwordsiso.has_lang(parameter.lower()):
        return parameter
    return parameter.replace(",", " ").split() or None
