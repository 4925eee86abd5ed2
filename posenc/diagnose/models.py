"""Hold a whole model to one law: each way of feeding a text gives what one plain pass gives."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._core import validation as valid
from .._core.arrays import Array
from .._core.progress import passing_bar
from . import feeding, huggingface, rounding
from .causes import Difference
from .feeding import SHORT, Function, Subject, Trial
from .report import FaultError, Report
from .rounding import Rounding, gaps

if TYPE_CHECKING:
    from ..drawing.figure import Picture

LENGTH = 272  # past 256, where bfloat16 starts to skip whole numbers


class Way(NamedTuple):
    name: str
    function: str
    fault: str
    trials: Callable[[Subject, int], Iterator[Trial]]
    guess: str  # for when no cause can be measured


WAYS = [
    Way(
        "adding more text",
        "forward",
        "sees_future",
        feeding.followed,
        "Perhaps the frequencies or a scale depend on the text's length, as in dynamic NTK.",
    ),
    Way(
        "a batch",
        "forward",
        "batch_differs",
        feeding.batched,
        "Perhaps positions or a bias are lined up with the wrong axis.",
    ),
    Way(
        "a cache",
        "cached",
        "cache_differs",
        feeding.cached,
        "Perhaps a step has another mask, window or bias, or the kept keys are changed or lost.",
    ),
    Way(
        "padding",
        "padded",
        "padding_differs",
        feeding.padded,
        "Perhaps the mask hides real tokens, or the padding counts in a table, a bias or a window.",
    ),
    Way(
        "packed texts",
        "packed",
        "packing_differs",
        feeding.packed,
        "Perhaps the mask hides some of the text's own tokens, or has no window or bias.",
    ),
]


@dataclass(repr=False)
class ModelReport(Report):
    """`differences` has a number for each token: for the first text that failed, or the longest."""

    differences: dict[str, Array] = field(default_factory=dict)

    def _headline(self) -> str:
        if self.findings:
            return super()._headline()
        if self.doubts:
            return "No fault found, with something to check."
        return "Each way tried gives what a plain pass gives."

    @property
    def picture(self) -> "Picture | None":
        """Each token's difference from a plain pass, beside what rounding allows."""
        from ..drawing import Axis, Dots, Line, Scene, charts
        from ..drawing.colours import GREY, MUTED
        from ..drawing.figure import Picture

        if not self.differences:
            return None
        tolerance = self.settings["tolerance"]
        low, high = tolerance / 1000, max(10 * self.settings["size"], 10 * tolerance)
        tokens = max(map(len, self.differences.values()))
        if self.findings:  # close enough to see where the fault starts
            tokens = max(len(gap) for gap in self.differences.values() if gap.max() > tolerance)
        scene = Scene(275, "each token's difference from a plain pass, for each way of feeding")
        chart = scene.panel(130, 32, 540, 185, "Difference from a plain pass")
        chart.x, chart.y = Axis(-0.5, tokens - 0.5, "token"), Axis(low, high, log=True)
        lines = [Line([-0.5, tokens - 0.5], [tolerance] * 2, GREY, width=1.5, name="tolerance")]
        for n, (name, gap) in enumerate(self.differences.items()):
            y = np.clip(gap[:tokens], 1.5 * low, high / 1.5)  # so that 0 and NaN show
            dashes = () if gap.max() > tolerance else charts.DASHES[1 + n % 3]
            lines.append(Line(np.arange(len(y)), y, MUTED[n], dashes=dashes, name=name))
            over = np.flatnonzero(gap > tolerance)
            chart.add(Dots(over, y[over], MUTED[n], size=7))
        chart.add(*lines)
        charts.key(chart, lines)
        return Picture(scene)


