"""The sinusoidal table as waves."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import _validation as valid
from ..encoders import sinusoidal
from . import _style as style
from ._picture import Picture, begin, figure_of
from .dials import blank, faces, hand

LONGEST = 200  # positions; beyond this, pair 0's waves run together
LANE = 2.6  # from one pair's zero line to the next


def curves(
    pairs: Sequence[int] = (0, 1, 2, 3),
    d_model: int = 8,
    *,
    base: float = 10000.0,
    length: int = 50,
    position: int = 0,
    picture: Picture | None = None,
) -> Picture:
    """The sine and cosine of up to four pairs against position, and their hands at `position`."""
    valid.integer("the number of pairs", len(pairs), 1, 4)
    valid.integer("position", position, 0, valid.integer("length", length, 2, LONGEST) - 1)
    speeds = sinusoidal.frequencies(d_model, base=base)
    lanes = len(pairs) if picture is None else 4  # an explorer keeps its size
    height = 0.75 * lanes
    picture = begin(picture, height + 0.9, "sine and cosine against position, one pair to a row")
    waves, dials = picture.panel(1.15, 0.55, 6.1, height), picture.panel(7.4, 0.55, 0.9, height)
    ylim = ((0.5 - lanes) * LANE, 0.5 * LANE)
    title = "Sine (solid) and cosine (dashed), each from −1 to +1"
    style.frame(waves, (-0.5, length - 0.5), ylim, title=title, xlabel="position")
    style.round_ticks(waves.xaxis, 6)
    style.ticks(waves.yaxis, [])
    blank(dials, (-0.6 * LANE, 0.6 * LANE), ylim, f"at {position}")
    style.guide(waves, x=position, colour=style.INK)

    zeros = -LANE * np.arange(len(pairs))
    faces(dials, [(0, zero) for zero in zeros])
    across = [*waves.get_xlim(), np.nan] * len(pairs)
    style.line(waves, across, zeros.repeat(3), style.FAINT, lw=1, zorder=1)

    for pair, zero in zip(pairs, zeros, strict=True):
        speed = speeds[valid.integer("pairs", pair, 0, d_model // 2 - 1)]
        colour = style.pair_colour(pair)
        x = np.linspace(0, length - 1, 40 + int(4 * speed * length))
        sin, cos = np.sin(speed * position), np.cos(speed * position)
        style.line(waves, x, zero + np.sin(speed * x), colour, label=f"dimension {2 * pair}")
        dashed = {"lw": 1.3, "ls": style.DASHED, "label": f"dimension {2 * pair + 1}"}
        style.line(waves, x, zero + np.cos(speed * x), colour, **dashed)
        style.dots(waves, [position] * 2, [zero + sin, zero + cos], colour, mec="white")
        beside: style.Look = {"ha": "right", "transform": waves.get_yaxis_transform()}
        style.write(waves, -0.015, zero + 0.35, f"pair {pair}", weight="bold", **beside)
        style.write(
            waves, -0.015, zero - 0.35, f"dims {2 * pair}, {2 * pair + 1}", size=9, **beside
        )
        hand(dials, (0, zero), (sin, cos), colour)
    return picture


def wavelengths(
    d_model: int = 8,
    *,
    base: float = 10000.0,
    length: int | None = None,
    ax: Axes | None = None,
    picture: Picture | None = None,
) -> Figure:
    """Each pair's wavelength on a log axis, under the ceiling of 2π × base.

    With `length`, a line parts the pairs that turn fully within it from those that do not.
    """
    lengths = sinusoidal.wavelengths(d_model, base=base)
    ceiling = 2 * np.pi * base
    if ax is None:
        ax = begin(picture, 3.3, "wavelength against pair, on a log axis").panel(
            1.2, 0.55, 5.4, 2.4
        )
    style.frame(
        ax,
        (-0.5, len(lengths) - 0.5),
        (1, 2 * max(ceiling, length or 1, 2e6 * np.pi)),
        title="Each pair is slower than the last by the same factor",
        xlabel="pair",
        ylabel="wavelength (positions)",
    )
    style.logarithmic(ax)
    style.round_ticks(ax.xaxis, 8)
    style.log_ticks(ax.yaxis)
    marks = [style.line(ax, ax.get_xlim(), [ceiling] * 2, ls=style.DASHED, lw=1, label="2π × base")]
    if length is not None:
        marks.append(style.guide(ax, y=valid.integer("length", length, 1)))
        marks[-1].set_label("text length")
    style.key(ax, marks)
    every, size = len(style.PAIR_COLOURS), 8 if len(lengths) <= 32 else 4
    for first in range(min(every, len(lengths))):
        pairs = np.arange(first, len(lengths), every)
        style.dots(ax, pairs, lengths[pairs], style.pair_colour(first), ms=size)
    return figure_of(ax)
