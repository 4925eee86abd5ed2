"""The speed work gives what the plain ways give."""

import itertools
import time
import tracemalloc
from dataclasses import dataclass, replace
from functools import partial

import autograd.numpy as anp
import numpy as np
import pytest
from autograd import grad
from hypothesis import given, settings
from hypothesis import strategies as st

import posenc
from posenc import training
from posenc._core import progress
from posenc.training import COPY, ENCODINGS, WHICH_LAST, Encoding, speed
from posenc.training.backward import add_gradient
from posenc.training.model import initial_weights


def loss(weights, tokens, answers, encoding, causal):
    """Written so that autograd can follow it through `forward`."""
    scores = training.forward(weights, tokens, encoding, causal)[0]
    logs = scores - anp.log(anp.sum(anp.exp(scores), axis=-1, keepdims=True))
    right = answers[..., None] == np.arange(scores.shape[-1])
    return -anp.sum(logs * right) / right.sum()


@dataclass
class Slope:
    """A function that cannot be hashed."""

    head: int

    def __call__(self, weights, length):
        return weights["buckets"][self.head, 0] * np.tri(length)


YARN = {"rope_type": "yarn", "factor": 4}
ALL = ENCODINGS | {
    "not linear": Encoding(turn=lambda x: anp.tanh(x) * np.arange(x.shape[2])[:, None] / 9),
    "split": Encoding(turn=lambda x: posenc.rope(x, base=50, layout="split", rotary_dim=4)),
    "partial": Encoding(turn=partial(posenc.rope, base=7)),
    "partial, split": Encoding(turn=partial(posenc.rope, layout="split")),
    "two pairs, with a gain": Encoding(
        turn=partial(
            posenc.rope,
            frequencies=posenc.rope_frequencies(
                4, base=100, scaling=YARN, max_position_embeddings=16
            ),
        )
    ),
    "reversed": Encoding(turn=lambda x: x[..., ::-1]),
    "one bias for all heads": Encoding(bias=Slope(1)),
    "one number": Encoding(table=lambda w, n: w["buckets"][0, 0]),
    "whole numbers": Encoding(table=lambda w, n: np.eye(n, 32, dtype=int)),
    "from the embedding": Encoding(table=lambda w, n: w["embedding"][np.arange(n) % 8] ** 2),
    "all three": Encoding(
        table=lambda w, n: anp.sin(w["positions"][:n]),
        turn=posenc.rope,
        bias=lambda w, n: w["positions"][:n] @ w["positions"][:n].T / 9,
    ),
}


@pytest.mark.parametrize("name", ALL)
@settings(max_examples=4, deadline=None, derandomize=True)
@given(
    task=st.sampled_from([COPY, WHICH_LAST]),
    layers=st.integers(1, 3),
    causal=st.booleans(),
    batch=st.integers(2, 5),
    length=st.integers(4, 20),
)
def test_the_gradient_is_autograds(name, task, layers, causal, batch, length):
    rng = np.random.default_rng(length)
    weights = initial_weights(rng, layers, task.choices)
    weights = {key: w + 0.1 * rng.normal(size=w.shape) for key, w in weights.items()}  # float64
    tokens = task.draw(rng, batch, length)
    rest = tokens, task.answers(tokens), ALL[name], causal
    totals = {key: np.ones_like(w) for key, w in weights.items()}
    add_gradient(totals, weights, *rest)
    for key, slope in grad(loss)(weights, *rest).items():
        np.testing.assert_allclose(totals[key] - 1, slope * (rest[1] != -1).sum(), atol=1e-9)


