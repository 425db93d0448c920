"""The forecaster, the masked model, and reading and training at scale."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch

import tilm
from benchmarks.forecaster import venues
from benchmarks.inputs import DATA
from benchmarks.peers import DEVICE, mixed_precision
from benchmarks.timing import alone, race, row
from tilm.datasets.venues import VENUES
from tilm.masked import batches
from tilm.masked.network import MaskedNetwork
from tilm.masked.presets import PRESETS
from tilm.models.base import Request
from tilm.models.language import LanguageModel
from tilm.support.devices import fast_dtype


def forecaster():
    past = venues(2014) if DATA.is_dir() else [tilm.load_stream(v).until(2014) for v in VENUES]
    texts = [text for stream in past for text in stream.texts]
    name = f"six venues, {len(texts):,} titles"
    model = alone("fit the forecaster", name, lambda: tilm.train(past[0], "forecaster", past))
    request = Request(2015, 1000, np.random.default_rng(0))
    copies = [
        tilm.copy_share(s, texts)
        for s in (model.sample(2015, 1000), LanguageModel._sample(model, request))
    ]
    note = "copies: {:.1%}; before redrawing {:.1%}".format(*copies)
    alone("its 1,000 samples", name, lambda: model.sample(2015, 1000), 3, note)


def stock_masked(model, texts, epochs):
    """The same network and batches, which need no padding, with logits at masked places only."""
    preset, size, rng = PRESETS["class"], len(model.pieces), np.random.default_rng(0)
    network = MaskedNetwork(size, preset, "bilstm").to(DEVICE)
    optimiser = torch.optim.AdamW(network.parameters(), 1e-3, fused=True)
    encoded = model.pieces.encode(texts)
    for _ in range(epochs):
        cut = batches.windows(encoded, [None] * len(texts), preset.window, rng)
        for rows, _ in batches.equal_lengths(cut, preset):
            batch = batches.corrupt(batches.framed([cut[row] for row in rows]), 0.15, size, rng)
            inputs, chosen, original = (
                torch.from_numpy(part.T).to(DEVICE)
                for part in (batch.inputs, batch.chosen, batch.original)
            )
            if not batch.chosen.any():
                continue
            optimiser.zero_grad()
            with mixed_precision():
                x = network.embedding(inputs) * preset.embedding_size**0.5
                x = x.to(fast_dtype(DEVICE))
                for layer in network.layers:
                    x = x + layer.lstm(layer.norm(x))[0]
                states = network.project_out(x[chosen])
                logits = torch.nn.functional.linear(states, network.embedding.weight, network.bias)
                loss = torch.nn.functional.cross_entropy(logits, original[chosen])
            loss.backward()
            optimiser.step()


def held_out_scores(texts, model, _peer):
    return ", ".join(f"{name} {value:.3f}" for name, value in model.evaluate(texts)[:4].items())


def masked():
    inputs = {"titles": [text for venue in VENUES for text in tilm.load_stream(venue).texts]}
    if DATA.is_dir():
        inputs["job bulletins"] = DATA / "trials" / "la_job_bulletins.csv"
    for name, source in inputs.items():
        race_masked(name, *tilm.split_texts(source))


def race_masked(name, training, held_out, epochs=2):
    models = []

    def ours():
        models.append(tilm.train_masked(training, epochs=epochs))
        return models[0]

    race(
        f"`train_masked`, {epochs} epochs",
        name,
        ours,
        lambda: stock_masked(models[0], training, epochs),
        check=partial(held_out_scores, held_out),
    )


def made_up_file(path, rows):
    """Pairs of halves of the bundled titles, each with its own timestamp."""
    rng = np.random.default_rng(0)
    titles = [title.split() for title in tilm.load_stream("sigir").texts]
    starts = np.array([" ".join(words[: len(words) // 2]) for words in titles], object)
    ends = np.array([" ".join(words[len(words) // 2 :]) for words in titles], object)
    times = rng.integers(1.3e9, 1.5e9, rows).astype("datetime64[s]")
    pd.DataFrame(
        {
            "created_at": np.datetime_as_string(times, timezone="UTC"),
            "text": rng.choice(starts, rows) + " " + rng.choice(ends, rows),
        }
    ).to_csv(path, index=False)


def in_new_python(code):
    """Seconds for `code`, after imports. A new process keeps the peak memory honest."""
    setup = "import tilm, time; tilm.train, tilm.read_stream; start = time.perf_counter()"
    command = [sys.executable, "-c", f"{setup}\n{code}\nprint(time.perf_counter() - start)"]
    return float(subprocess.run(command, check=True, capture_output=True).stdout)


def reading():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "texts.csv"
        made_up_file(path, 1_000_000)

        def with_pandas():
            table = pd.read_csv(path)
            return table.assign(
                period=pd.to_datetime(table["created_at"]).dt.tz_convert(None).dt.to_period("M")
            ).sort_values("period")

        race(
            "read and bin; bare pandas, no checks",
            "1,000,000 rows",
            lambda: tilm.read_stream(path, "month"),
            with_pandas,
        )


def scale():
    with tempfile.TemporaryDirectory() as folder:
        path, seconds = Path(folder) / "texts.csv", []
        for rows in (50_000, 500_000):
            made_up_file(path, rows)
            code = f"tilm.train(tilm.read_stream({str(path)!r}, 'month'), epochs=1)"
            seconds.append(
                alone(
                    "read, topics and one epoch",
                    f"{rows:,} texts",
                    lambda code=code: in_new_python(code),
                )
            )
        row(
            "growth for ten times the texts",
            "",
            f"{seconds[1] / seconds[0]:.1f}x",
            "",
            "",
            "",
            "without start-up",
        )
    code = """
www, real = tilm.load_stream("www"), (tilm.load_stream("cvpr").texts * 3)[:20_000]
model = tilm.train(www, epochs=1)
model.perplexity(tilm.Stream([2021] * len(real), real))
written = model.sample(2021, 1000)
tilm.time_aware_bleu(written, real), tilm.time_aware_rouge(written, real)
"""
    alone(
        "one epoch, then all scores of 1,000 samples",
        "20,000 texts in a period",
        lambda: in_new_python(code),
    )
