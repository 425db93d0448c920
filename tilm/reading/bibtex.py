"""BibTeX: entries with their macros, cross-references and LaTeX resolved."""

import html
import logging
import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import Any

from tilm.reading.exports import EXPORTS, key
from tilm.reading.table import File, Table, frame_of

INHERITED = ("year", "month", "day", "date", "booktitle", "journal")
VENUES = ("venue", "booktitle", "journal", "journaltitle")


def bibtex(file: File) -> Iterator[Table]:
    entries, unreadable = _entries(file.text().read())
    by_key = {name.lower(): fields for name, fields in entries}
    export = EXPORTS["BibTeX"]
    wanted = {"kind", *map(key, export.all_fields()), *map(key, file.chosen)}
    records = []
    for _, fields in entries:
        parent = by_key.get(fields.get("crossref", "").lower())
        if parent:
            volume = {"booktitle": parent.get("title", "")} | parent
            fields = {name: volume[name] for name in INHERITED if name in volume} | fields
        fields["venue"] = next(filter(None, map(fields.get, VENUES)), "")
        # Decoding is slow, so the other fields keep only their names.
        decoded = {name: plain_text(fields[name]) for name in fields if key(name) in wanted}
        records.append(dict.fromkeys(fields) | decoded)
    yield Table(frame_of(records), export=export, unreadable=unreadable)


def _entries(text: str) -> tuple[list[tuple[str, dict[str, str]]], list[str]]:
    """Each entry's key and fields, and the places of those that cannot be parsed."""
    import bibtexparser
    from bibtexparser.model import Entry, ParsingFailedBlock, String

    logging.getLogger("bibtexparser").setLevel(logging.ERROR)  # the report says it better
    entries, unreadable = [], []
    macros: dict[str, str] = {}
    for block in bibtexparser.parse_string(text, parse_stack=[]).blocks:
        # An entry with a repeated key or field is set aside by the parser, but is still whole.
        whole: Any = getattr(block, "ignore_error_block", None) or block
        if isinstance(whole, String):
            macros[whole.key.lower()] = _value(whole.value, macros)
        elif isinstance(whole, Entry):
            fields = {f.key.lower(): _value(f.value, macros) for f in reversed(whole.fields)}
            entries.append((whole.key, fields | {"kind": whole.entry_type}))
        elif isinstance(block, ParsingFailedBlock):
            unreadable.append(f"line {(block.start_line or 0) + 1}")
    return entries, unreadable


def _value(written: str, macros: dict[str, str]) -> str:
    """A value is pieces joined by #: each in braces or quotes, or a number, or a macro."""
    pieces = [piece.strip() for piece in _pieces(written)]
    return "".join(
        piece[1:-1] if piece.startswith(('"', "{")) else macros.get(piece.lower(), piece)
        for piece in pieces
    )


def _pieces(written: str) -> Iterator[str]:
    start, depth, quoted = 0, 0, False
    marks = re.finditer(r'\\.|[{}"#]', written) if "#" in written else ()
    for mark in marks:
        if mark[0] in "{}":
            depth += 1 if mark[0] == "{" else -1
        elif mark[0] == '"' and depth == 0:
            quoted = not quoted
        elif mark[0] == "#" and depth == 0 and not quoted:
            yield written[start : mark.start()]
            start = mark.end()
    yield written[start:]


@cache
def _decoder() -> Any:
    from pylatexenc.latex2text import LatexNodes2Text

    return LatexNodes2Text()


def plain_text(field: str) -> str:
    text = re.sub(r"(?<!\\)~|(?<=\w)\\_", " ", html.unescape(field))
    # The decoder would drop these with their arguments.
    text = re.sub(r"\\(mbox|texttt|textsf|textup|textmd)\b|\\((?:La)?TeX)\b", r"\2", text)
    text = re.sub(r"\\unicode\{(\d{1,6})\}", lambda code: chr(int(code[1])), text)
    for _ in range(2):  # dblp escapes once more the LaTeX that authors typed
        if "\\" not in text:  # most fields; the decoder is slow
            text = re.sub("[{}]", "", text)
            break
        # A bare % would start a comment, and a bare & would vanish.
        text = _decoder().latex_to_text(re.sub(r"(?<!\\)([%&])", r"\\\1", text))
        if re.search(r"\$|\\\(|\\backslash|\\textbackslash", field):
            text = re.sub(r"[_^]", "", text)  # flatten formulas: L_1 is L1
    return " ".join(unicodedata.normalize("NFC", text).split())
