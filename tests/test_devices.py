"""The choice of device and precision, on made-up cards; and CUDA itself, where there is one."""

import random
from functools import partial

import numpy as np
import pytest
import torch

import tilm
from tests.networks import Gru, Transformer
from tilm.catalogue import MODELS
from tilm.fast import captured
from tilm.fast.recordable import is_recordable
from tilm.study import workers
from tilm.support import devices

on_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
NETWORKS = [{"model": label} for label, kind in MODELS.items() if kind.has_seed]
NETWORKS.append({"sequence_generator": Gru})


def test_auto_passes_over_a_card_that_pytorch_has_dropped(monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError("no kernel image is available for execution on the device")

    monkeypatch.setattr(devices, "_why_not", devices._why_not.__wrapped__)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", no_kernel)
    assert devices.pick_device("auto").type == "cpu"
    with pytest.raises(tilm.TilmError, match="no kernel image"):
        devices.pick_device("cuda")


@pytest.mark.parametrize(("card", "dtype"), [((7, 5), torch.float32), ((8, 0), torch.bfloat16)])
def test_bfloat16_only_where_a_card_has_it(card, dtype, monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: card)
    assert devices.fast_dtype(torch.device("cuda")) == dtype


def test_a_changed_weight_is_cast_again():
    cpu, layer, outputs = torch.device("cpu"), torch.nn.Linear(1, 1, bias=False), []
    with devices.seeded(0, cpu):
        for value in (1, 2):
            torch.nn.init.constant_(layer.weight, value)
            with devices.autocast(cpu, torch.bfloat16):
                outputs.append(layer(torch.ones(1, 1)).item())
    assert outputs == [1, 2]


@pytest.mark.skipif(not torch.ops.mkldnn._is_mkldnn_bf16_supported(), reason="no bfloat16")
@pytest.mark.parametrize("name", ["masked", "own network", "tilm", "forecaster"])
def test_bfloat16_learns_as_float32_does(www, name, monkeypatch):
    def losses():
        if name == "masked":
            return tilm.train_masked(www, epochs=3, device="cpu").losses
        model = {"sequence_generator": Gru} if name == "own network" else {"model": name}
        return tilm.train(www, topics=3, epochs=3, batch_words=100, device="cpu", **model).losses

    in_bfloat16 = losses()
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    assert in_bfloat16 == pytest.approx(losses(), rel=0.02)


def test_the_workers_fit_the_free_memory_of_a_gpu(monkeypatch):
    monkeypatch.setattr(devices, "_why_not", lambda name: "")
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (5 * 10**9, 8 * 10**9))
    assert (workers.room_on("cuda", 16), workers.room_on("cpu", 16)) == (2, 16)


@on_cuda
@pytest.mark.parametrize("arguments", NETWORKS, ids=str)
def test_cuda_agrees_with_the_cpu_and_repeats_a_seed(www, arguments, tmp_path):
    past, future = www.until(2005), www.between(2006, 2006)
    on_gpu, again, on_cpu = (
        tilm.train(past, topics=3, epochs=3, batch_words=200, device=device, **arguments)
        for device in ("auto", "cuda", "cpu")
    )
    assert on_gpu.device.type == "cuda" and on_gpu.losses == again.losses
    assert on_gpu.sample(2006, 5, top_p=0.9) == again.sample(2006, 5, top_p=0.9)
    assert on_gpu.perplexity(future) == pytest.approx(on_cpu.perplexity(future), rel=0.1)
    on_gpu.save(tmp_path)
    moved = tilm.load_model(tmp_path, device="cpu", sequence_generator=Gru)
    assert moved.perplexity(future) == pytest.approx(on_gpu.perplexity(future), rel=1e-2)


class Deciding(Gru):
    """Its `forward` does something in Python that a replay would not do again."""

    def __init__(self, vocabulary_size, influence_size, decide):
        super().__init__(vocabulary_size, influence_size)
        self.decide, self.calls = decide, 0

    def forward(self, words, gamma):
        self.decide(self, words)
        return super().forward(words, gamma)


DECISIONS = {
    "random": lambda network, words: random.random(),
    "numpy": lambda network, words: np.random.rand(),  # noqa: NPY002
    "counter": lambda network, words: setattr(network, "calls", network.calls + 1),
}


@pytest.mark.parametrize("name", [*DECISIONS, "nothing"])
def test_a_network_that_decides_in_python_is_not_recordable(name):
    network = Deciding(9, 2, DECISIONS.get(name, lambda network, words: None))
    words, gamma = torch.zeros(2, 3, dtype=torch.long), torch.zeros(2, 2)
    assert is_recordable(network, lambda: network(words, gamma)) == (name == "nothing")


@on_cuda
@pytest.mark.parametrize(
    ("network", "is_recorded"),
    [
        (tilm.SequenceGenerator, True),
        (Gru, True),
        (partial(Gru, num_layers=2, dropout=0.2), False),
        (Transformer, True),
        (partial(Deciding, decide=lambda network, words: words.sum().item()), False),
        (partial(Deciding, decide=DECISIONS["random"]), False),
    ],
)
def test_on_cuda_a_network_is_recorded_if_it_can_be(www, network, is_recorded, monkeypatch):
    def losses():
        return tilm.train(www, "lstm", sequence_generator=network, epochs=6, device="cuda").losses

    recordings, capture = [], captured.GpuStep._capture

    def counted(step, one_step):
        recordings.append(capture(step, one_step))
        return recordings[-1]

    monkeypatch.setattr(captured.GpuStep, "_capture", counted)
    replayed = losses()
    assert bool(recordings) == is_recorded and replayed == losses()
    monkeypatch.setattr(captured, "MOST_RECORDINGS", 0)
    assert replayed == pytest.approx(losses(), rel=0.02)


@on_cuda
@pytest.mark.parametrize("architecture", ["bilstm", "left-to-right", "transformer"])
def test_a_masked_model_on_cuda(www, architecture):
    on_gpu, again, on_cpu = (
        tilm.train_masked(www, architecture=architecture, epochs=4, device=device).losses
        for device in ("cuda", "cuda", "cpu")
    )
    assert on_gpu == again and np.allclose(on_gpu, on_cpu, rtol=0.05)