@np.errstate(all="ignore")
def model(
    forward: Any,
    *,
    vocab: int | None = None,
    cached: Function | None = None,
    padded: Function | None = None,
    packed: Function | None = None,
    framework: str = "numpy",
    length: int = LENGTH,
) -> Report:
    """Whether a cache, padding, packing and a batch give what one plain pass gives.

    Pass a transformers causal language model alone, or else `vocab` and your own functions. Each
    returns floats of shape (batch, seq, ...). With `framework="torch"`, they are given tensors.

        forward(ids, positions)   one causal pass; ids (batch, seq), and positions (seq,)
        cached(chunks)            a list of (batch, k) pieces, fed in order through a new cache
        padded(ids, mask)         mask (batch, seq) is true at real tokens
        packed(ids, lengths)      ids (1, seq) holds texts of these lengths

    `length` is the number of tokens in the longest text. Make it more than any window.
    """
    valid.choice("framework", framework, ("numpy", "torch"))
    length = valid.integer("length", length, SHORT, 2**16)
    given = {"forward": forward, "cached": cached, "padded": padded, "packed": packed}
    functions = {name: f for name, f in given.items() if f is not None or name == "forward"}
    for name, function in functions.items():
        if not callable(function):
            raise TypeError(f"{name} must be a function, got {valid.show(function)}")
    report = ModelReport(settings={})
    inner = huggingface.inner_model(forward)
    # A module of the user's own may hold one too. Then `vocab` says that it is their `forward`.
    if inner is forward or (inner is not None and vocab is None):
        _check_transformers(huggingface.CausalModel(forward), functions, length, report)
        return report
    if vocab is None:
        raise TypeError("vocab is missing; pass the number of token ids, as in vocab=50257")
    subject = Subject(functions, valid.integer("vocab", vocab, 2), framework)
    for way in WAYS:
        if way.function not in functions:
            report.not_tried.append(f"{way.name}, for want of {way.function}=")
    _check(subject, length, report)
    return report


def _check_transformers(
    causal: huggingface.CausalModel, given: dict[str, Function], length: int, report: ModelReport
) -> None:
    """A function that the user gave stands in for ours."""
    limit = getattr(causal.config, "max_position_embeddings", None) or 0
    if SHORT <= limit < length:
        length = limit
    functions = causal.functions(length, report) | given | {"forward": causal.forward}
    with causal.evaluating(report):
        _check(Subject(functions, causal.config.vocab_size, "torch"), length, report)
    if "packing_differs" in report.faults and "packed" not in given:
        report.notes.append(
            "The texts were packed with position_ids that restart, and no attention_mask. Not "
            "every family makes a mask of that. It does no harm unless you pack texts."
        )


def _check(subject: Subject, length: int, report: ModelReport) -> None:
    stages = ["a plain pass", *(way.name for way in WAYS if way.function in subject.functions)]
    with passing_bar() as progress:

        def begin(stage: str) -> None:
            share = stages.index(stage) / len(stages)
            subject.before_each_call = partial(progress, f"checking {stage}", share)

        begin(stages[0])
        _check_in_stages(subject, length, report, begin)


def _check_in_stages(
    subject: Subject, length: int, report: ModelReport, begin: Callable[[str], None]
) -> None:
    try:
        _check_one_pass(subject)
        length = _longest_that_runs(subject, length, report)
        allowed = rounding.measure(subject, length)
    except FaultError as fault:
        name, words = fault.args
        if subject.framework == "numpy" and ("ndarray" in words or "Tensor" in words):
            words += '\nIf it is written for PyTorch, pass framework="torch".'
        report.fault(name, words)
        report.not_tried = ["the rest, until that is mended"]
        return
    report.recognised = True
    report.settings |= {"length": length, "tolerance": allowed.tolerance, "size": allowed.size}
    for way in WAYS:
        if way.function in subject.functions:
            begin(way.name)
            _check_way(way, subject, length, allowed, report)
    if report.findings and report.tried:
        report.summary = f"Passed: {'; '.join(report.tried)}."
    report.not_tried.append(f"texts of over {length:,} tokens")
    if {"cached", "padded"} <= set(subject.functions):
        report.not_tried.append("padding and a cache together")
    _say_what_could_hide(allowed, report)


def _check_one_pass(subject: Subject) -> None:
    ids = subject.ids(1, SHORT)
    once, again = subject.alone(ids[0]), subject.forward(ids)[0]
    if np.isnan(once).any() or not np.isfinite(once).any():
        words = f"A plain pass over {SHORT} tokens gives NaN or infinity."
        raise FaultError("not_finite", f"{words} Perhaps a query has every key masked.")
    if gaps(once, again).max() > rounding.least_tolerance(once):
        raise FaultError(
            "not_repeatable",
            "The same plain pass, made twice, gave two results. Perhaps dropout is on, and needs "
            "model.eval(), or a cache or a count is kept from one call to the next.",
        )


