"""A plain line chart, for whatever a lesson has just computed."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from .. import _validation as valid
from .._arrays import Array
from . import _style as style
from ._picture import begin, figure_of

DASHES = ("-", style.DASHED, (0, (1, 1)), (0, (5, 1.5, 1, 1.5)))


def lines(
    series: Mapping[str, ArrayLike],
    *,
    x: ArrayLike | None = None,
    title: str = "",
    xlabel: str = "position",
    ylabel: str = "",
    ylim: tuple[float, float] | None = None,
    ax: Axes | None = None,
) -> Figure:
    """One line for each named series, against `x` or else 0, 1, 2, ..."""
    valid.integer("the number of series", len(series), 1, len(style.SERIES_COLOURS))
    curves = {name: valid.array(f"series[{name!r}]", y) for name, y in series.items()}
    x = np.arange(next(iter(curves.values())).size) if x is None else valid.array("x", x)
    for name, y in curves.items():
        if y.ndim != 1 or y.shape != x.shape or not y.size:
            raise ValueError(
                f"series[{name!r}] must be a row with one value for each x, "
                f"got shapes {y.shape} and {x.shape}"
            )
    if ax is None:
        picture = begin(None, 3.1, title or f"{', '.join(series)} against {xlabel}")
        room = 0.55 + 0.085 * max(map(len, series)) if len(series) > 1 else 0.3
        ax = picture.panel(0.95, 0.6, 7.4 - min(room, 3), 2.15)

    ylim = ylim or padded(np.concatenate(list(curves.values())), 0.06)
    style.frame(ax, padded(x, 0.01), ylim, title=title, xlabel=xlabel, ylabel=ylabel)
    style.round_ticks(ax.xaxis, 7 if style.inches(ax)[0] > 4 else 4, whole=x.dtype.kind in "iu")
    style.round_ticks(ax.yaxis, whole=False)
    if ylim[0] < 0 < ylim[1]:
        style.guide(ax, colour=style.FAINT)
    marker = "o" if len(x) <= 40 else ""
    drawn = [
        style.line(
            ax,
            x,
            y,
            style.series_colour(n, name),
            label=name,
            ls=DASHES[n % 4],
            marker=marker,
            ms=4,
        )
        for n, (name, y) in enumerate(curves.items())
    ]
    if len(drawn) > 1:
        style.key(ax, drawn)
    return figure_of(ax)


def padded(values: Array, share: float) -> tuple[float, float]:
    """Limits that hold every finite value, with this share of their range to spare."""
    finite = values[np.isfinite(values)].astype(np.float64)
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    flat = high - low <= 1e-9 * max(abs(low), abs(high))
    spare = max(abs(high), 1) / 2 if flat else share * (high - low)
    return low - spare, high + spare
