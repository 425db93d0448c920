"""Save a tiny model of every kind, and its scores: python -m tests.saved.make.

Run it once for each new format version, and commit the two files. Those of earlier versions stay.
"""

import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

import tilm
from tests.networks import Gru
from tilm.datasets.made_up import made_up_streams
from tilm.masked.presets import PRESETS

HERE = Path(__file__).parent
LAST_TRAINED = 1905
SMALL_RECIPE = tilm.Recipe(embedding_size=8, hidden_size=8)
SMALL_PRESET = replace(PRESETS["class"], pieces=120, embedding_size=8, width=8)


def streams():
    """Two streams of eight years. Every seventh text has a word of its own, and one is repeated."""
    for stream in made_up_streams(years=8)[:2]:
        texts = [f"{text} word{i}" if i % 7 == 0 else text for i, text in enumerate(stream.texts)]
        texts[8] = texts[7]
        yield tilm.Stream(stream.numbers, texts, name=stream.name)


def models(follower, leader):
    past, shared = follower.until(LAST_TRAINED), {"topics": 3, "window": 2, "epochs": 4}
    for name in ("replay", "bigram", "lstm", "rilstm", "iilstm", "period-vector", "tilm"):
        yield name, tilm.train(past, name, **shared)
    yield "tilm-ci", tilm.train(past, influence=[follower, leader], min_count=1, **shared)
    yield "own-influence", tilm.train(past, influence_generator=torch.nn.Linear, **shared)
    yield "own-sequence", tilm.train(past, sequence_generator=Gru, **shared)
    yield "forecaster", tilm.train(past, "forecaster", leader, recipe=SMALL_RECIPE, **shared)
    for name in ("bilstm", "left-to-right", "transformer"):
        yield f"masked-{name}", tilm.train_masked(past, SMALL_PRESET, architecture=name, epochs=3)


def scores(model, follower, leader):
    """What the model must always say of a trained year and of two later ones."""
    texts = tilm.Stream(follower.numbers[160:280:5], follower.texts[160:280:5], name="follower")
    if model.name == "masked":
        (ranked,) = model.fill("wave [MASK] sail", top_k=3, period=1903)
        return {"loss": model.evaluate(texts)["loss"], "fill": [p for _, p in ranked]}
    if model.name == "replay":
        return {"texts": sorted(set(model.sample(1906, 1000)))}
    history = [follower, leader]
    return {
        "perplexity": model.perplexity(texts, history=history),
        "word_scores": model.word_scores(texts, history=history)["log_probability"].tolist(),
    }


@torch.no_grad()
def coarsen(network):
    """Round the large matrices, so that the archive is small."""
    for weight in network.parameters():
        if weight.numel() > 100_000:
            weight.copy_((weight * 8).round() / 8 + 0.0)


def main():
    follower, leader = streams()
    expected = {"streams": [follower.to_json(), leader.to_json()], "scores": {}}
    with tempfile.TemporaryDirectory() as folder:
        for name, model in models(follower, leader):
            if hasattr(model, "network"):
                coarsen(model.network)
            model.save(Path(folder) / name)
            expected["scores"][name] = scores(model, follower, leader)
        version = json.loads((Path(folder) / "tilm" / "model.json").read_text())["format_version"]
        shutil.make_archive(HERE / f"version-{version}", "zip", folder)
    (HERE / f"version-{version}.json").write_text(json.dumps(expected, default=np.float64) + "\n")


if __name__ == "__main__":
    main()
