"""What a capable user of each library would write. The tests use the scoring loops as oracles.

The PyTorch peers have our precision, packed sequences, logits for real words only and fused Adam.
"""

import math

import numpy as np
import torch
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu
from rouge_score.rouge_scorer import RougeScorer
from torch import nn
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pack_padded_sequence, pad_sequence

from tilm import tokenize
from tilm.support.devices import fast_dtype, pick_device

DEVICE = pick_device()
BFLOAT16 = fast_dtype(DEVICE) == torch.bfloat16


def mixed_precision():
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=BFLOAT16)


class StockTilm(nn.Module):
    def __init__(self, words, history_size, recurrent=nn.LSTM):
        super().__init__()
        self.influence = nn.Sequential(nn.Linear(history_size, 256), nn.ReLU(), nn.Linear(256, 15))
        self.embedding = nn.Embedding(words, 256)
        self.recurrent = recurrent(256 + 15, 256)
        self.output = nn.Linear(256, words)

    def loss(self, texts, history):
        """`texts` are sorted from long to short, and have a marker at each end."""
        lengths = torch.tensor([len(text) - 1 for text in texts])
        words = pad_sequence(texts).to(DEVICE)
        rows = torch.arange(len(texts), device=DEVICE).expand(len(words) - 1, -1)
        packed = pack_padded_sequence(torch.stack([words[:-1], words[1:], rows], 2), lengths)
        inputs, targets, rows = packed.data.T
        x = torch.cat([self.embedding(inputs), self.influence(history)[rows]], 1)
        h, _ = self.recurrent(packed._replace(data=x))
        return cross_entropy(self.output(h.data), targets)


def encode(texts, index):
    return [
        torch.tensor([0, *(index.get(word, 1) for word in tokenize(text)), 0]) for text in texts
    ]


def batches(texts, histories, order):
    """As many batches as tilm makes: about 2,000 words each."""
    count = max(1, round(sum(len(text) - 1 for text in texts) / 2000))
    for rows in np.array_split(order, count):
        rows = sorted(rows.tolist(), key=lambda row: -len(texts[row]))
        yield [texts[row] for row in rows], histories[rows]


def train(texts, histories, words, epochs, seed, recurrent=nn.LSTM):
    torch.manual_seed(seed)
    model = StockTilm(words, histories.shape[1], recurrent).to(DEVICE)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01, fused=True)
    rng = np.random.default_rng(seed)
    for _ in range(epochs):
        for batch in batches(texts, histories, rng.permutation(len(texts))):
            optimiser.zero_grad()
            with mixed_precision():
                loss = model.loss(*batch)
            loss.backward()
            optimiser.step()
    return model


def train_plain(texts, histories, words, epochs, seed, recurrent=nn.LSTM):
    """The usual cuDNN loop: padded, in float32, and reading each loss."""
    torch.manual_seed(seed)
    model = StockTilm(words, histories.shape[1], recurrent).to(DEVICE)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
    rng = np.random.default_rng(seed)
    count = max(1, round(sum(len(text) - 1 for text in texts) / 2000))
    for _ in range(epochs):
        for rows in np.array_split(rng.permutation(len(texts)), count):
            inputs = pad_sequence([texts[row][:-1] for row in rows]).to(DEVICE)
            targets = pad_sequence([texts[row][1:] for row in rows], padding_value=-100).to(DEVICE)
            gamma = model.influence(histories[rows]).expand(len(inputs), -1, -1)
            h, _ = model.recurrent(torch.cat([model.embedding(inputs), gamma], 2))
            loss = cross_entropy(model.output(h).flatten(0, 1), targets.flatten())
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            loss.item()
    return model


@torch.no_grad()
def perplexity(model, texts, histories):
    """In float32, as tilm's is."""
    total = 0.0
    for batch, history in batches(texts, histories, np.arange(len(texts))):
        total += model.loss(batch, history).item() * sum(len(text) - 1 for text in batch)
    return math.exp(total / sum(len(text) - 1 for text in texts))


def multinomial(p):
    return torch.multinomial(p, 1)


def searchsorted(p):
    """The same draw by hand, which is several times as fast on a CPU."""
    running = p.cumsum_(1)
    return torch.searchsorted(running, torch.rand(len(p), 1, device=DEVICE) * running[:, -1:])


@torch.no_grad()
def sample(model, history, n, words, longest, draw):
    """A batched loop that drops finished texts."""
    written = torch.zeros(n, longest, dtype=torch.long, device=DEVICE)
    going, last, state = torch.arange(n, device=DEVICE), written[:, 0].clone(), None
    with mixed_precision():
        gamma = model.influence(history)
        for position in range(longest):
            x = torch.cat([model.embedding(last), gamma.expand(len(last), -1)], 1)
            h, state = model.recurrent(x[None], state)
            logits = model.output(h[0])
            logits[:, 1] = -torch.inf
            last = draw(logits.softmax(1, dtype=torch.float32))[:, 0]
            written[going, position] = last
            unfinished = last != 0
            going, last = going[unfinished], last[unfinished]
            state = tuple(part[:, unfinished] for part in state)
            if not len(going):
                break
    return [" ".join(words[word] for word in row if word) for row in written.tolist()]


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
