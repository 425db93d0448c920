"""Training, sampling, perplexity, scores and topics, each beside its peer."""

import statistics
import time
from functools import partial

import numpy as np
import torch

import tilm
from benchmarks import peers
from benchmarks.peers import DEVICE
from benchmarks.timing import race, row
from tests.networks import Gru
from tilm.fast.kernels import product
from tilm.paper.coherence import coherence
from tilm.paper.topics import TopicGenerator, recent_fits, topic_documents
from tilm.support.devices import fast_dtype

EPOCHS = {"small": 10, "news": 2}
if DEVICE.type == "cuda":  # where so few epochs would be over before they were timed
    EPOCHS = {"small": 40, "pooled": 5, "news": 10, "large": 3}
PEER_SHARE = {"large": 1 / 3}  # of the texts, where the whole job would take too long


def split(stream):
    return stream.until(stream.periods[-2]), stream.between(stream.periods[-1], stream.periods[-1])


def peer_inputs(model, stream):
    """The peer gets its vocabulary and topic history for free."""
    history = torch.tensor(model.extractor(stream.numbers), dtype=torch.float32, device=DEVICE)
    return peers.encode(stream.texts, model.vocabulary.index), history


def as_peer(model):
    stock = peers.StockTilm(len(model.vocabulary), len(model.extractor.centre)).to(DEVICE)
    influence, sequence = model.network.influence_generator, model.network.sequence_generator
    stock.influence[0], stock.influence[2] = influence.hidden, influence.output
    stock.embedding, stock.output = sequence.embedding, sequence.output
    stock.recurrent.load_state_dict(sequence.lstm.state_dict())
    return stock


def predictions(stream):
    return sum(len(tilm.tokenize(text)) + 1 for text in stream.texts)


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


def race_training(work, name, stream, recurrent=torch.nn.LSTM, loop=peers.train, **arguments):
    """Whole fits. Neither side pays for LDA, which has a row of its own."""
    past, epochs = split(stream)[0].without_repeats(), EPOCHS.get(name, 1)
    part = past.where(np.random.default_rng(0).random(len(past)) < PEER_SHARE.get(name, 1))
    tilm.fit_topics(past)  # so that `train` remembers them
    trained = []

    def ours():
        trained.append(tilm.train(past, epochs=epochs, **arguments))
        return trained[0]

    def peer():
        words = len(trained[0].vocabulary)
        loop(*peer_inputs(trained[0], part), words, epochs, 0, recurrent)

    return race(
        f"{work}, {epochs} epochs",
        name,
        ours,
        peer,
        rounds=3 if name == "small" else 1,
        peer_share=predictions(part) / predictions(past),
        check=lambda model, _: f"{len(model.vocabulary):,} words known",
    )


def training(name, stream):
    seconds, model = race_training("`train`", name, stream)
    if DEVICE.type == "cuda":
        race_training("`train`; the plain cuDNN loop", name, stream, loop=peers.train_plain)
    words = predictions(model.stream) * model.epochs
    floor = products_alone(words, len(model.vocabulary))
    cells = f"{seconds:.3g} s", f"{floor:.3g} s", f"{floor / seconds:.0%}"
    row("its matrix products alone", name, *cells, "", f"{words / seconds:,.0f} words a second")
    sampling(name, model, split(stream)[1])


def own_network(name, stream):
    gru = partial(Gru, width=256)
    race_training("`train` with a user's GRU", name, stream, torch.nn.GRU, sequence_generator=gru)


def sampling(name, model, future):
    stock, period = as_peer(model), future.periods[0]
    _, history = peer_inputs(model, future)

    def ours():
        return model.sample(period, 1000)

    def lengths(mine, theirs):
        means = [np.mean([len(text.split()) for text in texts]) for texts in (mine, theirs)]
        return "{:.1f} / {:.1f} words a title".format(*means)

    for draw in (peers.multinomial, peers.searchsorted):
        words = model.vocabulary.words
        peer = partial(peers.sample, stock, history[:1], 1000, words, model.longest, draw)
        race(f"1,000 samples; `{draw.__name__}`", name, ours, peer, rounds=5, check=lengths)
    race(
        "`perplexity`",
        name,
        lambda: model.perplexity(future),
        lambda: peers.perplexity(stock, *peer_inputs(model, future)),
        rounds=3,
        check=lambda mine, theirs: f"{mine:.3f} / {theirs:.3f}",
    )


def parity(seeds=10, epochs=3):
    """The fast path must learn as well as stock PyTorch."""
    past, future = split(tilm.load_stream("www").without_repeats())
    mine, theirs = [], []
    for seed in range(seeds):
        model = tilm.train(past, epochs=epochs, seed=seed)
        plain = peers.train(*peer_inputs(model, past), len(model.vocabulary), epochs, seed)
        mine.append(model.perplexity(future))
        theirs.append(peers.perplexity(plain, *peer_inputs(model, future)))
    means = np.mean(mine), np.mean(theirs)
    spread = f"deviation over seeds {np.std(mine, ddof=1):.1f} / {np.std(theirs, ddof=1):.1f}"
    cells = (*(f"{mean:.1f}" for mean in means), f"{means[0] / means[1] - 1:+.1%}")
    row(f"held-out perplexity, mean of {seeds} seeds", "small", *cells, "", spread)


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
    for label, ours, peer in (
        ("BLEU-4", tilm.time_aware_bleu, peers.bleu),
        ("ROUGE-L", tilm.time_aware_rouge, peers.rouge),
    ):
        ours(samples, real)
        race(
            f"time-aware {label}, 50 x {len(real):,}", name,
            lambda ours=ours: ours(samples, real), lambda peer=peer: peer(samples, real),
            3 if name == "small" else 1, repeats=20,
            check=lambda mine, theirs: f"differ by {abs(mine - theirs):.0e}",
        )  # fmt: skip


def topics(name, stream):
    def ours():
        recent_fits.clear()
        fitted = tilm.fit_topics(stream)
        return fitted, fitted.shares

    def peer():
        documents = topic_documents(stream.texts)
        return peers.gensim_shares(documents, stream.numbers[: len(documents)])

    def coherences(mine, theirs):
        both = mine[0], TopicGenerator(theirs[1], theirs[0].get_topics())
        return "NPMI {:.3f} / {:.3f}".format(*(coherence(t, stream.texts).mean() for t in both))

    race("topics and their shares", name, ours, peer, check=coherences)
