"""Which entries of dblp's BibTeX are papers of the six venues, and their titles as plain text."""

import re
from pathlib import Path

import pandas as pd

from tilm.datasets.venues import load_stream
from tilm.reading.bibtex import bibtex
from tilm.reading.table import File

NOT_A_PAPER = r"(?i)\bworkshops?\b|^foreword|^preface|^keynote (?:speaker:|talk$)|^author index"
LAST_MAIN_PAPER_OF_CVPR_2007 = 383347  # dblp files that year's workshops under later DOIs
MAIN_VOLUMES = {
    "kdd": r"KDD|KDD Workshop",
    "nips": r"NIPS",
    "sigir": r"SIGIR",
    "icml": r"ICML( \(\d\))?|ML",
    "www": r"WWW( Posters| \(.*\))?",
    "cvpr": r"CVPR( \(\d\))?",
}
# Until 2000, WWW's proceedings were these volumes and issues of the journal Computer Networks.
EARLY_WWW = {
    ("27", "2"): 1994, ("28", "1&2"): 1994, ("27", "6"): 1995, ("28", "7-11"): 1996,
    ("29", "8-13"): 1997, ("30", "1-7"): 1998, ("31", "11-16"): 1999, ("33", "1-6"): 2000,
}  # fmt: skip
FIRST_YEAR, LAST_YEAR = 1993, 2015  # the paper starts in 1996; three years before give a history
COLUMNS = ("kind", "year", "title", "booktitle", "doi", "volume", "number")


def papers(content: bytes) -> pd.DataFrame:
    """The entries without front matter and workshops."""
    (table,) = bibtex(File(content, "utf-8", COLUMNS))
    if table.unreadable:
        raise ValueError(f"Could not parse the entry at {table.unreadable[0]}.")
    entries = table.cells.reindex(columns=COLUMNS).astype(object).fillna("").astype(str)
    titles = entries["title"].map(
        lambda t: re.sub(r'^"(.*)"$', r"\1", t).rstrip("*✱").removesuffix(".")
    )
    number = entries["doi"].str.extract(r"^10\.1109/CVPR\.2007\.(\d+)$")[0].astype(float)
    unwanted = titles.str.contains(NOT_A_PAPER) | (number > LAST_MAIN_PAPER_OF_CVPR_2007)
    return entries.assign(title=titles)[
        ~unwanted & entries["kind"].isin(["inproceedings", "article"])
    ]


def paper_corpus(files: dict[str, Path]) -> pd.DataFrame:
    """venue, year and title for the paper's years, from dblp's dump of January 2016."""
    journal = papers(files["journals/cn.bib"].read_bytes())
    issues = zip(journal["volume"], journal["number"], strict=True)
    parts = [journal.assign(venue="www", year=[EARLY_WWW.get(issue, 0) for issue in issues])]
    for venue, volumes in MAIN_VOLUMES.items():
        entries = papers(files[f"conf/{venue}.bib"].read_bytes())
        parts.append(entries[entries["booktitle"].str.fullmatch(volumes)].assign(venue=venue))
    late = load_stream("nips").between(2015, 2015).texts  # too late for the dump
    parts.append(pd.DataFrame({"venue": "nips", "year": 2015, "title": late}))
    titles = pd.concat(parts)[["venue", "year", "title"]].astype({"year": int})
    titles = titles[titles["year"].between(FIRST_YEAR, LAST_YEAR)].drop_duplicates()
    return titles.sort_values(list(titles))
