"""The same two made-up texts, in the shape that each source exports."""

import csv
import io
import json

TEXTS = ("Bees & moths on green roofs", "Owls in barns")
VENUES = ("Roof Notes", "Barn Notes")
ESCAPED = ("Bees &amp; moths on green roofs", "Owls in barns")
YEARS = (2019, 2021)
LATER = "2026-01-02"  # when the record was made or changed; never the right time


def values():
    """Both are from the 5th of March."""
    seconds = (1551780000, 1614938400)
    for text, escaped, venue, year, unix in zip(
        TEXTS, ESCAPED, VENUES, YEARS, seconds, strict=True
    ):
        start, _, end = text.rpartition(" ")
        yield {
            "text": text,
            "html": escaped,
            "tex": text.replace("&", r"\&"),
            "start": start,
            "end": end,
            "venue": venue,
            "year": year,
            "iso": f"{year}-03-05",
            "unix": unix,
            "tweeted": f"{'Tue' if year == 2019 else 'Fri'} Mar 05 10:00:00 +0000 {year}",
            "later": LATER,
        }


def filled(template, fields):
    for name, value in fields.items():
        template = template.replace(f"${name}", str(value))
    return template


def each(template, before="", after="", between=""):
    return before + between.join(filled(template, fields) for fields in values()) + after


def lines(record):
    return each(json.dumps(record).replace('"$year"', "$year") + "\n")


def listed(record, envelope="$records"):
    """`envelope` is the JSON around the list."""
    records = [json.loads(line) for line in lines(record).splitlines()]
    return envelope.replace("$records", json.dumps(records, indent=1))


def table(header, row, separator=",", above=""):
    written = io.StringIO()
    rows = [[filled(cell, fields) for cell in row.split(";")] for fields in values()]
    csv.writer(written, delimiter=separator).writerows([header.split(";"), *rows])
    return above + written.getvalue()


def dated(*parts):
    return {"date-parts": [list(parts)]}


STYLE = '<style face="normal" font="default" size="100%">{}</style>'.format
DBLP_RECORD = """<inproceedings mdate="$later" key="conf/x/$year"><author>&Ouml;</author>
<title><i>$html</i></title><year>$year</year><booktitle>$venue</booktitle></inproceedings>"""
TWEET = {"id_str": "1", "source": "Web", "created_at": "$tweeted", "full_text": "$html"}
OUTBOX = listed(
    {"type": "Create", "published": "$isoT10:00:00Z", "object": {"content": "<p>$html</p>"}},
    '{"type": "OrderedCollection", "totalItems": 2, "orderedItems": $records}',
)
TELEGRAM = {
    "type": "message",
    "date": "$isoT11:00:00",
    "date_unixtime": "$unix",
    "title": "a song",
    "text": ["$start ", {"type": "bold", "text": "$end"}],
}

# These give years only.
BY_YEAR = {
    "dblp.bib": each(
        "@inproceedings{DBLP:$year,\n title = {{$tex}},\n booktitle = {$venue},\n"
        " year = {$year},\n timestamp = {Fri, 02 Jan 2026 09:10:11 +0100}\n}\n"
    ),
    "dblp.xml": each(
        DBLP_RECORD,
        '<?xml version="1.0" encoding="ISO-8859-1"?>\n<!DOCTYPE dblp SYSTEM "dblp.dtd">\n<dblp>',
        '<www key="homepages/1"><title>Home Page</title></www></dblp>',
    ),
    "dblp-person.xml": each(f"<r>{DBLP_RECORD}</r>", "<dblpperson>", "</dblpperson>"),
    "dblp-search.xml": each(
        "<hit><info><title>$html</title><venue>$venue</venue><year>$year</year></info></hit>",
        "<result><query>x</query><time>0.5</time><hits>",
        "</hits></result>",
    ),
    "dblp-search.json": listed(
        {"@score": "1", "info": {"title": "$html", "venue": "$venue", "year": "$year"}},
        '{"result": {"query": "x", "time": {"text": "0.5"}, "hits": {"hit": $records}}}',
    ),
    "aminer-v1.txt": each("#*$text\n#@\n#t$year\n#c$venue\n#index1\n#%2\n#!Short.\n\n", "2\n"),
    "aminer-v6.txt": each("#*$text\n#@\n#year$year\n#conf$venue\n#citation3\n#index1\n\n"),
    "aminer-network.txt": each("#index 1\n#* $text\n#@ \n#o \n#t $year\n#c $venue\n\n"),
    "aminer-v13.json": each(
        '{\n "title" : "$text",\n "venue" : {"raw" : "$venue"},\n "year" : NumberInt($year)\n}',
        "[\n",
        "\n]",
        ",\n",
    ),
    "oag.txt": lines(
        {"title": "$text", "year": "$year", "venue": {"raw": "$venue"}, "abstract": "Short."}
    ),
    "scopus.csv": table(
        "Authors;Title;Year;Source title;Abstract;Funding Text 1;References;Source;EID",
        ";$text;$year;$venue;Short.;one;two;three;Scopus;2-s2.0-1",
    ),
    "pubmed.csv": table(
        "PMID;Title;Authors;Citation;Journal/Book;Publication Year;Create Date;DOI",
        "1;$text;;x;$venue;$year;2026/01/02;",
    ),
    "ieee.csv": each(
        '"$text","","$venue","2 Jan 2026","$year","On "small" grids, and "fuses"",,"IEEE"\n',
        '"Document Title",Authors,"Publication Title",Date Added To Xplore,"Publication Year",'
        '"Abstract",Reference Count,Publisher\n',
    ),
    "springer.csv": table(
        "Item Title;Publication Title;Book Series Title;Publication Year", "$text;$venue;;$year"
    ),
    "preamble.txt": each(
        'Record #1 of 2\nContent: text/plain; charset="UTF-8"\n\n'
        "TY  -  JOUR\nTI  -  $text\nJA  -  $venue\nPY  -  $year\nER  -  \n\nLink: x\n"
    ),
    "joined.ris": each("\ufeffTY  - JOUR\nTI  - $text\nT2  - $venue\nPY  - $year\nER  - "),
}

