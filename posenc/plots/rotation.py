"""RoPE: turning arrows, and stretched frequencies."""

import numpy as np

from .. import _validation as valid
from .. import rope
from .._arrays import Array
from . import _style as style
from ._picture import Picture, begin
from .dials import arc, blank, faces, hand

QUERY, KEY = (1.0, 0.0), (0.6, 0.8)
FARTHEST = 40


def query_and_key(key_position: int, offset: int, frequency: float) -> Array:
    """The two arrows after RoPE, with the query `offset` positions after the key."""
    return rope([QUERY, KEY], [key_position + offset, key_position], frequencies=[frequency])


def rope_arrows(
    key_position: int = 0,
    offset: int = 3,
    frequency: float = 0.3,
    *,
    picture: Picture | None = None,
) -> Picture:
    """A key, and a query `offset` positions later, after RoPE; and their score at every offset."""
    valid.integer("offset", offset, -FARTHEST, FARTHEST)
    query, key = query_and_key(key_position, offset, frequency)
    picture = begin(picture, 3.4, "a query and a key as two arrows, and their score by offset")
    dial, chart = picture.panel(0.2, 0.1, 3.6, 2.95), picture.panel(4.75, 0.58, 3.45, 2.47)

    blank(dial, (-1.83, 1.83), (-1.5, 1.5), "Both arrows turn")
    faces(dial, [(0, 0)])
    key_angle, query_angle = np.arctan2(*np.transpose([key, query])[::-1])
    between = (query_angle - key_angle + np.pi) % (2 * np.pi) - np.pi
    arc(dial, (0, 0), key_angle, between, style.GREY)
    for index, (name, tip) in enumerate((("query", query), ("key", key))):
        hand(dial, (0, 0), tip, style.series_colour(index))
        # Lean the names away from each other, so that they stay apart when the arrows meet.
        lean = max(0, 0.7 - abs(between)) / 2 * (1 if (between >= 0) == (index == 0) else -1)
        angle = (query_angle, key_angle)[index] + lean
        place = 1.42 * np.cos(angle), 1.25 * np.sin(angle)
        style.write(dial, *place, name, style.series_colour(index), size=12, weight="bold")

    offsets = np.linspace(-FARTHEST, FARTHEST, 321)
    words = {"xlabel": "offset (query position − key position)", "ylabel": "score"}
    style.frame(
        chart,
        (-FARTHEST - 1, FARTHEST + 1),
        (-1.1, 1.1),
        title="The score follows the offset",
        **words,
    )
    style.round_ticks(chart.xaxis)
    style.ticks(chart.yaxis, [-1, 0, 1])
    style.guide(chart, colour=style.FAINT)
    scores = rope(np.tile(QUERY, (len(offsets), 1)), offsets, frequencies=[frequency]) @ KEY
    style.line(chart, offsets, scores, style.GREY, lw=1.4)
    style.dots(chart, offset, query @ key, ms=9, mec="white")
    return picture


def stretched_ladder(
    original: Array, scaled: Array, trained: int, *, picture: Picture | None = None
) -> Picture:
    """RoPE's frequencies before and after scaling, for a model trained on `trained` positions."""
    picture = begin(picture, 3.4, "each pair's wavelength after scaling, and how much it slowed")
    left, right = picture.panel(1.3, 0.58, 3.0, 2.45), picture.panel(5.2, 0.58, 3.0, 2.45)
    pairs = np.arange(len(original))
    xlim, colour = (-1, len(pairs)), style.series_colour(0)
    before, after, slowing = 2 * np.pi / original, 2 * np.pi / scaled, original / scaled

    top = 2 * max(64 * before.max(), after.max(), trained)
    style.frame(left, xlim, (2, top), title="Wavelength", xlabel="pair", ylabel="positions")
    style.frame(
        right,
        xlim,
        (0.8, max(80, 1.25 * slowing.max())),
        title="Slowed by",
        xlabel="pair",
        ylabel="factor",
    )
    for ax in (left, right):
        style.logarithmic(ax)
        style.round_ticks(ax.xaxis)
        style.shade(ax, np.count_nonzero(before <= trained) - 0.5, xlim[1])
    style.log_ticks(left.yaxis)
    style.ticks(right.yaxis, [4**n for n in range(8) if 4**n < right.get_ylim()[1]])
    style.guide(left, y=trained)
    style.write(left, 0, 1.2 * trained, "training length", style.GREY, ha="left", va="bottom")
    style.line(left, pairs, before, style.GREY, ls=style.DASHED)
    style.line(left, pairs, after, colour, lw=2.4)
    inside = {"ha": "left", "transform": left.transAxes}
    style.write(left, 0.03, 0.95, "━ scaled", colour, **inside)
    style.write(left, 0.03, 0.86, "╍ original", style.GREY, **inside)
    style.line(right, pairs, slowing, colour, lw=2.4)
    return picture
