"""Records inside JSON and XML. A nested field gets a dotted name, as in `titles.title`."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import pandas as pd

from tilm.reading import exports
from tilm.reading.exports import ENVELOPES, EXPORTED_FIELDS, EXPORTS, key
from tilm.reading.table import MAX_COLUMNS, File, NotRead, Table, frame_of, not_read
from tilm.support.errors import TilmError

JSON = json.JSONDecoder(strict=False)  # a line break inside a text does no harm
ASSIGNMENT = r"[\w.]+\s*=\s*(?=\[)"  # Twitter's archive: window.YTD.tweets.part0 = [
BEFORE_A_DOCUMENT = re.compile(rf"[\s;\ufeff]*(?:{ASSIGNMENT})?")

DBLP_RECORDS = "article inproceedings proceedings incollection book phdthesis mastersthesis"
XML_KINDS = {  # the outermost element -> the export, and the elements that are its records
    "dblp": ("dblp", DBLP_RECORDS),
    "dblpperson": ("dblp", DBLP_RECORDS),
    "result": ("dblp", "info"),
    "rss": ("feed", "item"),
    "RDF": ("feed", "item"),
    "feed": ("feed", "entry"),
    "xml": ("EndNote", "record"),
}
UNDEFINED_ENTITY = re.compile(r"&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)")


def json_records(file: File) -> Iterator[Table]:
    """JSON Lines, a list of objects, or an object with such a list inside it."""
    unreadable: list[str] = []
    if _is_json_lines(file):
        items = _each_line(file, unreadable)
    else:
        documents = list(_documents(file.text().read()))
        if len(documents) == 1 and _is_by_column(documents[0]):
            yield Table(pd.DataFrame(documents[0], dtype=object))
            return
        items = (item for document in documents for item in _inside(document))
    names: dict[str, None] = {}
    cells = frame_of(_slim(_records(items), file, names, unreadable))
    if not names and not unreadable:  # such as the last page of results
        raise NotRead("The JSON holds no records; export it again.")
    # The other fields keep their names, which show the export and help in messages.
    others = [name for name in islice(names, MAX_COLUMNS) if name not in cells]
    yield Table(cells.reindex(columns=[*cells, *others]), unreadable=unreadable)


def _is_json_lines(file: File) -> bool:
    first_lines = list(islice(filter(str.strip, file.text()), 3))
    if len(first_lines) < 2 or first_lines[0].rstrip().endswith(("[", "{")):
        return False
    for line in first_lines:
        with suppress(ValueError):
            return isinstance(_decoded(line), dict)
    return False


def _decoded(line: str) -> Any:
    return JSON.decode(line.strip("\ufeff, \t\r\n"))


def _each_line(file: File, unreadable: list[str]) -> Iterator[Any]:
    for number, line in enumerate(file.text(), start=1):
        try:
            if line.strip():
                yield _decoded(line)
        except ValueError:
            unreadable.append(f"line {number}")


def _documents(text: str) -> Iterator[Any]:
    """The one document, or each of several pages of results that were joined."""
    text = re.sub(r'" ?: NumberInt\((-?\d+)\)', r'": \1', text)  # AMiner's dumps from MongoDB
    end = 0
    while True:
        gap = BEFORE_A_DOCUMENT.match(text, end)
        if gap is None or gap.end() == len(text):
            return
        try:
            document, end = JSON.raw_decode(text, gap.end())
        except json.JSONDecodeError as error:
            raise TilmError(
                f"The JSON is broken or cut short at line {error.lineno:,} ({error.msg}); "
                "export it again."
            ) from error
        yield document


def _is_by_column(document: Any) -> bool:
    """As pandas writes a table: {"year": {"0": 2019, ...}, "title": {"0": "...", ...}}."""
    if not _is_record(document):
        return False
    return all(isinstance(cells, dict | list) for cells in document.values()) and (
        len(set(map(len, document.values()))) == 1
    )


def _is_record(item: Any) -> bool:
    names = set(map(key, item)) if isinstance(item, dict) else set()
    return not names.isdisjoint(exports.TEXTS) and not names.isdisjoint(exports.TIMES)


def _inside(document: Any) -> list[Any]:
    """An outermost object may have a title of its own, and keep its records under any name."""
    if not isinstance(document, dict):
        return [document]
    inner = _enveloped(document)
    if inner and not _is_record(document):
        return inner
    holders = [
        value
        for value in document.values()
        if any(map(_is_record, value if isinstance(value, list) else [value]))
    ]
    is_one_record = _is_record(document) and not inner
    return holders if holders and not is_one_record else [document]


def _enveloped(item: dict[str, Any]) -> list[Any]:
    """The objects and lists of objects under the keys that sources keep records under."""
    if ENVELOPES.isdisjoint(item):
        return []
    inner = [value for name, value in item.items() if name in ENVELOPES]
    return [value for value in inner if value == [] or isinstance(_first(value), dict)]


def _first(value: Any) -> Any:
    return value[0] if isinstance(value, list) and value else value


def _records(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        inner = _enveloped(item) if isinstance(item, dict) else []
        if isinstance(item, list):
            yield from _records(item)
        elif inner and not _is_record(item):
            yield from _records(inner)
        else:
            yield item


def _slim(
    records: Iterable[Any], file: File, names: dict[str, None], unreadable: list[str]
) -> Iterator[dict[str, Any]]:
    """Of each record, only the fields that may be used."""
    wanted = file.known.union(map(key, EXPORTED_FIELDS))
    paths = [name.split(".") for name in sorted({*EXPORTED_FIELDS, *file.chosen}) if "." in name]
    outermost = {path[0] for path in paths}
    for number, record in enumerate(records, start=1):
        if not isinstance(record, dict):
            unreadable.append(f"item {number}")
            continue
        names.update(dict.fromkeys(record))
        slim = {name: record[name] for name in record if key(name) in wanted}
        for name in outermost.intersection(record):
            slim.pop(name, None)  # a whole retweet, say; the paths take what is needed of it
            if key(name) in file.known:
                slim[name] = record[name]
            found = {".".join(path): _dig(record, path) for path in paths if path[0] == name}
            slim |= {path: value for path, value in found.items() if value is not None}
        yield slim


def _dig(value: Any, path: list[str]) -> Any:
    for step in path:
        value = _first(value)
        value = value.get(step) if isinstance(value, dict) else None
    return value


def xml_records(file: File) -> Iterator[Table]:
    from lxml import etree

    # No DTD is read and no entity is expanded. So dblp's &uuml; stays in the text, for `markup`.
    content = UNDEFINED_ENTITY.sub("&amp;", file.text().read().lstrip()).encode()
    events = etree.iterparse(
        io.BytesIO(content),
        ("start", "end"),
        encoding="utf-8",
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    try:
        root = _local_name(next(events)[1])
        export, tags = XML_KINDS.get(root, ("", ""))
        cells = frame_of(_xml_fields(events, tags.split(), file) if export else [])
    except etree.XMLSyntaxError as error:
        raise TilmError(f"The XML is broken or cut short ({error.msg}); save it again.") from error
    if cells.empty:
        raise not_read(f"XML in <{root}> without the records of dblp, EndNote, RSS or Atom")
    yield Table(cells, export=EXPORTS[export])


def _local_name(element: Any) -> str:
    return element.tag.rpartition("}")[2]


def _xml_fields(events: Iterable[Any], tags: list[str], file: File) -> Iterator[dict[str, Any]]:
    paths = [name for name in sorted({*EXPORTED_FIELDS, *file.chosen}) if "." in name]
    wanted = file.known.union(map(key, EXPORTED_FIELDS))
    for event, record in events:
        if event != "end" or _local_name(record) not in tags:
            continue
        fields = {_local_name(child): child for child in reversed(record)}  # the first one counts
        for path in paths:
            if path.partition(".")[0] in fields:
                fields[path] = record.find("{*}" + path.replace(".", "/{*}"))
        yield {
            name: "".join(field.itertext()) if key(name) in wanted else None
            for name, field in fields.items()
            if field is not None
        }
        record.clear()
