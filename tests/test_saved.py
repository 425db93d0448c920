"""Models that earlier releases saved open and score as they did then."""

import json
import shutil

import pytest
import torch

import tilm
from tests.networks import Gru
from tests.saved.make import HERE, scores

RELEASES = {path.stem: json.loads(path.read_text()) for path in sorted(HERE.glob("*.json"))}
CLASSES = {
    "own-influence": {"influence_generator": torch.nn.Linear},
    "own-sequence": {"sequence_generator": Gru},
}
SAVED = [(version, name) for version, stored in RELEASES.items() for name in stored["scores"]]


@pytest.mark.parametrize(("version", "name"), SAVED)
def test_a_saved_model_scores_the_same_and_survives_another_save(version, name, tmp_path):
    stored = RELEASES[version]
    streams = [tilm.Stream.from_json(stream) for stream in stored["streams"]]
    classes = CLASSES.get(name, {})
    shutil.unpack_archive(HERE / f"{version}.zip", tmp_path)
    opened = tilm.load_model(tmp_path / name, "cpu", **classes)
    opened.save(tmp_path / "again")
    for model in (opened, tilm.load_model(tmp_path / "again", "cpu", **classes)):
        found = scores(model, *streams)
        for part, expected in stored["scores"][name].items():
            close = expected if part == "texts" else pytest.approx(expected, rel=1e-4, abs=1e-5)
            assert found[part] == close
