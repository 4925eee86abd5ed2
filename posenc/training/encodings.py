"""The contestants: six ways to tell the model about position."""

import functools
import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from autograd import make_vjp
from autograd.tracer import getval

from .._core import validation as valid
from .._core.arrays import Array
from ..encoders.alibi import alibi_bias
from ..encoders.rotary import rope
from ..encoders.sinusoidal import sinusoidal_position_encoding
from ..encoders.t5 import t5_buckets

D_MODEL = 32
HEADS = 4
TRAINING_LENGTH = 16
MAX_LENGTH = 128
BUCKETS = 32
T5_DISTANCE = 16
T5_GAIN = 4  # lets the biases grow large enough in so few steps

Weights = dict[str, Array]


def nothing(weights: Weights, length: int) -> float:
    return 0.0


def unchanged(x: Array) -> Array:
    return x


@dataclass(frozen=True)
class Encoding:
    """The three places where position can enter the model. Fill in any of them.

    `table(weights, length)` is added to the embeddings, and has shape (length, 32).
    `turn(x)` changes queries and keys, of shape (batch, 4, length, 8).
    `bias(weights, length)` is added to the scores, and has shape (4, length, length).
    Two trainable arrays are there to be used: weights["positions"], of shape (128, 32), and
    weights["buckets"], of shape (4, 32). Work on those, and on x, with `autograd.numpy`,
    `posenc.rope` or `posenc.learned_position_encoding`.
    """

    table: Callable[[Weights, int], Any] = nothing
    turn: Callable[[Array], Any] = unchanged
    bias: Callable[[Weights, int], Any] = nothing


def _made_once(make: Callable[[int], Array]) -> Callable[[int], Array]:
    """Training asks at every step. Each caller gets a copy, which it is free to change."""
    kept = functools.lru_cache(maxsize=8)(make)
    return lambda length: kept(length).copy()


_sinusoids = _made_once(lambda length: sinusoidal_position_encoding(length, D_MODEL))
_alibi = _made_once(lambda length: alibi_bias(HEADS, length))
buckets = _made_once(
    lambda length: t5_buckets(length, num_buckets=BUCKETS, max_distance=T5_DISTANCE)
)


def sinusoidal_table(weights: Weights, length: int) -> Array:
    return _sinusoids(length)


def fixed_alibi(weights: Weights, length: int) -> Array:
    return _alibi(length)


def learned_table(weights: Weights, length: int) -> Array:
    return weights["positions"][:length]


def t5_bias(weights: Weights, length: int) -> Array:
    return (T5_GAIN * weights["buckets"])[:, buckets(length)]


ENCODINGS = {
    "none": Encoding(),
    "sinusoidal": Encoding(table=sinusoidal_table),
    "learned": Encoding(table=learned_table),
    "RoPE": Encoding(turn=rope),
    "ALiBi": Encoding(bias=fixed_alibi),
    "T5": Encoding(bias=t5_bias),
}
_NEED_NO_TRIAL = tuple(ENCODINGS.values())


def checked(encoding: Encoding | str, weights: Weights) -> Encoding:
    """The encoding itself, once a short trial has shown that the model can train with it."""
    if isinstance(encoding, str):
        return ENCODINGS[valid.choice("encoding", encoding, ENCODINGS)]
    if not isinstance(encoding, Encoding):
        raise TypeError(
            f"encoding must be a training.Encoding or one of {', '.join(map(repr, ENCODINGS))}, "
            f"got {valid.show(encoding)}; for a function f, say where it acts: "
            "training.Encoding(table=f), Encoding(turn=f) or Encoding(bias=f)"
        )
    if any(encoding is ours for ours in _NEED_NO_TRIAL):
        return encoding
    for place in ("table", "turn", "bias"):
        function = getattr(encoding, place)
        _check_call(place, function)
        _check_shape(place, function, weights, TRAINING_LENGTH)
        _check_gradient(place, function, weights)
        _check_shape(place, function, weights, MAX_LENGTH)
    return encoding


def _check_call(place: str, function: Any) -> None:
    names = ["x"] if place == "turn" else ["weights", "length"]
    if _can_take(function, names):
        return
    example = {
        "table": 'posenc.learned_position_encoding(weights["positions"], length)',
        "turn": "posenc.rope(x, base=100)",
        "bias": "posenc.alibi_bias(4, length)",
    }[place]
    raise TypeError(
        f"the encoding's {place} must be a function of ({', '.join(names)}), got "
        f"{getattr(function, '__name__', None) or valid.show(function)}; write, for example, "
        f"Encoding({place}=lambda {', '.join(names)}: {example})"
    )


def _can_take(function: Any, names: list[str]) -> bool:
    try:
        inspect.signature(function).bind(*names)
    except ValueError:  # it does not say what it takes, so the trial decides
        return True
    except TypeError:
        return False
    # Some of our encoders take two arguments, but none takes the model's weights.
    is_ours = str(getattr(function, "__module__", "")).startswith("posenc.encoders")
    return not (is_ours and "weights" in names)


def _arguments(place: str, weights: Weights, length: int) -> tuple[Any, ...]:
    if place == "turn":
        return (np.ones((2, HEADS, length, D_MODEL // HEADS)),)
    return weights, length


def _check_shape(place: str, function: Any, weights: Weights, length: int) -> None:
    """Refuse what NumPy would broadcast into something unmeant."""
    allowed: dict[str, list[tuple[int, ...]]] = {
        "table": [(length, D_MODEL), ()],
        "turn": [(2, HEADS, length, D_MODEL // HEADS)],
        "bias": [(HEADS, length, length), (length, length), ()],
    }
    name, shapes = f"the encoding's {place}", allowed[place]
    shape = valid.array(name, function(*_arguments(place, weights, length))).shape
    if shape not in shapes:
        raise ValueError(f"{name} gave shape {shape} at length {length}; it must give {shapes[0]}")


def _check_gradient(place: str, function: Any, weights: Weights) -> None:
    """Refuse what autograd cannot follow. Plain NumPy takes its arrays apart, number by number."""
    traced, *rest = _arguments(place, weights, TRAINING_LENGTH)
    try:
        with warnings.catch_warnings(action="ignore"):  # that a fixed table has no gradient
            backward, result = make_vjp(lambda x: _numbers_only(function(x, *rest)))(traced)
        backward(np.ones(valid.array(place, result).shape))
    except Exception as error:
        raise TypeError(
            f"the encoding's {place} works on plain arrays, but training cannot follow it; write "
            "`import autograd.numpy as anp`, use anp in place of np (anp.concatenate, "
            "anp.stack), and build new arrays where you now assign to parts of one"
        ).with_traceback(error.__traceback__) from None


def _numbers_only(result: Any) -> Any:
    if np.asarray(getval(result)).dtype == object:
        raise TypeError("an array of traced numbers")
    return result
