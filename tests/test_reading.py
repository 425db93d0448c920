import datetime as dt
import gzip
import html
import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tilm
from tilm.reading import sources
from tilm.reading import table as limits

ROWS = [
    (2014, "Café culture, in Zürich’s web"),
    (2014, 'The "drop-in" model; 5% & more'),
    (2016, "NA"),
]
FRAME = pd.DataFrame(ROWS, columns=["year", "title"])
CSV = FRAME.to_csv(index=False)


def table(separator, header, *cells):
    """`cells` are templates for the year and the title."""
    rows = [[cell.format(year=year, title=title) for cell in cells] for year, title in ROWS]
    return pd.DataFrame(rows, columns=header).to_csv(sep=separator, index=False)


WOS = "PT\tAU\tTI\tSO\tAB\tPD\tPY\tDA\r\n" + "".join(
    f'J\tX\t{t}\tWWW\t"Open\tMAR 5\t{y}\t2026-01-01\t\r\n' for y, t in ROWS
)
OAG = "".join(
    json.dumps({"title": t, "year": y, "abstract": "a", "venue": v}) + "\n\n"
    for (y, t), v in zip(ROWS, ["WWW", {"raw": "www"}, {"name": "KDD"}], strict=True)
)
BIBTEX = r"""
@string{www = "WWW"}
@inproceedings{a, Title = {Caf{\'e} culture,
   in Z&uuml;rich’s {web}}, YEAR = 2014, month = mar, booktitle = www, ee = {x}, ee = {y}}
@article{b, title = {The "drop-in" model; 5% & more}, year = "2014", journal = {X}, abstract = {a}}
@article{b, title = "NA", year = "2016"}
"""
RIS = "".join(
    f"TY  - JOUR\r\n{tag}  - {t}\r\nAB  - a\r\nPY  - {y}///\r\nER  - \r\n\r\n"
    for (y, t), tag in zip(ROWS, ["TI", "T1", "TI"], strict=True)
)
FILES = {
    "plain.csv": CSV.encode(),
    "excel.CSV": table(";", [" Year", "TITLE "], "{year}.0", " {title}")
    .replace("\n", "\r\n")
    .encode("cp1252"),
    "titled.csv": f"My titles\nsaved on 2 May, 2020\n\n{CSV}\n,\n".encode("utf-8-sig"),
    "tabs.tsv": table("\t", ["date", "text"], "3 March {year}", "{title}").encode("utf-16"),
    "scopus.csv": table(
        ",",
        ["Authors", "Title", "Year", "Abstract", "Source"],
        "X",
        "{title}",
        "{year}",
        "a",
        "Scopus",
    ).encode("utf-8-sig"),
    "zotero.csv": table(
        ",",
        ["Publication Year", "Author", "Title", "Abstract Note", "Date", "Date Added"],
        "{year}",
        "X",
        "{title}",
        "a",
        "{year}-05",
        "2026-01-01 10:00:00",
    ).encode(),
    "savedrecs.txt": WOS.encode("utf-8-sig"),
    "savedrecs16.txt": WOS.encode("utf-16"),
    "oag.txt": OAG.encode(),
    "oag.jsonl.gz": gzip.compress(OAG.encode()),
    "list.json": FRAME.to_json(orient="records").encode(),
    "crossref.json": FRAME.assign(title=[[title] for _, title in ROWS]).to_json(orient="records"),
    "a.parquet": FRAME.set_index("year").to_parquet(),
    "words.parquet": FRAME.assign(title=FRAME["title"].str.split()).to_parquet(),
    "a.bib": BIBTEX.encode(),
    "a.ris": RIS.encode("utf-8-sig"),
}


def rows_of(stream):
    return list(stream.frame.itertuples(index=False, name=None))


