"""Compare what was measured with what a model needs."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .._core import validation as valid
from ..configs import Layer, Scheme, read_config
from ..configs.keys import listed as keys_listed
from ..configs.unlisted import is_a_config
from ..configs.words import kinds
from ..encoders.scaling import kind_of
from .angles import frequencies_of
from .report import Report, listed
from .words import rope_call, scaling_name

KEYS = ("layout", "base", "rotary_dim", "scaling", "first", "direction", "gain", "max_positions")
# What holds unless something else is said.
USUAL: dict[str, Any] = {"first": 0, "direction": "anticlockwise", "scaling": None}
BY_LENGTH = ("dynamic", "longrope")  # the scalings that change with the length of the text
ROPE_TOPICS = ("base", "turning", "stretch")
Differences = Iterator[tuple[str, str]]


def expectation(expected: Any, head_dim: int) -> list[dict[str, Any]]:
    """The settings that would do: one dict for each kind of layer."""
    if expected is None:
        return []
    if isinstance(expected, Mapping) and not is_a_config(expected):
        return [_checked(expected, head_dim)]
    if not isinstance(expected, Scheme | Layer):
        expected = _read(expected)
    if isinstance(expected, Scheme) and not expected.exact:
        return [_as_stated(expected)]
    found = kinds(expected) if isinstance(expected, Scheme) else [(expected, [])]
    found = [(layer, places) for layer, places in found if not layer.no_attention] or found
    turning = [layer for layer, _ in found if layer.rotation] or [layer for layer, _ in found]
    if not (fitting := [layer for layer in turning if head_dim in _widths(layer)]):
        widths = _widths(turning[0])
        raise ValueError(
            f"head_dim is {head_dim}, but that model's heads have {widths[0]} channels, and "
            f"{widths[-1]} of them turn; pass {' or '.join(map(str, widths))} as head_dim"
        )
    return [
        _settings(layer, head_dim) | {"beyond": _beyond_a_turn(layer, found)} for layer in fitting
    ]


def _read(source: Any) -> Scheme:
    try:
        return read_config(source)
    except TypeError as error:
        raise TypeError(f"expected is no dict of settings, and as a config, {error}") from None


def _widths(layer: Layer) -> list[int]:
    """A model's code may turn whole heads, or be handed just the channels that turn."""
    if layer.rotation and layer.rotation.rotary_dim < layer.head_dim:
        return [layer.head_dim, layer.rotation.rotary_dim]
    return [layer.head_dim]


def _as_stated(scheme: Scheme) -> dict[str, Any]:
    """No fault may rest on a guess at what the model's code makes of its keys."""
    stated = [keys_listed(scheme.stated[topic]) for topic in ROPE_TOPICS if topic in scheme.stated]
    doubt = f"It was not compared with {scheme.family}, which is not read exactly. {scheme.instead}"
    if stated:
        doubt += f" Its file states {', '.join(stated)}."
    return {"unknown": f"{doubt} To compare with settings that you know, pass them as a dict."}


def _checked(expected: Mapping[str, Any], head_dim: int) -> dict[str, Any]:
    if unknown := [key for key in expected if key not in KEYS]:
        raise ValueError(
            f"expected has the keys {valid.show(unknown)}; it takes {', '.join(KEYS)}. For a "
            "model's config, pass it whole, with its model_type"
        )
    wanted = {key: value for key, value in expected.items() if value is not None}
    valid.choice("expected['layout']", wanted.get("layout", "split"), valid.LAYOUTS)
    ways = ("anticlockwise", "clockwise")
    valid.choice("expected['direction']", wanted.get("direction", "clockwise"), ways)
    valid.number("expected['base']", wanted.get("base", 1), 1)
    valid.number("expected['gain']", wanted.get("gain", 1), 0, strict=True)
    valid.integer("expected['max_positions']", wanted.get("max_positions", 1), 1)
    for key in "rotary_dim", "first":
        valid.integer(f"expected[{key!r}]", wanted.get(key, 0), 0, head_dim)
    return wanted


