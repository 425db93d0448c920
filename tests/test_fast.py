"""`fast/` against `paper/`: loss, gradients, word scores and the distribution of samples."""

from collections import Counter
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency
from torch import nn

import tilm
from tests.networks import Gru
from tilm.fast import any_network, captured, kernels, our_lstm, shortcuts
from tilm.forecast.network import ForecastNetwork
from tilm.models.contract import Generators
from tilm.paper import perplexity, sample, train
from tilm.paper.baselines import Iilstm
from tilm.paper.model import Tilm
from tilm.paper.text import PADDING, Encoded

WORDS, HISTORY = 6, 4
NAMES = ["tilm", "iilstm", "lstm", "rilstm"]
# Each text is (its period, its words). Few of both, so that prefixes are shared.
TEXTS = st.lists(
    st.tuples(st.integers(0, 2), st.lists(st.integers(1, 3), max_size=5)), min_size=1, max_size=8
)


def built(name, generator=tilm.SequenceGenerator):
    torch.manual_seed(0)
    if name == "iilstm":
        return Iilstm(tilm.InfluenceGenerator(HISTORY, WORDS), generator(WORDS, 0))
    influence = tilm.InfluenceGenerator(HISTORY, HISTORY) if name == "tilm" else nn.Identity()
    return Tilm(influence, generator(WORDS, 0 if name == "lstm" else HISTORY))


def encoded(texts):
    words = [word for _, text in texts for word in text]
    return Encoded(np.array(words, int), np.array([len(text) for _, text in texts]))


def histories(name):
    return np.random.default_rng(0).normal(size=(3, 0 if name == "lstm" else HISTORY))


def batch_of(name, texts):
    periods = [period for period, _ in texts]
    return train.make_batch(encoded(texts), np.arange(len(texts)), histories(name)[periods])


def many_texts(n, seed=0, longest=9):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, longest, n)
    return [(rng.integers(3), rng.integers(1, WORDS, length).tolist()) for length in lengths]


def loss_and_gradients(loss_of, network, batch):
    loss = loss_of(network, batch)
    return loss, torch.autograd.grad(3 * loss, list(network.parameters()))


def assert_near(fast, plain, tolerance):
    assert fast[0].item() == pytest.approx(plain[0].item(), rel=tolerance)
    for one, other in zip(fast[1], plain[1], strict=True):
        assert (one - other).norm() <= tolerance * other.norm()


def skip_without(dtype):
    if dtype == torch.bfloat16 and not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        pytest.skip("this processor has no bfloat16")


@given(st.sampled_from(NAMES), TEXTS)
def test_loss_and_gradients(name, texts):
    network, batch = built(name).double(), batch_of(name, texts)
    batch = batch._replace(history=batch.history.double())
    with pytest.MonkeyPatch.context() as patch:  # several blocks of logits
        patch.setattr(kernels, "BLOCK_BYTES", 160)
        patch.setattr(kernels, "FEWEST_ROWS", 1)
        patch.setattr(kernels, "ROUND_NODES", 2)
        fast = loss_and_gradients(partial(our_lstm.mean_loss, dtype=torch.float64), network, batch)
    plain = loss_and_gradients(train.mean_loss, network, batch)
    torch.testing.assert_close(fast, plain, atol=1e-7, rtol=1e-6)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.03)])
@pytest.mark.parametrize("name", ["tilm", "iilstm"])
def test_gradients_in_the_precisions_that_training_uses(name, dtype, tolerance):
    skip_without(dtype)
    network, batch = built(name), batch_of(name, many_texts(40))
    fast = loss_and_gradients(partial(our_lstm.mean_loss, dtype=dtype), network, batch)
    assert_near(fast, loss_and_gradients(train.mean_loss, network, batch), tolerance)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.05)])
def test_a_users_network_in_groups_of_like_length(dtype, tolerance):
    skip_without(dtype)
    network = built("tilm", Gru)
    batch = batch_of("tilm", many_texts(200) + many_texts(3, longest=60))
    assert len(list(any_network.groups(batch))) > 1
    fast = loss_and_gradients(any_network.Loss(dtype), network, batch)
    assert_near(fast, loss_and_gradients(train.mean_loss, network, batch), tolerance)


def test_the_forecasters_network_on_a_tree_is_its_forward():
    torch.manual_seed(0)
    words = ["<marker>", "<unk>", "hash", "hashing", "web", "webs"]
    network = ForecastNetwork(words, 2, HISTORY - 2, 3, Generators(), tilm.Recipe()).eval()
    batch = batch_of("tilm", many_texts(40))
    batch.history[:, 0] = batch.history[:, 0] > 0  # the stream's number
    fast = loss_and_gradients(
        partial(ForecastNetwork.tree_loss, dtype=torch.float32), network, batch
    )
    assert_near(fast, loss_and_gradients(train.mean_loss, network, batch), 1e-4)


