"""Checks on arguments. Each error names the argument, its value and the remedy."""

import math
import reprlib
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from .arrays import (
    AnyArray,
    Array,
    DType,
    as_numpy,
    as_tensor,
    holds_followed,
    is_float,
    is_traced,
    library,
    numbers_in,
)
from .pytorch import is_followed, is_tensor, needs_gradient, unwrapped

MAX_BYTES = 4 * 2**30
MAX_POSITION = 2**32
LAYOUTS = ("interleaved", "split")

show = reprlib.repr


def scalar(value: Any, name: str = "a setting") -> Any:
    """The number in a NumPy scalar, or in an array or a tensor with no axes."""
    if getattr(value, "ndim", None) != 0:
        return value
    if is_mapped(value) or not hasattr(value, "item"):
        raise TypeError(
            f"{name} must be one fixed number, and cannot vary under vmap or autograd; "
            "pass an int or a float"
        )
    return value.item()


def is_mapped(value: Any) -> bool:
    """Does `vmap` give it a value for each sample?"""
    return is_tensor(value) and unwrapped(value).ndim > value.ndim


def integer(name: str, value: object, minimum: int = 0, maximum: int = MAX_POSITION) -> int:
    value = scalar(value, name)
    if isinstance(value, bool) or not isinstance(value, (int, Integral)):  # int is the quick test
        raise TypeError(f"{name} must be a whole number, got {show(value)}; pass an int")
    if not minimum <= int(value) <= maximum:
        raise ValueError(f"{name} must be from {minimum:,} to {maximum:,}, got {show(value)}")
    return int(value)


def number(name: str, value: Any, minimum: float = -math.inf, *, strict: bool = False) -> float:
    """A finite number that is at least `minimum`, or above it if `strict`."""
    value = scalar(value, name)
    if isinstance(value, bool) or not isinstance(value, (float, int, Real)):
        raise TypeError(f"{name} must be a number, got {show(value)}; pass an int or a float")
    if not abs(value) < 1e308:  # type: ignore[operator]
        raise ValueError(f"{name} must be finite, got {show(value)}")
    if float(value) < minimum or (strict and float(value) == minimum):
        raise ValueError(
            f"{name} must be {'above' if strict else 'at least'} {minimum:g}, got {show(value)}"
        )
    return float(value)


def constant(name: str, value: Any, minimum: float = -math.inf, *, strict: bool = False) -> float:
    """A `number` that an encoder takes out of PyTorch, so that no gradient can come back to it."""
    checked = number(name, value, minimum, strict=strict)
    if is_followed(value):
        raise TypeError(
            f"{name} is a tensor that PyTorch follows for a gradient, and posenc can give it none; "
            f"pass the plain number, {checked:g}. To learn RoPE's speeds, pass them as frequencies="
        )
    return checked


def multiplier(name: str, value: Any) -> AnyArray:
    """A `number`, or a tensor with no axes that PyTorch follows, which stays as it is."""
    if not is_followed(value) or value.ndim:
        return number(name, value)
    for sample in numbers_in(differentiable(name, value)).ravel().tolist():
        number(name, sample)
    return value


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, got {show(value)}")
    return bool(value)


