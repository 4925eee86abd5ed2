"""The sinusoidal table, with a part of it picked out."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import _validation as valid
from .. import sinusoidal_position_encoding
from .._arrays import Array
from . import _style as style
from ._picture import Picture, begin, figure_of
from .tables import colour_bar, heatmap, outline

MOST_WORDS = 10


def worked_example(
    tokens: Sequence[str],
    d_model: int = 8,
    *,
    cell: tuple[int, int] | None = None,
    ax: Axes | None = None,
    picture: Picture | None = None,
) -> Figure:
    """A sentence's table with its values written in. `cell` marks a (position, dimension)."""
    if isinstance(tokens, str):
        raise TypeError(f"tokens must be a list of words, got {tokens!r}; use .split()")
    valid.integer("the number of tokens", len(tokens), 1, MOST_WORDS)
    valid.integer("d_model", d_model, 1, 12)
    table = sinusoidal_position_encoding(len(tokens), d_model)
    if ax is None:
        ax = begin(picture, 3.3, "a sentence's table, a word to a row").panel(1.25, 0.55, 6.4, 2.35)
    names = [f"{j} {'cos' if j % 2 else 'sin'}" for j in range(d_model)]
    heatmap(table, rows=tokens, columns=names, digits=3 if d_model <= 8 else 2, ax=ax)
    above: style.Look = {"transform": ax.get_xaxis_transform(), "clip_on": False}
    for pair, first in enumerate(range(0, d_model, 2)):
        ends = [first - 0.42, min(first + 1, d_model - 1) + 0.42]
        style.line(ax, ends, [1.03] * 2, style.pair_colour(pair), lw=4, **above)
        style.write(ax, sum(ends) / 2, 1.1, f"pair {pair}", weight="bold", **above)
    if cell is not None:
        position = valid.integer("cell[0]", cell[0], 0, len(tokens) - 1)
        outline(ax, valid.integer("cell[1]", cell[1], 0, d_model - 1), position)
    return figure_of(ax)


def probed_heatmap(
    length: int = 64,
    d_model: int = 256,
    *,
    start: int = 0,
    base: float = 10000.0,
    layout: str = "interleaved",
    row: int = 0,
    column: int = 0,
    picture: Picture | None = None,
) -> Picture:
    """The table from position `start`, with one row drawn above it and one column beside it."""
    valid.integer("row", row, 0, valid.integer("length", length, 1, 512) - 1)
    valid.integer("column", column, 0, valid.integer("d_model", d_model, 1, 1024) - 1)
    positions = valid.integer("start", start) + np.arange(length)
    table = sinusoidal_position_encoding(positions, d_model, base=base, layout=layout)
    picture = begin(picture, 4.2, "the table as a heatmap, with one row and one column as graphs")
    cells = picture.panel(0.95, 0.52, 5.65, 2.6)
    above, beside = picture.panel(0.95, 3.27, 5.65, 0.6), picture.panel(6.75, 0.52, 0.9, 2.6)
    heatmap(table, start=start, bar=False, ax=cells)
    colour_bar(beside, cells.images[0])
    style.guide(cells, y=start + row, colour=style.INK)
    style.guide(cells, x=column, colour=style.INK)

    title = f"Position {start + row:,}: sines (●) and cosines (○)"
    style.frame(above, cells.get_xlim(), (-1.25, 1.25), title=title)
    style.ticks(above.xaxis, [])
    style.ticks(above.yaxis, [-1, 1], ["-1", "+1"])
    pairs, is_sine = column_roles(d_model, layout)
    size = 5 if d_model <= 64 else 3
    style.dots(above, np.flatnonzero(is_sine), table[row, is_sine], ms=size, mew=0)
    hollow = {"ms": size, "mfc": "none", "mew": 0.7}
    style.dots(above, np.flatnonzero(~is_sine), table[row, ~is_sine], style.GREY, **hollow)

    style.frame(beside, (-1.25, 1.25), cells.get_ylim(), title=f"Dim. {column}")
    style.ticks(beside.xaxis, [-1, 1], ["-1", "+1"])
    style.ticks(beside.yaxis, [])
    colour = style.pair_colour(int(pairs[column]))
    style.line(beside, table[:, column], positions, colour, lw=1.8 if length <= 128 else 0.8)
    style.dots(beside, table[row, column], start + row)
    return picture


def column_roles(d_model: int, layout: str) -> tuple[Array, Array]:
    """For each column: which pair it belongs to, and whether it is that pair's sine."""
    columns, half = np.arange(d_model), (d_model + 1) // 2
    if layout == "interleaved":
        return columns // 2, columns % 2 == 0
    return columns % half, columns < half