def saved(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def periods(times, period="month", **options):
    frame = pd.DataFrame({"date": times, "text": "a"})
    return [str(p) for p in tilm.read_stream(frame, period, **options).frame["period"]]


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_stream(name, tmp_path):
    stream = tilm.read_stream(saved(tmp_path, name, FILES[name]))
    assert rows_of(stream) == ROWS and not stream.report.dropped
    assert stream.name == name.split(".")[0] and stream.counts.tolist() == [2, 0, 1]


def test_a_workbook_with_a_title_and_a_sheet_of_notes(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame(["notes"]).to_excel(book, sheet_name="about", header=False, index=False)
        FRAME.assign(year=pd.to_datetime(FRAME["year"].astype(str))).to_excel(
            book, sheet_name="data", startrow=3, startcol=1, index=False
        )
    with pytest.warns(tilm.DroppedRowsWarning, match="sheet about"):
        assert rows_of(tilm.read_stream(tmp_path / "a.xlsx")) == ROWS


def test_a_folder(tmp_path):
    for name in ("plain.csv", "savedrecs16.txt", "a.ris"):
        saved(tmp_path, name, FILES[name])
    saved(tmp_path, ".DS_Store", b"\0\1")
    saved(tmp_path, "notes.md", "# hello")
    with pytest.warns(tilm.DroppedRowsWarning, match=r"Not read: 'notes\.md'"):
        assert sorted(rows_of(tilm.read_stream(tmp_path))) == sorted(ROWS * 3)


def test_a_stream_column_splits(tmp_path):
    streams = tilm.read_streams(saved(tmp_path, "oag.txt", OAG))
    assert {name: rows_of(stream) for name, stream in streams.items()} == {
        "WWW": ROWS[:2],
        "KDD": ROWS[2:],
    }
    assert list(tilm.read_streams(saved(tmp_path, "mine.csv", CSV))) == ["mine"]
    scopus = FRAME.assign(**{"Source title": list("aab"), "Source": "Scopus"})
    assert list(tilm.read_streams(scopus)) == ["a", "b"]
    assert list(tilm.read_streams(FRAME.assign(Desk=list("aab")), stream="desk")) == ["a", "b"]


@pytest.mark.parametrize(
    "time",
    [
        "2014-03-25", "2014/3/25", "20140325", 20140325.0, "25/03/2014", "3/25/14", "25.03.2014",
        "25 Mar 2014", "March 25th, 2014", "25-Mar-14", "2014-03-24T23:30:00-02:00",
        "2014-03-26 01:00+0300", "3/25/2014 12:10 AM", "Tue Mar 25 20:19:24 +0000 2014",
        "Mon, 24 Mar 2014 22:00:00 EST", 1395748800, "1395748800000", dt.date(2014, 3, 25),
        pd.Timestamp("2014-03-26 03:00", tz="Asia/Tokyo"), pd.Period("2014-03-25"),
        "2014032510", "201403251015", 20140325101500, "20140325T101500Z",
        "2014-03-25 23:59:59.999", "2014-03-25t10:15:00z",
    ],
    ids=str,
)  # fmt: skip
def test_spellings_of_a_day(time):
    assert periods([time], "day") == ["2014-03-25"]


def test_a_time_without_a_zone_is_in_utc_whatever_stands_before_it():
    assert (
        periods(["2014-03-25T12:00:00-08:00", "2014-03-25T23:00:00"], "day") == ["2014-03-25"] * 2
    )


def test_coarser_spellings():
    assert periods(["2014-03", "03/2014", "March 2014", "201403", "2014/03//"]) == ["2014-03"] * 5
    assert periods(["2014Q1", "Q1 2014", "2014-W10"], "quarter") == ["2014Q1"] * 3
    parts = pd.DataFrame({"Year": [2014, 2014], "Month": ["3", "Apr"], "text": "a"})
    assert tilm.read_stream(parts, "month").periods.astype(str).tolist() == ["2014-03", "2014-04"]


@given(
    st.lists(
        st.datetimes(dt.datetime(1975, 1, 1), dt.datetime(1975, 3, 1)), min_size=1, max_size=5
    ),
    st.sampled_from(["%Y-%m-%dT%H:%M:%SZ", "%d %B %Y, %I:%M %p", "%a %b %d %H:%M:%S +0000 %Y"]),
    st.sampled_from([("month", "M"), ("week", "W"), ("day", "D"), ("hour", "h")]),
)
def test_times_fall_where_pandas_puts_them(times, spelling, unit):
    times = sorted([*times, dt.datetime(1975, 2, 1, 13, 5)])
    assert periods([time.strftime(spelling) for time in times], unit[0]) == [
        str(pd.Period(t, unit[1])) for t in times
    ]


@pytest.mark.parametrize("period", ["year", "quarter", "month", "week", "day"])
def test_a_streams_own_frame_reads_back(period):
    stream = tilm.Stream(["2014-03-25", "2015-01-01"], ["a", "b"], period)
    assert tilm.read_stream(stream.frame, period).frame.equals(stream.frame)


def test_day_and_month_are_never_guessed():
    with pytest.raises(tilm.TilmError, match=r"'01/02/2014' could have .* date_order='dmy'"):
        periods(["01/02/2014"])
    with pytest.raises(tilm.TilmError, match="has both"):
        periods(["13/02/2014", "02/13/2014"])
    assert periods(["01/02/2014"], date_order="MDY") == ["2014-01"]
    assert periods(["01/02/2014", "13/02/2014"]) == ["2014-02"] * 2
    assert periods(["01/02/2014"], "year") == ["2014"]  # either way


@pytest.mark.parametrize(
    ("time", "period"),
    [(2014, "month"), ("2014-03", "week"), ("2014-03-25", "hour"), ("2014-03-25 00:00:00", "hour")],
)
def test_a_period_finer_than_the_dates(time, period):
    with pytest.raises(tilm.TilmError, match="choose a longer period"):
        periods([time], period)


def test_columns_that_could_both_be_meant():
    with pytest.raises(tilm.TilmError, match=r"'title', 'Abstract' could each be the text.*text="):
        tilm.read_stream(FRAME.assign(Abstract="other"))
    with pytest.raises(tilm.TilmError, match=r"'year', 'date' could each be the time.*time="):
        tilm.read_stream(FRAME.assign(date="2020-01-01"))
    assert (
        rows_of(
            tilm.read_stream(FRAME.assign(text=FRAME["title"], date=["2014-02-03", "", "2016"]))
        )
        == ROWS
    )
    assert (
        rows_of(tilm.read_stream(FRAME.assign(text="b", date=2020), text="TITLE", time="year"))
        == ROWS
    )
    with pytest.raises(tilm.TilmError, match="no column for the time"):
        tilm.read_stream(FRAME.rename(columns={"year": "Date Added"}))


def test_every_row_is_kept_or_accounted_for(tmp_path):
    content = (
        "date,text\n2014-03-01,a\n\n,b\nsoon,c\n2014,d\n2014-03-02,!?\n2014-04-30,e\n2014-05,f\n"
    )
    with pytest.warns(tilm.DroppedRowsWarning, match="Read 7 rows: kept 3, dropped 4"):
        stream = tilm.read_stream(saved(tmp_path, "a.csv", content), "month")
    assert stream.texts == ("a", "e", "f")
    assert stream.report.dropped == {
        "no time": ["a.csv, row 4"], "unreadable time": ["a.csv, row 5"],
        "time too coarse for the period": ["a.csv, row 6"], "no words": ["a.csv, row 7"],
    }  # fmt: skip


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", OAG + '{"title": "cut'),
        ("a.bib", BIBTEX + "@article{c, title = {cut"),
        ("a.ris", RIS + "TY  - JOUR\nTI  - cut"),
    ],
    ids=["jsonl", "bib", "ris"],
)
def test_a_cut_off_entry_is_counted(name, content, tmp_path):
    with pytest.warns(tilm.DroppedRowsWarning, match="Read 4 rows: kept 3, dropped 1"):
        tilm.read_stream(saved(tmp_path, name, content))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "empty"),
        ("a.csv", "year,title\n", "No row has"),
        ("a.csv", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "binary"),
        ("a.xlsx", CSV, "cannot be read"),
        ("a.csv.gz", gzip.compress(CSV.encode())[:-12], "cannot be read"),
        ("a.csv", "when,what\n2014,a\n", "no column for the text.*'when', 'what'"),
        ("a.csv", "year,title\nsoon,a\n", "row 2, 'soon' is not a time"),
        ("a.csv", "year,title\n2014,a\n2014,b, c\n", "Row 3 has more fields"),
        ("a.csv", 'year,title\n2014,"a\n2015,b\n', "quotation mark"),
        ("a.csv", "year,title,title\n2014,a,b\n", "could each be the text"),
    ],
    ids=range(10),
)
def test_bad_files(name, content, message, tmp_path):
    with pytest.raises(tilm.TilmError, match=message):
        tilm.read_stream(saved(tmp_path, name, content))


