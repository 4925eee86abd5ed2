"""The sinusoidal table of "Attention Is All You Need" (lessons 02 to 06).

PE(pos, 2i)     = sin(pos / base ** (2i / d))
PE(pos, 2i + 1) = cos(pos / base ** (2i / d))
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .._core import validation as valid
from .._core.arrays import (
    AnyArray,
    Array,
    DType,
    alike,
    as_tensor,
    beside,
    cast,
    library,
    result_dtype,
    working_dtype,
    zeros,
)
from .._core.pytorch import is_tensor, never_compiled
from . import large

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike


@never_compiled
def sinusoidal_position_encoding(
    positions: ArrayLike,
    d_model: int,
    *,
    base: float = 10000.0,
    layout: str = "interleaved",
    spacing: str = "paper",
    dtype: DTypeLike = np.float64,
) -> Array:
    """The sine and cosine of each position at each frequency: shape (..., d_model).

    `positions` is a count (5 means 0 to 4) or an array of any shape. The "interleaved" layout
    is sin, cos, sin, cos, ...; "split" is all the sines, then all the cosines. Positions that
    need a gradient give a tensor.

    >>> sinusoidal_position_encoding(2, 4).round(3)
    array([[0.   , 1.   , 0.   , 1.   ],
           [0.841, 0.54 , 0.01 , 1.   ]])
    """
    d_model, dtype = valid.integer("d_model", d_model, 1), valid.float_dtype(dtype)
    valid.choice("layout", layout, valid.LAYOUTS)
    positions = valid.table_positions(positions, "d_model", d_model, dtype.itemsize)
    divisors = denominators(d_model, base=base, spacing=spacing)  # (pairs,)
    return _table(positions, d_model, divisors, layout, dtype, large.SIZE)


def _table(
    positions: AnyArray, d_model: int, divisors: Array, layout: str, dtype: DType, most_plain: int
) -> Array:
    """Above `most_plain` values, it takes a faster route, which differs by rounding."""
    pairs, half = len(divisors), d_model // 2  # equal, unless an odd width ends in a lone sine
    positions, divisors = alike(positions, divisors)
    xp = library(positions)  # numpy, or torch if the positions need a gradient

    def formula(pos: AnyArray) -> AnyArray:
        angles = pos[..., None] / divisors  # (..., pairs)
        table = zeros((*pos.shape, d_model), like=angles)
        if layout == "interleaved":
            table[..., 0 : 2 * pairs : 2] = xp.sin(angles)
            table[..., 1::2] = xp.cos(angles[..., :half])
        else:
            table[..., :pairs] = xp.sin(angles)
            table[..., pairs : pairs + half] = xp.cos(angles[..., :half])
        return table

    if xp is np and positions.size * d_model > most_plain:
        return large.table(formula, positions, d_model, 1 / divisors, layout, dtype)
    table: Array = cast(formula(positions), dtype)
    return table


@never_compiled
def denominators(d_model: int, *, base: float = 10000.0, spacing: str = "paper") -> Array:
    """What each pair divides the position by: base ** (2i / d_model) for pair i.

    With `spacing="endpoint"` (Whisper, fairseq) the last denominator is `base` itself.

    >>> denominators(8)
    array([   1.,   10.,  100., 1000.])
    """
    d_model, base = valid.integer("d_model", d_model, 1), valid.constant("base", base, 1)
    valid.fits("d_model", (d_model // 2,))
    if valid.choice("spacing", spacing, ("paper", "endpoint")) == "paper":
        return base ** (np.arange(0, d_model, 2) / d_model)  # arange gives 2i: 0, 2, 4, ...
    if d_model < 4:
        raise ValueError(
            f"d_model must be at least 4 with spacing='endpoint', got {d_model}; "
            "widen it, or use spacing='paper'"
        )
    return base ** (np.arange(d_model // 2) / (d_model // 2 - 1))


@never_compiled
def frequencies(d_model: int, *, base: float = 10000.0, spacing: str = "paper") -> Array:
    """How far each pair turns from one position to the next, in radians.

    >>> frequencies(4)
    array([1.  , 0.01])
    """
    speeds: Array = 1 / denominators(d_model, base=base, spacing=spacing)
    return speeds


@never_compiled
def wavelengths(d_model: int, *, base: float = 10000.0, spacing: str = "paper") -> Array:
    """How many positions each pair takes to turn once.

    >>> wavelengths(4).round(2)
    array([  6.28, 628.32])
    """
    lengths: Array = 2 * np.pi * denominators(d_model, base=base, spacing=spacing)
    return lengths


@never_compiled
def shift_matrix(offset: float, d_model: int, *, base: float = 10000.0) -> Array:
    """The rotation that moves any position on: shift_matrix(k, d) @ PE[p] = PE[p + k].

    >>> shift_matrix(3, 2).round(3)
    array([[-0.99 ,  0.141],
           [-0.141, -0.99 ]])
    """
    k = valid.within_reach("offset", np.array(valid.constant("offset", offset)))
    d_model = valid.integer("d_model", d_model, 2)
    if d_model % 2:
        raise ValueError(
            f"d_model must be even, got {d_model}: a sine without its cosine cannot be shifted"
        )
    valid.fits("d_model", (d_model, d_model))
    t = k / denominators(d_model, base=base)  # (pairs,)
    even, odd = np.arange(0, d_model, 2), np.arange(1, d_model, 2)
    matrix = np.zeros((d_model, d_model))
    matrix[even, even], matrix[even, odd] = np.cos(t), np.sin(t)
    matrix[odd, even], matrix[odd, odd] = 0 - np.sin(t), np.cos(t)  # "0 −" leaves no −0.0
    return matrix


@never_compiled
def add_position_encoding(
    embeddings: AnyArray,
    positions: ArrayLike | None = None,
    *,
    scale: float = 1.0,
    base: float = 10000.0,
    layout: str = "interleaved",
    spacing: str = "paper",
) -> AnyArray:
    """scale × embeddings + the encoding of each token's position. Shape (..., seq, d_model).

    `positions` has shape (seq,) or (batch, seq), and counts from 0 if left out. A PyTorch tensor
    gives a tensor.

    >>> add_position_encoding([[10, 20], [10, 20]]).round(3)
    array([[10.   , 21.   ],
           [10.841, 20.54 ]])
    """
    x, scale = valid.vectors("embeddings", embeddings), valid.multiplier("scale", scale)
    dtype = result_dtype(x)
    valid.fits("embeddings", x.shape, dtype.itemsize)
    positions = valid.token_positions(positions, "embeddings", x.shape)
    followed = is_tensor(scale) or is_tensor(positions)
    if followed:  # one of them needs a gradient, so the result must be a tensor too
        x = as_tensor(x)

    d_model, working = x.shape[-1], working_dtype(dtype)
    valid.choice("layout", layout, valid.LAYOUTS)
    divisors = denominators(d_model, base=base, spacing=spacing)

    most_plain = large.FEW // 4 if large.is_large(x) else large.SIZE

    def encode(pos: Array) -> AnyArray:
        return beside(x, _table(pos, d_model, divisors, layout, working, most_plain))

    if large.is_large(x) and large.can_be_tiled(x) and not followed:
        return large.add(x, scale, positions, encode)
    table = encode(positions)  # (..., seq, d_model)
    if is_tensor(scale):
        scale = beside(x, scale)
    return cast(scale * cast(x, table.dtype) + table, dtype)
