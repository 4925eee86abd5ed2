"""Explorers of the sinusoidal table."""

from collections.abc import Callable

import numpy as np

from .. import _validation as valid
from .. import plots, sinusoidal_position_encoding
from .._arrays import Array
from ..encoders import sinusoidal
from ..plots._style import signed
from ..plots.dials import spread
from ..plots.encoding import column_roles
from ..plots.likeness import cosine_similarity, patch_similarities
from ..plots.order import step_sizes
from ..plots.waves import LONGEST
from ._controls import Controls
from ._explorer import Explorer

SCHEMES: dict[str, Callable[[int], Array]] = {
    "integer": lambda length: np.arange(length)[:, None],
    "fraction": lambda length: np.linspace(0, 1, length)[:, None],
    "binary": lambda length: np.arange(length)[:, None] // 2 ** np.arange(6) % 2,
    "clocks": lambda length: sinusoidal_position_encoding(length, 8),
}


def counting(*, scheme: str = "binary", length: int = 16) -> Explorer:
    """Four ways to turn a position into numbers, and what each does as the text grows."""
    controls = Controls()
    controls.menu("scheme", "Scheme", scheme, list(SCHEMES))
    controls.slider("length", "Length", length, 4, 64)

    def view(picture: plots.Picture, scheme: str, length: int) -> str:
        table = SCHEMES[scheme](length)
        plots.counting(table, picture=picture)
        steps = step_sizes(table)
        return (
            f"Largest value: {np.abs(table).max():g}. Steps: from {steps.min():.3f} to "
            f"{steps.max():.3f}.\nPosition 3 is [{', '.join(f'{v:z.3g}' for v in table[3])}]."
        )

    return Explorer(view, controls)


def clocks(*, position: int = 1, d_model: int = 8, base: float = 10000.0) -> Explorer:
    """The pairs as clock hands, from fast to slow."""
    controls = Controls()
    controls.slider("position", "Position", position, 0, 200)
    controls.d_model(d_model, 128)
    controls.base(base)

    def view(picture: plots.Picture, position: int, d_model: int, base: float) -> str:
        plots.clocks(position, d_model, base=base, picture=picture)
        turns = position / sinusoidal.wavelengths(d_model, base=base)
        made = "; ".join(f"pair {pair}: {turns[pair]:.3f}" for pair in spread(0, len(turns) - 1))
        return f"Turns made by position {position}. {made.capitalize()}."

    return Explorer(view, controls)