# These have months, and venues.
BY_MONTH = {
    "anthology.bib": each(
        '@inproceedings{a-$year,\n title = "$tex",\n booktitle = "$venue",\n month = mar,\n'
        ' year = "$year",\n abstract = "Short.",\n}\n'
    ),
    "acm.bib": each(
        "@article{10.0000/$year,\ntitle = {$tex},\nyear = {$year},\nissue_date = {April 2026},\n"
        "journal = {$venue},\nmonth = {mar},\nnumpages = {9}\n}\n"
    ),
    "biblatex.txt": each("@article{a$year, title={$tex}, date={$iso}, journaltitle={$venue}}\n"),
    "wos-tabbed.txt": table(
        "PT;AU;TI;SO;PD;PY;EA;DA", "J;;$text;$venue;MAR 5;$year;DEC 2018;$later", "\t"
    ),
    "wos-early-access.txt": table("PT;TI;SO;PD;PY;EA", "J;$text;$venue;;;MAR $year", "\t"),
    "wos-excel.csv": table(
        "Article Title;Source Title;Publication Date;Publication Year;Early Access Date",
        "$text;$venue;MAR;$year;",
    ),
    "wos-tagged.txt": each(
        "PT J\nTI $start\n   $end\nSO $venue\nPD MAR\nPY $year\nDA $later\nER\n\n",
        "\ufeffFN Citation Index\nVR 1.0\n",
        "EF",
    ),
    "pubmed.nbib": each(
        "PMID- 1\nOWN - NLM\nDCOM- 20260102\nDP  - $year Mar 5\nTI  - $start\n      $end\n"
        "AB  - Short.\nTA  - Notes\nJT  - $venue\nSO  - Notes. $year Mar 5.\n\n"
    ),
    "openalex.json": listed(
        {
            "display_name": "$text",
            "publication_year": "$year",
            "publication_date": "$iso",
            "primary_location": {"source": {"display_name": "$venue"}},
            "counts_by_year": [{"year": 2026}],
            "created_date": "$later",
        },
        '{"meta": {"count": 2}, "results": $records, "group_by": []}',
    ),
    "openalex.csv": table(
        "abstract;display_name;publication_year;publication_date;"
        "primary_location.source.display_name",
        "Short.;$text;$year;$iso;$venue",
    ),
    "crossref.json": listed(
        {
            "title": ["<i>$html</i>"],
            "container-title": ["$venue"],
            "source": "Crossref",
            "created": dated(2026, 1, 2),
            "issued": dated("$year", 3),
        },
        '{"status": "ok", "message-type": "work-list", "message": {"items": $records}}',
    ),
    "csl.json": listed(
        {"id": "a", "title": "$text", "container-title": "$venue", "issued": {"raw": "$iso"}}
    ),
    "semantic-scholar.json": listed(
        {
            "paperId": "a",
            "title": "$text",
            "abstract": "Short.",
            "venue": "$venue",
            "journal": {"name": "Notes"},
            "year": "$year",
            "publicationDate": "$iso",
        },
        '{"total": 2, "offset": 0, "data": $records}',
    ),
    "dimensions.csv": table(
        "Rank;DOI;Title;Abstract;Source title;Publication date;PubYear;Publication date (online)",
        "1;;$text;Short.;$venue;$iso;$year;2018-12-01",
        above='"About the data: Exported on Jan 02, 2026. Criteria: title, abstract."\n',
    ),
    "lens.csv": table(
        "Lens ID;Title;Date Published;Publication Year;Source Title;Abstract",
        "1;$text;$iso;$year;$venue;Short.",
    ),
    "zotero.csv": table(
        "Publication Year;Author;Title;Publication Title;Abstract Note;Date;Date Added",
        "$year;;$text;$venue;Short.;$iso;$later 10:00:00",
    ),
    "endnote.enw": each("%0 Journal Article\n%T $text\n%J $venue\n%D $year\n%8 March\n%X No.\n\n"),
    "endnote.xml": each(
        f"<record><titles><title>{STYLE('$html')}</title><secondary-title>{STYLE('$venue')}"
        f"</secondary-title></titles><dates><year>{STYLE('$year')}</year><pub-dates><date>"
        f"{STYLE('Mar')}</date></pub-dates></dates></record>",
        '<?xml version="1.0" encoding="UTF-8" ?><xml><records>',
        "</records></xml>",
    ),
    "endnote.ris": each(
        "TY  - JOUR\nTI  - $text\nT2  - $venue\nPY  - $year\nDA  - Mar 5\nER  - \n"
    ),
    "zotero.ris": each(
        "TY  - JOUR\nTI  - $text\nT2  - $venue\nDA  - $year/03/05/\nPY  - $year\nER  - \n"
    ),
    "free-text.ris": each(
        "TY  - JOUR\nT1  - $text\nJF  - $venue\nY1  - $year/03//Mar/Apr\nER  - \n"
    ),
}

