"""Tables of numbers as coloured cells."""

from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike

from .. import _validation as valid
from .._arrays import Array
from . import _style as style
from ._picture import WIDTH, Picture, begin, figure_of
from ._words import write_word

Limits = tuple[float, float]


def heatmap(
    table: ArrayLike,
    *,
    rows: Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    digits: int | None = None,
    limits: Limits = (-1, 1),
    start: int = 0,
    title: str = "",
    xlabel: str = "dimension",
    ylabel: str = "position",
    bar: bool = True,
    ax: Axes | None = None,
) -> Figure:
    """One coloured cell for each value, on a fixed scale.

    `rows` and `columns` name the cells, `digits` writes each value in its cell, and `start`
    numbers the first row. Limits around 0 run from blue through yellow to red; any others run
    from dark to light. A table with more cells than pixels is cropped, and says so.
    """
    table = _table("table", table)
    for name, labels, count in (("rows", rows, len(table)), ("columns", columns, table.shape[1])):
        if labels is not None and len(labels) != count:
            raise ValueError(f"{name} has {len(labels)} labels for {count} {name}; give one each")
    if ax is None:
        height = min(2.8, max(1.0, 0.42 * len(table)))
        picture = begin(None, height + 0.95, title or f"a heatmap of {ylabel} against {xlabel}")
        ax = picture.panel(1.25, 0.6, min(6.3, 0.9 * table.shape[1]), height)

    across, up = ax.bbox.size
    shown = table[: int(up), : int(across)]
    height, width = shown.shape
    if height < len(table):
        ylabel += f" (first {height:,} of {len(table):,})"
    if width < table.shape[1]:
        xlabel += f" (first {width:,} of {table.shape[1]:,})"
    xlim, ylim = (-0.5, width - 0.5), (start + height - 0.5, start - 0.5)
    style.frame(ax, xlim, ylim, title=title, xlabel=xlabel, ylabel="" if rows else ylabel)
    image = _cells(ax, shown, limits, style.SIGNED if limits[0] < 0 < limits[1] else style.UNSIGNED)

    inches_across, inches_up = style.inches(ax)
    if columns is None:
        style.round_ticks(ax.xaxis, 13 if width <= 12 and inches_across > 3 else 5)
    else:
        style.ticks(ax.xaxis, range(width), [" "] * width)  # blank, to hold the axis label off
        below: style.Look = {"va": "top", "transform": ax.get_xaxis_transform()}
        room = max(2, int(11 * inches_across / width))
        for x, word in enumerate(columns[:width]):
            write_word(ax, x, -0.08 / inches_up, str(word), f"word {x}", room, **below)
    if rows is None:
        style.round_ticks(ax.yaxis, 9 if height <= 8 else 5)
    else:
        style.ticks(ax.yaxis, [])
        beside: style.Look = {"ha": "right", "transform": ax.get_yaxis_transform()}
        for y, word in enumerate(rows[:height], start):
            write_word(ax, -0.08 / inches_across, y, str(word), f"word {y}", **beside)
    if digits is not None:
        _write_values(ax, image, shown, digits, start)
    if bar:
        colour_bar(ax, image)
    return figure_of(ax)


def side_by_side(
    tables: Mapping[str, ArrayLike],
    *,
    rows: Sequence[str] | None = None,
    digits: int | None = None,
    limits: Limits | None = None,
    xlabel: str = "dimension",
    ylabel: str = "position",
    picture: Picture | None = None,
) -> Picture:
    """Up to four tables, by title, on one scale: by default, one that holds all their values."""
    valid.integer("the number of tables", len(tables), 1, 4)
    arrays = {title: _table(f"tables[{title!r}]", table) for title, table in tables.items()}
    limits = limits or even_limits(*arrays.values())
    picture = begin(picture, 3.2, "heatmaps side by side: " + "; ".join(tables))
    left, gap = (1.25, 0.25) if rows else (0.75, 0.5)
    step = (WIDTH - left - 0.85 + gap) / len(arrays)
    for index, (title, table) in enumerate(arrays.items()):
        heatmap(
            table,
            rows=rows and (rows if index == 0 else [""] * len(table)),
            digits=digits,
            limits=limits,
            title=title,
            xlabel=xlabel,
            ylabel=ylabel if index == 0 else "",
            bar=index == len(arrays) - 1,
            ax=picture.panel(left + index * step, 0.6, step - gap, 2.25),
        )
    return picture


