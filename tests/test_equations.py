"""The fast path against the paper's equations, written plainly."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from nltk.lm import KneserNeyInterpolated
from tilm.models.conditioning import CONDITIONINGS, Network

import tilm
from tilm.fast.prefix_tree import prefix_trees
from tilm.models import kernels
from tilm.models.descent import Adam
from tilm.paper.text import Encoded

CPU = torch.device("cpu")
BATCHES = st.lists(
    st.tuples(st.integers(0, 2), st.lists(st.integers(1, 3), max_size=5)), min_size=1, max_size=8
)


def plain_log_probabilities(network, history, words):
    """Eqs. 5-11 for one text: (words + 1, vocabulary)."""
    influence, sequence, lstm = (
        network.influence_generator,
        network.sequence_generator,
        network.sequence_generator.lstm,
    )
    gamma = history
    if isinstance(influence, tilm.InfluenceGenerator):
        W1, B1, W2, B2 = influence.parameters()
        gamma = W2 @ torch.relu(W1 @ history + B1) + B2
    h = c = history.new_zeros(256)
    rows = []
    for word in [0, *words]:
        x = sequence.embedding.weight[word]
        x = x if network.at_output else torch.cat([x, gamma])
        i, f, g, o = (lstm.weight_ih @ x + lstm.bias_ih + lstm.weight_hh @ h + lstm.bias_hh).chunk(
            4
        )
        c = f.sigmoid() * c + i.sigmoid() * g.tanh()
        h = o.sigmoid() * c.tanh()
        p = (sequence.output.weight @ h + sequence.output.bias).softmax(0)
        if network.at_output:
            p = p * gamma.softmax(0)
        rows.append((p / p.sum()).log())
    return torch.stack(rows)


def both_losses(name, batch, weights, products):
    torch.manual_seed(0)
    size = 0 if name == "lstm" else 4
    network = Network(CONDITIONINGS[name], size, 4, 6, tilm.InfluenceGenerator).to(weights)
    context = torch.randn(3, size, dtype=weights)
    texts = Encoded(
        np.array([w for _, text in batch for w in text], int), np.array([len(t) for _, t in batch])
    )
    (tree,) = prefix_trees(texts, np.array([c for c, _ in batch]), np.arange(len(batch)), 999, CPU)
    fast = network.sequence_generator.loss(tree, *network(context[tree.conditions]), products)
    chosen = [
        plain_log_probabilities(network, context[c], t)[range(len(t) + 1), [*t, 0]]
        for c, t in batch
    ]
    for loss in (fast, -torch.cat(chosen).mean()):
        yield loss, torch.autograd.grad(3 * loss, list(network.parameters()))


@given(st.sampled_from(["tilm", "iilstm", "lstm", "rilstm"]), BATCHES)
def test_loss_and_gradients(name, batch):
    with pytest.MonkeyPatch.context() as patch:  # several blocks of logits
        patch.setattr(kernels, "LOGITS_AT_ONCE", 20)
        patch.setattr(kernels, "FEWEST_ROWS", 1)
        patch.setattr(kernels, "ROUND_NODES", 2)
        fast, plain = both_losses(name, batch, torch.float64, torch.float64)
    torch.testing.assert_close(fast, plain, atol=1e-7, rtol=1e-6)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.03)])
@pytest.mark.parametrize("name", ["tilm", "iilstm"])
def test_gradients_in_the_precisions_that_training_uses(name, dtype, tolerance):
    if dtype == torch.bfloat16 and not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        pytest.skip("this processor has no bfloat16")
    rng = np.random.default_rng(0)
    batch = [(rng.integers(3), rng.integers(1, 6, rng.integers(1, 9)).tolist()) for _ in range(40)]
    (loss, fast), (expected, plain) = both_losses(name, batch, torch.float32, dtype)
    assert loss.item() == pytest.approx(expected.item(), rel=tolerance)
    assert all((a - b).norm() < tolerance * b.norm() for a, b in zip(fast, plain, strict=True))


@pytest.mark.parametrize("name", ["tilm", "iilstm", "lstm", "period-vector"])
@pytest.mark.parametrize("min_count", [1, 2])
def test_perplexity_sums_rare_words_into_one_class(www, name, min_count):
    past, future = www.until(2002), tilm.Stream([2003, 2002], www.texts[-2:])
    model = tilm.train(past, name, topics=3, epochs=2, min_count=min_count, device="cpu")
    seen = [word for text in past.texts for word in tilm.tokenize(text)]
    rare = torch.tensor(
        [word != "<marker>" and seen.count(word) < 2 for word in model.vocabulary.words]
    )
    context, rows = model.contexts(future.numbers, None, [])
    log_p = []
    for row, text in zip(rows, future.texts, strict=True):
        words = [model.vocabulary.index.get(word, 1) for word in tilm.tokenize(text)]
        table = plain_log_probabilities(model.network, context[row], words).detach()
        log_p += [
            p[rare].logsumexp(0) if rare[w] else p[w]
            for p, w in zip(table, [*words, 0], strict=True)
        ]
    assert model.perplexity(future) == pytest.approx(np.exp(-np.mean(log_p)), rel=1e-4)


@pytest.mark.parametrize("name", ["bigram", "lstm"])
@pytest.mark.parametrize("min_count", [1, 2, 4])
def test_the_scoring_vocabulary_is_the_same_and_sums_to_one(www, name, min_count):
    past = www.until(2002)
    seen = [word for text in past.texts for word in tilm.tokenize(text)]
    firsts = ["", "unheard", *sorted({word for word in seen if seen.count(word) > 1})]
    model = tilm.train(past, name, epochs=1, min_count=min_count)
    scores = model.word_scores(tilm.Stream([2003] * len(firsts), firsts)).groupby("text").first()
    assert scores["unknown"].sum() == 1
    assert np.exp(scores["log_probability"]).sum() == pytest.approx(1, abs=1e-5)


def test_the_bigram_is_nltks_kneser_ney(www):
    model = tilm.train(www.until(2005), "bigram")

    def pairs(text):
        words = [w if w in model.vocabulary.index else "rare" for w in tilm.tokenize(text)]
        return list(zip(["#", *words], [*words, "#"], strict=True))

    oracle = KneserNeyInterpolated(2, discount=0.75)
    oracle.fit(map(pairs, model.stream.texts), [*model.vocabulary.words, "rare", "#"])
    future = tilm.Stream([2006] * 5, www.texts[-5:])
    expected = [oracle.score(w, [v]) for text in future.texts for v, w in pairs(text)]
    assert np.allclose(np.exp(model.word_scores(future)["log_probability"]), expected)


def test_adam_is_torchs():
    ours, theirs = torch.nn.Linear(3, 2), torch.nn.Linear(3, 2)
    theirs.load_state_dict(ours.state_dict())
    mine, reference = Adam(ours, 0.01), torch.optim.Adam(theirs.parameters(), 0.01)
    for x in torch.randn(5, 4, 3):
        reference.zero_grad()
        for layer in (ours, theirs):
            layer(x).square().sum().backward()
        mine.step()
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@given(BATCHES, st.integers(1, 20))
def test_batches_predict_every_word_once(batch, size):
    texts = Encoded(
        np.array([w for _, text in batch for w in text], int), np.array([len(t) for _, t in batch])
    )
    trees = list(
        prefix_trees(texts, np.array([c for c, _ in batch]), np.arange(len(batch))[::-1], size, CPU)
    )
    positions = np.concatenate([tree.position for tree in trees])
    assert sorted(positions) == list(range(len(texts.targets)))
    assert torch.cat([tree.target for tree in trees]).tolist() == texts.targets[positions].tolist()
