"""Pairs as clock hands."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import _validation as valid
from .. import frequencies, sinusoidal_position_encoding
from . import _style as style
from ._picture import WIDTH, Picture, begin, figure_of

Point = tuple[float, float]
GAP = (np.nan, np.nan)
RIM = [(np.cos(angle), np.sin(angle)) for angle in np.linspace(0, 2 * np.pi, 65)]
FACE = np.array([*RIM, GAP, (-1, 0), (1, 0), GAP, (0, -1), (0, 1), GAP])


def clocks(
    position: float,
    d_model: int = 8,
    *,
    base: float = 10000.0,
    offset: float | None = None,
    ax: Axes | None = None,
    picture: Picture | None = None,
) -> Figure:
    """Each pair's (sine, cosine) as the tip of a hand that starts at twelve and runs clockwise.

    Of more than four pairs, four are shown, evenly spread. With `offset`, a second hand shows
    that many positions later, and an arc shows the turn between the two.
    """
    speeds = frequencies(d_model, base=base)
    if d_model % 2:
        raise ValueError(f"d_model must be even, got {d_model}: a hand needs a sine and a cosine")
    shift = 0 if offset is None else valid.number("offset", offset)
    places = [valid.number("position", position), position + shift]
    before, after = sinusoidal_position_encoding(places, d_model, base=base).reshape(2, -1, 2)
    if ax is None:
        ax = begin(picture, 2.7, "one clock hand for each pair").panel(0, 0, WIDTH, 2.7)
    blank(ax, (-1.4, 9.8), (-1.95, 1.65))
    pairs = spread(0, len(speeds) - 1)
    centres = [(4.2 + 2.8 * (slot - (len(pairs) - 1) / 2), 0.0) for slot in range(len(pairs))]
    faces(ax, centres)
    for pair, centre in zip(pairs, centres, strict=True):
        colour = style.pair_colour(pair)
        style.write(ax, centre[0], 1.35, f"pair {pair}", size=style.NORMAL, weight="bold")
        sin, cos = after[pair]
        if offset is None:
            style.line(ax, centre[0] + np.array([0, sin, sin]), [cos, cos, 0], style.GREY, lw=1)
            captions = [f"sin {style.signed(sin)}", f"cos {style.signed(cos)}"]
        else:
            turn = offset * speeds[pair]
            arc(ax, centre, np.pi / 2 - position * speeds[pair], -turn, colour)
            hand(ax, centre, before[pair], style.GREY)
            captions = [f"turned {turn:z.3f} rad"]
        hand(ax, centre, after[pair], colour)
        for row, caption in enumerate(captions):
            style.write(ax, centre[0], -1.32 - 0.32 * row, caption, size=style.NORMAL)
    return figure_of(ax)


def spread(first: int, last: int) -> list[int]:
    """Up to four pairs, evenly spread from the first to the last."""
    return sorted({round(first + (last - first) * step / 3) for step in range(4)})


def blank(ax: Axes, xlim: Point, ylim: Point, title: str = "") -> None:
    """A panel without axes, on which circles are round."""
    style.frame(ax, xlim, ylim, title=title)
    ax.set_axis_off()
    ax.set_aspect("equal")


def faces(ax: Axes, centres: Sequence[Point]) -> None:
    """Dials of radius 1. They are drawn as one broken line, which is quicker than several."""
    points = np.concatenate([FACE + centre for centre in centres])
    style.line(ax, points[:, 0], points[:, 1], style.FAINT, lw=1.2, zorder=1)


def hand(ax: Axes, centre: Point, tip: Sequence[float], colour: str) -> None:
    x, y = centre
    style.line(
        ax, [x, x + tip[0]], [y, y + tip[1]], colour, lw=2.6, marker="o", ms=7, markevery=[1]
    )


def arc(ax: Axes, centre: Point, start: float, turn: float, colour: str) -> None:
    """An arc from angle `start`, anticlockwise. Whole turns are left out."""
    angles = start + np.linspace(0, np.fmod(turn, 2 * np.pi), 40)
    x, y = centre[0] + 0.45 * np.cos(angles), centre[1] + 0.45 * np.sin(angles)
    style.line(ax, x, y, colour, lw=5, alpha=0.4, solid_capstyle="butt")