def choice(name: str, value: object, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be {' or '.join(map(repr, options))}, got {show(value)}")
    return value


def float_dtype(value: Any) -> DType:
    if isinstance(value, str) and value == "bfloat16":
        import ml_dtypes  # noqa: F401  (importing it teaches NumPy the name)
    problem = "dtype must be float64, float32, float16 or bfloat16, got"
    try:
        dtype: DType = np.dtype(value)
    except TypeError:
        raise TypeError(f"{problem} {show(value)}") from None
    if not is_float(dtype):
        raise TypeError(f"{problem} {dtype}")
    return dtype.newbyteorder("=")


def array(name: str, value: Any, *, booleans: bool = False) -> Array:
    """`value` as a NumPy array of real numbers."""
    if _is_ready(value):
        return value  # type: ignore[no-any-return]
    rows = value if isinstance(value, list | tuple) else [value]
    if any(map(_is_masked, set(map(type, rows)))):
        raise TypeError(
            f"{name} is a masked array, and its mask would be lost; pass {name}.filled(value), "
            "with the value that the masked places should have"
        )
    try:
        values = np.asarray(as_numpy(value))
    except ValueError:
        raise ValueError(f"{name} must have rows of equal length, got {show(value)}") from None
    is_real = is_float(values.dtype) or values.dtype.kind in "iu"
    if not (is_real or (booleans and values.dtype == bool)):
        raise TypeError(f"{name} must hold real numbers, got {values.dtype} values: {show(value)}")
    return values


def _is_ready(value: Any) -> bool:
    """The usual case, which needs no more looking at."""
    return type(value) is np.ndarray and value.dtype.char in "fdl"  # float32, float64 and int


def _is_masked(kind: type) -> bool:
    return hasattr(kind, "filled")  # to name numpy.ma would load it


def operand(name: str, value: Any, *, booleans: bool = False) -> AnyArray:
    """As `array`, but a tensor that PyTorch follows stays one, and a list of them becomes one."""
    if _is_ready(value):
        return value
    if is_traced(value):
        raise TypeError(
            f"{name} is traced by autograd, which posenc can follow only through a learned table "
            "and the vectors that it turns or adds to; for this gradient, use a PyTorch tensor"
        )
    if not holds_followed(value):
        return array(name, value, booleans=booleans)
    if is_tensor(value):
        return value if booleans and "bool" in str(value.dtype) else differentiable(name, value)
    rows = [as_tensor(operand(name, row, booleans=booleans)) for row in value]
    if len({row.shape for row in rows}) > 1:
        shapes = [tuple(row.shape) for row in rows]
        raise ValueError(f"{name} must have rows of equal length, got shapes {show(shapes)}")
    return library(rows[0]).stack(rows)


def without_gradient(name: str, values: AnyArray) -> AnyArray:
    if needs_gradient(values):
        raise TypeError(
            f"{name} needs a gradient, but it is read as whole numbers, which have none; "
            f"pass {name}.detach()"
        )
    return values


def differentiable(name: str, value: Any) -> AnyArray:
    """As `array`, but what can carry a gradient stays as it is."""
    if _is_ready(value):
        return value
    if library(value) is np:
        return operand(name, value)
    if "bool" in str(value.dtype) or "complex" in str(value.dtype):
        raise TypeError(f"{name} must hold real numbers, got {value.dtype} values")
    return value


def vectors(name: str, value: Any) -> AnyArray:
    """One vector for each token: shape (..., seq, width)."""
    values = differentiable(name, value)
    if values.ndim < 2 or values.shape[-1] == 0:
        raise ValueError(
            f"{name} must have shape (..., seq, width) with a width of 1 or more, got "
            f"{tuple(values.shape)}; for a single vector v, pass [v]"
        )
    return values


def fits(names: str, shape: tuple[int, ...], itemsize: int = 8) -> None:
    size = math.prod(shape) * itemsize
    if size > MAX_BYTES:
        raise ValueError(
            f"{names} would need an array of shape {tuple(shape)}, {size / 2**30:,.1f} GiB, and "
            "the limit is 4 GiB; ask for less, or work in parts"
        )


def within_reach(name: str, positions: AnyArray) -> AnyArray:
    numbers = numbers_in(positions)
    if numbers.size == 0:
        return positions
    for extreme in numbers.min(), numbers.max():
        if not abs(float(extreme)) <= MAX_POSITION:  # written so that NaN fails
            raise ValueError(f"{name} must be finite and within ±2**32, got {extreme}")
    return positions


def table_positions(positions: Any, name: str, width: int, itemsize: int) -> AnyArray:
    """The positions of a table's rows, from a count or an array, if a table that wide fits."""
    if is_mapped(positions) and positions.ndim == 0:
        raise TypeError(
            "positions is one number for each sample of vmap, and one number is a count; "
            "for that one position, pass positions[None]"
        )
    positions = scalar(positions, "positions")
    if isinstance(positions, Integral):
        positions = range(integer("positions", positions))
    elif isinstance(positions, Real):
        raise TypeError(
            f"positions must be a whole count or an array, got {show(positions)}; "
            f"for that one position, pass [{positions}]"
        )
    if isinstance(positions, range):
        return _from_range(positions, name, width, itemsize)
    values = operand("positions", positions)
    fits(f"positions and {name}", (*values.shape, width), itemsize)
    return within_reach("positions", values)


def _from_range(positions: range, name: str, width: int, itemsize: int) -> Array:
    ends = [positions[0], positions[-1]] if positions else []
    for end in ends:
        integer("positions", end, -MAX_POSITION)
    fits(f"positions and {name}", (len(positions), width), itemsize)
    # Beside a narrow table, 64-bit positions would be a large share of the memory.
    largest = max(map(abs, [positions.stop, positions.step, *ends]))
    dtype = np.int32 if largest < 2**30 else np.int64
    return np.arange(positions.start, positions.stop, positions.step, dtype=dtype)


def token_positions(
    positions: Any, name: str, shape: tuple[int, ...], seq_axis: int = -2
) -> AnyArray:
    """Positions for vectors of this shape, with one axis for each of theirs but the last."""
    tokens = tuple(shape[:-1])
    axis = integer("seq_axis", seq_axis, -len(shape), len(shape) - 1) % len(shape)
    if axis == len(tokens):
        raise ValueError(f"seq_axis is {seq_axis}, which holds the channels; name the tokens' axis")
    seq = tokens[axis]
    if positions is None:
        return _lined_up(np.arange(seq), len(tokens), axis)

    given = operand("positions", positions)
    values = _lined_up(given, len(tokens), axis)
    if not _one_for_each_token(values.shape, tokens, axis):
        shapes = f"{(seq,)}" if axis == 0 else f"{(seq,)} or {(tokens[0], seq)}"
        raise ValueError(
            f"positions has shape {tuple(given.shape)}, which does not fit {name} of shape "
            f"{tuple(shape)} with its tokens on axis {axis}; give one position for each token, "
            f"in shape {shapes}"
        )
    return within_reach("positions", values)


def _lined_up(positions: AnyArray, axes: int, seq_axis: int) -> AnyArray:
    """Put (seq,) or (batch, seq) on the right ones of this many axes.

    NumPy would line (batch, seq) up with (heads, seq). Here its first axis is always the batch.
    """
    shape = [1] * axes
    if positions.ndim == 1:
        shape[seq_axis] = len(positions)
    elif positions.ndim == 2 and seq_axis > 0:
        shape[0], shape[seq_axis] = positions.shape
    else:
        return positions
    return positions.reshape(shape)


def _one_for_each_token(shape: tuple[int, ...], tokens: tuple[int, ...], seq_axis: int) -> bool:
    if len(shape) != len(tokens) or shape[seq_axis] != tokens[seq_axis]:
        return False
    return all(ours in (1, theirs) for ours, theirs in zip(shape, tokens, strict=True))


def queries_and_keys(query_length: Any, key_length: Any, query_offset: Any) -> tuple[range, range]:
    """The positions of the queries and of the keys, for a bias on their scores."""
    queries = integer("query_length", query_length)
    keys = None if key_length is None else integer("key_length", key_length)
    if query_offset is None and keys is not None and keys != queries:
        remedy = "query_offset=0 if they start with the keys"
        if keys > queries:
            latest = f"query_offset={keys - queries} if they are the latest tokens, as in decoding"
            remedy = f"{latest}, or {remedy}"
        raise ValueError(
            f"query_length is {queries} and key_length is {keys}, so say where the queries "
            f"stand: add {remedy}"
        )
    first = 0
    if query_offset is not None:
        first = integer("query_offset", query_offset, 0, MAX_POSITION - queries + 1)
    if keys is None:
        keys = first + queries  # they end with the last query
    return range(first, first + queries), range(keys)
