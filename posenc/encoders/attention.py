"""Attention (lesson 01): the step that cannot see order unless we give it positions."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from .._core import validation as valid
from .._core.arrays import (
    AnyArray,
    Array,
    as_tensor,
    beside,
    cast,
    is_float,
    library,
    numbers_in,
    result_dtype,
    working_dtype,
)
from .._core.pytorch import is_tensor, never_compiled
from . import large

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


@never_compiled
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
    are fewer queries than keys, the queries are the latest tokens, as in decoding. If an input
    needs a gradient, the results are tensors.

    >>> output, weights = scaled_dot_product_attention([[1]], [[0], [0]], [[4], [8]])
    >>> output, weights
    (array([[6.]]), array([[0.5, 0.5]]))
    """
    query, key, value = _vectors("query", query), _vectors("key", key), _vectors("value", value)
    if bias is not None:
        bias = _bias(bias)
    followed: list[AnyArray] = [part for part in (query, key, value, bias) if is_tensor(part)]
    if followed:  # one of them needs a gradient, so all the work is PyTorch's
        query, key, value = (as_tensor(part).to(followed[0].device) for part in (query, key, value))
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

    query, key, value = (cast(part, working) for part in (query, key, value))
    if followed:
        weights = _weights_in_torch(query, key, bias, causal).expand(shape).contiguous()
        return cast(weights @ value, dtype), cast(weights, dtype)
    weights, output = np.empty(shape, working), np.empty((*shape[:-1], value.shape[-1]), working)
    if weights.size > large.SIZE:
        large.attention(_attend, (query, key, value), bias, causal, (output, weights))
    else:
        _attend((query, key, value), bias, causal, (output, weights))
    return cast(output, dtype), cast(weights, dtype)


def _attend(
    inputs: tuple[Array, Array, Array], bias: Array | None, causal: bool, out: tuple[Array, Array]
) -> None:
    (query, key, value), (output, weights) = inputs, out
    scores = np.matmul(query / math.sqrt(query.shape[-1]), key.swapaxes(-1, -2), out=weights)
    if bias is not None:
        scores += bias
    if causal:
        np.copyto(scores, -np.inf, where=_later_keys(*scores.shape[-2:]))
    np.matmul(softmax_in_place(scores), value, out=output)


def _weights_in_torch(query: AnyArray, key: AnyArray, bias: AnyArray, causal: bool) -> AnyArray:
    """The same steps with nothing overwritten, so that a gradient can go back through them."""
    scores = query / math.sqrt(query.shape[-1]) @ key.swapaxes(-1, -2)
    if bias is not None:
        scores = scores + beside(scores, as_tensor(bias))
    if causal:
        later = library(scores).from_numpy(_later_keys(*scores.shape[-2:]))
        scores = scores.masked_fill(later.to(scores.device), -math.inf)
    if bias is None:  # then every query sees a key
        return scores.softmax(-1)
    sees_nothing = scores.isneginf().all(-1, keepdim=True)
    return scores.masked_fill(sees_nothing, 0).softmax(-1).masked_fill(sees_nothing, 0)


def _later_keys(queries: int, keys: int) -> Array:
    return ~np.tri(queries, keys, keys - queries, dtype=bool)


def softmax_in_place(scores: Array) -> Array:
    """Turn each row into weights that sum to 1. A row that is all −inf becomes all 0."""
    largest = scores.max(axis=-1, keepdims=True, initial=np.finfo(scores.dtype).min)
    scores -= largest  # changes no weight, and keeps exp from overflowing
    np.exp(scores, out=scores)
    scores /= np.maximum(scores.sum(axis=-1, keepdims=True), 1)
    return scores


def _vectors(name: str, value: ArrayLike) -> AnyArray:
    return valid.vectors(name, valid.operand(name, value))


def _bias(bias: ArrayLike) -> AnyArray:
    checked = valid.operand("bias", bias, booleans=True)
    if not is_float(checked.dtype) and _looks_like_a_mask(values := numbers_in(checked)):
        raise TypeError(
            f"bias holds only 0 and 1, as {values.dtype}, like a mask, but a bias is added to the "
            "scores; to hide keys, pass np.where(mask, 0, -np.inf), and to add these numbers, "
            "pass them as floats"
        )
    return checked


def _looks_like_a_mask(whole_numbers: Array) -> bool:
    extremes = whole_numbers.min(initial=0), whole_numbers.max(initial=0)
    return whole_numbers.dtype == bool or extremes == (0, 1)


def _weights_shape(query: Array, key: Array, value: Array, bias: Array | None) -> tuple[int, ...]:
    def shapes() -> str:
        return f"query {tuple(query.shape)}, key {tuple(key.shape)} and value {tuple(value.shape)}"

    if query.shape[-1] != key.shape[-1] or key.shape[-2] != value.shape[-2]:
        raise ValueError(
            f"query and key must have the same width, and key and value the same length, "
            f"got {shapes()}"
        )
    matrix = (query.shape[-2], key.shape[-2])
    each = {(*part.shape[:-2], *matrix) for part in (query, key, value)}
    try:
        shape = each.pop() if len(each) == 1 else np.broadcast_shapes(*each)
    except ValueError:
        raise ValueError(f"the batch and head axes must match or be 1, got {shapes()}") from None
    if bias is None:
        return shape
    try:
        with_bias = np.broadcast_shapes(shape, bias.shape)
    except ValueError:
        with_bias = ()
    if with_bias[-2:] != matrix:
        raise ValueError(
            f"bias must broadcast to the scores' shape {shape}, got {tuple(bias.shape)}"
        )
    return with_bias
