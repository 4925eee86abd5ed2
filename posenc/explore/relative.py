"""Explorers of the encodings that act inside attention: RoPE, ALiBi and T5."""

from typing import Any

import numpy as np

from .. import _validation as valid
from .. import (
    alibi_bias,
    alibi_slopes,
    plots,
    rope_frequencies,
    scaled_dot_product_attention,
    t5_buckets,
)
from ..plots._style import signed
from ..plots.rotation import FARTHEST, query_and_key
from ._controls import Controls
from ._explorer import Explorer


def rope(*, key_position: int = 40, offset: int = 6, frequency: float = 0.3) -> Explorer:
    """Two arrows turning, and their score holding still as both positions move."""
    controls = Controls()
    controls.slider("key_position", "Move both", key_position, 0, 200)
    controls.slider("offset", "Offset", offset, -FARTHEST, FARTHEST)
    speeds = [0.001, 0.003, 0.01, 0.02, 0.03, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 0.7, 1]
    controls.ladder("frequency", "Frequency", frequency, speeds)

    def view(picture: plots.Picture, key_position: int, offset: int, frequency: float) -> str:
        plots.rope_arrows(key_position, offset, frequency, picture=picture)
        query, key = query_and_key(key_position, offset, frequency)
        return (
            f"Query at position {key_position + offset}: ({', '.join(map(signed, query))}). "
            f"Key at position {key_position}: ({', '.join(map(signed, key))}).\n"
            f"Score: {signed(query @ key)}"
        )

    return Explorer(view, controls)


def long_context(
    *, method: str = "yarn", factor: float = 8, trained: int = 4096, base: float = 10000.0
) -> Explorer:
    """What each scaling method does to the 64 frequencies of a head 128 wide."""
    controls = Controls()
    controls.menu("method", "Method", method, ("linear", "dynamic", "yarn", "llama3"))
    controls.ladder("factor", "Factor", factor, [1, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64])
    lengths = [2**n for n in range(8, 16)]
    controls.ladder("trained", "Training length", valid.integer("trained", trained), lengths)
    controls.ladder("base", "Base", base, [1e3, 2e3, 5e3, 1e4, 2e4, 5e4, 1e5, 2e5, 5e5, 1e6])

    def view(picture: plots.Picture, method: str, factor: float, trained: int, base: float) -> str:
        original = rope_frequencies(128, base=base).frequencies
        scaling = {
            "rope_type": method,
            "factor": factor,
            "low_freq_factor": 1,
            "high_freq_factor": 4,
        }
        length = round(factor * trained)
        scaled, gain = rope_frequencies(
            128, base=base, scaling=scaling, max_position_embeddings=trained, seq_len=length
        )
        plots.stretched_ladder(original, scaled, trained, picture=picture)
        return (
            f"At {length:,} positions, {np.count_nonzero(np.isclose(scaled / original, 1))} of 64 "
            f"pairs keep their speed, and the last is {original[-1] / scaled[-1]:,.1f} times "
            f"slower. Attention factor: {gain:.3f}.\nShaded: the "
            f"{np.count_nonzero(trained * original < 2 * np.pi)} pairs that never finished a "
            "turn in training."
        )

    return Explorer(view, controls)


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

    def view(
        picture: plots.Picture, head: int, n_heads: int, query: int, length: int, causal: bool
    ) -> str:
        bias = alibi_bias(n_heads, length)[head]
        q, k = queries[:length], keys[:length]
        before = scaled_dot_product_attention(q, k, k, causal=causal)[1]
        after = scaled_dot_product_attention(q, k, k, bias=bias, causal=causal)[1]
        seen = np.where(np.tri(length, dtype=bool) | (not causal), bias, np.nan)
        plots.biased_attention(seen, before, after, query, picture=picture)
        slope, distance = alibi_slopes(n_heads)[head], np.abs(np.arange(length) - query)
        return (
            f"Head {head} has slope {slope:.4f}, which halves a weight every "
            f"{np.log(2) / slope:.1f} "
            f"positions.\nMean distance attended: {before[query] @ distance:.1f} without the bias, "
            f"{after[query] @ distance:.1f} with it."
        )

    return Explorer(
        view, controls, lambda n_heads, length, **_: {"head": n_heads - 1, "query": length - 1}
    )


def t5(
    *, offset: int = -20, num_buckets: int = 32, max_distance: int = 128, bidirectional: bool = True
) -> Explorer:
    """Which distances share one of T5's buckets."""
    reach = 200
    controls = Controls()
    controls.slider("offset", "Key − query", offset, -reach, reach)
    controls.slider("num_buckets", "Buckets", num_buckets, 4, 64, 2)
    controls.slider("max_distance", "Maximum distance", max_distance, 40, reach)
    controls.switch("bidirectional", "Both directions", bidirectional)

    def view(picture: plots.Picture, offset: int, **settings: Any) -> str:
        plots.buckets(reach + 1, offset=offset, picture=picture, **settings)
        row = t5_buckets(1, 2 * reach + 1, query_offset=reach, **settings)[0]
        bucket = row[reach + offset]
        low, high = np.flatnonzero(row == bucket)[[0, -1]] - reach
        shared = f"{'−∞' if low == -reach else low} to {'+∞' if high == reach else high}"
        held = "it alone" if low == high else shared
        return f"Key − query = {offset} is in bucket {bucket}, which holds {held}."

    return Explorer(view, controls)
