"""The same results, sooner and in less memory, for arrays larger than a lesson's.

Each function is handed the formula that it speeds up. There are three ideas:

1. Work on tiles that stay in the processor's cache, on several cores. PyTorch is told the
   gradient of the whole, and so need not record each tile.
2. A bias depends on key − query alone, so compute one value for each diagonal, and copy it.
3. A shift is a rotation (lesson 05), and a rotation costs far less than a sine. Written as the
   complex number cos t + i sin t, a clock hand is turned by one multiplication.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .._core.arrays import (
    AnyArray,
    Array,
    DType,
    beside,
    library,
    result_dtype,
    working_dtype,
)
from .._core.pytorch import is_ordinary, is_tensor, needs_gradient, with_gradient
from .._core.threads import THREADS, in_parallel, one_thread

Tile = tuple[slice, ...]
Work = Callable[[Tile], None]
Formula = Callable[[Array], Array]
Turn = Callable[[AnyArray, AnyArray, AnyArray], AnyArray]  # of x, cos and sin

SIZE = 2**18  # values in a tile, and in the largest table that gets the plain formula
FEW = 2**15  # values in the largest array of vectors that gets the plain formula
PER_THREAD = 2**19  # values that are worth a thread; twice as many if they take a single step


def is_large(x: AnyArray) -> bool:
    return math.prod(x.shape) > FEW


def can_be_tiled(x: AnyArray) -> bool:
    """`vmap` and autograd must follow each step themselves, and a GPU wants the whole array."""
    return is_ordinary(x) if is_tensor(x) else library(x) is np


def add(x: AnyArray, scale: float, positions: Array, encode: Formula) -> AnyArray:
    """scale × x + encode(positions)."""
    if needs_gradient(x):
        forward = partial(add, scale=scale, positions=positions, encode=encode)
        return with_gradient(x, forward, lambda back: back if scale == 1 else scale * back)
    result = library(x).empty_like(x, dtype=result_dtype(x))
    for tile in _tiles(positions.shape, 2 * SIZE // x.shape[-1]):
        _add(x[tile], scale, encode(positions[tile]), result[tile])
    return result


def _add(x: AnyArray, scale: float, table: AnyArray, out: AnyArray) -> None:
    xp, direct = library(x), scale == 1 and x.dtype == table.dtype
    table = xp.broadcast_to(table, x.shape)

    def work(tile: Tile) -> None:
        if direct:
            xp.add(x[tile], table[tile], out=out[tile])
            return
        total = _copy(x[tile], table.dtype)
        if scale != 1:
            total *= scale
        total += table[tile]
        out[tile] = total

    _each_tile_of(out, work, direct)


def attention(
    attend: Callable[..., None],
    inputs: tuple[Array, Array, Array],
    bias: Array | None,
    causal: bool,
    out: tuple[Array, Array],
) -> None:
    """Call `attend` on tiles of the queries. If `causal`, each gets only the keys that it sees."""
    output, weights = out
    *batch, queries, keys = weights.shape
    query, key, value = (np.broadcast_to(x, (*batch, *x.shape[-2:])) for x in inputs)
    if bias is not None:
        bias = np.broadcast_to(bias, weights.shape)

    def work(tile: Tile) -> None:
        *samples, rows = tile
        seen = keys
        if causal:
            seen -= queries - range(queries)[rows].stop
        scores, columns = (*tile, slice(seen)), (*samples, slice(seen))
        its_inputs = query[tile], key[columns], value[columns]
        its_bias = None if bias is None else bias[scores]
        attend(its_inputs, its_bias, causal, (output[tile], weights[scores]))
        weights[tile][..., seen:] = 0

    rows_in_tile = max(SIZE // 2 // keys, 128)  # a product with fewer rows is slow
    rows_for_each_core = math.ceil(weights.size / keys / THREADS)
    with one_thread():
        in_parallel(work, _tiles(weights.shape[:-1], min(rows_in_tile, rows_for_each_core)))


def by_offset(formula: Formula, queries: range, keys: range, out: Array) -> Array:
    """Fill `out`, of shape (..., queries, keys), with formula(key − query)."""

    def fill(tile: Tile) -> None:
        rows, columns = tile
        offset = _as_array(keys[columns]) - _as_array(queries[rows])[:, None]
        out[..., rows, columns] = formula(offset)

    too_small_for_diagonals = out.size <= SIZE // 16 or min(len(queries), len(keys)) < 16
    if too_small_for_diagonals:
        matrices = math.prod(out.shape[:-2])
        _each_tile(fill, (len(queries), len(keys), matrices), SIZE // 8)
        return out
    count = len(queries) + len(keys) - 1
    diagonals = np.empty((*out.shape[:-2], 1, count), out.dtype)
    by_offset(formula, queries[-1:], range(count), diagonals)  # the last query meets them all
    rows = sliding_window_view(diagonals[..., 0, :], len(keys), axis=-1)[..., ::-1, :]
    _each_tile(lambda tile: np.copyto(out[tile], rows[tile]), out.shape, 4 * SIZE)
    return out


def _as_array(run: range) -> Array:
    return np.arange(run.start, run.stop)


def table(
    formula: Formula, positions: Array, d_model: int, frequencies: Array, layout: str, dtype: DType
) -> Array:
    """formula(positions). For a run of positions, shift one block of rows along the table."""
    result = np.empty((*positions.shape, d_model), dtype)
    rows, flat = result.reshape(-1, d_model), positions.reshape(-1)

    def fill(tile: Tile) -> None:
        rows[tile] = formula(flat[tile])

    if d_model % 2 == 0 and _is_run(flat):
        _fill_by_shifting(rows, formula, flat, frequencies, layout)
    else:
        _each_tile(fill, rows.shape, SIZE // 4, SIZE // 2)
    return result


def _fill_by_shifting(
    rows: Array, formula: Formula, positions: Array, frequencies: Array, layout: str
) -> None:
    """Turn one row into a block of rows, and that block into all the others."""
    span = _span(len(rows))
    middle = len(rows) // span // 2 * span
    first, central = formula(positions[[0, middle]])
    # Rounding could carry a value past ±1. Hands that are shorter by the most that it can add
    # save a pass to clip the table.
    length = 1 - (2e-14 if rows.itemsize == 8 else 9e-8)
    # The sine comes first in a pair, so the table's hands turn clockwise: hence the minus signs.
    if layout == "interleaved":
        block = _hands(first.view(complex), span, -frequencies)
        _shift_on(block, _hands(length, len(rows) // span + 1, -span * frequencies), rows)
    else:
        sines, cosines = central.reshape(2, -1)
        block = _hands(sines + 1j * cosines, span, -frequencies)
        shifts = _hands(length, middle // span + 2, -span * frequencies)
        _shift_both_ways(block, shifts, rows, middle)
    rows[0] = first  # at full length, so that position 0 is exact


def _shift_on(block: Array, shifts: Array, rows: Array) -> None:
    """Fill interleaved rows with the block, turned by each shift."""
    whole, left_over = divmod(len(rows), len(block))
    block = block.view(float).astype(working_dtype(rows.dtype), copy=False)
    blocks = rows[: whole * len(block)].reshape(whole, *block.shape)
    _turn(np.broadcast_to(block, blocks.shape), shifts[:whole, None], "interleaved", blocks)
    if left_over:
        _turn(block[:left_over], shifts[whole], "interleaved", rows[-left_over:])


def _shift_both_ways(block: Array, shifts: Array, rows: Array, middle: int) -> None:
    """Fill split rows from the middle out. A turn on and a turn back share their products."""
    real, span, d_model = working_dtype(rows.dtype), len(block), rows.shape[1]
    straight = np.concatenate([block.real, block.imag], -1, dtype=real)
    swapped = _swapped(straight)
    cos, sin = _split_factors(shifts[:, None], real)
    behind = rows[: middle + span].reshape(-1, span, d_model)[::-1]

    def work(tile: Tile) -> None:
        some = range(len(shifts))[tile[0]]
        by_cos, by_sin = straight * cos[tile], swapped * sin[tile]
        out = behind[tile]
        np.subtract(by_cos[: len(out)], by_sin[: len(out)], out=out, casting="unsafe")
        by_cos, by_sin = by_cos.reshape(-1, d_model), by_sin.reshape(-1, d_model)
        out = rows[middle + some.start * span : middle + some.stop * span]
        np.add(by_cos[: len(out)], by_sin[: len(out)], out=out, casting="unsafe")

    _each_tile(_unbuffered(work, rows), (len(shifts), span * d_model), SIZE // 2)


def rope(
    turn: Turn,
    x: AnyArray,
    positions: Array,
    frequencies: Array,
    gain: float,
    layout: str,
    axis_of_pair: Array | None = None,
) -> AnyArray:
    """turn(x, gain × cos t, gain × sin t), for t = positions × frequencies.

    With `axis_of_pair`, positions has one more axis at its end, from which each pair picks.
    """
    if needs_gradient(x) and can_be_tiled(x):  # the gradient is turned back by the same angles
        kept = positions.copy()  # the caller may reuse them before the gradient comes

        def by(speeds: Array) -> Callable[[AnyArray], AnyArray]:
            return lambda y: rope(turn, y, kept, speeds, gain, layout, axis_of_pair)

        return with_gradient(x, by(frequencies), by(-frequencies))
    tokens, turning = positions, 2 * len(frequencies)
    if axis_of_pair is not None:  # then tile the tokens' numbers, and look their positions up
        places = positions.reshape(-1, positions.shape[-1])
        tokens = np.arange(len(places)).reshape(positions.shape[:-1])

    def hands_of(some: Array) -> Array:
        if axis_of_pair is None:
            return _hands_at(some, frequencies, gain, working_dtype(result_dtype(x)))
        return np.asarray(gain * np.exp(1j * (places[some][..., axis_of_pair] * frequencies)))

    if not can_be_tiled(x):
        hands = hands_of(tokens)
        return turn(x, beside(x, hands.real), beside(x, hands.imag))
    result = library(x).empty(x.shape, dtype=result_dtype(x), device="cpu")
    if turning < x.shape[-1]:
        result[..., turning:] = x[..., turning:]
    for tile in _tiles(tokens.shape, SIZE // turning):
        pairs = (*tile, slice(turning))
        _turn(x[pairs], hands_of(tokens[tile]), layout, result[pairs])
    return result


def _hands_at(positions: Array, frequencies: Array, gain: float, real: DType) -> Array:
    """gain × (cos t + i sin t), in shape (..., pairs). For a run, they are rounded to `real`."""
    if _is_run(positions.reshape(-1)):
        span = _span(positions.size)
        first = gain * np.exp(1j * float(positions.flat[0]) * frequencies)
        shifts = _hands(1, math.ceil(positions.size / span), span * frequencies)
        hands = np.empty((len(shifts), span, len(frequencies)), np.result_type(real, np.complex64))
        np.multiply(_hands(first, span, frequencies), shifts[:, None], out=hands)
        return hands.reshape(-1, len(frequencies))[: positions.size].reshape(*positions.shape, -1)
    return np.asarray(gain * np.exp(1j * (positions[..., None] * frequencies)))


def _span(count: int) -> int:
    """The rows in a block: near √count, and a power of two, so that span × frequency is exact."""
    return int(2 ** round(math.log2(count) / 2))


def _is_run(positions: Array) -> bool:
    """Does each position follow the one before, from 0 or later?"""
    # A run that began below 0 would reach position 0 by turning, and so not exactly.
    later, earlier = positions[1:], positions[:-1]
    return bool(positions[0] >= 0) and all(
        (np.subtract(later[tile], earlier[tile], dtype=np.float64) == 1).all()
        for tile in _tiles(later.shape, SIZE // 4)
    )


def _hands(first: Array | float, count: int, frequencies: Array) -> Array:
    """The hands at `count` positions from the first. Rows n to 2n are rows 0 to n, turned by n."""
    hands = np.empty((count, len(frequencies)), np.complex128)
    hands[0] = first
    sizes = 2 ** np.arange((count - 1).bit_length())
    for n, step in zip(sizes.tolist(), np.exp(1j * np.outer(sizes, frequencies)), strict=True):
        np.multiply(hands[: min(n, count - n)], step, out=hands[n : 2 * n])
    return hands


def _turn(x: AnyArray, hands: Array, layout: str, out: AnyArray) -> None:
    """Write each pair of x, turned by its hand, into `out`."""
    xp, real = library(x), working_dtype(out.dtype)
    # If x is stored just as it is worked on, no tile needs a copy.
    direct = x.dtype == out.dtype and x.itemsize >= 4 and _in_pairs(x) and _in_pairs(out)

    def spread(values: AnyArray) -> AnyArray:
        shape = (*out.shape[:-1], values.shape[-1])
        return xp.broadcast_to(xp.asarray(values, device="cpu"), shape)

    if layout == "interleaved":  # neighbours (u, v) are stored just like the complex number u + iv
        hands = spread(hands.astype(np.result_type(real, np.complex64), copy=False))
    else:
        cos, sin = map(spread, _split_factors(hands, real))

    def work(tile: Tile) -> None:
        given = x[tile] if direct else _copy(x[tile], getattr(xp, real.name))
        turned = out[tile] if direct else given
        if layout == "interleaved":
            xp.multiply(given.view(hands.dtype), hands[tile], out=turned.view(hands.dtype))
        elif xp is np:
            crossed = _swapped(given)
            crossed *= sin[tile]
            np.multiply(given, cos[tile], out=turned)
            turned += crossed
        else:
            turned = xp.multiply(given, cos[tile], out=turned if direct else None)
            halves = turned.chunk(2, -1), given.chunk(2, -1)[::-1], sin[tile].chunk(2, -1)
            for half, crossed, factor in zip(*halves, strict=True):
                half.addcmul_(crossed, factor)
        if not direct:
            out[tile] = turned

    _each_tile_of(out, work, in_one_step=direct and layout == "interleaved")


def _split_factors(hands: Array, real: DType) -> tuple[Array, Array]:
    """Turned, (u, v) is (u, v) × (cos, cos) + (v, u) × (−sin, sin)."""
    cos = np.concatenate([hands.real, hands.real], -1, dtype=real)
    return cos, np.concatenate([-hands.imag, hands.imag], -1, dtype=real)


def _swapped(x: Array) -> Array:
    return x.reshape(*x.shape[:-1], 2, -1)[..., ::-1, :].copy().reshape(x.shape)


def _in_pairs(x: AnyArray) -> bool:
    """Can each two neighbours be read as a complex number, where they lie?"""
    if not is_tensor(x):
        return bool(x.strides[-1] == x.itemsize)
    *strides, last = x.stride()
    return last == 1 and all(step % 2 == 0 for step in (*strides, x.storage_offset()))


def _copy(x: AnyArray, dtype: Any) -> AnyArray:
    if is_tensor(x):
        return x.new_empty(x.shape, dtype=dtype).copy_(x)
    return x.astype(dtype, order="C")


def _each_tile_of(out: AnyArray, work: Work, in_one_step: bool) -> None:
    """As `_each_tile`, for arithmetic in the library of `out`. Tiles help only between steps."""
    if is_tensor(out):  # PyTorch has threads of its own
        for tile in [()] if in_one_step else _tiles(out.shape[:-1], SIZE // out.shape[-1]):
            work(tile)
    elif in_one_step:
        _each_tile(_unbuffered(work, out), out.shape, 2 * SIZE, 2 * PER_THREAD)
    else:
        _each_tile(work, out.shape, SIZE // 2)


def _unbuffered(work: Work, out: Array) -> Work:
    """NumPy copies a broadcast row into a buffer, over and over. That pays only if it is short."""

    def without_buffer(tile: Tile) -> None:
        with np.errstate():  # which puts the buffer's size back
            np.setbufsize(64)
            work(tile)

    return without_buffer if out.shape[-1] >= 128 and out.itemsize >= 4 else work


def _tiles(shape: tuple[int, ...], size: int) -> Iterator[Tile]:
    """Indices that cover `shape`, in pieces of up to `size` places.

    An axis that is taken whole gets `:`, so the index also fits arrays that broadcast along it.
    """
    cuts: list[list[slice]] = []
    for length in reversed(shape):
        step = max(size, 1)
        pieces = [slice(start, start + step) for start in range(0, length, step)]
        cuts.insert(0, [slice(None)] if len(pieces) == 1 else pieces)
        size //= max(length, 1)
    return itertools.product(*cuts)


def _each_tile(work: Work, shape: tuple[int, ...], size: int, per_thread: int = PER_THREAD) -> None:
    """Call `work` on each tile of whole rows of an array, on several cores if it is large."""
    values = math.prod(shape)
    if values <= size:
        work((slice(None),) * (len(shape) - 1))
    else:
        in_parallel(work, _tiles(shape[:-1], size // shape[-1]), min(values // per_thread, THREADS))
