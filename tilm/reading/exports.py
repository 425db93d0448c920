"""What fields are called: in tables at large, and in the exports that need more than that."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

JOINED = " + "  # "year + month" is one time in two fields


@lru_cache(maxsize=4096)
def key(name: object) -> str:
    """ "Created_At" and "created at" are one name."""
    return re.sub(r"[\W_]", "", str(name)).casefold() or str(name).strip()


def _keys(names: str) -> tuple[str, ...]:
    return tuple(map(key, names.split(",")))


TEXTS = _keys(
    "text, texts, title, titles, TI, article title, document title, paper title, item title, "
    "headline, tweet, tweet text, full text, content, body, message, post, comment"
)
ABSTRACTS = _keys("abstract, AB, abstract note")
SUMMARIES = ABSTRACTS + _keys("summary, description, full description")

# Dates of adding, changing, access and export are left out on purpose.
PUBLISHED = _keys(
    "year, PY, publication year, pub year, year published, publication date, pub date, "
    "date published, published date, publish date, published, published at, date, PD, "
    "period, month, quarter, week, day"
)
POSTED = _keys(
    "created, created at, created utc, posted, posted at, post date, time, timestamp, datetime"
)
TIMES = PUBLISHED + POSTED
PARTS_OF_A_TIME = (
    "year + month + day",
    "year + month",
    "year + quarter",
    "date + time",
    "PY + PD",
    "publication year + publication date",
)

VENUES = _keys("stream, venue, source title, source title/anthology title, publication title")
STREAMS = VENUES + _keys(
    "outlet, source, channel, subreddit, conference, journal, journal/book, SO"
)

# A table with one of these is a bibliography, as from Scopus, PubMed, IEEE Xplore, Dimensions,
# Lens, Zotero, Semantic Scholar or AMiner. Its year is the year of record, whatever else it holds.
BIBLIOGRAPHIC = _keys("authors, AU, doi, paper id, source title, publication title, journal")
# Beside any of these the title is the text, as in the paper, and not the abstract.
TITLED = BIBLIOGRAPHIC + _keys("author, venue")


@dataclass(frozen=True)
class Export:
    """A source's own field names, best first: each row takes the first that it has.

    A dot leads into a nested field. Any one of the `marks` shows that a table is from this source.
    """

    text: str = ""
    time: str = ""
    stream: str = ""
    marks: str = ""

    def fields(self, role: str) -> list[str]:
        listed: str = getattr(self, role)
        return listed.split(", ") if listed else []

    def all_fields(self) -> set[str]:
        listed = [self.text, self.time, self.stream, self.marks]
        return {name for names in listed for name in re.split(r", | \+ ", names) if name}


EXPORTS = {
    "AMiner": Export("#*", "#t, #year", "#c, #conf"),
    "arXiv": Export("title", "versions.created", marks="versions.created"),
    "BibTeX": Export("title", "year, year + month, year + month + day, date", "venue"),
    "Crossref and CSL": Export(
        text="title",
        time="issued, published, published-print, published-online",
        stream="container-title",
        marks="issued + title, container-title, published-print",
    ),
    "dblp": Export("title", "year, year + month", "venue, booktitle, journal"),
    "EndNote": Export(
        text="%T, titles.title",
        time="%D, %D + %8, dates.year, dates.year + dates.pub-dates.date",
        stream="%J, %B, %S, titles.secondary-title, periodical.full-title",
    ),
    "feed": Export("title, description, summary, content", "pubDate, published, date, updated"),
    "job adverts": Export("FullDescription", marks="FullDescription + Title"),
    "Mastodon": Export("object.content", "published", marks="object.content"),
    "MEDLINE": Export("TI, BTI", "DP", "JT, TA"),
    "OpenAlex": Export(
        text="title, display_name",
        time="publication_year, publication_date",
        stream="primary_location.source.display_name, host_venue.display_name",
        marks="display_name + publication_year, primary_location",
    ),
    "Reddit": Export(
        text="title, body",
        time="created_utc",
        marks="subreddit + created_utc, subreddit + permalink",
    ),
    "RIS": Export("title", "year, year + date", "venue"),
    "Telegram": Export("text", "date_unixtime, date", marks="date_unixtime, from_id + actor_id"),
    "Twitter": Export(
        text="note_tweet.text, extended_tweet.full_text, "
        "retweeted_status.extended_tweet.full_text, retweeted_status.full_text, "
        "retweeted_status.text, full_text, text",
        time="created_at",
        marks="id_str, truncated, note_tweet, extended_tweet, retweeted_status, "
        "full_text + created_at",
    ),
    "Web of Science": Export("TI", "PY, PY + PD, EA", "SO", marks="PT + TI"),
    "Web of Science for Excel": Export(
        text="Article Title",
        time="Publication Year, Publication Year + Publication Date, Early Access Date",
        marks="Article Title + Early Access Date",
    ),
}
EXPORTED_FIELDS = {name for export in EXPORTS.values() for name in export.all_fields()}

# The keys under which JSON answers and archives keep their records.
ENVELOPES = frozenset(
    {"results", "result", "hits", "hit", "info", "message", "items", "data", "children"}
    | {"orderedItems", "chats", "list", "messages", "statuses", "tweet"}
)

# An archive holds far more than posts. A file that shows whose it is -> the files with the posts.
ARCHIVES = {
    r"(tweets?|account|manifest)\.js": r"tweets?(-part\d+)?\.js",  # Twitter or X
    r"actor\.json": r"outbox\.json",  # Mastodon
    r"(checkfile|post_votes|subscribed_subreddits)\.csv": r"(posts|comments)\.csv",  # Reddit
    r"(chats|photos|stickers|video_files|voice_messages)/.+": r"result\.json",  # Telegram
}

# Scopus writes more fields than its header has, from one of these on.
RAGGED = _keys("funding details, funding text 1, references")


def recognised(names: Iterable[object]) -> Export | None:
    """The export whose marks these field names bear."""
    present = set(map(key, names))
    for export in EXPORTS.values():
        for mark in export.fields("marks"):
            if present.issuperset(map(key, mark.split(JOINED))):
                return export
    return None
