"""ALiBi and T5: what is added to the scores."""

import numpy as np

from .. import _validation as valid
from .. import t5_buckets
from .._arrays import Array
from . import _style as style
from ._picture import Picture, begin
from .charts import lines
from .tables import heatmap, point_at_row


def biased_attention(
    bias: Array, before: Array, after: Array, query: int, *, picture: Picture | None = None
) -> Picture:
    """One head's bias, and one query's attention weights without it and with it."""
    valid.integer("query", query, 0, len(bias) - 1)
    picture = begin(picture, 3.45, "a bias matrix, and one query's attention with and without it")
    left, right = picture.panel(0.7, 0.58, 2.3, 2.5), picture.panel(4.35, 0.58, 2.85, 2.5)
    heatmap(bias, limits=(-8, 0), title="Bias (darkest: −8 or less)", ax=left, **style.QUERY_BY_KEY)
    point_at_row(left, query)
    weights = {"no bias": before[query], "ALiBi": after[query]}
    top = next(top for top in (0.25, 0.5, 1.05) if top >= max(map(np.max, weights.values())))
    title = f"Attention of query {query}"
    lines(weights, title=title, xlabel="key position", ylabel="weight", ylim=(0, top), ax=right)
    return picture


def buckets(
    length: int = 64,
    *,
    num_buckets: int = 32,
    max_distance: int = 128,
    bidirectional: bool = True,
    offset: int = 0,
    picture: Picture | None = None,
) -> Picture:
    """T5's bucket for each query and key, and as a staircase with `offset` marked."""
    valid.integer("offset", offset, 1 - valid.integer("length", length, 2, 500), length - 1)
    matrix = t5_buckets(
        length, num_buckets=num_buckets, max_distance=max_distance, bidirectional=bidirectional
    )
    picture = begin(picture, 3.45, "T5's buckets as a matrix, and as a staircase against distance")
    left, right = picture.panel(0.75, 0.58, 2.5, 2.5), picture.panel(4.7, 0.58, 3.5, 2.5)
    heatmap(matrix, limits=(0, num_buckets - 1), title="Bucket", ax=left, **style.QUERY_BY_KEY)
    stairs = np.concatenate([matrix[:0:-1, 0], matrix[0]])
    words = {"title": "Steps widen with distance", "xlabel": "key − query", "ylabel": "bucket"}
    style.frame(right, (-length, length), (-0.04 * num_buckets, num_buckets), **words)
    style.round_ticks(right.xaxis)
    style.round_ticks(right.yaxis)
    style.line(right, np.arange(1 - length, length), stairs, style.series_colour(0), ds="steps-mid")
    style.dots(right, offset, stairs[offset + length - 1], ms=9, mec="white")
    return picture
