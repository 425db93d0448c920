"""The usual code for each job, written the way its library's own docs would.

The tests use the scoring loops as oracles.
"""

import math

import numpy as np
import torch
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu
from rouge_score.rouge_scorer import RougeScorer
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from tilm import tokenize

IGNORED = -100


class PlainTilm(nn.Module):
    """Eqs. 5-11 on a padded float32 nn.LSTM. With no history it is the plain LSTM."""

    def __init__(self, words, history_size):
        super().__init__()
        layers = (
            [nn.Linear(history_size, 256), nn.ReLU(), nn.Linear(256, 15)] if history_size else []
        )
        self.influence = nn.Sequential(*layers)
        self.embedding = nn.Embedding(words, 256)
        self.lstm = nn.LSTM(256 + (15 if history_size else 0), 256, batch_first=True)
        self.output = nn.Linear(256, words)

    def forward(self, words, history, state=None):
        gamma = self.influence(history)[:, None].expand(-1, words.shape[1], -1)
        h, state = self.lstm(torch.cat([self.embedding(words), gamma], dim=2), state)
        return self.output(h), state


def encode(texts, index):
    return [
        torch.tensor([0, *(index.get(word, 1) for word in tokenize(text)), 0]) for text in texts
    ]


def padded_batches(texts, histories, order):
    """As many batches as tilm makes: about 2,000 words each."""
    batches = max(1, round(sum(len(text) - 1 for text in texts) / 2000))
    for rows in np.array_split(order, batches):
        inputs = pad_sequence([texts[row][:-1] for row in rows], batch_first=True)
        targets = pad_sequence([texts[row][1:] for row in rows], True, IGNORED)
        yield inputs.to(histories.device), targets.to(histories.device), histories[rows]


def train(texts, histories, words, epochs, seed):
    torch.manual_seed(seed)
    model = PlainTilm(words, histories.shape[1]).to(histories.device)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
    rng = np.random.default_rng(seed)
    for _ in range(epochs):
        for inputs, targets, history in padded_batches(
            texts, histories, rng.permutation(len(texts))
        ):
            loss = nn.functional.cross_entropy(
                model(inputs, history)[0].flatten(0, 1), targets.flatten()
            )
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            loss.item()
    return model


@torch.no_grad()
def perplexity(model, texts, histories):
    total = 0.0
    for inputs, targets, history in padded_batches(texts, histories, np.arange(len(texts))):
        logits = model(inputs, history)[0].flatten(0, 1)
        total += nn.functional.cross_entropy(logits, targets.flatten(), reduction="sum").item()
    return math.exp(total / sum(len(text) - 1 for text in texts))


@torch.no_grad()
def sample(model, history, n, words, longest):
    """With n = 1 this is the usual loop of one title at a time."""
    last = torch.zeros(n, 1, dtype=torch.long, device=history.device)
    state, steps, finished = None, [], torch.zeros_like(last, dtype=torch.bool)
    for _ in range(longest):
        logits, state = model(last, history.expand(n, -1), state)
        logits[:, 0, 1] = -torch.inf
        last = torch.multinomial(logits[:, 0].softmax(1), 1)
        finished |= last == 0
        steps.append(last.masked_fill(finished, 0))
        if finished.all():
            break
    return [" ".join(words[word] for word in row if word) for row in torch.cat(steps, 1).tolist()]


def algorithm_2(samples, references, score):
    unused, total = [], 0.0
    for sample in samples:
        unused = unused or list(references)
        scores = [score(sample, reference) for reference in unused]
        bar = max(scores) * (1 - 1e-12)
        best = next(i for i, value in enumerate(scores) if value >= bar)
        total += scores[best]
        del unused[best]
    return total / len(samples)


def bleu(samples, references, order=4, smoothing="method1"):
    weights, smooth = [1 / order] * order, getattr(SmoothingFunction(), smoothing)
    return algorithm_2(
        [tokenize(text) for text in samples],
        [tokenize(text) for text in references],
        lambda sample, reference: sentence_bleu([reference], sample, weights, smooth),
    )


def rouge(samples, references, variant="L", tokenizer=None):
    name = f"rouge{variant}"
    scorer = RougeScorer([name], tokenizer=tokenizer)
    return algorithm_2(
        samples, references, lambda sample, real: scorer.score(real, sample)[name].fmeasure
    )


def gensim_shares(documents, periods):
    """LdaModel with 20 passes and its own inference: the model, its words, and shares by period."""
    import pandas as pd
    from gensim.corpora import Dictionary
    from gensim.models import LdaModel

    dictionary = Dictionary(documents)
    bags = [dictionary.doc2bow(document) for document in documents]
    lda = LdaModel(
        bags, 15, dictionary, passes=20, alpha=0.1, eta=0.05, eval_every=None, random_state=0
    )
    weights, _ = lda.inference(bags)
    shares = pd.DataFrame(weights / weights.sum(axis=1, keepdims=True)).groupby(periods).mean()
    return lda, [dictionary[i] for i in range(len(dictionary))], shares