def _settings(layer: Layer, head_dim: int) -> dict[str, Any]:
    if (how := layer.rotation) is None:
        return {"rotary_dim": 0}
    scaling = {**how.scaling, "max_position_embeddings": how.max_positions}
    named = {key: getattr(how, key) for key in ("layout", "base", "rotary_dim", "direction")}
    named["first"] = how.first if head_dim == layer.head_dim else 0
    return named | {"scaling": scaling, "max_positions": how.max_positions}


def _beyond_a_turn(layer: Layer, found: list[tuple[Layer, list[int]]]) -> list[str]:
    """What the model asks of its rotations that one turn(x, positions) cannot show."""
    others = [kind for kind in found if kind[0].rotation != layer.rotation]
    still = sorted(n for other, places in others if not other.rotation for n in places)
    unlike = sorted(n for other, places in others if other.rotation for n in places)
    beyond = []
    if layer.rotation and layer.rotation.sections:
        beyond.append(
            "This model has M-RoPE, which gives images three axes of position. Only the one axis "
            "of text was compared."
        )
    if still:
        beyond.append(f"Your model must not call it in {listed('layer', still)}, with no RoPE.")
    if unlike:
        beyond.append(
            f"It was not compared with {listed('layer', unlike)}, with another RoPE. For such a "
            f"layer's code, pass expected=scheme.layers[{unlike[0]}]."
        )
    return beyond


def compare(report: Report, wanted: list[dict[str, Any]], head_dim: int, seq_axis: int) -> None:
    """Against the kind of layer that it is most like."""
    if "unknown" in wanted[0]:
        report.doubts.append(wanted[0]["unknown"])
        return
    nearest = min(wanted, key=lambda kind: len(list(_differences(report, kind, head_dim))))
    for name, words in _differences(report, nearest, head_dim):
        report.fault(name, words)
    report.doubts += nearest.get("beyond", [])
    _list_what_was_compared(report, nearest)

    due = _due(report, nearest)
    if due["base"] and due["rotary_dim"]:
        report.speeds["expected"], gain = frequencies_of(due, 1)
        if report.findings:
            report.call = rope_call({"gain": gain} | due, head_dim, seq_axis)
            report.call_is = "What is expected, in posenc"


def _due(report: Report, wanted: dict[str, Any]) -> dict[str, Any]:
    """What `wanted` leaves open may be as measured."""
    measured = {key: report.settings[key] for key in ("layout", "base", "rotary_dim")}
    return measured | USUAL | wanted


def _list_what_was_compared(report: Report, wanted: dict[str, Any]) -> None:
    if report.settings["rotary_dim"] is None:
        report.not_tried.append("any comparison with expected")
        return
    report.tried.append("a comparison with expected")
    if wanted.get("rotary_dim") == 0:
        return
    if "measured" not in report.speeds:
        report.not_tried.append("the expected frequencies")
    elif report.longest == 1 and kind_of(wanted.get("scaling", {})) in BY_LENGTH:
        report.doubts.append("The expected scaling starts in a long text, and was not compared.")
    elif 1 < report.longest < wanted.get("max_positions", 0) and "short_cache" not in report.faults:
        report.not_tried.append(f"the model's positions past {report.longest - 1:,}")
    if "beyond" in wanted:
        report.not_tried.append("the scale of the scores and any window, which are not turn's job")


