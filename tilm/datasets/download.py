"""`tilm download`: data that the kit does not ship, fetched once and checked."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tilm.datasets.dblp import paper_corpus
from tilm.support.errors import TilmError, check_choice
from tilm.support.files import download_path, write_atomically, writing

PUBLIC_ADDRESS = "https://raw.githubusercontent.com"
SECONDS_OF_SILENCE = 30


@dataclass(frozen=True)
class Dataset:
    folder: str  # owner/repository/commit/path
    files: dict[str, str]  # name -> SHA-256
    tidy: Callable[[dict[str, Path]], pd.DataFrame]
    credit: str


def _job_adverts(files: dict[str, Path]) -> pd.DataFrame:
    """SkillSpan has one tokenised sentence to a line; join each posting's again."""
    postings: dict[tuple, list[str]] = {}
    for name, path in files.items():
        for sentence in map(json.loads, path.read_bytes().splitlines()):
            lines = postings.setdefault((name, sentence["source"], sentence["idx"]), [])
            lines.append(" ".join(sentence["tokens"]))
    return pd.DataFrame({"text": ["\n".join(lines) for lines in postings.values()]})


DATASETS = {
    "paper": Dataset(
        "davidar/dblp.yaml/7f7366315ddf6b4ff6260196937a53d172d09e6d",
        {
            "conf/kdd.bib": "0aa8785203531610d96f346b40d96fbafe4b01f3f350933d46ba4989a0f2f5a4",
            "conf/nips.bib": "92755bbdd60f6a4e0f81775018e5610acb756ccce7e1ca54738a4bcfe582e6af",
            "conf/sigir.bib": "484b5a66736f600aacf51da21c6973f2716987c0c78126449fbb71fb05840d94",
            "conf/icml.bib": "1df503b72c6be74fedc353492d99220fa5f054b9fff3aa9c316e43ba7ee53b44",
            "conf/www.bib": "2342abf2b31f3e4acc48d1f43e4e221ba996f271fa2ace28d82da925b4c2be61",
            "conf/cvpr.bib": "ab0f64e10eebb20b2314ebb2797aea70d9632c9e700318318999d3541e4cd6a3",
            "journals/cn.bib": "a4ad097bd705f880cb97392116e87d1c2007d4215e067f5a27dfcc8bd06031e7",
        },
        paper_corpus,
        "the dblp computer science bibliography, https://dblp.org (ODC-BY 1.0)",
    ),
    "jobs": Dataset(
        "kris927b/SkillSpan/2ccf3de5b5af7a5409b8dd814fb1315dd6e0ae1b/data/json",
        {
            "train.json": "5e884c3426087d14fc437d328eb72132082edbfe1e776292ae0e6e9b36c1e1f6",
            "dev.json": "3732937c6869fe191c749b4efe7ffd597ce84eea1192f09b7fe3bd1eb459e2b4",
            "test.json": "8438eda34939a5877b984ea5daf9e6ff39b2d5c7e3d73cca0499d3de3784d24a",
        },
        _job_adverts,
        "SkillSpan, by Zhang, Jensen, Sonniks and Plank (NAACL 2022), MIT licence",
    ),
}


def download(name: str) -> Path:
    import pooch
    import requests

    path = download_path(check_choice("dataset", name, DATASETS))
    dataset, base = (
        DATASETS[path.stem],
        (os.environ.get("TILM_MIRROR") or PUBLIC_ADDRESS).rstrip("/"),
    )
    pooch.get_logger().setLevel("WARNING")
    files = {}
    for file, checksum in dataset.files.items():
        address = f"{base}/{dataset.folder}/{file}"
        fetch = pooch.HTTPDownloader(progressbar=True, timeout=SECONDS_OF_SILENCE)
        with writing(path.parent):
            try:
                files[file] = Path(
                    pooch.retrieve(
                        address, checksum, Path(file).name, path.with_suffix(""), downloader=fetch
                    )
                )
            except requests.RequestException as error:
                raise TilmError(
                    f"Could not get {address} ({type(error).__name__}); check the connection and "
                    "try again, or set TILM_MIRROR to another copy."
                ) from error
            except ValueError as error:
                raise TilmError(
                    f"{address} is not the expected file: it was cut off or altered, or is a web "
                    "page. Try again, or set TILM_MIRROR to another copy."
                ) from error
    write_atomically(path, dataset.tidy(files).to_csv(index=False).encode())
    return path
