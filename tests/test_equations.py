"""The models against the paper's equations written out, and against NLTK."""

import numpy as np
import pytest
import torch
from nltk.lm import KneserNeyInterpolated

import tilm
from tilm.paper.baselines import Iilstm


def plain_log_probabilities(network, history, words):
    """Eqs. 5-11 for one text: (words + 1, vocabulary)."""
    influence, sequence = network.influence_generator, network.sequence_generator
    W_input, W_hidden, B_input, B_hidden = sequence.lstm.parameters()
    at_output = isinstance(network, Iilstm)
    gamma = history
    if isinstance(influence, tilm.InfluenceGenerator):
        W1, B1, W2, B2 = influence.parameters()
        gamma = W2 @ torch.relu(W1 @ history + B1) + B2
    h = c = history.new_zeros(256)
    rows = []
    for word in [0, *words]:
        x = sequence.embedding.weight[word]
        x = x if at_output else torch.cat([x, gamma])
        i, f, g, o = (W_input @ x + B_input + W_hidden @ h + B_hidden).chunk(4)
        c = f.sigmoid() * c + i.sigmoid() * g.tanh()
        h = o.sigmoid() * c.tanh()
        p = (sequence.output.weight @ h + sequence.output.bias).softmax(0)
        if at_output:
            p = p * gamma.softmax(0)
        rows.append((p / p.sum()).log())
    return torch.stack(rows)


@pytest.mark.parametrize("name", ["tilm", "iilstm", "lstm", "rilstm"])
def test_the_forward_of_paper_is_the_equations(trained, name):
    model, words = trained(name), [5, 1, 9, 5]
    history = model.history_of(2004, np.random.default_rng(0))(np.array([2004]))
    history = torch.tensor(history, dtype=torch.float32, device=model.device)
    logits = model.network(torch.tensor([[0, *words]], device=model.device), history)
    expected = plain_log_probabilities(model.network, history[0], words)
    torch.testing.assert_close(logits[0].log_softmax(1), expected, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("name", ["tilm", "iilstm", "lstm", "period-vector"])
@pytest.mark.parametrize("min_count", [1, 2])
def test_word_scores_sum_rare_words_into_one_class(www, name, min_count):
    past, future = www.until(2002), tilm.Stream([2003, 2002], www.texts[-2:])
    model = tilm.train(past, name, topics=3, epochs=2, min_count=min_count, device="cpu")
    seen = [word for text in past.texts for word in tilm.tokenize(text)]
    rare = torch.tensor(
        [word != "<marker>" and seen.count(word) < 2 for word in model.vocabulary.words]
    )
    histories = torch.tensor(model.history_of(2003, None)(future.numbers), dtype=torch.float32)
    log_p = []
    for history, text in zip(histories, future.texts, strict=True):
        words = [model.vocabulary.index.get(word, 1) for word in tilm.tokenize(text)]
        table = plain_log_probabilities(model.network, history, words).detach()
        log_p += [
            p[rare].logsumexp(0) if rare[w] else p[w]
            for p, w in zip(table, [*words, 0], strict=True)
        ]
    assert np.allclose(model.word_scores(future)["log_probability"], log_p, atol=1e-4)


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
