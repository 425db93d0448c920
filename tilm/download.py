"""`tilm download`: data that the kit does not ship, fetched once and checked."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tilm.errors import TilmError, check_choice
from tilm.files import cache_folder, write_atomically, writing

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


def downloaded(name: str) -> Path:
    """The dataset as one CSV file, which `download` must have made."""
    path = _table(name)
    if not path.exists():
        raise TilmError(f"The {name} data are not in {path.parent}; run: tilm download {name}")
    return path


def _table(name: str) -> Path:
    return cache_folder() / "downloads" / f"{check_choice('dataset', name, DATASETS)}.csv"


def download(name: str) -> Path:
    import pooch
    import requests

    path = _table(name)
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
                    pooch.retrieve(address, checksum, file, path.with_suffix(""), downloader=fetch)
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
