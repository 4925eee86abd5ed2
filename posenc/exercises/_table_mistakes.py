"""The ways in which people get the sinusoidal table wrong. Several exercises look for them."""

from collections.abc import Callable

import numpy as np

from .._arrays import Array

Builder = Callable[[Array, int], Array]  # (positions, d_model) -> table


def variant(
    exponent: Callable[[Array, int], Array] = lambda j, d: 2 * (j // 2) / d,
    position: Callable[[Array], Array] = lambda p: p,
    is_sine: Callable[[Array], Array] = lambda j: j % 2 == 0,
) -> Builder:
    """The table, with one of its ingredients replaced. Here j is the dimension."""

    def build(positions: Array, d_model: int) -> Array:
        j = np.arange(d_model)
        angles = position(positions)[:, None] / 10000.0 ** exponent(j, d_model)
        return np.where(is_sine(j), np.sin(angles), np.cos(angles))

    return build


def _split(positions: Array, d_model: int) -> Array:
    table = variant()(positions, d_model)
    return np.hstack([table[:, 0::2], table[:, 1::2]])


DOUBLED = "Your exponent doubles the index twice: a counter that steps by 2 is already 2i."

TABLE_MISTAKES: dict[str, Builder] = {
    DOUBLED: variant(exponent=lambda j, d: 4 * (j // 2) / d),
    "Your exponent is i/d. The formula has 2i/d.": variant(exponent=lambda j, d: j // 2 / d),
    "Your cosines have their own denominators. Both members of pair i use 2i/d, not (2i + 1)/d.":
        variant(exponent=lambda j, d: j / d),
    "Your exponent uses the dimension as i. The pair is i = dimension // 2.":
        variant(exponent=lambda j, d: 2 * j / d),
    "You count pairs from 1. The first pair is i = 0, and its denominator is 1.":
        variant(exponent=lambda j, d: 2 * (j // 2 + 1) / d),
    "You multiply the position by the denominator. Divide by it.":
        variant(exponent=lambda j, d: -2 * (j // 2) / d),
    "All your denominators are 1. Did // round the exponent down to 0? Use /.":
        variant(exponent=lambda j, d: 0 * j),
    "You treat the angle as degrees. It is already in radians, so convert nothing.":
        variant(position=np.radians),
    "You convert the angle to degrees. np.sin and np.cos take radians, so convert nothing.":
        variant(position=np.degrees),
    "You count positions from 1. The first token is at position 0.":
        variant(position=lambda p: p + 1),
    "Sine and cosine are swapped. Even dimensions take the sine.":
        variant(is_sine=lambda j: j % 2 == 1),
    "You put all the sines first and then all the cosines. Here they alternate.": _split,
}  # fmt: skip


def for_length(build: Builder) -> Callable[[int, int], Array]:
    return lambda length, d_model: build(np.arange(length), d_model)


def for_position(build: Builder) -> Callable[[float, int], Array]:
    return lambda position, d_model: build(np.array([position]), d_model)[0]


WHOLE_TABLE_MISTAKES = {text: for_length(build) for text, build in TABLE_MISTAKES.items()} | {
    "Your table is transposed. Rows are positions and columns are dimensions.": for_length(
        lambda positions, d_model: variant()(positions, d_model).T
    )
}
