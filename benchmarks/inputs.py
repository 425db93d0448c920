"""What the benchmarks run on. The large inputs lie in the folder that TILM_TEST_DATA names."""

import os
from pathlib import Path

import pandas as pd

import tilm
from tilm.datasets.venues import VENUES

DATA = Path(os.environ.get("TILM_TEST_DATA", "no data"))


def streams():
    yield "small", tilm.load_stream("www")
    if not DATA.is_dir():
        print(
            "TILM_TEST_DATA is not set: the bundled venues, pooled, stand in for the large inputs."
        )
        pooled = pd.concat(tilm.load_stream(venue).frame for venue in VENUES)
        yield "pooled", tilm.Stream(pooled["period"], pooled["text"])
        return
    news = pd.read_csv(DATA / "trials" / "hacker_news_2015_2016.csv", keep_default_na=False)
    yield "news", tilm.Stream(news["date"], news["text"], period="month")
    titles = pd.concat(pd.read_csv(DATA / "titles" / f"{venue}.csv") for venue in VENUES)
    yield "large", tilm.Stream(titles["year"], titles["title"])
