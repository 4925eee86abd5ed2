"""How alike the encodings of two positions are."""

import numpy as np

from .. import _validation as valid
from .. import sinusoidal_position_encoding, sinusoidal_position_encoding_2d
from .._arrays import Array
from . import _style as style
from ._picture import Picture, begin
from .charts import lines
from .tables import heatmap, outline


def cosine_similarity(rows: Array, others: Array) -> Array:
    """The cosine of the angle between each of `rows` and each of `others`; 0 for a zero row."""
    ours, theirs = (
        part / np.maximum(np.linalg.norm(part, axis=-1, keepdims=True), 1e-30)
        for part in (rows, others)
    )
    cosines: Array = ours @ theirs.T
    return cosines


def similarity(table: Array, position: int = 0, *, picture: Picture | None = None) -> Picture:
    """The similarity of every two rows of a position table, and one row of that as a curve."""
    valid.integer("position", position, 0, len(table) - 1)
    alike = cosine_similarity(table, table)
    picture = begin(picture, 3.55, "the similarity of every two positions, and one row as a curve")
    left, right = picture.panel(0.75, 0.58, 2.6, 2.6), picture.panel(4.9, 0.58, 3.3, 2.6)
    heatmap(alike, title="Similarity", xlabel="other position", ax=left)
    style.guide(left, y=position, colour=style.INK)
    title = f"Similarity to position {position}"
    lines(
        {title: alike[position]}, title=title, xlabel="other position", ylim=(-1.05, 1.05), ax=right
    )
    style.guide(right, x=position)
    return picture


def patch_similarities(height: int, width: int, d_model: int, row: int, column: int) -> Array:
    """How alike each patch is to one: by a flat index, then by the 2D table. (2, height, width)."""
    grid = sinusoidal_position_encoding_2d(height, width, d_model).reshape(-1, d_model)
    flat = sinusoidal_position_encoding(height * width, d_model)
    chosen = valid.integer("row", row, 0, height - 1) * width
    chosen += valid.integer("column", column, 0, width - 1)
    maps = [cosine_similarity(table, table[chosen]) for table in (flat, grid)]
    return np.reshape(maps, (2, height, width))


def patches(
    height: int = 14,
    width: int = 14,
    d_model: int = 64,
    *,
    row: int = 0,
    column: int = 0,
    picture: Picture | None = None,
) -> Picture:
    """Similarity to one patch of a grid, when patches are numbered in a line and in two axes."""
    maps = patch_similarities(height, width, d_model, row, column)
    picture = begin(picture, 3.7, "similarity to one patch, with a flat index and with a 2D table")
    limits = (min(np.floor(10 * maps.min()) / 10, 0.9) if maps.min() >= 0 else -1, 1)
    for side, title in enumerate(("One flat index", "Row and column")):
        ax = picture.panel(0.75 + 3.7 * side, 0.58, 3.1, 2.75)
        labels: style.Look = {"title": title, "xlabel": "column", "ylabel": "" if side else "row"}
        heatmap(maps[side], limits=limits, bar=bool(side), ax=ax, **labels)
        outline(ax, column, row)
    return picture
