"""Each source's export loads with no option, and nothing in one is misread in silence."""

import bz2
import html
import json
import zipfile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tilm
from tests.exports import BY_DAY, BY_MONTH, BY_YEAR, EXPORTS, OUTBOX, TEXTS, VENUES
from tests.test_reading import rows_of, saved
from tilm.reading import sources
from tilm.reading import table as limits

pytestmark = pytest.mark.filterwarnings("ignore::tilm.DroppedRowsWarning")
PHRASES = st.lists(st.text("abcXYZé5", min_size=1, max_size=6), min_size=1, max_size=5).map(
    " ".join
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    return lambda name, content, **options: tilm.read_stream(
        saved(folder, name, content), **options
    )


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize("name", EXPORTS)
def test_every_export_loads_with_no_option(name, newline, read):
    stream = read(name, EXPORTS[name].replace("\r\n", "\n").replace("\n", newline))
    assert rows_of(stream) == [(2019, TEXTS[0]), (2021, TEXTS[1])]
    assert stream.report.rows_read == stream.report.rows_kept == 2
    assert stream.report.columns.keys() == {"text", "time"}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_is_known_by_its_content_and_is_as_exact_as_its_dates(name, read):
    if name in BY_YEAR:
        with pytest.raises(tilm.TilmError, match="too coarse to bin by month"):
            read("export.txt", EXPORTS[name], period="month")
        return
    period, expected = ("day", "-03-05") if name in BY_DAY else ("month", "-03")
    periods = read("export.txt", EXPORTS[name], period=period).frame["period"]
    assert periods.astype(str).tolist() == ["2019" + expected, "2021" + expected]


@pytest.mark.parametrize("name", BY_YEAR | BY_MONTH)
def test_a_bibliography_splits_by_venue(name, tmp_path):
    assert set(tilm.read_streams(saved(tmp_path, name, EXPORTS[name]))) == set(VENUES)


def test_the_report_names_the_fields(read):
    assert read("a.json", BY_DAY["twitter-v1.jsonl"]).report.columns == {
        "text": ["extended_tweet.full_text"],
        "time": ["created_at"],
    }
    assert read("a.txt", BY_MONTH["wos-early-access.txt"]).report.columns["time"] == ["EA"]


def test_a_nested_field_can_be_chosen(read):
    line = json.dumps({"text": "short", "year": 2026, "a": {"b": "long", "on": 2019}})
    assert rows_of(read("a.jsonl", line, text="a.b", time="a.on")) == [(2019, "long")]


@pytest.mark.parametrize(
    "files",
    [
        {"data/tweets.js": BY_DAY["tweets.js"], "data/like.js": "x", "assets/README.txt": "x"},
        {"outbox.json": OUTBOX, "actor.json": "{}", "likes.json": "{}"},
        {"posts.csv": BY_DAY["reddit-posts.csv"], "post_votes.csv": "id,direction\na,up\n"},
        {"a/result.json": BY_DAY["telegram-chat.json"], "a/photos/1.jpg": "x", "a/b.txt": "x"},
        {"papers_0.txt": BY_YEAR["oag.txt"], "__MACOSX/._papers_0.txt": "x", "a.pdf": "x"},
    ],
    ids=["twitter", "mastodon", "reddit", "telegram", "oag"],
)
def test_a_whole_archive_zipped_or_not(files, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
        archive.extractall(tmp_path / "a")
    for source in ("a.zip", "a"):
        stream = tilm.read_stream(tmp_path / source)
        assert stream.texts == TEXTS and stream.report.skipped
    monkeypatch.setattr(sources, "MAX_BYTES", 50)
    with pytest.raises(tilm.TilmError, match=r"a\.zip: It holds more than"):
        tilm.read_stream(tmp_path / "a.zip")


def test_in_a_folder_other_kinds_are_passed_over_and_told(tmp_path):
    for name, content in {"a.ris": BY_YEAR["joined.ris"], "b.xml": "<a/>", "c.txt": "Hi"}.items():
        saved(tmp_path, name, content)
    stream = tilm.read_stream(tmp_path)
    assert stream.texts == TEXTS and stream.report.skipped == ["b.xml", "c.txt"]


def test_other_compression(read):
    assert (
        read("a.ndjson.bz2", bz2.compress(BY_DAY["reddit-comments.ndjson"].encode())).texts == TEXTS
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.pdf", b"%PDF-1.7\n" + bytes(range(256)), "(?i)pdf"),
        ("a.csv", "<!DOCTYPE html>\n<html><p>Are you a robot?</html>", "HTML"),
        ("a.rtf", r"{\rtf1\ansi A list}", "RTF"),
        (
            "a.xml",
            '<?xml version="1.0"?><modsCollection><mods/></modsCollection>',
            "modsCollection",
        ),
        ("a.txt", "RT Journal Article\nT1 Owls\nYR 2019\n", "RefWorks"),
        ("a.yaml", "- title: Owls, barns\n  year: 2019\n", r"\.yaml file is in no format"),
        ("a.txt", 'Owls, "barns" and\n"more', r"\.txt file is in no format"),
        ("a.zst", b"\x28\xb5\x2f\xfd\0", "unpack it"),
        ("a.zip", b"PK", "not a zip file"),
        ("a.json", BY_MONTH["openalex.json"][:-40], "JSON is broken or cut short"),
        ("a.json", '{"results": []}', "holds no records"),
        ("a.xml", BY_YEAR["dblp.xml"][:-40], "XML is broken or cut short"),
    ],
    ids=range(12),
)
def test_a_format_that_is_not_read_is_named(name, content, message, read):
    with pytest.raises(tilm.TilmError, match=message) as refusal:
        read(name, content)
    assert "quotation mark" not in str(refusal.value)


def test_xml_expands_no_entity_and_keeps_the_limits(read, tmp_path, monkeypatch):
    outside = saved(tmp_path, "outside.txt", "private").as_uri()
    entities = f'<!ENTITY out SYSTEM "{outside}"><!ENTITY a "ha"><!ENTITY b "&a;&a;&a;">'
    record = "<article><title>M&uuml;ll &out; &b;</title><year>2019</year></article>"
    content = f"<!DOCTYPE dblp [{entities}]><dblp>{record * 3}</dblp>"
    assert read("a.xml", content).texts == ("Müll &out; &b;",) * 3
    monkeypatch.setattr(limits, "MAX_TEXTS", 2)
    with pytest.raises(tilm.TilmError, match="more than 2 rows"):
        read("a.xml", content)


def test_bibtex_follows_crossref_joins_pieces_and_reads_a_tie_as_a_space(tmp_path):
    content = r"""
    @string{on = "On "}  @string{both = on # {bees}}
    @inproceedings{a, title = both # " and~C\# " # {{moths} # 1}, crossref = {Volume}}
    @inproceedings{b, title = {Se\~{n}or~Owl}, year = 2020, crossref = "volume"}
    @proceedings{volume, title = {Roof Notes}, year = 2019}
    """
    streams = tilm.read_streams(saved(tmp_path, "a.bib", content))
    assert rows_of(streams["Roof Notes"]) == [
        (2019, "On bees and C# moths # 1"),
        (2020, "Señor Owl"),
    ]


@given(st.lists(st.tuples(PHRASES, st.sampled_from(['"%s"', "{%s}", '"{%s}"'])), min_size=1))
def test_bibtex_pieces_join_however_they_are_enclosed(read, pieces):
    title = " # ".join(enclosure % f"{phrase}#" for phrase, enclosure in pieces)
    stream = read("a.bib", f"@misc{{a, year = 2019, title = {title}}}", encoding="utf-8")
    assert stream.texts == ("".join(f"{phrase}#" for phrase, _ in pieces),)


@given(
    st.lists(PHRASES, min_size=1, max_size=4),
    st.sampled_from(
        [
            ("TY  - JOUR\nTI  - {}\nPY  - 2019\nER  - ", "\n"),
            ("PT J\nTI {}\nPY 2019\nER\n", "\n   "),
            ("PMID- 1\nTI  - {}\nDP  - 2019\n", "\n      "),
            ("%0 Book\n%T {}\n%D 2019\n", "\n"),
        ]
    ),
    st.sampled_from(["", "\n", "\ufeff", "\n\n\ufeff"]),
)
def test_joined_and_wrapped_entries_lose_nothing(read, titles, layout, between):
    entry, wrap = layout
    content = between.join(entry.format(title.replace(" ", wrap)) for title in titles)
    assert list(read("a.txt", content, encoding="utf-8").texts) == titles


@pytest.mark.parametrize("damaged", [0, 1, 2])
def test_an_entry_without_its_start_is_counted(read, damaged):
    entries = [f"TY  - JOUR\nTI  - Bees\nPY  - {year}\nER  - \n" for year in (2019, 2020, 2021)]
    entries[damaged] = entries[damaged].replace("TY  -", "TY  –")
    stream = read("a.ris", "".join(entries))
    assert (stream.report.rows_read, stream.report.rows_dropped) == (3, 1)
    assert 2019 + damaged not in stream.numbers


def test_an_entry_without_its_end_does_not_swallow_the_next(read):
    content = "TY  - JOUR\nTI  - Bees\nPY  - 2019\nTY  - JOUR\nTI  - Owls\nPY  - 2021\nER  - \n"
    assert rows_of(read("a.ris", content)) == [(2019, "Bees"), (2021, "Owls")]


@given(
    st.lists(st.text('ab|;\t," ', max_size=12).map("a{}b".format), min_size=1),
    st.sampled_from(",;\t|"),
)
def test_a_plain_header_wins_over_a_guessed_separator(read, titles, separator):
    content = pd.DataFrame({"year": 2019, "title": titles}).to_csv(sep=separator, index=False)
    assert list(read("a.csv", content).texts) == titles


def test_an_abstract_is_not_taken_for_a_title(read):
    with pytest.raises(tilm.TilmError, match="'Titel', 'Abstract' could each be the text"):
        read("a.csv", "Titel,Abstract,Year\nOwls,Short.,2019\n")
    untitled = read("a.csv", BY_MONTH["openalex.csv"].replace(TEXTS[0], ""))
    assert untitled.texts == TEXTS[1:] and list(untitled.report.dropped) == ["no words"]


def test_the_year_of_record_wins_in_a_bibliography(read):
    content = "timestamp,date,doi,title,year\n2026-01-02,2019-12-20,x,Owls,2020\n"
    assert rows_of(read("a.csv", content)) == [(2020, "Owls")]
    assert str(read("a.csv", content, period="month").periods[0]) == "2019-12"


def texts_of(*texts):
    return tilm.read_stream(pd.DataFrame({"year": 2019, "text": texts}))


def test_placeholders_are_dropped_and_counted():
    stream = texts_of("[deleted]", "[removed]", "[ Removed by Reddit ]", "I deleted [it]")
    assert stream.texts == ("I deleted [it]",)
    assert len(stream.report.dropped["a placeholder for a missing text"]) == 3


def test_markup_goes_and_what_only_looks_like_it_stays():
    marked = "<p>One</p><p>t<b>w</b>o<br>H<sub>2</sub>O &lt;3</p><script>x()</script>"
    plain = ("vector<int> and the <div> element", "R&D; a < b > c", "?a=1&section=2&copy=3")
    assert texts_of(marked, *plain).texts == ("One two H2O <3", *plain)


@given(st.text("ab<>&/;p\"'é", max_size=20).map("a{}b".format))
def test_any_text_survives_being_wrapped_in_html(text):
    assert texts_of(f"<p><span class='x'>{html.escape(text)}</span></p>").texts == (text,)