def test_a_missing_file_and_the_limits(tmp_path, monkeypatch):
    with pytest.raises(tilm.TilmError, match="no file or folder"):
        tilm.read_stream(tmp_path / "nothing.csv")
    monkeypatch.setattr(limits, "MAX_TEXTS", 2)
    with pytest.raises(tilm.TilmError, match="more than 2 rows"):
        tilm.read_stream(saved(tmp_path, "a.csv", CSV))
    monkeypatch.setattr(sources, "MAX_BYTES", 1000)
    with pytest.raises(tilm.TilmError, match="holds more than"):
        tilm.read_stream(saved(tmp_path, "a.csv.gz", gzip.compress(b"a" * 2000)))


@pytest.mark.filterwarnings("ignore::tilm.DroppedRowsWarning")
@pytest.mark.parametrize(
    "name", ["hacker_news_2015_2016", "health_news_tweets", "la_job_bulletins"]
)
def test_other_peoples_files(name, test_data):
    path = test_data / "trials" / f"{name}.csv"
    expected = pd.read_csv(path, keep_default_na=False)
    stream = tilm.read_stream(path, "month", text="text")
    assert stream.report.rows_read == len(expected) == len(stream) + stream.report.rows_dropped
    usable = expected[(expected["date"] != "") & expected["text"].map(tilm.tokenize).map(bool)]
    texts = usable["text"].str.replace(r"&#?\w+;", lambda name: html.unescape(name[0]), regex=True)
    assert sorted((str(p), t) for p, t in rows_of(stream)) == sorted(
        zip(usable["date"].str[:7], texts.str.strip(), strict=True)
    )