def _differences(report: Report, wanted: dict[str, Any], head_dim: int) -> Differences:
    got, due = USUAL | report.settings, _due(report, wanted)
    if got["rotary_dim"] is None or (got["rotary_dim"] == 0 and report.findings):
        return
    if got["rotary_dim"] != due["rotary_dim"]:
        seen = f"It turns {got['rotary_dim']} of {head_dim} channels"
        yield "wrong_rotary_dim", f"{seen}, and should turn {due['rotary_dim']}."
    if not got["rotary_dim"] or not due["rotary_dim"]:
        return
    if got["first"] != due["first"]:
        yield (
            "wrong_channels",
            f"It starts at channel {got['first']}, and should at {due['first']}.",
        )
    pairs_differ = got["layout"] != due["layout"] and min(got["rotary_dim"], due["rotary_dim"]) > 2
    if pairs_differ and "mixed_layouts" not in report.faults:
        yield "wrong_layout", _layouts(got["layout"], due["layout"], "beyond" in wanted)
    if got.get("max_positions", math.inf) < due.get("max_positions", 0):
        seen = f"It takes {got['max_positions']:,} positions"
        yield "short_cache", f"{seen}, and the model has {due['max_positions']:,}."
    if "measured" not in report.speeds:
        return
    if got["direction"] != due["direction"]:
        seen = f"It turns {got['direction']}, and should turn {due['direction']}."
        yield "wrong_direction", f"{seen} Swap the signs of the sines."
    if due["base"]:
        yield from _ladder_differences(report, got, due)


def _layouts(got: str | None, due: str, from_config: bool) -> str:
    words = f"Its layout is {got or 'its own'}, and should be {due}."
    if not from_config:
        return words
    return (
        f"{words} The layout goes with the weights: this config's are for {due}. Weights whose "
        "rows are in another order, as Meta's own are before conversion, need another layout."
    )


def _ladder_differences(report: Report, got: dict[str, Any], due: dict[str, Any]) -> Differences:
    found = dict(_speed_differences(report, got, due))
    gain, due_gain = got.get("gain", 1), due.get("gain", frequencies_of(due, 1).attention_factor)
    if not math.isclose(gain, due_gain, rel_tol=6e-3):
        words = f"It multiplies lengths by {gain:.4g}, and should by {due_gain:.4g}."
        if "wrong_scaling" in found and gain == 1 and "gain" not in due:  # part of that scaling
            found["wrong_scaling"] += f" {words}"
        else:
            found["wrong_gain"] = words
    yield from found.items()


def _speed_differences(report: Report, got: dict[str, Any], due: dict[str, Any]) -> Differences:
    measured, ladder = report.speeds["measured"], frequencies_of(due, 1).frequencies
    shared = min(len(measured), len(ladder))
    off = np.flatnonzero(~np.isclose(measured[:shared], ladder[:shared], 2e-4, 1e-7))
    same_width = got["rotary_dim"] == due["rotary_dim"]
    if not same_width and not len(off):  # the ladder is right, as far as it goes
        return
    if got["base"] is None:
        if len(off) and "low_precision" not in report.faults:
            seen = f"Pair {off[0]} has the frequency {measured[off[0]]:.6g}."
            model = f"base {due['base']:,.10g} and {scaling_name(due)}"
            yield "wrong_frequencies", f"{seen} With {model}, it should have {ladder[off[0]]:.6g}."
        return
    if same_width and all(_alike(got, due, length) for length in (1, report.longest)):
        return
    if other_base := not math.isclose(got["base"], due["base"], rel_tol=2e-4):
        seen = f"Its frequencies are those of base {got['base']:,.10g}"
        advice = f"Check the base, and that the exponent is 2i / {due['rotary_dim']}."
        yield "wrong_base", f"{seen}, and the base should be {due['base']:,.10g}. {advice}"
    if not _scaling_shows(due, report.longest) and not got["scaling"]:
        return
    if scaling_name(got) != scaling_name(due):
        yield "wrong_scaling", f"It has {scaling_name(got)}, and should have {scaling_name(due)}."
    elif same_width and not other_base:
        seen = f"It has {scaling_name(got)}, but not the frequencies of {dict(due['scaling'])}."
        yield "wrong_scaling", seen


def _alike(one: Mapping[str, Any], other: Mapping[str, Any], length: int) -> bool:
    ladders = [frequencies_of(settings, length).frequencies for settings in (one, other)]
    return np.allclose(ladders[0], ladders[1], 2e-4, 0)


def _scaling_shows(due: dict[str, Any], length: int) -> bool:
    return not _alike(due, due | {"scaling": None}, length)
