"""Conference titles: the bundled corpus, and a reconstruction of the paper's."""

import pandas as pd

from tilm.paper.streams import Stream
from tilm.support.errors import check_choice
from tilm.support.files import KIT, downloaded

VENUES = ("kdd", "nips", "sigir", "icml", "www", "cvpr")


def load_stream(venue: str, corpus: str = "bundled") -> Stream:
    """The titles of one venue, by year. `corpus="paper"` needs `tilm download paper`."""
    venue = check_choice("venue", venue, VENUES)
    if check_choice("corpus", corpus, ["bundled", "paper"]) == "bundled":
        titles = pd.read_csv(KIT / "data" / f"{venue}.csv", keep_default_na=False)
    else:
        titles = pd.read_csv(downloaded("paper"), keep_default_na=False)
        titles = titles[titles["venue"] == venue]
    return Stream(titles["year"], titles["title"], name=venue)


def venues_in(name: str, listed: str) -> list[str]:
    """The venues that a parameter lists: "kdd, www", or "all"."""
    words = str(listed).lower().replace(",", " ").split()
    if words == ["all"]:
        return list(VENUES)
    return list(dict.fromkeys(check_choice(f"each of {name}", word, VENUES) for word in words))
