"""A model's layers in plain words."""

import math
import textwrap
from collections.abc import Iterator, Sequence

import numpy as np

from ..encoders.axes import share_out
from ..encoders.scaling import TRAINED
from .keys import listed
from .layers import Layer, Rotation, Stack

LINE = 72


def kinds(scheme: Stack) -> list[tuple[Layer, list[int]]]:
    """Each different layer, and where it stands."""
    found: dict[str, tuple[Layer, list[int]]] = {}
    for n, layer in enumerate(scheme.layers):
        found.setdefault(repr(layer), (layer, []))[1].append(n)
    return list(found.values())


def describe(scheme: Stack) -> str:
    lines = _measured(scheme) if scheme.exact else _stated(scheme)
    if scheme.notes:
        lines += ["", *(_wrapped(note, "- ") for note in scheme.notes)]
    return "\n".join(lines)


def _measured(scheme: Stack) -> list[str]:
    how, *calls = scheme.instead.split("\n")
    lines = [_wrapped(f"{scheme.family}: {_size(scheme)}. {how or _where_rope_is(scheme)}")]
    lines += [f"    {call}" for call in calls]
    for layer, places in kinds(scheme):
        lines += ["", _wrapped(_title(places, len(scheme.layers)))]
        lines += [_wrapped(words, f"  {label:9}") for label, words in facts(layer)]
    return lines


def _stated(scheme: Stack) -> list[str]:
    lines = [_wrapped(f"{scheme.family}: not read exactly. {scheme.instead}"), ""]
    if not scheme.stated:
        return [*lines, "The file states no size, and nothing about position, that posenc knows."]
    rows = [_wrapped(listed(keys), f"  {topic:9}") for topic, keys in scheme.stated.items()]
    return [*lines, "The file states", *rows]


def _size(scheme: Stack) -> str:
    size = "1 layer" if len(scheme.layers) == 1 else f"{len(scheme.layers)} layers"
    if scheme.max_positions:
        size += f", for {scheme.max_positions:,} positions"
    return size


def _where_rope_is(scheme: Stack) -> str:
    turning = sum(layer.rotation is not None for layer in scheme.layers)
    if turning == 0:
        return "No layer has RoPE."
    where = "every layer" if turning == len(scheme.layers) else f"{turning} of them"
    return f"RoPE turns the queries and keys in {where}."


def _title(places: Sequence[int], count: int) -> str:
    if len(places) == count:
        return "All layers"
    return f"Layer {places[0]}" if len(places) == 1 else f"Layers {_runs(places)}"


def facts(layer: Layer) -> Iterator[tuple[str, str]]:
    """A label and a few words for each thing that there is to say of a layer."""
    if layer.no_attention:
        yield "is", f"{layer.no_attention}, with no attention over the text"
        return
    how = layer.rotation
    if how is None:
        yield "RoPE", "none"
    else:
        layout = f"{how.layout}, clockwise" if how.direction == "clockwise" else how.layout
        yield "RoPE", f"{layout}, base {how.base:,.15g}, {_channels(how, layer.head_dim)}"
        if stretch := _stretch(how):
            yield "stretch", stretch
        if how.sections:
            yield "axes", _axes(how, how.sections)
    yield "sees", sees(layer)
    yield "scores", _scores(layer)


def _axes(how: Rotation, sections: Sequence[int]) -> str:
    axis_of_pair = share_out(how.rotary_dim // 2, sections, how.interleave_axes)
    time, row, column = np.bincount(axis_of_pair, minlength=3)
    order = "taking turns" if how.interleave_axes else "in three runs"
    return f"M-RoPE: time, row and column have {time}, {row} and {column} pairs, {order}"


def _scores(layer: Layer) -> str:
    compared = f"1/√{layer.head_dim}"
    times = layer.score_scale * math.sqrt(layer.head_dim)
    if not math.isclose(times, 1):
        compared = f"{times:.5g} times the usual {compared}"
    return f"× {layer.score_scale:.5g}, which is {compared}"


def sees(layer: Layer) -> str:
    if layer.window is None:
        return "every token so far" if layer.causal else "every token, both ways"
    if layer.chunked:
        return f"back to the start of its chunk of {layer.window:,} tokens"
    if layer.causal:
        return f"a sliding window: the last {layer.window:,} tokens"
    return f"a sliding window of {layer.window:,} tokens: {layer.window // 2:,} on each side"


def _channels(how: Rotation, head_dim: int) -> str:
    if how.scaling["rope_type"] == "proportional":
        turning = np.count_nonzero(how.frequencies().frequencies)
        return f"proportional: of {how.rotary_dim // 2} pairs, the fastest {turning} turn"
    if how.rotary_dim == head_dim:
        return f"all {head_dim} channels"
    return f"the {'last' if how.first else 'first'} {how.rotary_dim} of {head_dim} channels"


def _stretch(how: Rotation) -> str:
    words, gain = _scaling(how), how.frequencies().attention_factor
    if gain != 1:
        words += f"; rotate lengthens the turned channels by {gain:.5g}"
    return words


def _scaling(how: Rotation) -> str:
    kind, trained = how.scaling["rope_type"], how.scaling.get(TRAINED) or how.max_positions
    factor = how.scaling.get("factor") or how.max_positions / trained
    if kind == "linear":
        return f"linear: every pair is {factor:g} times slower"
    if kind == "proportional" and factor != 1:
        return f"every pair is {factor:g} times slower"
    if kind == "dynamic":
        return f"dynamic, with factor {factor:g}: past {trained:,} positions, the base grows"
    if kind in ("llama3", "yarn"):
        return f"{kind}, with factor {factor:g}, from a length of {trained:,}"
    if kind == "longrope":
        return (
            f"longrope: a factor for each pair, from one list up to {trained:,} positions "
            "and from another beyond"
        )
    return ""


def _runs(places: Sequence[int]) -> str:
    """From 0, 1, 2, 5 to "0-2, 5"."""
    runs: list[list[int]] = []
    for n in places:
        if runs and runs[-1][-1] == n - 1:
            runs[-1].append(n)
        else:
            runs.append([n])
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs)


def _wrapped(words: str, label: str = "") -> str:
    return textwrap.fill(
        words,
        LINE,
        initial_indent=label,
        subsequent_indent=" " * len(label),
        break_on_hyphens=False,
        break_long_words=False,
    )
