"""The bundled corpus of conference titles."""

import pandas as pd

from tilm.errors import check_choice
from tilm.files import KIT
from tilm.streams import Stream

VENUES = ("kdd", "nips", "sigir", "icml", "www", "cvpr")


def load_stream(venue: str, corpus: str = "bundled") -> Stream:
    """The titles of one venue, by year."""
    venue = check_choice("venue", venue, VENUES)
    check_choice("corpus", corpus, ["bundled"])
    titles = pd.read_csv(KIT / "data" / f"{venue}.csv", keep_default_na=False)
    return Stream(titles["year"], titles["title"], name=venue)
