"""Sequence Generators as users write them."""

import torch
from torch import nn


class Gru(nn.Module):
    def __init__(self, vocabulary_size, influence_size, width=32, **options):
        super().__init__()
        options = {"batch_first": True} | options
        directions = 2 if options.get("bidirectional") else 1
        self.embedding = nn.Embedding(vocabulary_size, width)
        self.gru = nn.GRU(width + influence_size, width, **options)
        self.output = nn.Linear(directions * width, vocabulary_size)

    def forward(self, words, gamma):
        gamma = gamma[:, None].expand(-1, words.shape[1], -1)
        h, _ = self.gru(torch.cat([self.embedding(words), gamma], dim=2))
        return self.output(h)


class Transformer(nn.Module):
    def __init__(self, vocabulary_size, influence_size, causal=True, places=64):
        super().__init__()
        self.causal = causal
        self.embedding = nn.Embedding(vocabulary_size, 16)
        self.place = nn.Embedding(places, 16)
        self.mix = nn.Linear(16 + influence_size, 16)
        self.layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
        self.output = nn.Linear(16, vocabulary_size)

    def forward(self, words, gamma):
        steps = words.shape[1]
        x = self.embedding(words) + self.place(torch.arange(steps, device=words.device))
        x = self.mix(torch.cat([x, gamma[:, None].expand(-1, steps, -1)], dim=2))
        mask = nn.Transformer.generate_square_subsequent_mask(steps, words.device)
        return self.output(self.layer(x, mask if self.causal else None))