def _longest_that_runs(subject: Subject, length: int, report: Report) -> int:
    """A table of positions has a last row, which is no fault."""
    refusal = ""
    for tokens in length, *(2**n for n in range(16, 4, -1) if 2**n < length):
        try:
            subject.alone(subject.ids(1, tokens)[0])
            break
        except FaultError as fault:
            refusal = f"With {tokens:,} tokens, {fault.args[1]}"
    else:
        tokens = SHORT
    if refusal:
        report.notes.append(refusal)
    return tokens


def _check_way(
    way: Way, subject: Subject, length: int, allowed: Rounding, report: ModelReport
) -> None:
    doubt = ""
    for n, trial in enumerate(way.trials(subject, length)):
        try:
            for difference in _compare(way, subject, trial, allowed.tolerance, report):
                from_the_start = bool(doubt) or (n == 0 and difference.first < SHORT // 2)
                if not (excuse := _excuse(difference, allowed, from_the_start)):
                    report.fault(way.fault, f"{difference.fact}\n{difference.cause or way.guess}")
                    return
                doubt = doubt or f"{difference.fact} {excuse}"
        except FaultError as fault:
            if isinstance(fault.__cause__, NotImplementedError):
                report.not_tried.append(
                    f"{way.name}, from when it was fed {trial.how}: {fault.__cause__}"
                )
            else:
                report.fault(way.fault, f"Fed {trial.how}, {fault.args[1]}")
            return
    if doubt:
        report.doubts.append(doubt)
    else:
        report.tried.append(way.name)


def _excuse(difference: Difference, allowed: Rounding, from_the_start: bool) -> str:
    """Words for a difference that rounding to 16 bits could make, though it is over tolerance."""
    gap = difference.gap
    stray = np.count_nonzero(gap > allowed.tolerance) < max(3, len(gap) / 20)
    if allowed.dtype != "float32" and stray and np.isfinite(gap).all():
        return (
            f"Few tokens differ. Perhaps rounding to {allowed.dtype} tips a choice, as between "
            "experts. Check it in float32, as with model.float()."
        )
    if from_the_start and allowed.is_slight(gap.max()) and not difference.cause:
        return "That is slight. Perhaps this way keeps something in 16 bits."
    return ""


def _compare(
    way: Way, subject: Subject, trial: Trial, tolerance: float, report: ModelReport
) -> Iterator[Difference]:
    """The texts that break the law."""
    outputs = trial.feed(trial.ids)
    for text in trial.texts:
        plain = subject.alone(trial.ids[text.place])
        if outputs.shape[-1] != plain.shape[-1]:
            words = f"{way.function} gave {outputs.shape[-1]} values a token"
            raise FaultError("wrong_shape", f"{words}, and a plain pass gives {plain.shape[-1]}.")
        gap = gaps(outputs[text.place], plain)
        if gap.max() > tolerance or len(gap) > len(report.differences.get(way.name, ())):
            report.differences[way.name] = gap
        if gap.max() > tolerance:
            yield Difference(subject, trial, text, outputs, gap, tolerance)


def _say_what_could_hide(allowed: Rounding, report: Report) -> None:
    """A tick is earned only if a mistake would have shown."""
    mistake = "Halving every position"
    if not allowed.reads_positions:
        report.notes.append("Halving the positions of a plain pass changes none of its outputs.")
        mistake = "Changing the earlier tokens"
    if allowed.dtype != "float32":
        report.not_tried.append(f"float32, which shows slips that {allowed.dtype} hides")
    if allowed.slip.max() <= allowed.tolerance:
        remedy = "Try trained weights, or larger random ones."
        if allowed.dtype != "float32":
            remedy = "Check it in float32, as with model.float()."
        report.doubts.append(
            f"{mistake} moves the outputs by no more than rounding may, so a fault could hide. "
            f"{remedy}"
        )