@pytest.mark.parametrize("name", ENCODINGS)
@pytest.mark.parametrize(("layers", "causal"), [(1, False), (2, True)])
def test_the_gradient_against_differences(name, layers, causal):
    rng = np.random.default_rng(0)
    weights, tokens = initial_weights(rng, layers, 8), COPY.draw(rng, 2, 9)
    weights = {key: w + 0.2 * rng.normal(size=w.shape) for key, w in weights.items()}
    rest = tokens, COPY.answers(tokens), ENCODINGS[name], causal
    totals = {key: np.zeros_like(w) for key, w in weights.items()}
    add_gradient(totals, weights, *rest)
    for key, w in weights.items():
        nudge = 1e-6 * rng.normal(size=w.shape)
        rise = loss(weights | {key: w + nudge}, *rest) - loss(weights | {key: w - nudge}, *rest)
        assert (totals[key] * nudge).sum() / 12 == pytest.approx(rise / 2, rel=1e-5, abs=1e-14)


def test_fine_tuning_takes_its_first_step_from_the_models_own_weights():
    """Adam's first step is the rate, against the sign of the gradient."""
    model = training.train(COPY, "none", causal=True, steps=3).with_encoding("RoPE")
    tokens = COPY.draw(np.random.default_rng(5), 4, 20)
    slope = grad(loss)(model.weights, tokens, COPY.answers(tokens), ENCODINGS["RoPE"], True)
    tuned = model.fine_tune(20, seed=5, steps=1, batch=4, rate=0.003)
    step = tuned.weights["readout"] - model.weights["readout"]
    np.testing.assert_allclose(step, -0.003 * np.sign(slope["readout"]), rtol=0.01)
    assert (tuned.encoding, tuned.causal) == (ENCODINGS["RoPE"], True)


@pytest.mark.torch
@pytest.mark.parametrize("name", ENCODINGS)
def test_pytorch_finds_the_same_loss_and_gradient_and_takes_the_same_steps(name):
    from benchmarks.training import differences

    short = {"layers": 2, "causal": True, "batch": 4}
    assert max(differences(COPY, name, False, short)) < 1e-4


@pytest.mark.parametrize("size", [1, 30, 1e4])
@pytest.mark.parametrize("length", [1, 2, 16, 127])
def test_softmax_at_any_size_of_score(size, length):
    scores = (size * np.random.default_rng(0).normal(size=(3, length, length))).astype(np.float32)
    scores[:, ~np.tri(length, dtype=bool)] = -np.inf
    exact = np.exp(scores - np.logaddexp.reduce(scores.astype(float), axis=-1, keepdims=True))
    scores[0, 0], exact[0, 0] = -np.inf, 0
    chances = speed.softmax(scores)
    np.testing.assert_allclose(chances, exact, rtol=1e-5, atol=1e-16)
    assert not chances[np.isinf(scores)].any()
    assert chances[chances != 0].min() > 1e-30


@pytest.mark.parametrize("name", ALL)
def test_a_model_answers_as_the_plain_forward_does_in_float64(name):
    model = training.train(COPY, ALL[name], layers=2, causal=True, steps=2, batch=2)
    tokens = COPY.draw(np.random.default_rng(0), 9, 100)  # more than one part
    precise = {key: w.astype(float) for key, w in model.weights.items()}
    scores, attention = training.forward(precise, tokens, ALL[name], True)
    answers, looks = model.run(tokens)
    np.testing.assert_allclose(looks, attention, atol=1e-4)
    assert (answers == scores.argmax(axis=-1)).mean() > 0.995


def test_a_batch_in_parts_trains_as_a_whole_one(monkeypatch):
    whole = training.train(COPY, "T5", steps=5, batch=7).weights
    monkeypatch.setattr(speed, "PART", 3 * 16**2)
    for key, array in training.train(COPY, "T5", steps=5, batch=7).weights.items():
        np.testing.assert_allclose(array, whole[key], atol=1e-4)


def test_a_seed_gives_the_same_model_alone_and_in_a_contest():
    for name, runs in training.contest(WHICH_LAST, seeds=2, steps=3).items():
        for key, array in training.train(WHICH_LAST, name, seed=1, steps=3).weights.items():
            assert np.array_equal(runs[1].weights[key], array)


