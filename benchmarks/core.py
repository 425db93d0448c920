"""Training, sampling, perplexity, scores and topics, each beside its peer."""

import statistics
import time

import numpy as np
import torch

import tilm
from benchmarks import peers
from benchmarks.timing import race, row
from tilm.fast.kernels import product
from tilm.paper.coherence import coherence
from tilm.paper.topics import TopicGenerator, topic_documents
from tilm.support.devices import fast_dtype, pick_device

DEVICE = pick_device()
BFLOAT16 = fast_dtype(DEVICE) == torch.bfloat16
PEER_TEXTS = 2000  # a longer run of the padded loop only takes longer


def split(stream):
    return stream.until(stream.periods[-2]), stream.between(stream.periods[-1], stream.periods[-1])


def peer_inputs(model, stream, rows=slice(None)):
    """The peer gets its vocabulary and topic history for free."""
    context, of_text = model.contexts(stream.numbers[rows], np.random.default_rng(0), [])
    return peers.encode(np.array(stream.texts, object)[rows], model.vocabulary.index), context[
        of_text
    ]


def as_peer(model):
    plain = peers.PlainTilm(len(model.vocabulary), len(model.extractor.centre)).to(DEVICE)
    influence, sequence = model.network.influence_generator, model.network.sequence_generator
    plain.influence[0], plain.influence[2] = influence.hidden, influence.output
    plain.embedding, plain.output = sequence.embedding, sequence.output
    plain.lstm.load_state_dict({f"{k}_l0": v for k, v in sequence.lstm.state_dict().items()})
    return plain


def some_rows(stream):
    return np.sort(np.random.default_rng(0).permutation(len(stream))[:PEER_TEXTS])


def products_alone(words, vocabulary):
    """Seconds for the nine matrix products that `words` need, at the best rate seen on each."""
    seconds, dtype = 0.0, fast_dtype(DEVICE)
    for inputs, outputs in ((271, 1024), (256, 1024), (256, vocabulary)):
        x, w, g = (
            torch.randn(s).to(DEVICE, dtype)
            for s in ((1000, inputs), (outputs, inputs), (1000, outputs))
        )
        for a, b in ((x, w.T), (g, w), (x.T.contiguous(), g)):
            times = []
            for _ in range(9):
                start = time.perf_counter()
                product(a, b)[0, 0].item()
                times.append(time.perf_counter() - start)
            seconds += statistics.median(times) * words / 1000
    return seconds


def models(name, stream):
    past, future = split(stream)
    epochs, min_count, rounds = (
        (10, 1, 2) if name == "small" else (2 if name == "news" else 1, 2, 1)
    )
    rows, trained = some_rows(past), []

    def ours():
        trained.append(tilm.train(past, epochs=epochs, min_count=min_count))
        return trained[0]

    def peer():
        peers.train(
            *peer_inputs(trained[0], past, rows), len(trained[0].vocabulary), epochs=1, seed=0
        )

    words = sum(len(tilm.tokenize(text)) + 1 for text in past.texts) * epochs
    share = sum(len(tilm.tokenize(past.texts[i])) + 1 for i in rows) / words
    target = "2x" if DEVICE.type == "cuda" else "5x" if BFLOAT16 else "2.5x"
    seconds, model = race(
        f"`train(epochs={epochs})`, topics included", name, ours, peer, target, rounds, share,
        lambda model, _: f"{len(model.vocabulary):,} words known",
    )  # fmt: skip
    floor = products_alone(words, len(model.vocabulary))
    row(
        "its matrix products alone",
        name,
        f"{seconds:.3g} s",
        f"{floor:.3g} s",
        f"{floor / seconds:.0%}",
        "",
        "",
        f"{words / seconds:,.0f} words a second",
    )

    plain, period = as_peer(model), future.periods[0]
    inputs = peer_inputs(model, future)
    longest = max(map(len, model.tokenized))

    def write(n):
        return peers.sample(plain, inputs[1][:1], n, model.vocabulary.words, longest)

    def lengths(mine, theirs):
        means = [np.mean([len(text.split()) for text in texts]) for texts in (mine, theirs)]
        return "{:.1f} / {:.1f} words a title".format(*means)

    def sample():
        return model.sample(period, 1000)

    sample()
    race(
        "1,000 samples; batched loop",
        name,
        sample,
        lambda: write(1000),
        "3x",
        rounds,
        check=lengths,
    )
    race(
        "1,000 samples; one at a time",
        name,
        sample,
        lambda: [write(1) for _ in range(200)],
        "30x",
        3,
        0.2,
    )

    if min_count == 1:  # the peer has no way to merge rare words into one class
        model = tilm.train(past, epochs=2)
        plain = as_peer(model)
    part = tilm.Stream(
        [period] * len(some_rows(future)),
        [future.texts[i] for i in some_rows(future)],
        stream.calendar.unit,
    )
    race(
        "`perplexity`", name, lambda: model.perplexity(part),
        lambda: peers.perplexity(plain, *peer_inputs(model, part)), "2x", 2 * rounds + 1,
        check=lambda mine, theirs: f"{mine:.3f} / {theirs:.3f}",
    )  # fmt: skip


def parity(seeds=5, epochs=3):
    """The fast path must learn as well as the plain loop."""
    past, future = split(tilm.load_stream("www"))
    mine, theirs = [], []
    for seed in range(seeds):
        model = tilm.train(past, epochs=epochs, seed=seed)
        plain = peers.train(*peer_inputs(model, past), len(model.vocabulary), epochs, seed)
        mine.append(model.perplexity(future))
        theirs.append(peers.perplexity(plain, *peer_inputs(model, future)))
    means = np.mean(mine), np.mean(theirs)
    spread = f"deviation over seeds {np.std(mine, ddof=1):.1f} / {np.std(theirs, ddof=1):.1f}"
    cells = (*(f"{mean:.1f}" for mean in means), f"{means[0] / means[1] - 1:+.1%}")
    row(f"held-out perplexity, mean of {seeds} seeds", "small", *cells, "within 1%", "", spread)


def scores(name, stream):
    past, future = split(stream)
    samples, real = (
        tilm.train(past, "replay").sample(future.periods[0], 50),
        list(future.texts[:4000]),
    )
    # rouge-score's own tokenizer, which is its fastest, agrees with ours on ASCII only.
    samples, real = (
        [text.encode("ascii", "ignore").decode() for text in texts] for texts in (samples, real)
    )
    for label, ours, peer, target in (
        ("BLEU-4", tilm.time_aware_bleu, peers.bleu, "200x"),
        ("ROUGE-L", tilm.time_aware_rouge, peers.rouge, "1,000x"),
    ):
        ours(samples, real)
        race(
            f"time-aware {label}, 50 x {len(real):,}", name,
            lambda ours=ours: ours(samples, real), lambda peer=peer: peer(samples, real),
            target, 3 if name == "small" else 1, repeats=20,
            check=lambda mine, theirs: f"differ by {abs(mine - theirs):.0e}",
        )  # fmt: skip


def topics(name, stream):
    def ours():
        fitted = tilm.fit_topics(stream)
        return fitted, fitted.shares

    def peer():
        documents = topic_documents(stream.texts)
        return peers.gensim_shares(documents, stream.numbers[: len(documents)])

    def coherences(mine, theirs):
        both = mine[0], TopicGenerator(theirs[1], theirs[0].get_topics())
        return "NPMI {:.3f} / {:.3f}".format(*(coherence(t, stream.texts).mean() for t in both))

    race("topics and their shares", name, ours, peer, "5x", check=coherences)
