import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import tilm
from tilm.masked import batches, steps
from tilm.masked.network import ARCHITECTURES, MaskedNetwork
from tilm.masked.pieces import MASK, Pieces
from tilm.masked.presets import PRESETS

TINY = replace(
    PRESETS["class"],
    pieces=80,
    embedding_size=32,
    width=32,
    window=8,
    batch_texts=16,
    mask_rate=0.3,
    learning_rate=0.02,
)
ROWS = [
    (2001, "red fox runs"),
    (2002, "blue hen sleeps"),
    (2001, "old news"),
    (2002, "fresh news"),
] * 32


@pytest.fixture(scope="module")
def model():
    return tilm.train_masked(tilm.Stream(*zip(*ROWS, strict=True)), TINY, epochs=25, device="cpu")


def test_pieces_repeat_and_know_line_breaks(www):
    pieces = Pieces.train(www.texts, 300)
    assert pieces.names == Pieces.train(www.texts, 300).names and len(pieces) == 300
    assert pieces.names[:6] == ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "[NL]"]
    assert pieces.split("Web\r\n[MASK]") == ["web", "[NL]", "[MASK]"]
    assert "".join(pieces.split("tokenization")).replace("##", "") == "tokenization"


@pytest.mark.slow
def test_pieces_repeat_in_another_python():
    code = "import tilm; from tilm.masked.pieces import Pieces\n"
    code += "print(ascii(Pieces.train(tilm.load_stream('nips').texts, 2000).names))"
    runs = [
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "123"
    ]
    assert len(set(runs)) == 1


def test_masking_is_80_10_10_and_fresh():
    rng, original = np.random.default_rng(0), np.tile([2, *range(6, 100), 5, 3], (2000, 1))
    batch, again = (batches.corrupt(original, 0.15, 1000, rng) for _ in range(2))
    shown, truth = batch.inputs[batch.chosen], original[batch.chosen]
    assert batch.chosen[:, 1:-2].mean() == pytest.approx(0.15, abs=0.005)
    assert [np.mean(shown == MASK), np.mean(shown == truth)] == pytest.approx([0.8, 0.1], abs=0.01)
    assert not batch.chosen[:, [0, -2, -1]].any() and not np.array_equal(batch.chosen, again.chosen)
    assert np.array_equal(batch.inputs[~batch.chosen], original[~batch.chosen])


@given(st.integers(0, 40), st.integers(1, 9), st.booleans())
def test_windows_lose_nothing(length, size, shifting):
    cut = batches.windows(
        [np.arange(length)], [None], size, np.random.default_rng(0) if shifting else None
    )
    assert {int(piece) for pieces, _ in cut for piece in pieces} == set(range(length))
    assert all(len(pieces) <= size for pieces, _ in cut)


def test_accumulated_gradients_are_those_of_a_plain_large_batch(model):
    rng, weights = np.random.default_rng(0), list(model.network.parameters())
    whole = batches.corrupt(
        rng.integers(6, len(model.pieces), (12, 7)), 0.4, len(model.pieces), rng
    )
    parts = [
        batches.Batch(*(x[rows] for x in vars(whole).values())) for rows in (slice(2), slice(2, 12))
    ]
    network = model.network
    x = network.embedding(torch.tensor(whole.inputs).T) * 32**0.5
    for layer in network.layers:
        x = x + layer.lstm(layer.norm(x))[0]
    logits = network.project_out(x) @ network.embedding.weight.T + network.bias
    targets = torch.tensor(np.where(whole.chosen, whole.original, -100))
    loss = torch.nn.functional.cross_entropy(logits.permute(1, 2, 0), targets)
    expected = torch.autograd.grad(loss, weights)
    network.zero_grad()
    on_a_gpu = steps.plain_loss(network, list(map(steps.plain_batch, parts)), torch.float32)
    torch.testing.assert_close(on_a_gpu, loss)
    torch.testing.assert_close(steps.accumulate(network, parts, torch.float32), loss)
    torch.testing.assert_close(
        [weight.grad for weight in weights], list(expected), atol=1e-4, rtol=1e-3
    )


def test_the_gpus_step_trains_as_the_cpus_does(monkeypatch):
    def losses():
        return tilm.train_masked([text for _, text in ROWS], TINY, epochs=3, device="cpu").losses

    def gpu_step(device, preset):
        return steps.MaskedGpuStep(device, torch.float32, preset)

    monkeypatch.setattr(steps, "fast_dtype", lambda device: torch.float32)
    expected = losses()
    monkeypatch.setattr("tilm.masked.training.step_for", gpu_step)
    monkeypatch.setattr(steps.GpuStep, "_capture", lambda self, one_step: one_step)
    assert losses() == pytest.approx(expected, rel=1e-2)


