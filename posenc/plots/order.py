"""Word order, and ways to number it."""

from collections.abc import Sequence

import numpy as np

from .._arrays import Array
from ._picture import Picture, begin
from .charts import lines
from .tables import even_limits, heatmap, outline


def two_orders(
    words: Sequence[str],
    order: Sequence[int],
    before: Array,
    after: Array,
    *,
    picture: Picture | None = None,
) -> Picture:
    """One vector for each word: `before` as the words stand, and `after` once put in `order`."""
    picture = begin(picture, 3.2, "attention's outputs for the same words in two orders")
    left, right = picture.panel(1.25, 0.6, 2.55, 2.25), picture.panel(5.1, 0.6, 2.55, 2.25)
    limits = even_limits(before, after)
    heatmap(before, rows=words, limits=limits, title="Outputs, as typed", bar=False, ax=left)
    moved = [words[place] for place in order]
    heatmap(after, rows=moved, limits=limits, title="Outputs, after the swap", ax=right)
    for place, source in enumerate(order):
        if place != source:
            outline(left, 0, place, width=before.shape[1])
            outline(right, 0, place, width=before.shape[1])
    return picture


def step_sizes(table: Array) -> Array:
    """The distance from each row to the next."""
    return np.asarray(np.linalg.norm(np.diff(table, axis=0), axis=1))


def counting(table: Array, *, picture: Picture | None = None) -> Picture:
    """Any position table, beside the size of the step from each of its rows to the next."""
    picture = begin(picture, 3.2, "a position table, and the distance between neighbouring rows")
    left, right = picture.panel(0.75, 0.6, 2.7, 2.25), picture.panel(5.1, 0.6, 3.1, 2.25)
    heatmap(table, limits=even_limits(table), title="The encoding", ax=left)
    steps = step_sizes(table)
    ylim = (0, max(2.6, 1.05 * steps.max()))
    lines(
        {"step": steps}, title="Step to the next position", ylabel="distance", ylim=ylim, ax=right
    )
    return picture
