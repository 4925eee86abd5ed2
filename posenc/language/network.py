"""The forward pass of a GPT-NeoX model, such as Pythia."""

from collections.abc import Callable

import numpy as np

from .._core.arrays import Array
from .speed import gelu, product, token_by_token
from .weights import Affine, Layer, Weights

Turn = Callable[[Array, Array], Array]
Attend = Callable[[Array, Array, Array], Array]


def forward(w: Weights, ids: Array, positions: Array, turn: Turn, attend: Attend) -> Array:
    x = w.embedding[ids]  # (seq, d_model); no position is added
    for layer in w.layers:
        q, k, v = split_heads(project(x, layer), w.heads)
        q, k = turn(q, positions), turn(k, positions)  # RoPE
        heard = attend(q, k, v)  # (heads, seq, head_dim)
        x = update(x, join_heads(heard), layer)
    return normalise(x, w.last_norm)


@token_by_token
def project(x: Array, layer: Layer) -> Array:
    return linear(normalise(x, layer.attention_norm), layer.query_key_value)


@token_by_token
def update(x: Array, heard: Array, layer: Layer) -> Array:
    neurons = gelu(linear(normalise(x, layer.mlp_norm), layer.up))
    result: Array = x + linear(heard, layer.mix) + linear(neurons, layer.down)
    return result


def linear(x: Array, by: Affine) -> Array:
    result = product(x, by.weight)  # x @ weight
    result += by.bias
    return result


def normalise(x: Array, by: Affine) -> Array:
    """Layer normalisation: give each token mean 0 and spread 1, then a learned scale and shift."""
    x = x - x.mean(axis=-1, keepdims=True)
    variance = np.vecdot(x, x)[:, None] / x.shape[-1]
    result: Array = x / np.sqrt(variance + 1e-5) * by.weight + by.bias
    return result


def split_heads(x: Array, heads: int) -> Array:
    """From (seq, 3 × d_model) to queries, keys and values, each (heads, seq, head_dim)."""
    return x.reshape(len(x), heads, 3, -1).transpose(2, 1, 0, 3)


def join_heads(x: Array) -> Array:
    return x.swapaxes(0, 1).reshape(x.shape[1], -1)
