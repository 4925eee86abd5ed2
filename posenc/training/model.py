"""The model: an embedding, one or two layers of attention, and a linear read-out.

Its gradient is in backward.py, which must follow any change to `forward`.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.arrays import Array
from .encodings import BUCKETS, D_MODEL, HEADS, MAX_LENGTH, Encoding, Weights
from .speed import softmax
from .tasks import LETTERS


def forward(
    weights: Weights,
    tokens: Array,
    encoding: Encoding,
    causal: bool = False,
    keep: Callable[..., None] = lambda *steps: None,
) -> tuple[Array, Array]:
    """A score for each answer at each position, and the last layer's attention."""
    length = tokens.shape[1]
    x = weights["embedding"][tokens] + encoding.table(weights, length)
    mask = hide_future(length) if causal else 0
    bias = encoding.bias(weights, length) + mask
    for layer in weights["layers"]:
        query, key, value = split_heads(project(x, layer))
        query, key = encoding.turn(query), encoding.turn(key)
        scores = (query / math.sqrt(key.shape[-1])) @ key.swapaxes(2, 3)
        attention = softmax(scores + bias)
        gathered = join_heads(attention @ value)
        keep(x, query, key, value, attention, gathered)  # for the gradient
        x = x + gathered  # what a second layer reads
    return project(gathered, weights["readout"]), attention


def initial_weights(rng: np.random.Generator, layers: int, choices: int) -> Weights:
    unit = 1 / np.sqrt(D_MODEL)
    query_key_value = np.array([0.3, 0.3, 1])[:, None, None] * unit
    return {
        "embedding": rng.normal(size=(len(LETTERS), D_MODEL)),
        "layers": query_key_value * rng.normal(size=(layers, 3, D_MODEL, D_MODEL)),
        "readout": 0.1 * unit * rng.normal(size=(D_MODEL, choices)),
        "positions": 0.7 * rng.normal(size=(MAX_LENGTH, D_MODEL)),
        "buckets": np.zeros((HEADS, BUCKETS)),
    }


def project(x: Array, matrices: Array) -> Any:
    """x @ matrix, for one matrix or each of several, with all of x's vectors in one product."""
    product = x.reshape(-1, D_MODEL) @ matrices
    return product.reshape(*matrices.shape[:-2], *x.shape[:-1], -1)


def split_heads(x: Array) -> Any:
    return x.reshape(*x.shape[:-1], HEADS, -1).swapaxes(-2, -3)


def join_heads(x: Array) -> Any:
    return x.swapaxes(1, 2).reshape(len(x), -1, D_MODEL)


@functools.lru_cache(maxsize=8)
def hide_future(length: int) -> Array:
    return np.where(np.tri(length, dtype=bool), 0, -np.inf).astype(np.float32)
