"""Ways of feeding texts to someone's model. In each, a text must get what it gets alone."""

import contextlib
import importlib
import itertools
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .._core import validation as valid
from .._core.arrays import Array, is_float
from .._core.tracebacks import describe_error
from .report import FaultError

SHORT = 16  # tokens; a fault that shows in so few is quick to explain
VALUES = 2048  # of each token's outputs, at least so many are compared, evenly spread
Function = Callable[..., Any]


@dataclass
class Subject:
    """The functions under test. Each is given new arrays, and its result becomes float64."""

    functions: dict[str, Function]
    vocab: int
    framework: str
    before_each_call: Callable[[], None] = lambda: None
    _passes: dict[bytes, Array] = field(default_factory=dict)

    def ids(self, batch: int, tokens: int) -> Array:
        """Random ids. A smaller batch is a corner of a larger, so that plain passes are shared."""
        rows = [
            np.random.default_rng(row).integers(self.vocab, size=tokens) for row in range(batch)
        ]
        ids = np.array(rows)
        ids[0, 9:10] = 0  # often the id of padding, and yet only the mask says what is padding
        return ids

    def others(self, ids: Array) -> Array:
        """Another id in the place of each."""
        return np.asarray((ids + self.vocab // 2) % self.vocab)

    def alone(self, text: Array) -> Array:
        """One plain pass over one text: the standard for everything else."""
        if text.tobytes() not in self._passes:
            self._passes[text.tobytes()] = self.forward(text[None])[0]
        return self._passes[text.tobytes()]

    def forward(self, ids: Array, positions: Any = None) -> Array:
        positions = np.arange(ids.shape[1]) if positions is None else np.asarray(positions)
        return self.call("forward", ids.shape, self.given(ids), self.given(positions))

    def given(self, values: Array) -> Any:
        if self.framework == "torch":
            return importlib.import_module("torch").tensor(values)
        return values.copy()

    def call(self, name: str, shape: tuple[int, ...], *arguments: Any) -> Array:
        """The function's result, as (batch, seq, values)."""
        self.before_each_call()
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"), self._quick():
                result = self.functions[name](*arguments)
        except (Exception, SystemExit) as error:
            words = f"{name}, given ids of shape {shape}, {describe_error(error)}"
            raise FaultError("raises", words) from error
        values = _checked(name, result, shape).reshape(*shape, -1)
        return values[..., :: max(values.shape[-1] // VALUES, 1)].astype(np.float64)

    def _quick(self) -> Any:
        if self.framework == "torch":
            return importlib.import_module("torch").no_grad()
        return contextlib.nullcontext()


def _checked(name: str, result: Any, shape: tuple[int, ...]) -> Array:
    returned = f"a {type(result).__name__}"
    if hasattr(result, "shape"):
        returned = f"{result.dtype} values of shape {tuple(result.shape)}"
        with contextlib.suppress(TypeError, ValueError):
            values = valid.array("the result", result)
            if is_float(values.dtype) and values.shape[:2] == shape and values.size:
                return values
    raise FaultError(
        "wrong_shape",
        f"{name} returned {returned}. It should return one array of floats, such as the logits, "
        f"of shape ({shape[0]}, {shape[1]}, ...): an output for every token.",
    )


class Text(NamedTuple):
    """Where a text lies among the ids."""

    name: str
    sample: int
    start: int
    stop: int

    @property
    def place(self) -> tuple[int, slice]:
        return self.sample, slice(self.start, self.stop)


class Trial(NamedTuple):
    how: str
    ids: Array
    texts: list[Text]
    feed: Callable[[Array], Array]
    around: str  # what the ids outside a text are


def followed(subject: Subject, length: int) -> Iterator[Trial]:
    """The start of a text, with the rest after it."""
    for tokens, stops in (SHORT, [11, 6, 3, 1]), (length, [length // 3]):
        texts = [Text(f"the text up to token {stop - 1}", 0, 0, stop) for stop in stops]
        how = f"in a pass over {tokens} tokens"
        yield Trial(how, subject.ids(1, tokens), texts, subject.forward, "the later tokens")


def batched(subject: Subject, length: int) -> Iterator[Trial]:
    for batch, tokens in (3, SHORT), (2, length // 3):
        ids, how = subject.ids(batch, tokens), f"in a batch of {batch}"
        yield Trial(how, ids, _rows(ids), subject.forward, "the other samples")


def cached(subject: Subject, length: int) -> Iterator[Trial]:
    def in_pieces(batch: int, sizes: list[int], how: str = "") -> Trial:
        def feed(ids: Array) -> Array:
            chunks = np.split(ids, np.cumsum(sizes)[:-1], axis=1)
            return subject.call("cached", ids.shape, [subject.given(chunk) for chunk in chunks])

        ids = subject.ids(batch, sum(sizes))
        how = how or f"in pieces of {', '.join(map(str, sizes))} tokens"
        if batch > 1:
            how += f", in a batch of {batch}"
        return Trial(how, ids, _rows(ids), feed, "the other samples")

    yield in_pieces(1, [4] + [1] * (SHORT - 4), "as a prompt of 4 tokens and then single ones")
    yield in_pieces(3, [1, 1, 3, 1, 5, 2, 2, 1])
    yield in_pieces(
        1, _across_round_numbers(length), "as single tokens, with longer pieces later on"
    )
    yield in_pieces(2, [length - 9, 1, 1, 5, 1, 1])


def _across_round_numbers(length: int) -> list[int]:
    """Single steps at first, and then wherever a window or a table is likely to end."""
    cuts = set(range(1, 36))
    for end in 64, *range(128, length, 128):
        cuts |= set(range(end - 2, end + 3))
    ends = [0, *sorted(cut for cut in cuts if cut < length), length]
    return [stop - start for start, stop in itertools.pairwise(ends)]


def padded(subject: Subject, length: int) -> Iterator[Trial]:
    def with_padding(tokens: int, *sides: tuple[int, int]) -> Trial:
        ids, mask, texts = subject.ids(len(sides), tokens), np.zeros((len(sides), tokens), bool), []
        for sample, (left, right) in enumerate(sides):
            name = f"sample {sample}, which has {left} pads on its left and {right} on its right,"
            texts.append(Text(name, sample, left, tokens - right))
            ids[sample] = np.roll(ids[sample], left)
            mask[texts[-1].place] = True

        def feed(ids: Array) -> Array:
            return subject.call("padded", ids.shape, subject.given(ids), subject.given(mask))

        return Trial(f"in a padded batch of {len(sides)}", ids, texts, feed, "the ids around it")

    yield with_padding(SHORT, (0, 0), (5, 0), (0, 5), (3, 2), (SHORT - 1, 0))
    yield with_padding(SHORT, (0, 5), (0, 0), (0, 10))
    yield with_padding(SHORT, (5, 0))
    yield with_padding(length, (length - length // 3, 0), (0, 0))


def packed(subject: Subject, length: int) -> Iterator[Trial]:
    def in_one_row(*lengths: int) -> Trial:
        def feed(ids: Array) -> Array:
            return subject.call("packed", ids.shape, subject.given(ids), list(lengths))

        ends = itertools.pairwise([0, *itertools.accumulate(lengths)])
        texts = [Text(f"text {n}", 0, start, stop) for n, (start, stop) in enumerate(ends)]
        how = f"as packed texts of {', '.join(map(str, lengths))} tokens"
        return Trial(how, subject.ids(1, sum(lengths)), texts, feed, "the other texts")

    yield in_one_row(6, 10)
    yield in_one_row(3, 1, 4, 4, 2)
    yield in_one_row(length // 3, length - length // 3 - 5, 5)


def _rows(ids: Array) -> list[Text]:
    if len(ids) == 1:
        return [Text("a text", 0, 0, ids.shape[1])]
    return [Text(f"sample {sample}", sample, 0, ids.shape[1]) for sample in range(len(ids))]