def curves(
    *,
    pairs: tuple[int, int] = (0, 3),
    d_model: int = 16,
    base: float = 10000.0,
    length: int = 60,
    position: int = 10,
) -> Explorer:
    """Waves and hands of up to four pairs, spread evenly over `pairs` = (first, last)."""
    controls = Controls()
    controls.slider("position", "Position", position, 0, LONGEST - 1)
    controls.slider("length", "Length", length, 2, LONGEST)
    controls.span("pairs", "Pairs", pairs, 255)
    controls.d_model(d_model, 512)
    controls.base(base)

    def view(
        picture: plots.Picture,
        position: int,
        length: int,
        pairs: tuple[int, int],
        d_model: int,
        base: float,
    ) -> str:
        shown = spread(*pairs)
        plots.curves(shown, d_model, base=base, length=length, position=position, picture=picture)
        values = sinusoidal_position_encoding([position], d_model, base=base).reshape(-1, 2)
        lengths = sinusoidal.wavelengths(d_model, base=base)
        tips = "  ".join(f"({signed(values[i, 0])}, {signed(values[i, 1])})" for i in shown)
        return (
            f"(sin, cos) at position {position}, from the top:  {tips}\n"
            f"Wavelengths at d = {d_model}:  {';  '.join(f'{lengths[i]:,.1f}' for i in shown)}"
        )

    return Explorer(
        view,
        controls,
        lambda length, d_model, **_: {"position": length - 1, "pairs": d_model // 2 - 1},
    )


def wavelengths(*, d_model: int = 16, base: float = 10000.0, length: int = 512) -> Explorer:
    """The ladder of wavelengths, against the length of a text."""
    controls = Controls()
    controls.d_model(d_model, 512)
    controls.base(base)
    controls.ladder(
        "length", "Text length", valid.integer("length", length), [2**n for n in range(2, 18)]
    )

    def view(picture: plots.Picture, d_model: int, base: float, length: int) -> str:
        plots.wavelengths(d_model, base=base, length=length, picture=picture)
        lengths = sinusoidal.wavelengths(d_model, base=base)
        return (
            f"The longest wavelength is {lengths[-1]:,.1f}, and 2π × base is "
            f"{2 * np.pi * base:,.1f}."
            f"\nPairs that turn fully within {length:,} positions: "
            f"{np.count_nonzero(lengths <= length)} of {len(lengths)}."
        )

    return Explorer(view, controls)


def heatmap(
    *,
    length: int = 64,
    d_model: int = 256,
    start: int = 0,
    base: float = 10000.0,
    layout: str = "interleaved",
    row: int = 20,
    column: int = 42,
) -> Explorer:
    """The whole table, with a probe on one row (a fingerprint) and one column (a wave)."""
    controls = Controls()
    controls.slider("length", "Length", length, 1, 512)
    controls.d_model(d_model, 512)
    controls.slider("row", "Probe row", row, 0, 511)
    controls.slider("column", "Probe column", column, 0, 511)
    controls.slider("start", "First position", start, 0, 10_000)
    controls.base(base)
    controls.menu("layout", "Layout", layout, valid.LAYOUTS)

    def view(
        picture: plots.Picture,
        length: int,
        d_model: int,
        row: int,
        column: int,
        start: int,
        base: float,
        layout: str,
    ) -> str:
        plots.probed_heatmap(
            length,
            d_model,
            start=start,
            base=base,
            layout=layout,
            row=row,
            column=column,
            picture=picture,
        )
        pair, is_sine = (roles[column] for roles in column_roles(d_model, layout))
        value = sinusoidal_position_encoding([start + row], d_model, base=base, layout=layout)
        return (
            f"PE({start + row}, {column}) = {signed(value[0, column])}. This column is the "
            f"{'sine' if is_sine else 'cosine'} of pair {pair}, with wavelength "
            f"{sinusoidal.wavelengths(d_model, base=base)[pair]:,.1f}."
        )

    return Explorer(
        view, controls, lambda length, d_model, **_: {"row": length - 1, "column": d_model - 1}
    )


def shift(*, position: int = 8, offset: int = 5, base: float = 100.0) -> Explorer:
    """The hands at two positions: the turn between them depends on the offset alone."""
    controls = Controls()
    controls.slider("position", "Start position", position, 0, 200)
    controls.slider("offset", "Offset", offset, -50, 50)
    controls.base(base)

    def view(picture: plots.Picture, position: int, offset: int, base: float) -> str:
        plots.clocks(position, base=base, offset=offset, picture=picture)
        here, there = sinusoidal_position_encoding([position, position + offset], 8, base=base)
        return (
            f"Grey hands: position {position}. Coloured hands: position {position + offset}.\n"
            f"Dot product {signed(here @ there)}, distance {np.linalg.norm(here - there):.3f}."
        )

    return Explorer(view, controls)


def similarity(
    *, position: int = 40, length: int = 128, d_model: int = 64, base: float = 10000.0
) -> Explorer:
    """How alike every two positions are."""
    controls = Controls()
    controls.slider("position", "Position", position, 0, 255)
    controls.slider("length", "Length", length, 2, 256)
    controls.d_model(d_model, 512)
    controls.base(base)

    def view(picture: plots.Picture, position: int, length: int, d_model: int, base: float) -> str:
        table = sinusoidal_position_encoding(length, d_model, base=base)
        plots.similarity(table, position, picture=picture)
        by_offset = cosine_similarity(table, table[0])
        closest = 1 + int(by_offset[1:].argmax())
        rises = np.flatnonzero(np.diff(by_offset) > 0)
        trend = f"first rises after offset {rises[0]}" if rises.size else "falls all the way"
        return (
            f"Neighbours have similarity {signed(by_offset[1])}, and the curve {trend}.\n"
            f"The most alike positions are {closest} apart, at {signed(by_offset[closest])}."
        )

    return Explorer(view, controls, lambda length, **_: {"position": length - 1})


def patches(
    *, row: int = 5, column: int = 8, height: int = 14, width: int = 14, d_model: int = 64
) -> Explorer:
    """Which patches of an image look near to a chosen one, under a flat and a 2D encoding."""
    controls = Controls()
    controls.slider("row", "Patch row", row, 0, 31)
    controls.slider("column", "Patch column", column, 0, 31)
    controls.slider("height", "Grid height", height, 2, 32)
    controls.slider("width", "Grid width", width, 2, 32)
    controls.d_model(d_model, 256, 4)

    def view(
        picture: plots.Picture, row: int, column: int, height: int, width: int, d_model: int
    ) -> str:
        plots.patches(height, width, d_model, row=row, column=column, picture=picture)
        maps = patch_similarities(2, width, d_model, 0, 0)  # two rows hold both neighbours
        flat, grid = (
            f"{signed(alike[0, 1], 2)} across, {signed(alike[1, 0], 2)} down" for alike in maps
        )
        return (
            f"Patch ({row}, {column}) has flat index {row * width + column}.\n"
            f"Similarity to a neighbour. Flat: {flat}. 2D: {grid}."
        )

    return Explorer(
        view, controls, lambda height, width, **_: {"row": height - 1, "column": width - 1}
    )
