"""The gradient of the loss: the lines of `model.forward`, from the last to the first.

Autograd finds the same numbers from `forward` itself, and the tests compare the two. But it takes
longer to record a small step than NumPy takes to do it, so here it follows only the functions of
your own encoding. Throughout, `by_x` is the gradient of the loss with respect to x.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from autograd import make_vjp
from autograd.tracer import getval

from .._core.arrays import Array, is_traced
from . import encodings
from .encodings import BUCKETS, D_MODEL, HEADS, T5_GAIN, Encoding, Weights
from .model import forward, split_heads
from .speed import back_through_softmax, rope_hands, rounded, rows, softmax, turn_pairs
from .tasks import LETTERS, UNSCORED

TurnBack = Callable[[Array], Array]  # from the gradient for a result, to that for the argument
AddBack = Callable[[Weights, Array], None]  # the same, added to the weights' gradients

FIXED = (encodings.nothing, encodings.sinusoidal_table, encodings.fixed_alibi)

_identity = functools.cache(np.identity)


def add_gradient(
    by: Weights, weights: Weights, tokens: Array, answers: Array, encoding: Encoding, causal: bool
) -> None:
    """Add to `by` the gradient of the sum of −log(the probability given to the right answer)."""
    length = tokens.shape[1]
    table, table_back = _with_way_back(encoding.table, weights, length)
    bias, bias_back = _with_way_back(encoding.bias, weights, length)
    hands = rope_hands(encoding.turn, length, table.dtype)
    turns_back: list[TurnBack] = []
    kept: list[tuple[Array, ...]] = []

    def turn(x: Array) -> Array:
        turned, turn_back = _turned(encoding.turn, hands, x)
        turns_back.append(turn_back)
        return turned

    followed = Encoding(table=lambda *_: table, turn=turn, bias=lambda *_: bias)
    scores, _ = forward(weights, tokens, followed, causal, lambda *steps: kept.append(steps))

    by_scores = _back_through_loss(rows(scores), answers.ravel())
    by["readout"] += rows(kept[-1][-1]).T @ by_scores
    by_gathered = by_scores @ weights["readout"].T

    by_x, by_bias = np.zeros_like(by_gathered), np.zeros(bias.shape, bias.dtype)
    for layer, by_layer in zip(weights["layers"][::-1], by["layers"][::-1], strict=True):
        x, query, key, value, attention, _ = kept.pop()
        by_projected = np.empty((*tokens.shape, 3, D_MODEL), x.dtype)
        by_query, by_key, by_value = split_heads(by_projected.transpose(2, 0, 1, 3))

        # gathered = join_heads(attention @ value)
        by_heads = split_heads(by_gathered.reshape(x.shape))
        np.matmul(attention.mT, by_heads, out=by_value)
        by_attention = by_heads @ value.mT

        # attention = softmax(scores + bias)
        by_scores = back_through_softmax(attention, by_attention)
        if bias_back:
            by_bias += _summed_to(bias.shape, by_scores)

        # scores = query @ key.T / √width
        by_scores *= 1 / math.sqrt(key.shape[-1])
        np.matmul(by_scores, key, out=by_query)
        np.matmul(by_scores.mT, query, out=by_key)

        # query, key = turn(query), turn(key)
        for by_turned in (by_key, by_query):
            by_turned[...] = turns_back.pop()(by_turned)

        # query, key, value = split_heads(project(x, layer))
        side_by_side = by_projected.reshape(tokens.size, -1)
        by_layer += (rows(x).T @ side_by_side).reshape(D_MODEL, 3, -1).swapaxes(0, 1)
        by_x += side_by_side @ rows(layer.mT)

        # x = x + gathered, in the layer before
        by_gathered = by_x

    # x = weights["embedding"][tokens] + table
    by["embedding"] += _one_hot(tokens, len(LETTERS), x.dtype).T @ by_x
    if table_back:
        table_back(by, _summed_to(table.shape, by_x))
    if bias_back:
        bias_back(by, by_bias)


def _back_through_loss(scores: Array, answers: Array) -> Array:
    """Each answer's probability, less 1 for the right one; and 0 where nothing is asked."""
    by_scores: Array = softmax(scores)
    by_scores -= _one_hot(answers, scores.shape[-1], scores.dtype)
    by_scores[answers == UNSCORED] = 0
    return by_scores


def _one_hot(indices: Array, count: int, dtype: Any) -> Array:
    return _identity(count, dtype).take(indices.ravel(), axis=0)


def _summed_to(shape: tuple[int, ...], by_sum: Array) -> Any:
    """An array that was added in many places gets the sum of their gradients."""
    return by_sum.reshape(-1, *shape).sum(axis=0)


def _turned(turn: Callable[[Array], Any], hands: Array | None, x: Array) -> tuple[Array, TurnBack]:
    if turn is encodings.unchanged:
        return x, encodings.unchanged
    if hands is not None:
        return turn_pairs(hands, x), functools.partial(turn_pairs, hands.conj())
    turn_back, turned = make_vjp(turn)(x)
    return rounded(turned, x.dtype), turn_back


def _with_way_back(
    function: Callable[[Weights, int], Any], weights: Weights, length: int
) -> tuple[Array, AddBack | None]:
    """An encoding's table or bias, and the way from its gradient to the weights', if it has one."""
    dtype = weights["embedding"].dtype
    if function is encodings.learned_table:
        return function(weights, length), _back_through_learned
    if function is encodings.t5_bias:
        return function(weights, length), _back_through_t5
    if function in FIXED:
        return rounded(function(weights, length), dtype), None
    result, way_back = _by_autograd(function, weights, length)
    return rounded(result, dtype), way_back


def _by_autograd(
    function: Callable[[Weights, int], Any], weights: Weights, length: int
) -> tuple[Any, AddBack | None]:
    result = None

    def traced(weights: Weights) -> Any:
        nonlocal result
        result = function(weights, length)
        return result if is_traced(result) else weights  # or autograd warns of a fixed table

    def add_back(by: Weights, slope: Array) -> None:
        for name, gradient in backward(slope).items():
            by[name] += gradient

    backward, _ = make_vjp(traced)(weights)
    return getval(result), add_back if is_traced(result) else None


def _back_through_learned(by: Weights, by_table: Array) -> None:
    by["positions"][: len(by_table)] += by_table


def _back_through_t5(by: Weights, by_bias: Array) -> None:
    chosen = _one_hot(encodings.buckets(by_bias.shape[-1]), BUCKETS, by_bias.dtype)
    by["buckets"] += T5_GAIN * (by_bias.reshape(HEADS, -1) @ chosen)
