import json
import os

import pytest
from torch import nn

import tilm
from tilm.catalogue import MODELS


@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_model_is_the_saved_one(trained, www, icml, name, tmp_path):
    model, future = trained(name), www.between(2006, 2006)
    model.save(tmp_path / "mödel one")
    loaded = tilm.load_model((tmp_path / "mödel one").rename(tmp_path / "moved"))
    assert loaded.sample(2007, history=[www, icml]) == model.sample(2007, history=[www, icml])
    assert name == "replay" or loaded.perplexity(future) == model.perplexity(future)
    assert sorted(path.suffix for path in (tmp_path / "moved").glob("[!.]*")) == [
        ".json",
        ".safetensors",
    ]


def test_saving_again_replaces_the_model_and_nothing_else(trained, tmp_path):
    (tmp_path / "weights-mine.safetensors").write_text("mine")
    trained("tilm").save(tmp_path)
    trained("lstm").save(tmp_path)
    assert tilm.load_model(tmp_path).name == "lstm"
    assert len(list(tmp_path.glob("*.safetensors"))) == 2


def test_someone_elses_file_is_not_overwritten(trained, tmp_path):
    (tmp_path / "model.json").write_text("{}")
    for target in (tmp_path, tmp_path / "model.json"):
        with pytest.raises(tilm.TilmError, match="overwrite"):
            trained("bigram").save(target)
    assert (tmp_path / "model.json").read_text() == "{}"


@pytest.mark.parametrize("survivors", [0, 1])
@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_save_leaves_the_earlier_model(trained, tmp_path, monkeypatch, survivors, failure):
    trained("tilm").save(tmp_path)
    outcomes = iter([None] * survivors + [failure])

    def fsync(_):
        if error := next(outcomes):
            raise error

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(tilm.TilmError if isinstance(failure, OSError) else KeyboardInterrupt):
        trained("lstm").save(tmp_path)
    assert tilm.load_model(tmp_path).sample(2005) == trained("tilm").sample(2005)
    assert not list(tmp_path.glob("*.part"))


@pytest.mark.parametrize(
    ("pattern", "damage", "message"),
    [
        ("*.json", lambda b: b[:-9], "incomplete or altered"),
        ("*.json", lambda b: b"[]", "incomplete or altered"),
        ("*.json", lambda b: b.replace(b'"seed": 0', b'"seed": 1'), "incomplete or altered"),
        ("*.json", lambda b: json.dumps(json.loads(b) | {"format_version": 99}).encode(), "newer"),
        ("*.safetensors", lambda b: b[:-9], "incomplete or altered"),
        ("*.safetensors", lambda b: b[:-4] + b"oops", "incomplete or altered"),
    ],
)
def test_a_damaged_model_is_refused(trained, tmp_path, pattern, damage, message):
    trained("lstm").save(tmp_path)
    (path,) = tmp_path.glob(pattern)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(tilm.TilmError, match=message):
        tilm.load_model(tmp_path)


def test_a_missing_model(tmp_path):
    with pytest.raises(tilm.TilmError, match=r"holds no model\.json"):
        tilm.load_model(tmp_path / "nothing")


def test_an_influence_generator_of_ones_own(www, tmp_path):
    model = tilm.train(www, topics=3, epochs=1, influence_generator=nn.Linear)
    model.save(tmp_path)
    with pytest.raises(tilm.TilmError, match="influence_generator="):
        tilm.load_model(tmp_path)
    assert tilm.load_model(tmp_path, influence_generator=nn.Linear).sample(2004) == model.sample(
        2004
    )
