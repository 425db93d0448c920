"""Which parser a file gets. Its content decides, since almost any export may end in .txt."""

import re
from collections.abc import Callable, Iterator

from tilm.reading import tagged
from tilm.reading.bibtex import bibtex
from tilm.reading.exports import key
from tilm.reading.nested import ASSIGNMENT, json_records, xml_records
from tilm.reading.sheets import delimited, header_of, parquet, workbook
from tilm.reading.table import HEADER_ROWS, File, NotRead, Table, not_read
from tilm.support.errors import TilmError

Parser = Callable[[File], Iterator[Table]]

ENDINGS: dict[str, Parser | None] = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], delimited),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], workbook),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], json_records),
    **dict.fromkeys([".xml", ".rss", ".atom"], xml_records),
    **dict.fromkeys([".bib", ".bibtex"], bibtex),
    ".parquet": parquet,
    ".ris": tagged.ris,
    ".ciw": tagged.web_of_science,
    ".nbib": tagged.medline,
    ".enw": tagged.endnote,
    ".txt": None,
}
PACKED = (".tar", ".tgz", ".7z", ".rar", ".zst", ".zip")


def _refusing(kind: str) -> Parser:
    def refuse(file: File) -> Iterator[Table]:
        raise not_read(kind)

    return refuse


# What each kind of text looks like. The sign that comes first in the file counts.
SIGNS: dict[str, Parser] = {
    r"(?i)\A\s*(<\?xml[^>]*>\s*)?<(!doctype html|html)": _refusing("a web page (HTML)"),
    r"\A%PDF": _refusing("a PDF file"),
    r"\A\{\\rtf": _refusing("an RTF document"),
    r"\A\s*<[?!\w]": xml_records,
    rf'\A\s*({ASSIGNMENT})?(\[\s*)*(\{{\s*"|\])': json_records,
    r"^\s*@\w+\s*\{": bibtex,
    r"^TY {1,2}- ": tagged.ris,
    r"^PT [A-Z] *\r?$": tagged.web_of_science,
    r"^PMID- ": tagged.medline,
    r"^%0 \w": tagged.endnote,
    r"^#\*.*\n#[@tyc]": tagged.aminer,
    r"^RT \w.*\n[A-Z][A-Z\d] ": _refusing("RefWorks' tagged format"),
}


def parser_for(file: File, ending: str) -> Parser:
    by_ending = ENDINGS.get(ending)
    if by_ending in (workbook, parquet):
        return by_ending
    if ending in PACKED:
        raise TilmError(f"A {ending} archive is not read here; unpack it, and give the folder.")
    if by_ending is delimited and _is_table(file):
        return delimited
    start = re.sub(r"\r\n?", "\n", file.start)
    found = {sign: re.search(sign, start, re.M) for sign in SIGNS}
    places = {sign: match.start() for sign, match in found.items() if match}
    if places:
        return SIGNS[min(places, key=places.__getitem__)]
    if by_ending:
        return by_ending
    if _is_table(file):
        return delimited
    raise NotRead(
        f"This {ending or 'unnamed kind of'} file is in no format that is read. If it is a table, "
        f"name its columns with text= and time=; it starts {start.strip()[:60]!r}."
    )


def _is_table(file: File) -> bool:
    lines = file.start.splitlines()[:HEADER_ROWS]
    return header_of(file) is not None or any(key(line) in file.known for line in lines)
