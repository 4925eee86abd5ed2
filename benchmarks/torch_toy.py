"""The toy model as one would write it in PyTorch: float32, fixed tables made once, fused Adam."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

import posenc

WIDTH, HEADS, LONGEST = 32, 4, 128


class Toy(nn.Module):
    """`fused` chooses scaled_dot_product_attention over plain products."""

    def __init__(self, weights, encoding, causal, fused, length=16, base=10000.0):
        super().__init__()
        self.encoding, self.causal, self.fused = encoding, causal, fused

        def floats(array):
            return torch.tensor(np.array(array), dtype=torch.float32)

        self.embedding = nn.Parameter(floats(weights["embedding"]))
        self.layers = nn.ParameterList(floats(np.hstack(layer)) for layer in weights["layers"])
        self.readout = nn.Parameter(floats(weights["readout"]))
        self.positions = nn.Parameter(floats(weights["positions"]))
        self.buckets = nn.Parameter(floats(weights["buckets"]))

        angles = floats(np.outer(np.arange(length), base ** -(np.arange(4) / 4)))
        self.turns = torch.polar(torch.ones_like(angles), angles)
        self.sinusoids = floats(posenc.sinusoidal_position_encoding(length, WIDTH))
        self.alibi = floats(posenc.alibi_bias(HEADS, length))
        self.bucket_of = torch.tensor(posenc.t5_buckets(length, num_buckets=32, max_distance=16))
        self.future = torch.full((length, length), -torch.inf).triu(1)

    def forward(self, tokens):
        batch, length = tokens.shape
        x = F.embedding(tokens, self.embedding)
        if self.encoding == "sinusoidal":
            x = x + self.sinusoids
        if self.encoding == "learned":
            x = x + self.positions[:length]
        bias = self.bias()
        for layer in self.layers:
            query, key, value = (x @ layer).view(batch, length, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
            if self.encoding == "RoPE":
                query, key = self.turn(query), self.turn(key)
            gathered = self.attend(query, key, value, bias).transpose(1, 2).reshape(x.shape)
            x = x + gathered
        return gathered @ self.readout

    def bias(self):
        if self.encoding == "ALiBi":
            bias = self.alibi
        elif self.encoding == "T5":
            bias = 4 * self.buckets[:, self.bucket_of]
        else:
            return None
        return (bias + self.future if self.causal else bias)[None]

    def turn(self, x):
        pairs = torch.view_as_complex(x.unflatten(-1, (-1, 2)))
        return torch.view_as_real(pairs * self.turns).flatten(-2)

    def attend(self, query, key, value, bias):
        only_the_mask = self.causal and bias is None
        if self.fused:
            return F.scaled_dot_product_attention(query, key, value, bias, is_causal=only_the_mask)
        scores = (query * key.shape[-1] ** -0.5) @ key.mT
        if only_the_mask:
            scores = scores + self.future
        elif bias is not None:
            scores = scores + bias
        return scores.softmax(-1) @ value

    def loss(self, tokens, answers):
        scores = self(torch.from_numpy(tokens)).flatten(0, 1)
        return F.cross_entropy(scores, torch.from_numpy(answers).flatten(), ignore_index=-1)

    def gradients(self):
        """Under posenc's names, for the arrays that were used."""
        found = {name: p.grad for name, p in self.named_parameters(recurse=False)}
        found["layers"] = torch.stack([torch.stack(p.grad.chunk(3, 1)) for p in self.layers])
        return {name: value.numpy() for name, value in found.items() if value is not None}

    def fit(self, task, rng, steps, batch, rate=0.02):
        adam = torch.optim.Adam(self.parameters(), rate, betas=(0.9, 0.99), fused=True)
        for step in range(steps):
            tokens = task.draw(rng, batch, len(self.future))
            adam.param_groups[0]["lr"] = rate * (1 - step / steps)
            adam.zero_grad()
            self.loss(tokens, task.answers(tokens)).backward()
            adam.step()
        return self