@given(st.sampled_from(NAMES), st.sampled_from([tilm.SequenceGenerator, Gru]), TEXTS)
def test_word_scores(name, generator, texts):
    network, in_class = built(name, generator), torch.tensor([0, 1, 0, 0.5, 1, 0])
    periods = np.array([period for period, _ in texts])
    with torch.no_grad(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(shortcuts, "TEXTS_AT_ONCE", 5)
        history_of = histories(name).__getitem__
        fast = shortcuts.probabilities(network, encoded(texts), periods, history_of, in_class)
    plain = perplexity.word_probabilities(network, batch_of(name, texts), in_class)
    assert np.allclose(fast, plain, atol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ({}, {}),
        ({}, {"temperature": 1.6, "top_p": 0.8}),
        ({"model": "iilstm"}, {"prefix": "red"}),
        ({"sequence_generator": Gru, "width": None}, {}),
    ],
)
def test_samples_have_the_distribution_of_algorithm_1(arguments, options):
    texts = ["red fox"] * 6 + ["red hen runs"] * 3 + ["blue fox runs"] * 2
    stream = tilm.Stream(np.repeat([2001, 2002, 2003], 11), texts * 3)
    model = tilm.train(stream, topics=2, epochs=12, device="cpu", **{"width": 16} | arguments)
    history = torch.tensor(model.extractor([2004]), dtype=torch.float32)
    start = model.vocabulary.encode([tilm.tokenize(options.get("prefix", ""))]).words.tolist()
    torch.manual_seed(0)
    drawn = [
        sample.sample(model.network, history, 3, **options | {"prefix": start}) for _ in range(1000)
    ]
    plain = Counter(" ".join(model.vocabulary.words[word] for word in text) for text in drawn)
    fast = Counter(model.sample(2004, 10_000, **options))
    common = [text for text, count in fast.items() if count > 100]
    table = [[side[text] for text in common] for side in (plain, fast)]
    table[0].append(plain.total() - sum(table[0]) + 1)  # all other texts, and never none
    table[1].append(fast.total() - sum(table[1]) + 10)
    assert len(common) > 2 and chi2_contingency(table).pvalue > 1e-3


@given(TEXTS, st.integers(1, 20))
def test_batches_hold_every_text_once(texts, size):
    order = np.arange(len(texts))[::-1]
    batches = train.cut_into_batches(encoded(texts), order, size)
    assert np.concatenate(batches).tolist() == order.tolist()


def trained_with(step, name="tilm"):
    network, texts = built(name, partial(tilm.SequenceGenerator, width=8)), many_texts(90)
    periods = np.array([period for period, _ in texts])
    settings = {"epochs": 3, "rng": np.random.default_rng(0), "batch_words": 100, "update": step}
    losses = train.train(network, encoded(texts), periods, histories(name).__getitem__, **settings)
    return list(losses), network.state_dict()


@pytest.mark.parametrize("name", ["tilm", "iilstm"])
def test_a_whole_fit_follows_the_plain_one(name):
    fast = partial(train.update_weights, loss_of=partial(our_lstm.mean_loss, dtype=torch.float32))
    assert trained_with(fast, name)[0] == pytest.approx(
        trained_with(train.update_weights, name)[0], rel=1e-4
    )


@given(TEXTS)
def test_padding_for_a_gpu_changes_no_loss(texts):
    network, batch = built("tilm"), batch_of("tilm", texts)
    larger = captured.padded(batch, len(texts) + 3, 8)
    assert larger.targets.shape == (len(texts) + 3, 8) and (larger.targets[-1] == PADDING).all()
    plain = loss_and_gradients(train.mean_loss, network, batch)
    torch.testing.assert_close(loss_and_gradients(train.mean_loss, network, larger), plain)


def test_a_real_stream_needs_few_shapes():
    tokenized = [tilm.tokenize(text) for text in tilm.load_stream("cvpr").texts]
    texts = tilm.Vocabulary.of(tokenized, 2).encode(tokenized)
    order = np.random.default_rng(0).permutation(np.tile(np.arange(len(tokenized)), 3))
    parts = train.cut_into_batches(texts, order, train.BATCH_WORDS)
    batches = [train.make_batch(texts, rows, np.zeros((len(rows), 0))) for rows in parts]
    shapes = [captured.usual_shape(batch) for batch in batches]
    assert len(set(shapes)) <= 6 < len({batch.words.shape for batch in batches})
    assert all(np.all(np.array(s) >= b.words.shape) for s, b in zip(shapes, batches, strict=True))


@pytest.mark.parametrize("can_record", [True, False])
def test_the_gpus_step_trains_as_the_plain_one_does(can_record, monkeypatch):
    """Here a recording is a function that reads the same tensors again, as a graph does."""

    def capture(self, one_step):
        if not can_record:
            raise RuntimeError("operation not permitted when stream is capturing")
        return one_step

    monkeypatch.setattr(captured.GpuStep, "_capture", capture)
    step = captured.GpuStep(train.mean_loss)
    found, expected = trained_with(step), trained_with(train.update_weights)
    assert bool(step.recordings) == can_record
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


def test_dropout_keeps_the_mean():
    torch.manual_seed(0)
    thinned = kernels.dropout(torch.ones(301, 333), 0.25)
    assert (thinned == 0).float().mean().item() == pytest.approx(0.25, abs=0.01)
    assert thinned.mean().item() == pytest.approx(1, abs=0.01)
