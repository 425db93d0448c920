"""A folder of outside files, each with its right result in `expected.json`."""

import json
import os
from pathlib import Path

import pytest

import tilm

FOLDER = Path(os.environ.get("TILM_TEST_EXPORTS", "unset"))
EXPECTED = json.loads((FOLDER / "expected.json").read_bytes()) if FOLDER.is_dir() else {"": {}}


@pytest.mark.skipif(not FOLDER.is_dir(), reason="TILM_TEST_EXPORTS does not name the folder")
@pytest.mark.filterwarnings("ignore::tilm.DroppedRowsWarning")
@pytest.mark.parametrize("name", EXPECTED)
def test_each_file_gives_its_result(name):
    expected = EXPECTED[name]
    stream = tilm.read_stream(FOLDER / name, **expected["options"])
    assert len(stream) == expected["rows"]
    assert stream.frame["period"].astype(str).unique().tolist() == expected["periods"]
    assert stream.texts[0] == expected["first_text"]
