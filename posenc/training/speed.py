"""The same numbers, sooner. On arrays this small, NumPy's usual ways are slow."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from autograd.extend import defvjp, primitive

from .._core.arrays import Array, DType
from ..encoders.rotary import rope
from .encodings import D_MODEL, HEADS, Encoding

FLOOR = -40  # a score this far below its row's best has a weight too small for a sum to notice
SHORT_ROW = 32
PART = 2**16  # pairs of a query and a key, whose scores stay in the processor's cache

_ones = functools.cache(np.ones)

# glibc hands freed memory back to the system after each step, and fetching it again takes as long
# as the step. Once it has seen a block of some size freed, it keeps up to twice as much.
np.empty(2**24, np.uint8)


def parts(tokens: Array) -> list[slice]:
    """A batch is worked on a few sequences at a time, which also bounds the memory."""
    step = max(1, PART // tokens.shape[1] ** 2)
    return [slice(start, start + step) for start in range(0, len(tokens), step)]


def rows(x: Array) -> Array:
    return x.reshape(-1, x.shape[-1])


def row_totals(x: Array) -> Array:
    """On short rows, a product with ones is far quicker than `sum`."""
    totals: Array = rows(x) @ _ones(x.shape[-1], x.dtype)
    return totals.reshape(*x.shape[:-1], 1)


def _row_bests(table: Array) -> Any:
    """`table.max(axis=1)`, which is slow because it starts afresh on each row."""
    if table.shape[1] <= SHORT_ROW:
        return table.T.copy().max(axis=0)
    return np.maximum.reduceat(table.ravel(), np.arange(0, table.size, table.shape[1]))


def _softmax(scores: Array) -> Array:
    """Turn each row into weights that sum to 1. A row that is all −inf becomes all 0."""
    table = rows(scores)
    chances: Array = table - np.maximum(_row_bests(table), np.finfo(table.dtype).min)[:, None]
    # A weight below the floor's becomes 0, since many processors are slow on the tiniest numbers.
    np.maximum(chances, np.full_like(chances, FLOOR), out=chances)
    np.exp(chances, out=chances)
    chances -= np.exp(table.dtype.type(FLOOR))
    chances /= np.maximum(row_totals(chances), 1)
    return chances.reshape(scores.shape)


def back_through_softmax(chances: Array, slope: Array) -> Array:
    """The gradient for the scores, from that for their softmax. Overwrites `slope`."""
    slope -= row_totals(slope * chances)
    slope *= chances
    return slope


softmax = primitive(_softmax)
defvjp(softmax, lambda chances, _: lambda slope: back_through_softmax(chances, slope.copy()))


def rope_hands(turn: Callable[[Array], Any], length: int, dtype: DType) -> Array | None:
    """What `turn_pairs` needs to stand in for `turn`, if that is `rope` or a `partial` of it."""
    if turn is rope:
        return _usual_hands(length, dtype)
    if not isinstance(turn, functools.partial) or turn.func is not rope:
        return None
    if turn.args or set(turn.keywords) - {"base", "frequencies"}:
        return None
    return _hands(turn, length, dtype)


def _hands(turn: Callable[..., Any], length: int, dtype: DType) -> Array:
    """Where it takes the pair (1, 0). They lie in memory as the queries do, token by token."""
    pairs = np.tile(np.array([1, 0], dtype), (length, HEADS, D_MODEL // HEADS // 2))
    turned: Array = np.ascontiguousarray(turn(pairs, seq_axis=0))
    return turned.view(np.result_type(dtype, np.complex64)).swapaxes(0, 1)


_usual_hands = functools.lru_cache(maxsize=8)(functools.partial(_hands, rope))


def turn_pairs(hands: Array, x: Array) -> Array:
    """Read as a complex number, a pair is turned by one multiplication."""
    turned: Array = x.view(hands.dtype) * hands
    return turned.view(x.dtype)


def rounded(x: Any, dtype: DType) -> Array:
    """One float64 array from an encoding would make all that follows float64."""
    array = np.asarray(x)
    if array.dtype == dtype:
        return array
    with np.errstate(over="ignore"):  # a bias of −1e300 is as good as −inf
        return array.astype(dtype)


def quickened(encoding: Encoding, length: int, dtype: DType) -> Encoding:
    """The same encoding, for a pass that needs no gradient. Its bias lies as the scores do."""
    hands = rope_hands(encoding.turn, length, dtype)
    turn = encoding.turn if hands is None else functools.partial(turn_pairs, hands)
    return Encoding(
        table=lambda weights, length: rounded(encoding.table(weights, length), dtype),
        turn=lambda x: rounded(turn(x), dtype),
        bias=lambda weights, length: rounded(encoding.bias(weights, length), dtype).copy("C"),
    )