def test_fill_uses_both_sides_and_the_period(model):
    assert [gap[0][0] for gap in model.fill("[MASK] fox [mask]", top_k=2)] == ["red", "runs"]
    assert [model.fill("[MASK] news", period=year)[0][0][0] for year in (2001, 2002)] == [
        "old",
        "fresh",
    ]
    assert sum(p for _, p in model.fill("[MASK]", top_k=999)[0]) == pytest.approx(1, abs=1e-4)
    assert model.complete("Blue  [MASK]\tSleeps") == "Blue  hen\tSleeps"
    assert len(model.fill("red fox runs " * 20 + "[MASK]")) == 1


def test_dating_does_not_depend_on_the_batch(model):
    together = model.date(["red fox runs", "fresh news", "blue hen sleeps", "old " * 30])
    assert together.idxmax(axis=1).tolist()[:3] == [2001, 2002, 2002]
    assert np.allclose(together.iloc[2], model.date("blue hen sleeps").iloc[0], atol=1e-5)


def test_evaluate_agrees_with_fill(model):
    scores = model.evaluate(["old"] * 50, mask_rate=1)
    assert scores["loss"] == pytest.approx(
        -np.log(dict(model.fill("[MASK]", 999)[0])["old"]), abs=1e-4
    )
    assert 30 < scores["masks"] < 50
    assert model.evaluate(["red fox runs"] * 200)["top1"] > 0.9


def test_the_rivals_are_the_same_size_and_one_cannot_look_ahead(model):
    sizes = [
        sum(p.numel() for p in MaskedNetwork(4000, PRESETS["class"], a).parameters())
        for a in ARCHITECTURES
    ]
    assert max(sizes) < 1.01 * min(sizes)
    texts, pieces = [text for _, text in ROWS], model.pieces.names
    one_way, transformer = (
        tilm.train_masked(texts, TINY, architecture=a, epochs=3, pieces=pieces)
        for a in ARCHITECTURES[1:]
    )
    assert one_way.fill("red [MASK] runs") == one_way.fill("red [MASK] news")
    assert transformer.fill("red [MASK] runs") != transformer.fill("red [MASK] news")
    assert len({each.evaluate(texts)["masks"] for each in (model, one_way, transformer)}) == 1


def test_no_held_out_line_is_trained_on():
    training, held_out = tilm.split_texts(
        [f"Apply  now\njob {n}" for n in range(3)] + ["APPLY now\njob 3"], every=2
    )
    assert (training, held_out) == (["Apply  now\njob 0", "job 2"], ["job 1", "job 3"])


def test_a_kaggle_file_and_a_saved_model(model, tmp_path):
    (tmp_path / "Train_rev1.csv").write_text('Id,Title,FullDescription\n1,Cook,"red fox,\nruns"\n')
    from_file = tilm.train_masked(tmp_path / "Train_rev1.csv", TINY, epochs=1)
    assert "fox" in from_file.pieces.names and "cook" not in from_file.pieces.names
    model.save(tmp_path / "model")
    loaded = tilm.load_model(tmp_path / "model", device="cpu")
    assert loaded.fill("[MASK] news", period=2002) == model.fill("[MASK] news", period=2002)


def test_bad_input(model):
    for call, message in [
        (lambda: model.fill("no gap"), r"with a \[MASK\]"),
        (lambda: model.fill("[MASK]", period=1999), "from 2001 to 2002"),
        (lambda: model.fill("[MASK]", top_k=0), "top_k"),
        (lambda: tilm.train_masked([" "]), "no words"),
        (lambda: tilm.train_masked(["a"], "bert"), "class, post"),
    ]:
        with pytest.raises(tilm.TilmError, match=message):
            call()


def test_the_widget(model):
    widget = tilm.fill_in(model, "[MASK] news")
    assert widget.ranked[0][0][0] == "fresh" and widget._repr_mimebundle_()["image/png"]
    widget.period.value = 2001
    assert widget.ranked[0][0][0] == "old"
    widget.text.value = "no gap"
    assert "[MASK]" in widget.message.value and not widget.output.value


@pytest.mark.slow
def test_the_post_preset_takes_steps_at_full_size():
    pieces = Pieces.train([text for _, text in ROWS], 80).names
    pieces += [f"unused{n}" for n in range(36_000 - len(pieces))]
    model = tilm.train_masked(["red fox runs"] * 64, "post", epochs=6, pieces=pieces)
    assert model.network.embedding.weight.shape == (36_000, 512)
    assert [
        (layer.lstm.hidden_size, layer.lstm.bidirectional) for layer in model.network.layers
    ] == [(392, True)] * 6
    assert model.losses[-1] < model.losses[0] / 2
