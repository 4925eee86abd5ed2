"""The same results, sooner and in less memory, for arrays larger than a lesson's.

Each function is handed the formula that it speeds up. There are three ideas:

1. Work on tiles that stay in the processor's cache, on several cores.
2. A bias depends on key − query alone, so compute one value for each diagonal, and copy it.
3. A shift is a rotation (lesson 05), and a rotation costs far less than a sine. Written as the
   complex number cos t + i sin t, a clock hand is turned by one multiplication.
"""

import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .._core.arrays import (
    AnyArray,
    Array,
    DType,
    beside,
    cast,
    library,
    result_dtype,
    working_dtype,
)
from .._core.pytorch import is_followed, is_tensor
from .._core.threads import THREADS, in_parallel

Tile = tuple[slice, ...]
Formula = Callable[[Array], Array]
Turn = Callable[[AnyArray, AnyArray, AnyArray], AnyArray]  # of x, cos and sin

SIZE = 2**18  # values in the largest array that gets the plain formula, and in a tile
PER_THREAD = 2**19  # values that are worth a thread


def is_large(x: AnyArray) -> bool:
    return math.prod(x.shape) > SIZE


def can_be_tiled(x: AnyArray) -> bool:
    """A gradient through tiles is slow, `vmap` refuses them, and a GPU wants the whole array."""
    if not is_large(x):
        return False
    if is_tensor(x):
        return x.is_cpu and not is_followed(x)
    return library(x) is np


def add(x: AnyArray, scale: float, positions: Array, encode: Formula) -> AnyArray:
    """scale × x + encode(positions)."""

    def apply(part: AnyArray, table: AnyArray, out: AnyArray) -> None:
        if scale != 1:
            part = scale * cast(part, table.dtype)
        library(x).add(part, table, out=out)

    return _by_token(apply, x, positions, encode)