def even_limits(*tables: Array) -> Limits:
    """A scale centred on 0 that holds every finite value, rounded up to two figures."""
    largest = max(float(np.abs(table[np.isfinite(table)]).max(initial=0)) for table in tables) or 1
    unit = 10 ** (np.floor(np.log10(largest)) - 1)
    limit = float(f"{np.ceil(largest / unit - 1e-9) * unit:.2g}")
    return -limit, limit


def outline(ax: Axes, x: float, y: float, width: int = 1) -> None:
    """Mark a cell or a row of cells, in black on white so that it shows on any colour."""
    # Fine columns would be hidden under the line, so it stands just outside a whole row.
    spare = 0.03 * width / style.inches(ax)[0] if width > 1 else 0
    for colour, thickness in (("white", 4), (style.INK, 2)):
        box = Rectangle(
            (x - 0.5 - spare, y - 0.5), width + 2 * spare, 1, fill=False, ec=colour, lw=thickness
        )
        box.set(clip_on=False, zorder=4)
        ax.add_artist(box)


def point_at_row(ax: Axes, y: float) -> None:
    """Mark a row that may be too thin to outline."""
    style.dots(ax, -0.5, y, marker=">", ms=11, mec="white", clip_on=False, zorder=4)


def colour_bar(ax: Axes, image: AxesImage) -> None:
    """The scale of `image`, to the right of `ax`."""
    if not ax.child_axes:
        inch = 1 / style.inches(ax)[0]
        bar = style.restyle(ax.inset_axes((1 + 0.1 * inch, 0, 0.13 * inch, 1)))
        bar.spines[:].set_visible(False)
        bar.xaxis.set_visible(False)
        bar.yaxis.tick_right()
    bar = cast(Axes, ax.child_axes[0])
    bar.set_visible(True)
    low, high = image.get_clim()
    style.frame(bar, (0, 1), (low, high))
    _cells(bar, np.linspace(high, low, 128)[:, None], (low, high), image.get_cmap().name)
    marks = [low, 0, high] if low < 0 < high else [low, high]
    style.ticks(
        bar.yaxis, marks, [f"{mark:+.3g}" if low < 0 < mark else f"{mark:.3g}" for mark in marks]
    )


def _table(name: str, table: ArrayLike) -> Array:
    values = valid.array(name, table, booleans=True)
    if values.ndim != 2 or values.size == 0:
        raise ValueError(
            f"{name} must have rows and columns, got shape {values.shape}; "
            "for a single row r, pass [r]"
        )
    return values


def _cells(ax: Axes, table: Array, limits: Limits, colours: str) -> AxesImage:
    """Fill the panel with the table's cells, with no blending between them."""
    extent = (*ax.get_xlim(), *ax.get_ylim())
    image = AxesImage(ax, cmap=colours, interpolation="nearest", origin="upper", extent=extent)
    image.set_data(table.astype(np.float64, copy=False))
    image.set_clim(*limits)
    return ax.add_image(image)


def _write_values(ax: Axes, image: AxesImage, table: Array, digits: int, start: int) -> None:
    lightness = image.to_rgba(table.astype(np.float64))[..., :3] @ [0.3, 0.59, 0.11]
    has_sign = bool((table < 0).any()) and digits > 0
    has_sign &= bool((table > 0).any())
    labels = [style.signed(v, digits) if has_sign else f"{v:z.{digits}f}" for v in table.flat]
    across, up = 72 * np.array(style.inches(ax)) / table.shape[::-1]  # a cell, in points
    size = min(style.NORMAL, int(up * 0.8), int(across / (0.78 * max(map(len, labels)))))
    if size < 6:  # too small to read, so the colours speak alone
        return
    for (y, x), label in zip(np.ndindex(table.shape), labels, strict=True):
        dark = lightness[y, x] < 0.5 and np.isfinite(table[y, x])
        style.write(ax, x, start + y, label, "white" if dark else style.INK, size=size)
