"""Attention (lesson 01): the step that cannot see order unless we give it positions."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from .. import _validation as valid
from .._arrays import Array, result_dtype, working_dtype

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def scaled_dot_product_attention(
    query: ArrayLike,
    key: ArrayLike,
    value: ArrayLike,
    *,
    bias: ArrayLike | None = None,
    causal: bool = False,
) -> tuple[Array, Array]:
    """Return (output, weights), where weights = softmax(query · key / √width + bias).

    The inputs have shape (..., seq, width). With `causal`, no query sees a later key; if there
    are fewer queries than keys, the queries are the latest tokens, as in decoding.

    >>> output, weights = scaled_dot_product_attention([[1]], [[0], [0]], [[4], [8]])
    >>> output, weights
    (array([[6.]]), array([[0.5, 0.5]]))
    """
    query, key, value = (
        np.asarray(valid.vectors(name, valid.array(name, part)))
        for name, part in (("query", query), ("key", key), ("value", value))
    )
    bias = None if bias is None else _bias(bias)
    shape = _weights_shape(query, key, value, bias)
    queries, keys = shape[-2:]
    if valid.flag("causal", causal) and queries > keys:
        raise ValueError(
            f"causal attention needs a key for every query, got {queries} queries and {keys} keys"
        )
    dtypes = {result_dtype(part) for part in (query, key, value)}
    working = np.result_type(*map(working_dtype, dtypes))
    dtype = dtypes.pop() if len(dtypes) == 1 else working
    valid.fits("query and key", shape, working.itemsize)
    valid.fits("query and value", (*shape[:-1], value.shape[-1]), working.itemsize)

    scaled = np.divide(query, math.sqrt(query.shape[-1]), dtype=working)
    scores = np.empty(shape, working)
    np.matmul(scaled, key.astype(working, copy=False).swapaxes(-1, -2), out=scores)
    if bias is not None:
        scores += bias
    if causal:
        np.copyto(scores, -np.inf, where=~np.tri(queries, keys, keys - queries, dtype=bool))
    weights = softmax_in_place(scores)
    output = weights @ value.astype(working, copy=False)
    return output.astype(dtype, copy=False), weights.astype(dtype, copy=False)


def softmax_in_place(scores: Array) -> Array:
    """Turn each row into weights that sum to 1. A row that is all −inf becomes all 0."""
    largest = scores.max(axis=-1, keepdims=True, initial=np.finfo(scores.dtype).min)
    scores -= largest  # changes no weight, and keeps exp from overflowing
    np.exp(scores, out=scores)
    scores /= np.maximum(scores.sum(axis=-1, keepdims=True), 1)
    return scores


def _bias(bias: ArrayLike) -> Array:
    values = valid.array("bias", bias, booleans=True)
    kind = values.dtype.kind
    if kind == "b" or (kind in "iu" and (values.min(initial=0), values.max(initial=0)) == (0, 1)):
        raise TypeError(
            f"bias holds only 0 and 1, as {values.dtype}, like a mask, but a bias is added to the "
            "scores; to hide keys, pass np.where(mask, 0, -np.inf), and to add these numbers, "
            "pass them as floats"
        )
    return values


def _weights_shape(query: Array, key: Array, value: Array, bias: Array | None) -> tuple[int, ...]:
    shapes = f"query {query.shape}, key {key.shape} and value {value.shape}"
    if query.shape[-1] != key.shape[-1] or key.shape[-2] != value.shape[-2]:
        raise ValueError(
            f"query and key must have the same width, and key and value the same length, "
            f"got {shapes}"
        )
    matrix = (query.shape[-2], key.shape[-2])
    try:
        shape = np.broadcast_shapes(*((*part.shape[:-2], *matrix) for part in (query, key, value)))
    except ValueError:
        raise ValueError(f"the batch and head axes must match or be 1, got {shapes}") from None
    if bias is None:
        return shape
    try:
        with_bias = np.broadcast_shapes(shape, bias.shape)
    except ValueError:
        with_bias = ()
    if with_bias[-2:] != matrix:
        raise ValueError(f"bias must broadcast to the scores' shape {shape}, got {bias.shape}")
    return with_bias