def _by_token(
    apply: Callable[[AnyArray, AnyArray, AnyArray], None],
    x: AnyArray,
    positions: Array,
    encode: Formula,
) -> AnyArray:
    """Call apply(x, encode(positions), result), a tile at a time."""
    xp = library(x)
    result = xp.empty_like(x, dtype=result_dtype(x))
    threads = THREADS if xp is np else 1  # PyTorch has threads of its own

    def work(tile: Tile) -> None:
        given, out, encoded = x[tile], result[tile], encode(positions[tile])
        encoded = xp.broadcast_to(encoded, (*given.shape[:-1], encoded.shape[-1]))
        _each_tile(lambda at: apply(given[at], encoded[at], out[at]), given.shape, SIZE, threads)

    for tile in _tiles(positions.shape, 2 * SIZE // x.shape[-1]):
        work(tile)
    return result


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
        _fill_by_shifting(rows, formula(flat[:1]), frequencies, layout)
    else:
        _each_tile(fill, rows.shape, SIZE // 4)
    return result


def _fill_by_shifting(rows: Array, first: Array, frequencies: Array, layout: str) -> None:
    """Turn the first row into a block of rows, and that block into all the others."""
    d_model, dtype = rows.shape[1], rows.dtype
    span = 2 ** round(math.log2(len(rows)) / 2)  # a power of two, so span × frequency is exact
    whole, left_over = divmod(len(rows), span)
    block = np.empty((span, d_model))
    # The sine comes first in a pair, so the table's hands turn clockwise: hence the minus signs.
    _turn(first, _hands(0, span, -frequencies), layout, block)
    # Rounding could carry a value past ±1. Hands that are shorter by the most that it can add
    # save a pass to clip the table.
    length = 1 - (2e-14 if dtype.itemsize == 8 else 9e-8)
    shifts = _hands(0, whole + 1, -span * frequencies, length)
    block = block.astype(working_dtype(dtype), copy=False)
    _turn(block, shifts[:whole, None], layout, rows[: whole * span].reshape(whole, span, d_model))
    _turn(block[:left_over], shifts[whole], layout, rows[whole * span :])
    rows[0] = first  # at full length, so that position 0 is exact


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
    tokens = positions
    if axis_of_pair is not None:  # then tile the tokens' numbers, and look their positions up
        places = positions.reshape(-1, positions.shape[-1])
        tokens = np.arange(len(places)).reshape(positions.shape[:-1])

    def hands_of(some: Array) -> Array:
        if axis_of_pair is None:
            return _hands_at(some, frequencies, gain)
        return np.asarray(gain * np.exp(1j * (places[some][..., axis_of_pair] * frequencies)))

    if library(x) is np:
        return _rope_in_numpy(x, tokens, hands_of, len(frequencies), layout)
    return _rope_by_formula(turn, x, tokens, hands_of, len(frequencies))


def _rope_in_numpy(x: Array, tokens: Array, hands_of: Formula, pairs: int, layout: str) -> Array:
    result = np.empty(x.shape, result_dtype(x))
    result[..., 2 * pairs :] = x[..., 2 * pairs :]
    for tile in _tiles(tokens.shape, SIZE // (2 * pairs)):
        turning = (*tile, slice(2 * pairs))
        _turn(x[turning], hands_of(tokens[tile]), layout, result[turning])
    return result


def _rope_by_formula(
    turn: Turn, x: AnyArray, tokens: Array, hands_of: Formula, pairs: int
) -> AnyArray:
    """For PyTorch and autograd, which must do the arithmetic on x themselves."""

    def cos_then_sin(some: Array) -> AnyArray:
        hands = hands_of(some)
        return beside(x, np.concatenate([hands.real, hands.imag], axis=-1))

    def turned(part: AnyArray, both: AnyArray) -> AnyArray:
        return turn(part, both[..., :pairs], both[..., pairs:])

    def write(part: AnyArray, both: AnyArray, out: AnyArray) -> None:
        out.copy_(turned(part, both))

    if can_be_tiled(x):
        return _by_token(write, x, tokens, cos_then_sin)
    return turned(x, cos_then_sin(tokens))


def _hands_at(positions: Array, frequencies: Array, gain: float) -> Array:
    """gain × (cos t + i sin t), in shape (..., pairs)."""
    if _is_run(positions.reshape(-1)):
        hands = _hands(float(positions.flat[0]), positions.size, frequencies, gain)
        return hands.reshape(*positions.shape, -1)
    return np.asarray(gain * np.exp(1j * (positions[..., None] * frequencies)))


def _is_run(positions: Array) -> bool:
    """Does each position follow the one before, from 0 or later?"""
    # A run that began below 0 would reach position 0 by turning, and so not exactly.
    later, earlier = positions[1:], positions[:-1]
    return bool(positions[0] >= 0) and all(
        (np.subtract(later[tile], earlier[tile], dtype=np.float64) == 1).all()
        for tile in _tiles(later.shape, SIZE // 4)
    )


def _hands(start: float, count: int, frequencies: Array, length: float = 1) -> Array:
    """The hands at `count` positions from `start`. Rows n to 2n are rows 0 to n, turned by n."""
    hands = np.empty((count, len(frequencies)), np.complex128)
    hands[0] = length * np.exp(1j * start * frequencies) if start else length
    sizes = 2 ** np.arange((count - 1).bit_length())
    for n, step in zip(sizes.tolist(), np.exp(1j * np.outer(sizes, frequencies)), strict=True):
        np.multiply(hands[: min(n, count - n)], step, out=hands[n : 2 * n])
    return hands


def _turn(x: Array, hands: Array, layout: str, out: Array) -> None:
    """Write each pair of x, turned by its hand, into `out`. x may be one block, to be repeated."""
    real = working_dtype(out.dtype)
    # If x is stored just as it is worked on, no tile needs a copy.
    direct = x.dtype == out.dtype == real and x.strides[-1] == x.itemsize

    def spread(values: Array) -> Array:
        return np.broadcast_to(values, (*out.shape[:-1], values.shape[-1]))

    if layout == "interleaved":  # neighbours (u, v) are stored just like the complex number u + iv
        hands = spread(hands.astype(np.result_type(real, np.complex64), copy=False))
    else:  # the result is (u, v) × (cos, cos) + (v, u) × (−sin, sin)
        cos = spread(np.concatenate([hands.real, hands.real], -1, dtype=real))
        sin = spread(np.concatenate([-hands.imag, hands.imag], -1, dtype=real))
    x = spread(x)

    def work(tile: Tile) -> None:
        given = x[tile] if direct else x[tile].astype(real, order="C")
        turned = out[tile] if direct else given
        if layout == "interleaved":
            np.multiply(given.view(hands.dtype), hands[tile], out=turned.view(hands.dtype))
        else:
            halves = given.reshape(*given.shape[:-1], 2, -1)
            crossed = halves[..., ::-1, :].copy().reshape(given.shape)
            crossed *= sin[tile]
            np.multiply(given, cos[tile], out=turned)
            turned += crossed
        if not direct:
            out[tile] = turned

    _each_tile(work, out.shape, SIZE if direct and layout == "interleaved" else SIZE // 2)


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


def _each_tile(
    work: Callable[[Tile], object], shape: tuple[int, ...], size: int = SIZE, threads: int = THREADS
) -> None:
    """Call `work` on each tile of whole rows of an array, on several cores if it is large."""
    tiles = _tiles(shape[:-1], size // shape[-1])
    in_parallel(work, tiles, min(math.prod(shape) // PER_THREAD, threads))
