"""Train a model on short sequences, and test it on longer ones."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._core import validation as valid
from .._core.arrays import Array
from .._core.downloads import Report
from .._core.progress import INTERVAL, passing_bar
from .._core.threads import one_thread
from .._core.tracebacks import short_traceback
from .adam import Adam
from .backward import add_gradient
from .encodings import ENCODINGS, HEADS, MAX_LENGTH, TRAINING_LENGTH, Encoding, Weights, checked
from .model import forward, initial_weights
from .speed import parts, quickened
from .tasks import BACK, LETTERS, UNSCORED, Task

LENGTHS = (TRAINING_LENGTH, 32, 64, MAX_LENGTH)
TEST_SEED = 2**32  # beyond those that training may use
TEST_SEQUENCES = 256
SHORTEST = BACK + 1  # in a shorter sequence, there is nothing to copy


@dataclass(frozen=True)
class Model:
    """A trained model."""

    task: Task
    encoding: Encoding = field(repr=False)
    weights: Weights = field(repr=False)
    causal: bool = False

    @short_traceback
    def with_encoding(self, encoding: Encoding | str) -> "Model":
        """The same weights with another encoding, and no further training."""
        return replace(self, encoding=checked(encoding, self.weights))

    @short_traceback
    def fine_tune(
        self,
        length: int,
        *,
        seed: int = 0,
        steps: int = 30,
        batch: int = 8,
        rate: float = 0.01,
        progress: Report | None = None,
    ) -> "Model":
        """A copy that has been trained further, on sequences of this length."""
        length = valid.integer("length", length, SHORTEST, MAX_LENGTH)
        return _trained(self, _generator(seed), length, steps, batch, rate, progress)

    @short_traceback
    def run(self, tokens: Array) -> tuple[Array, Array]:
        """The letters that it answers with, (batch, length), and its attention for each head."""
        tokens = _checked_tokens(tokens)
        batch, length = tokens.shape
        attention = np.empty((batch, HEADS, length, length))
        return self._answers(tokens, attention), attention

    def _answers(self, tokens: Array, attention: Array | None = None) -> Array:
        """Fills in `attention` too, if it is given."""
        answers = np.empty(tokens.shape, np.int64)
        encoding = quickened(self.encoding, tokens.shape[1], self.weights["embedding"].dtype)
        with one_thread(), passing_bar() as report:
            for part in parts(tokens):
                report(f"reading {len(tokens):,} sequences", part.start / len(tokens))
                scores, looks = forward(self.weights, tokens[part], encoding, self.causal)
                answers[part] = scores.argmax(axis=-1)
                if attention is not None:
                    attention[part] = looks
        return answers

    @short_traceback
    def accuracy_by_position(self, length: int) -> Array:
        """Percent right at each position of fresh sequences; NaN where nothing is asked."""
        length = valid.integer("length", length, SHORTEST, MAX_LENGTH)
        tokens = self.task.draw(np.random.default_rng(TEST_SEED), TEST_SEQUENCES, length)
        given, answers = self._answers(tokens), self.task.answers(tokens)
        marks = np.where(given == answers, 100.0, 0.0)
        marks[answers == UNSCORED] = np.nan
        return np.asarray(marks.mean(axis=0))

    @short_traceback
    def accuracy(self, length: int) -> float:
        """Percent right on fresh sequences of this length."""
        return float(np.nanmean(self.accuracy_by_position(length)))


@short_traceback
def train(
    task: Task,
    encoding: Encoding | str,
    *,
    seed: int = 0,
    layers: int = 1,
    causal: bool = False,
    steps: int = 250,
    batch: int = 32,
    rate: float = 0.02,
    dtype: DTypeLike = "float32",
    progress: Report | None = None,
) -> Model:
    """Train with Adam on sequences of length 16.

    Training magnifies rounding, so in float32 a seed's scores can differ by several points from
    one processor to another. With `dtype="float64"`, which is slower, they agree.
    """
    if not isinstance(task, Task):
        raise TypeError(f"task must be training.COPY, training.WHICH_LAST or a Task, got {task!r}")
    rng = _generator(seed)
    drawn = initial_weights(rng, valid.integer("layers", layers, 1, 8), task.choices)
    weights = {name: array.astype(_precision(dtype)) for name, array in drawn.items()}
    untrained = Model(task, checked(encoding, weights), weights, valid.flag("causal", causal))
    return _trained(untrained, rng, TRAINING_LENGTH, steps, batch, rate, progress)


def _precision(dtype: DTypeLike) -> DTypeLike:
    if not any(dtype is kind or str(dtype) == kind.__name__ for kind in (np.float32, np.float64)):
        raise ValueError(f"dtype must be 'float32' or 'float64', got {valid.show(dtype)}")
    return dtype


def _generator(seed: int) -> np.random.Generator:
    return np.random.default_rng(valid.integer("seed", seed, 0, TEST_SEED - 1))


def _trained(
    model: Model,
    rng: np.random.Generator,
    length: int,
    steps: int,
    batch: int,
    rate: float,
    progress: Report | None,
) -> Model:
    """The model after so many steps of Adam, each on a fresh batch."""
    steps, batch = valid.integer("steps", steps, 0, 100_000), valid.integer("batch", batch, 2, 4096)
    rate = valid.number("rate", rate, 0)
    task, encoding, causal = model.task, model.encoding, model.causal
    adam, label = Adam(model.weights), f"training for {steps:,} steps"
    with one_thread(), _reporting(progress, f"trained for {steps:,} steps") as report:
        for step in range(steps):
            tokens = task.draw(rng, batch, length)
            answers = task.answers(tokens)
            questions = int(np.count_nonzero(answers != UNSCORED))
            for part in parts(tokens):
                report(label, (step + part.start / len(tokens)) / steps)
                add_gradient(
                    adam.totals, adam.weights, tokens[part], answers[part], encoding, causal
                )
            # A rate that falls to 0 lets the run settle, so that rounding matters less.
            adam.step(rate * (1 - step / steps), questions)
    if not all(np.isfinite(w).all() for w in adam.weights.values()):
        raise ValueError("training gave NaN: look for NaN or inf in the encoding, or lower rate")
    return replace(model, weights=adam.weights)


@contextmanager
def _reporting(progress: Report | None, last_words: str) -> Iterator[Report]:
    """Report to `progress` now and then. Without one, a bar shows itself if the work is slow."""
    if progress is not None and not callable(progress):
        raise TypeError(
            f"progress must be a function of (label, share), such as explore.Progress(), "
            f"got {valid.show(progress)}"
        )
    due, last_label = 0.0, ""

    def report(label: str, share: float) -> None:
        nonlocal due, last_label
        if label != last_label or time.monotonic() >= due:
            (progress or bar)(label, share)
            due, last_label = time.monotonic() + INTERVAL, label

    with passing_bar() as bar:
        yield report
    if progress is not None:
        progress(last_words, 1)


@short_traceback
def contest(
    task: Task,
    encodings: Mapping[str, Encoding | str] = ENCODINGS,
    *,
    seeds: int = 3,
    progress: Report | None = None,
    **settings: Any,
) -> dict[str, list[Model]]:
    """Train each encoding once for each seed. `settings` go to `train`."""
    if not isinstance(encodings, Mapping):
        raise TypeError(
            f"encodings must be a dict such as {{'mine': training.Encoding(table=f)}}, "
            f"got {valid.show(encodings)}"
        )
    for encoding in encodings.values():  # refuse the last entry before the first has trained
        checked(encoding, initial_weights(np.random.default_rng(0), 1, len(LETTERS)))
    seeds = valid.integer("seeds", seeds, 1, 100)
    runs = [(name, seed) for name in encodings for seed in range(seeds)]
    models: dict[str, list[Model]] = {name: [] for name in encodings}
    with _reporting(progress, f"{len(runs)} models trained") as report:

        def report_run(done: int, _: str, share: float) -> None:
            if share < 1:  # its end is the start of the next
                report("{}, seed {}".format(*runs[done]), (done + share) / len(runs))

        for done, (name, seed) in enumerate(runs):
            of_run = partial(report_run, done)
            models[name].append(
                train(task, encodings[name], seed=seed, progress=of_run, **settings)
            )
    return models


def _checked_tokens(tokens: Array) -> Array:
    tokens = valid.array("tokens", tokens)
    if tokens.ndim != 2 or not 1 <= tokens.shape[1] <= MAX_LENGTH or not len(tokens):
        raise ValueError(
            f"tokens must have shape (batch, length) with a length from 1 to {MAX_LENGTH}, "
            f"got {tokens.shape}"
        )
    valid.fits("tokens", (len(tokens), HEADS, tokens.shape[1], tokens.shape[1]))
    if (unknown := tokens[~np.isin(tokens, range(len(LETTERS)))]).size:
        raise ValueError(
            f"tokens must be whole numbers from 0 (A) to {len(LETTERS) - 1} ({LETTERS[-1]}), "
            f"got {unknown[0]}"
        )
    return tokens.astype(np.int64, copy=False)