def test_ones_own_functions_are_asked_at_every_step():
    """They may be random, or follow a schedule."""
    calls = []
    mine = Encoding(
        table=lambda w, n: calls.append("table") or 0,
        turn=lambda x: calls.append("turn") or x,
        bias=lambda w, n: calls.append("bias") or 0,
    )
    model = training.train(COPY, mine, steps=0)
    calls.clear()
    model.fine_tune(16, steps=3)
    assert [calls.count(place) for place in ("table", "turn", "bias")] == [3, 6, 3]


def test_a_bias_beyond_float32_hides_keys():
    hides = Encoding(bias=lambda _, n: np.where(np.tri(n), 0, np.finfo(float).min))
    mine, causal = (
        training.train(COPY, hides, steps=3),
        training.train(COPY, "none", causal=True, steps=3),
    )
    np.testing.assert_allclose(mine.weights["layers"], causal.weights["layers"], atol=1e-6)


def test_changing_a_table_that_we_gave_out_changes_no_later_one():
    ENCODINGS["ALiBi"].bias({}, 16).fill(7)
    assert np.array_equal(ENCODINGS["ALiBi"].bias({}, 16), posenc.alibi_bias(4, 16))


def test_memory_does_not_grow_with_the_batch():
    model = training.train(COPY, "T5", layers=2, steps=0)
    tracemalloc.start()
    model.fine_tune(128, steps=1, batch=128)  # whose attention, whole, is 34 MB a layer
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15e6


@pytest.fixture
def slow_clock(monkeypatch):
    monkeypatch.setattr(time, "monotonic", itertools.count(time.monotonic(), 2).__next__)


def test_progress_is_reported_inside_a_run_and_inside_a_step(slow_clock):
    shares = []
    training.contest(
        COPY,
        {"a": "none"},
        seeds=2,
        steps=2,
        batch=512,
        progress=lambda _, share: shares.append(share),
    )
    assert shares == [n / 8 for n in range(9)]


@pytest.mark.parametrize(
    ("work", "label"),
    [
        (lambda model: training.train(COPY, "none", steps=2), "training for 2 steps"),
        (lambda model: training.contest(COPY, {"a": "none"}, steps=2), "a, seed 2"),
        (lambda model: model.fine_tune(16, steps=3), "training for 3 steps"),
        (lambda model: model.accuracy(32), "reading 256 sequences"),
        (lambda model: model.run([[1, 2], [3, 4]]), "reading 2 sequences"),
    ],
)
def test_slow_work_shows_a_bar_unasked(work, label, slow_clock, monkeypatch):
    shown = []
    monkeypatch.setattr(progress._TerminalLine, "write", lambda _, text: shown.append(text))
    work(training.train(COPY, "none", steps=0))
    assert shown[-1].endswith(label)


@pytest.mark.parametrize("dtype", ["float32", np.float64, np.dtype("float64")])
def test_a_model_keeps_its_dtype(dtype):
    model = training.train(COPY, "ALiBi", steps=1, dtype=dtype).fine_tune(8, steps=1)
    assert {array.dtype for array in model.weights.values()} == {np.dtype(dtype)}


@pytest.mark.parametrize("dtype", ["float16", int, None])
def test_another_dtype_is_refused(dtype):
    with pytest.raises(ValueError, match="dtype must be 'float32' or 'float64'"):
        training.train(COPY, "none", dtype=dtype)


def test_a_progress_that_is_no_function_is_named():
    with pytest.raises(TypeError, match=r"progress must be.*Progress\(\), got True"):
        training.train(COPY, "none", progress=True)


def test_an_interruption_spares_the_model():
    model = training.train(COPY, "RoPE", steps=1)
    before, draws = model.weights["layers"].copy(), itertools.count()

    def draw(*arguments):
        if next(draws) == 3:
            raise KeyboardInterrupt
        return COPY.draw(*arguments)

    with pytest.raises(KeyboardInterrupt):
        replace(model, task=replace(COPY, draw=draw)).fine_tune(16)
    assert np.array_equal(model.weights["layers"], before)
