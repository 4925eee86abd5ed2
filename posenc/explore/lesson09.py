"""Attention biases."""

from typing import Any

import numpy as np

from .. import alibi_bias, scaled_dot_product_attention, t5_buckets
from .._threads import one_thread
from ..drawing import Axis, Dots, Line, Scene, charts
from ..drawing.colours import MUTED, PAPER, Scale
from ..scenes import series_colours
from ._controls import Controls
from ._explorer import Explorer

REACH = 200
QUERY_BY_KEY: dict[str, Any] = {"xlabel": "key position", "ylabel": "query position"}


def alibi(
    *, head: int = 1, n_heads: int = 8, query: int = 20, length: int = 32, causal: bool = True
) -> Explorer:
    """One head's ALiBi bias, and what it does to attention between random vectors."""
    controls = Controls()
    controls.slider("head", "Head", head, 0, 31)
    controls.slider("n_heads", "Number of heads", n_heads, 1, 32)
    controls.slider("query", "Query position", query, 0, 127)
    controls.slider("length", "Length", length, 2, 128)
    controls.switch("causal", "Causal mask", causal)
    queries, keys = np.random.default_rng(0).normal(scale=0.6, size=(2, 128, 16))

    def view(head: int, n_heads: int, query: int, length: int, causal: bool) -> Scene:
        bias, q, k = alibi_bias(n_heads, length)[head], queries[:length], keys[:length]
        with one_thread():
            before = scaled_dot_product_attention(q, k, k, causal=causal)[1][query]
            after = scaled_dot_product_attention(q, k, k, bias=bias, causal=causal)[1][query]
        scene = Scene(345, "a bias matrix, and one query's attention with and without it")
        cells = scene.panel(70, 37, 230, 250, "Bias")
        seen = np.where(np.tri(length, dtype=bool) | (not causal), bias, np.nan)
        charts.heatmap(cells, seen, Scale(-8, 0), **QUERY_BY_KEY)
        charts.point_at_row(cells, query)
        chart = scene.panel(440, 37, 280, 250, f"Attention of query {query}")
        weights = {"no bias": before, "ALiBi": after}
        top = next(top for top in (0.25, 0.5, 1.05) if top >= max(before.max(), after.max()))
        colours = series_colours(list(weights))
        charts.lines(
            chart, weights, xlabel="key position", ylabel="weight", ylim=(0, top), colours=colours
        )
        cells.touch, chart.touch = lambda at: {"query": at.y}, lambda at: {"query": at.x}
        slope, distance = -bias[1, 0], np.abs(np.arange(length) - query)
        scene.readout = (
            f"Head {head} has slope {slope:.4f}, which halves a weight every "
            f"{np.log(2) / slope:.1f} positions.\nMean distance attended: "
            f"{before @ distance:.1f} without the bias, {after @ distance:.1f} with it."
        )
        return scene

    return Explorer(
        view, controls, lambda n_heads, length, **_: {"head": n_heads - 1, "query": length - 1}
    )


def t5(
    *, offset: int = -20, num_buckets: int = 32, max_distance: int = 128, bidirectional: bool = True
) -> Explorer:
    """Which distances share one of T5's buckets."""
    controls = Controls()
    controls.slider("offset", "Key − query", offset, -REACH, REACH)
    controls.slider("num_buckets", "Buckets", num_buckets, 4, 64, 2)
    controls.slider("max_distance", "Maximum distance", max_distance, 40, REACH)
    controls.switch("bidirectional", "Both directions", bidirectional)

    def view(offset: int, num_buckets: int, **settings: Any) -> Scene:
        matrix = t5_buckets(REACH + 1, num_buckets=num_buckets, **settings)
        offsets, stairs = (
            np.arange(-REACH, REACH + 1),
            np.concatenate([matrix[:0:-1, 0], matrix[0]]),
        )
        scene = Scene(345, "T5's buckets as a matrix, and as a staircase against distance")
        cells = scene.panel(75, 37, 250, 250, "Bucket")
        charts.heatmap(cells, matrix, Scale(0, num_buckets - 1), **QUERY_BY_KEY)
        chart = scene.panel(470, 37, 350, 250, "Steps widen with distance")
        chart.x = Axis(-REACH - 1, REACH + 1, "key − query")
        chart.y = Axis(-0.04 * num_buckets, num_buckets, "bucket")
        treads = (offsets[:, None] + [-0.5, 0, 0.5]).ravel()
        chart.add(Line(treads, stairs.repeat(3), MUTED[0], name="any offset"))
        chart.add(
            Dots(offset, bucket := stairs[REACH + offset], size=12, edge=PAPER, name="this offset")
        )
        cells.touch, chart.touch = (
            lambda at: {"offset": round(at.x) - round(at.y)},
            lambda at: {"offset": at.x},
        )
        low, high = offsets[stairs == bucket][[0, -1]]
        shared = f"{'−∞' if low == -REACH else low} to {'+∞' if high == REACH else high}"
        held = "it alone" if low == high else shared
        scene.readout = f"Key − query = {offset} is in bucket {bucket}, which holds {held}."
        return scene

    return Explorer(view, controls)


SHELF, TABS = "In attention", {"ALiBi": alibi, "T5": t5}
