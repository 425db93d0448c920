"""A user's own Sequence Generator."""

from functools import partial

import pytest
import torch
from torch import nn

import tilm
from tests.networks import Gru, Transformer
from tilm.catalogue import MODELS

TAKERS = [label for label, kind in MODELS.items() if not kind.why_no_own_network]


@pytest.mark.parametrize("network", [Gru, Transformer])
@pytest.mark.parametrize("name", TAKERS)
def test_it_trains_samples_scores_saves_and_shows(www, name, network, tmp_path):
    past, future = www.until(2005), www.between(2006, 2006)
    model = tilm.train(past, name, sequence_generator=network, topics=3, epochs=5)
    assert isinstance(model.network.sequence_generator, network)
    assert model.losses[-1] < model.losses[0]
    assert model.perplexity(future) < len(model.vocabulary)
    model.save(tmp_path)
    with pytest.raises(tilm.TilmError, match="sequence_generator="):
        tilm.load_model(tmp_path)
    loaded = tilm.load_model(tmp_path, sequence_generator=network)
    assert loaded.perplexity(future) == model.perplexity(future)
    assert loaded.sample(2006, prefix="web") == model.sample(2006, prefix="web")
    sampler = tilm.year_sampler(loaded, n=3)
    assert len(sampler.shown[0][1]) == 3 and not sampler.message.value


def test_it_is_steered_by_gamma(themes):
    follower, leader, _ = themes
    settings = {"sequence_generator": Gru, "topics": 3, "window": 1, "epochs": 40}
    steered, blind = (tilm.train(follower, name, leader, **settings) for name in ("tilm", "lstm"))
    assert steered.perplexity(follower) < 0.95 * blind.perplexity(follower)


def test_our_own_class_keeps_the_contract(www):
    narrow = partial(tilm.SequenceGenerator, width=24)
    given = tilm.train(www, sequence_generator=narrow, topics=3)
    assert given.losses == tilm.train(www, width=24, topics=3).losses


@pytest.mark.parametrize("name", [name for name in MODELS if name not in TAKERS])
def test_the_other_models_say_why_not(www, name):
    with pytest.raises(tilm.TilmError, match=f"{name} takes no sequence_generator: it"):
        tilm.train(www, name, sequence_generator=Gru)


def ending_with(change):
    class Changed(Gru):
        def forward(self, words, gamma):
            return change(super().forward(words, gamma))

    return Changed


class Remembering(Gru):
    calls = 0

    def forward(self, words, gamma):
        self.calls += 1
        return super().forward(words, gamma) * self.calls


def frozen(*sizes):
    return Gru(*sizes).requires_grad_(False)


def with_sparse_gradients(*sizes):
    network = Gru(*sizes)
    network.embedding.sparse = True
    return network


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (partial(Gru, bidirectional=True), "reads ahead"),
        (partial(Transformer, causal=False), "reads ahead"),
        (ending_with(lambda logits: logits - logits.mean(1, keepdim=True)), "reads ahead"),
        (partial(Gru, batch_first=False), "mixes the texts"),
        (ending_with(lambda logits: logits[:, -1]), r"\(texts, steps, vocabulary\)"),
        (ending_with(lambda logits: logits.transpose(1, 2)), r"\(texts, steps, vocabulary\)"),
        (ending_with(lambda logits: (logits, None)), "a tuple; make it return the logits alone"),
        (ending_with(lambda logits: logits.softmax(2)), "returns probabilities"),
        (ending_with(lambda logits: logits * torch.nan), "returns NaN"),
        (partial(Transformer, places=8), "failed on words of shape.*IndexError"),
        (Remembering, "keep no state"),
        (frozen, "no weights to train"),
        (with_sparse_gradients, "sparse gradients"),
        (nn.Flatten, "failed on words"),
        (nn.Sigmoid, "failed on being built"),
        (Gru(5, 5), "not an instance"),
    ],
)
def test_a_fault_is_named_before_any_training(www, network, message, monkeypatch):
    monkeypatch.setattr(torch.optim.Adam, "step", lambda *_: pytest.fail("it trained"))
    with pytest.raises(tilm.TilmError, match=message):
        tilm.train(www, sequence_generator=network, topics=3)


def test_another_class_does_not_load_the_weights(www, tmp_path):
    tilm.train(www, "lstm", sequence_generator=Gru, epochs=1).save(tmp_path)
    with pytest.raises(tilm.TilmError, match="class"):
        tilm.load_model(tmp_path, sequence_generator=Transformer)


@pytest.mark.parametrize("name", ["lstm", "forecaster"])
def test_width_rate_and_batch_size_are_arguments(www, name):
    def fitted(**changes):
        return tilm.train(www.until(2003), name, topics=3, epochs=2, **{"width": 24} | changes)

    usual = fitted()
    (lstm,) = [layer for layer in usual.network.modules() if isinstance(layer, nn.LSTM)]
    assert lstm.hidden_size == 24
    assert fitted(learning_rate=1e-5).losses[-1] > usual.losses[-1]
    assert fitted(batch_words=40).losses != usual.losses
