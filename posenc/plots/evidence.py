"""What trained models learned, and how well they do."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from .. import _validation as valid
from .._arrays import Array
from . import _style as style
from ._picture import Picture, begin, figure_of
from .charts import lines
from .dials import blank
from .likeness import cosine_similarity
from .tables import heatmap, point_at_row

VIEWS = ("heatmap", "similarity", "components")


def principal_components(table: Array) -> tuple[Array, Array]:
    """Each row along the three directions of most variation, and each direction's share of it."""
    centred = table - table.mean(axis=0, dtype=np.float64)
    variation, directions = np.linalg.eigh(centred.T @ centred)
    coordinates = centred @ directions[:, :-4:-1]
    # A direction's sign is arbitrary, so fix it for the picture's sake.
    signs = np.where(coordinates[len(table) // 10] < 0, -1, 1)
    return coordinates * signs, variation[:-4:-1] / variation.sum()


def compared(
    tables: Mapping[str, Array], view: str, start: int = 0, *, picture: Picture | None = None
) -> Picture:
    """Two position tables, by title, whose rows start at `start`.

    For the view "components", pass each table's three principal components in its place.
    """
    valid.choice("view", view, VIEWS)
    valid.integer("the number of tables", len(tables), 2, 2)
    picture = begin(picture, 3.5, f"{' beside '.join(tables)}: {view}")
    for side, (title, table) in enumerate(tables.items()):
        ax = picture.panel(0.8 + 4.15 * side, 0.58, 2.6, 2.56)
        if view == "components":
            series = dict(zip(("1st", "2nd", "3rd"), table.T, strict=True))
            lines(series, x=start + np.arange(len(table)), title=title, ax=ax)
        elif view == "similarity":
            alike = cosine_similarity(table, table)
            heatmap(alike, start=start, title=title, xlabel="other position", ax=ax)
            places = np.array(ax.yaxis.get_major_locator()())[:: 2 if start > 900 else 1]
            style.ticks(ax.xaxis, places - start, [f"{place:,.0f}" for place in places])
        else:
            limit = float(f"{np.quantile(np.abs(table[::4]), 0.99):.1g}") or 1
            xlabel = f"dimension (first {min(128, table.shape[1])} of {table.shape[1]})"
            heatmap(
                table[:, :128],
                start=start,
                limits=(-limit, limit),
                title=title,
                xlabel=xlabel,
                ax=ax,
            )
    return picture


def path_in_space(
    points: Array,
    turn: float = 0,
    tilt: float = 0,
    *,
    title: str = "",
    ax: Axes | None = None,
    picture: Picture | None = None,
) -> Figure:
    """A path through (n, 3) points, seen from an angle given in degrees. Later is lighter."""
    a, b = np.radians([turn, tilt])
    right, up = (
        [np.cos(a), np.sin(a), 0],
        [-np.sin(a) * np.sin(b), np.cos(a) * np.sin(b), np.cos(b)],
    )
    seen = points @ np.transpose([right, up]) / (np.linalg.norm(points, axis=1).max() or 1)
    if ax is None:
        ax = begin(picture, 3.9, "the rows of a position table as a path in space").panel(
            0.7, 0.05, 7, 3.5
        )
    blank(ax, (-2.2, 2.2), (-1.1, 1.1), title)
    pieces = np.array_split(np.arange(len(seen) - 1), min(32, len(seen) - 1))
    path = LineCollection(
        [seen[piece[0] : piece[-1] + 2] for piece in pieces], cmap=style.UNSIGNED, lw=2.2
    )
    path.set(array=np.linspace(0, 0.9, len(pieces)), clim=(0, 1))
    ax.add_collection(path, autolim=False)
    for row, side in ((0, -1), (len(seen) - 1, 1)):
        x, y = seen[row]
        style.dots(ax, x, y)
        style.line(ax, [x, 1.2 * side], [y, y], style.FAINT, lw=1, zorder=0)
        style.write(ax, 1.25 * side, y, f"position {row}", ha="left" if side > 0 else "right")
    return figure_of(ax)


def accuracy(
    percent: Mapping[str, ArrayLike], lengths: Sequence[int], *, title: str = ""
) -> Picture:
    """Accuracy against length for up to six encodings, each given as a (seeds, lengths) table."""
    step = min(7.6 / valid.integer("the number of encodings", len(percent), 1, 6), 2.5)
    picture = begin(None, 3.3, f"accuracy against length, for each encoding. {title}")
    places = np.arange(len(lengths))
    for index, (name, runs) in enumerate(percent.items()):
        runs = valid.array(f"percent[{name!r}]", runs)
        if runs.ndim != 2 or runs.shape[1] != len(lengths):
            raise ValueError(f"percent[{name!r}] must be (seeds, {len(lengths)}), got {runs.shape}")
        ax, colour = (
            picture.panel(0.75 + step * index, 0.58, step - 0.09, 2.1),
            style.series_colour(index, name),
        )
        ylabel = "" if index else "% right"
        style.frame(
            ax, (-0.5, len(lengths) - 0.3), (0, 114), title=name, xlabel="length", ylabel=ylabel
        )
        style.ticks(ax.xaxis, places, [str(length) for length in lengths])
        style.ticks(ax.yaxis, [] if index else [0, 25, 50, 75, 100])
        ax.tick_params(axis="x", labelsize=9)
        style.shade(ax, -0.5, 0.5)
        for run in runs:
            style.line(ax, places, run, colour, lw=0.8, alpha=0.5, marker="_")
        style.line(ax, places, runs.mean(axis=0), colour, lw=2.2, marker="o", ms=4, label=name)
        for place, column in zip(places, runs.T, strict=True):
            falling = place > 0 and runs[:, place - 1].mean() > column.mean() + 10
            style.write(
                ax, place + 0.25 * falling, column.max() + 7, f"{column.mean():.0f}", size=9
            )
        if index == 0:
            style.write(ax, 0, 1.22, title, size=12, ha="left", transform=ax.transAxes)
    return picture


def attention(weights: Array, query: int, *, picture: Picture | None = None) -> Picture:
    """One head's attention weights, and one query's row of them."""
    valid.integer("query", query, 0, len(weights) - 1)
    picture = begin(picture, 3.45, "a trained head's attention, and one query's row")
    left, right = picture.panel(0.75, 0.58, 2.5, 2.5), picture.panel(4.7, 0.58, 3.5, 2.5)
    heatmap(weights, limits=(0, 1), title="Attention", ax=left, **style.QUERY_BY_KEY)
    point_at_row(left, query)
    title = f"Where query {query} looks"
    lines(
        {title: weights[query]},
        title=title,
        xlabel="key position",
        ylabel="weight",
        ylim=(0, 1.05),
        ax=right,
    )
    return picture
