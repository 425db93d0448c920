"""The choice of device and precision, on made-up cards; and CUDA itself, where there is one."""

import numpy as np
import pytest
import torch

import tilm
from tests.networks import Gru
from tilm.catalogue import MODELS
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


def test_the_workers_fit_the_free_memory_of_a_gpu(monkeypatch):
    monkeypatch.setattr(devices, "_why_not", lambda name: "")
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (5 * 10**9, 8 * 10**9))
    assert (workers.room_on("cuda", 16), workers.room_on("cpu", 16)) == (3, 16)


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


@on_cuda
@pytest.mark.parametrize("architecture", ["bilstm", "left-to-right", "transformer"])
def test_a_masked_model_on_cuda(www, architecture):
    on_gpu, again, on_cpu = (
        tilm.train_masked(www, architecture=architecture, epochs=4, device=device).losses
        for device in ("cuda", "cuda", "cpu")
    )
    assert on_gpu == again and np.allclose(on_gpu, on_cpu, rtol=0.05)
