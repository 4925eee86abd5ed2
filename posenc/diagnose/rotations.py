"""Diagnose a rotation: first as a linear map, then pair by pair, then in 16 bits and far along."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core import validation as valid
from .._core.arrays import Array
from . import angles, calls, lengths, matrices, narrow, slips, words
from .calls import Reads
from .expected import compare, expectation
from .ladder import USUAL_BASES, Ladder, figures
from .matrices import Pairs
from .probe import Probe
from .report import FaultError, Report

MAX_HEAD_DIM = 1024


@np.errstate(all="ignore")
def rope(
    turn: Callable[[Any, Any], Any],
    head_dim: int,
    *,
    framework: str = "numpy",
    expected: Any = None,
    seq_axis: int = -2,
) -> Report:
    """What RoPE `turn(x, positions)` is, and any fault in it.

    x has shape (batch, heads, seq, head_dim), or (batch, seq, heads, head_dim) with `seq_axis=1`,
    and positions (seq,). With `framework="torch"`, both are tensors. `expected` is whatever
    `read_config` takes or gives, one of its layers, or a dict of settings.
    """
    if not callable(turn):
        raise TypeError(f"turn must be a function turn(x, positions), got {valid.show(turn)}")
    head_dim = valid.integer("head_dim", head_dim, 2, MAX_HEAD_DIM)
    valid.choice("framework", framework, ("numpy", "torch"))
    if (axis := valid.integer("seq_axis", seq_axis, -4, 2) % 4) == 3:
        raise ValueError("seq_axis is -1, where the channels are; pass the axis of the tokens")
    wanted, report = expectation(expected, head_dim), Report()
    report.settings["rotary_dim"] = None
    try:
        _diagnose(Probe(turn, framework, axis, report), head_dim, wanted)
    except FaultError as fault:
        report.fault(*fault.args)
        report.recognised = False
        report.not_tried.append("the rest, until that is mended")
    if report.settings["rotary_dim"]:
        report.summary = words.rope_summary(report, head_dim)
    if "reordered" not in report.settings:
        report.call = _call(report, head_dim, axis)
    if report.findings:
        report.call_is = words.MENDED
    if wanted:
        compare(report, wanted, head_dim, axis)
    return report


def _call(report: Report, head_dim: int, seq_axis: int) -> str:
    """Where no base fits, the frequencies are listed."""
    settings = report.settings
    if report.recognised:
        return words.rope_call(settings, head_dim, seq_axis)
    if report.findings or report.doubts or settings["base"] or "measured" not in report.speeds:
        return ""
    frequencies = [float(f"{speed:.8g}") for speed in report.speeds["measured"]]
    return words.rope_call(settings | {"frequencies": frequencies}, head_dim, seq_axis)


def _diagnose(probe: Probe, head_dim: int, wanted: list[dict[str, Any]]) -> None:
    report, in_16_bits = probe.report, narrow.first_use(probe, head_dim)
    if (axis := calls.find_seq_axis(probe, head_dim)) != probe.seq_axis:
        report.fault("wrong_axis", calls.wrong_axis(axis, probe.seq_axis))
        probe.seq_axis = in_16_bits.seq_axis = axis
    calls.check_vectors_are_apart(probe, head_dim)
    whole = calls.measure_matrices(probe, head_dim)
    report.seen = whole[5]
    report.seen_as = ("Its matrix at position 5", "channel in", "channel out")
    reads = calls.positions_read(probe, whole)
    report.tried.append("batches, single tokens, and positions out of order")
    if abs(whole - whole[0]).max() <= 1e-6 * abs(whole).max():
        _say_that_nothing_turns(whole[0], wanted, report)
        return
    _say_what_is_read(reads, report)
    pairs = matrices.find_pairs(whole)
    _record_pairs(pairs, report)
    passes = matrices.the_rest_passes(pairs, whole, report)
    _follow_pairs(probe, in_16_bits, pairs, reads, wanted)
    report.recognised &= passes


def _follow_pairs(
    probe: Probe, in_16_bits: Probe, pairs: Pairs, reads: Reads, wanted: list[dict[str, Any]]
) -> None:
    """Measure at every position of a long text, then in 16 bits, and then far along."""
    report, settings = probe.report, probe.report.settings
    positions, dense = lengths.as_far_as_it_goes(probe, pairs, np.arange, lengths.DENSE)
    report.tried.append(f"every position up to {positions[-1]:,}")
    found = angles.measure(probe, pairs, dense, wanted)
    if "low_precision" in report.faults:
        if in_16_bits.turn is probe.turn:
            report.notes.append("If it builds a cache on first use: its first x was in 16 bits.")
    elif not found.too_fast:
        narrow.check_16_bits(in_16_bits, pairs, dense, found.long if found.is_rotation else None)

    # Last, since some code remembers the longest text that it has seen.
    spoiled = found.too_fast or {"low_precision", "wrong_positions"} & set(report.faults)
    goes_on = "max_positions" not in settings
    if goes_on and reads is Reads.ALL and found.is_rotation and found.even and not spoiled:
        explained = lengths.check_far(probe, pairs, found.seen, found.short)
        if found.long is not found.short:
            explained = explained and angles.rebuilds(settings, found.long, len(positions))
    else:
        explained = found.even and found.long is found.short
        if goes_on:
            report.not_tried.append(f"positions past {positions[-1]:,}")
    report.recognised = bool(explained and found.has_formula)
    if found.even and not wanted:
        report.doubts += _doubts(settings, len(pairs.order), len(pairs.u))
    if found.ladder and not any("base" in kind for kind in wanted):
        report.doubts += _doubts_about_the_base(found.ladder, pairs)


def _say_that_nothing_turns(matrix: Array, wanted: list[dict[str, Any]], report: Report) -> None:
    unchanged, last = np.allclose(matrix, np.eye(len(matrix))), calls.POSITIONS - 1
    result = "x, unchanged," if unchanged else "the same"
    seen = f"The result is {result} at every position from 0 to {last}."
    report.settings["rotary_dim"], report.recognised = 0, unchanged
    if any(kind.get("rotary_dim") == 0 for kind in wanted):
        report.summary = seen
    elif unchanged:
        cause = "Perhaps the turned values are not the ones returned, or every angle is 0."
        report.fault("ignores_positions", f"{seen} {cause}")
    else:
        report.fault("ignores_positions", f"{seen} An angle should be position × frequency.")


def _say_what_is_read(reads: Reads, report: Report) -> None:
    if reads is Reads.NONE:
        report.fault(
            "ignores_positions",
            "Positions [7, 8, 9] are turned as [0, 1, 2], and a single token as position 0. That "
            "will not do for decoding. Take the angles from the values of positions.",
        )
    elif reads is Reads.FIRST:
        report.doubts.append(
            "Positions [1, 3, 2, 2, 5] are turned as [1, 2, 3, 4, 5]. That will do for decoding, "
            "but not for padded or packed texts."
        )


def _record_pairs(pairs: Pairs, report: Report) -> None:
    report.settings |= {"layout": pairs.layout, "rotary_dim": pairs.width}
    if pairs.first:
        report.settings["first"] = pairs.first
    if len(moved := np.flatnonzero(pairs.order != np.arange(len(pairs.order)))):
        report.settings["reordered"] = pairs.order.tolist()
        report.doubts.append(
            f"The channels come out in another order: channel {moved[0]} as channel "
            f"{pairs.order[moved[0]]}. Scores are right only if queries and keys both go through "
            "it. Otherwise, put each value back in the channel that it came from."
        )
    if pairs.layout is None and len(pairs.u) == 1:
        report.notes.append(
            f"Only channels {pairs.u[0]} and {pairs.v[0]} turn. Perhaps the other pairs have the "
            "frequency 0, as after a cast to integers."
        )
    elif pairs.layout is None:
        report.notes.append(f"Its first pair is channels {pairs.u[0]} and {pairs.v[0]}.")


def _doubts(settings: dict[str, Any], head_dim: int, turning: int) -> list[str]:
    """What some model does, and a slip does too. `expected` settles each."""
    doubts, width = [], settings["rotary_dim"]
    if "direction" in settings:
        doubts.append("It turns clockwise, as few models do. Perhaps the sines' signs are swapped.")
    if 2 * turning < width:
        doubts.append(f"Only the first {turning} of its {width // 2} pairs turn.")
    elif 0 < settings.get("first", 0) < head_dim - width or (width == 2 and head_dim > 3):
        doubts.append(f"Only {width} of the {head_dim} channels turn.")
    scaling = settings.get("scaling", {})
    kind, factor = scaling.get("rope_type"), scaling.get("factor", 1)
    if kind == "linear" and (factor > 32 or factor == head_dim or figures(factor) > 3):
        doubts.append(f"Every angle is divided by {factor:.6g}, which is an unusual factor.")
    if kind == "yarn" and "gain" not in settings:
        doubts.append("YaRN usually lengthens the vectors too, and this does not.")
    elif kind not in ("yarn", "longrope") and "gain" in settings:
        doubts.append(f"It multiplies each pair's length by {settings['gain']:.4g}.")
    return doubts


def _doubts_about_the_base(found: Ladder, pairs: Pairs) -> list[str]:
    head_dim, usual = len(pairs.order), slips.usual_base(found, len(pairs.order) / 2)
    if not usual or found.base in USUAL_BASES or pairs.width == head_dim:
        return slips.doubts_about(found)
    return [
        f"Only {pairs.width} channels turn, with the frequencies that base {usual:,.0f} gives over "
        f"all {head_dim}. Perhaps a loop or a slice stops early. If only those should turn, most "
        f"models would use the exponent 2i / {pairs.width}."
    ]
