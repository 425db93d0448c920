"""Formats with a tag at the start of each line: RIS, Web of Science, MEDLINE, EndNote, AMiner."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import rispy
from rispy.config import WOK_TAG_KEY_MAPPING

from tilm.reading.exports import EXPORTS
from tilm.reading.table import File, Table, check_rows, frame_of

RIS_SYNONYMS = {
    "title": ("title", "primary_title"),
    "year": ("year", "publication_year"),
    "venue": ("secondary_title", "journal_name", "alternate_title3", "alternate_title2"),
}
WOS_TAGS = {tag: tag for tag in [*WOK_TAG_KEY_MAPPING, "EA"]}  # as in the tabbed export


@dataclass(frozen=True)
class Tagged:
    """Entries are cut apart before they are parsed, so that a fault in one costs no other."""

    export: str
    start: str  # a pattern for the place where an entry starts
    parse: Callable[[str], dict[str, Any]]
    end: str = ""  # a pattern for an entry's last line, if the format has one

    def __call__(self, file: File) -> Iterator[Table]:
        # Where two exports were joined, the second one's byte order mark stands inside the file.
        text = re.sub(r"\r+\n?|\ufeff", "\n", file.text().read()).replace("\xa0", " ")
        preamble, *entries = re.split(self.start, text, flags=re.M)
        check_rows(len(entries))
        unreadable = self._without_a_start(preamble, entries) if self.end else []
        if entries and not re.search(self.end, entries[-1], flags=re.M):
            unreadable.append(f"entry {len(entries)}, which has no ER line")
            entries.pop()
        cells = frame_of(map(self.parse, entries))
        yield Table(cells, export=EXPORTS[self.export], unreadable=unreadable)

    def _without_a_start(self, preamble: str, entries: list[str]) -> list[str]:
        """An entry whose first line is damaged shows as one end too many."""
        ends = [len(re.findall(self.end, part, flags=re.M)) for part in [preamble, *entries]]
        lost = ["before entry 1"] * ends[0]
        for number, count in enumerate(ends[1:], start=1):
            lost += [f"after entry {number}"] * (count - 1)
        return lost


def _ris(entry: str) -> dict[str, Any]:
    entry = re.sub(r"^([A-Z][A-Z\d]) {1,2}- ?", r"\1  - ", entry, flags=re.M)
    record = rispy.loads(entry + "\nER  - ", skip_unknown_tags=True)[0]
    for name, synonyms in RIS_SYNONYMS.items():
        record[name] = next(filter(None, [record.pop(each, None) for each in synonyms]), None)
    return record


def _web_of_science(entry: str) -> dict[str, Any]:
    parser = rispy.WokParser(mapping=WOS_TAGS, skip_unknown_tags=True)
    return parser.parse(entry + "\nER")[0]


def _fields(tag: str, entry: str) -> dict[str, Any]:
    """The text after each tag, up to the next tag. Of a repeated tag, the first counts."""
    _, *pieces = re.split(tag, entry, flags=re.M)
    pairs = list(zip(pieces[::2], pieces[1::2], strict=True))
    return {name: " ".join(value.split()) for name, value in reversed(pairs)}


ris = Tagged("RIS", r"^(?:ER  - ?)?(?=TY {1,2}-)", _ris, end=r"^ER {1,2}-")
web_of_science = Tagged("Web of Science", r"^(?=PT [A-Z] *$)", _web_of_science, end=r"^ER\b")
medline = Tagged("MEDLINE", r"^(?=PMID- )", partial(_fields, r"^([A-Z]{2,4}) {0,2}- "))
endnote = Tagged("EndNote", r"^(?=%0 )", partial(_fields, r"^(%\S)(?: |$)"))
aminer = Tagged("AMiner", r"^(?=#\*)", partial(_fields, r"^(#(?:year|conf|citation|index|\S))"))