def test_stray_quotes_in_a_tsv_swallow_no_rows(tmp_path):
    content = 'year\ttitle\n2018\t"Big data\n2019\tsecond\n2020\tthird is 5"\n'
    assert tilm.read_stream(saved(tmp_path, "a.tsv", content)).texts == (
        '"Big data',
        "second",
        'third is 5"',
    )


def test_a_guessed_encoding_is_told(tmp_path):
    path = saved(tmp_path, "a.csv", FILES["excel.CSV"])
    with pytest.warns(tilm.DroppedRowsWarning, match="was read as Windows-1252"):
        tilm.read_stream(path)
    assert not tilm.read_stream(path, encoding="cp1252").report.guessed


def test_latex_and_half_an_emoji_lose_no_words(tmp_path):
    bib = r'@misc{a, year = 2019, title = "\texttt{grep} in \LaTeX{} " # "snake\_case $\ell_1$"}'
    assert tilm.read_stream(saved(tmp_path, "a.bib", bib)).texts == ("grep in LaTeX snake case ℓ1",)
    line = r'{"year": 2019, "title": "hi \ud83d there"}'
    assert tilm.read_stream(saved(tmp_path, "a.jsonl", line)).texts == ("hi ? there",)


@pytest.mark.filterwarnings("ignore::tilm.DroppedRowsWarning")
def test_times_in_several_columns():
    def read(period="month", **parts):
        return tilm.read_stream(pd.DataFrame(parts).assign(text="a"), period)

    no_month = read(year=[2019, 2019], month=[None, 3], day=[6, 20])
    assert (
        no_month.periods.astype(str).tolist() == ["2019-03"] and no_month.report.rows_dropped == 1
    )
    assert str(read(PY=[2019], PD=["MAR 5"]).periods[0]) == "2019-03"
    assert str(read("quarter", year=[2019], quarter=[2]).periods[0]) == "2019Q2"
    mixed = read(
        year=[2019] * 3 + [None], month=["mar", "", "", ""], date=["", "", "", "2019-05-01"]
    )
    assert len(mixed) == 2 and list(mixed.report.dropped) == ["time too coarse for the period"]
    assert mixed.report.columns["time"] == ["date", "year + month"]
    assert periods(["25/03/66"], "year") == ["1966"]


def test_a_period_that_is_chosen_is_told_and_shared():
    days = pd.date_range("2014-03-01", periods=40).strftime("%Y-%m-%d").repeat(300)
    posts = pd.DataFrame({"date": days, "text": "a", "stream": ["x", "y"] * 6000})
    streams = tilm.read_streams(posts, "auto")
    report = streams["x"].report
    assert {stream.calendar.unit for stream in streams.values()} == {report.period} != {"year"}
    assert f"The periods are {report.period}s" in str(report)
    assert tilm.read_stream(posts.assign(date=2014), "auto").calendar.unit == "year"