# These have days, and no venues.
BY_DAY = {
    "tweets.js": listed({"tweet": TWEET}, "window.YTD.tweets.part0 = $records"),
    "twitter-v1.jsonl": lines(
        {"created_at": "$tweeted", "text": "$start…", "extended_tweet": {"full_text": "$html"}}
    ),
    "retweets.jsonl": lines({**TWEET, "full_text": "RT $start…", "retweeted_status": TWEET}),
    "twitter-v2.jsonl": lines(
        {
            "data": [{"created_at": "$iso", "text": "$start…", "note_tweet": {"text": "$html"}}],
            "includes": {"tweets": [{"created_at": "$later", "text": "another"}]},
        }
    ),
    "outbox.json": OUTBOX,
    "mastodon-api.json": listed({"created_at": "$isoT10:00:00.000Z", "content": "<p>$html</p>"}),
    "reddit-posts.csv": table(
        "id;permalink;date;subreddit;title;body", "a;x;$iso 10:00:00 UTC;birds;$text;More."
    ),
    "reddit-comments.ndjson": lines({"body": "$html", "created_utc": "$unix", "subreddit": "a"}),
    "reddit-listing.json": listed(
        {"kind": "t3", "data": {"title": "$html", "created_utc": "$unix", "subreddit": "birds"}},
        '{"kind": "Listing", "data": {"after": null, "children": $records}}',
    ),
    "telegram-chat.json": listed(TELEGRAM, '{"name": "Birds", "messages": $records}'),
    "telegram-account.json": listed(
        TELEGRAM,
        '{"contacts": {"list": [{"date": "2026"}]}, "chats": {"list": [{"messages": $records}]}}',
    ),
    "arxiv.json": lines(
        {"title": "$text", "versions": [{"created": "$iso"}, {"created": "$later"}], "doi": None}
    ),
    "news.rss": each(
        "<item><title><![CDATA[$text]]></title><description>More&nbsp;here.</description>"
        "<pubDate>05 Mar $year 10:00:00 GMT</pubDate></item>",
        '<rss version="2.0"><channel><title>News</title>',
        "</channel></rss>",
    ),
    "untitled.rss": each(
        "<item><description><![CDATA[<p>$html</p>]]></description><dc:date>$iso</dc:date></item>",
        '<rss xmlns:dc="http://purl.org/dc/elements/1.1/"><channel>',
        "</channel></rss>",
    ),
    "atom.xml": each(
        "<entry><title>$html</title><updated>$later</updated><published>$iso</published></entry>",
        '<feed xmlns="http://www.w3.org/2005/Atom"><title>News</title>',
        "</feed>",
    ),
    "any-name.json": listed({"title": "$text", "date": "$iso"}, '{"title": "A", "mine": $records}'),
    "pages.json": each('{\n"results": [{"title": "$text", "date": "$iso"}]\n}\n'),
    "by-column.json": json.dumps({"text": TEXTS, "date": ["2019-03-05", "2021-03-05"]}),
}
EXPORTS = BY_YEAR | BY_MONTH | BY_DAY
