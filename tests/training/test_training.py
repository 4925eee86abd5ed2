import copy
import dataclasses
import pickle
import re
import traceback

import autograd.numpy as anp
import numpy as np
import pytest
from autograd import grad

import posenc
from posenc import training
from posenc.training import COPY, ENCODINGS, WHICH_LAST, Encoding


def assert_gradient(function, x):
    direction = np.random.default_rng(1).normal(size=x.shape)
    numerical = (function(x + 1e-6 * direction) - function(x - 1e-6 * direction)) / 2e-6
    assert (grad(function)(x) * direction).sum() == pytest.approx(numerical, rel=1e-5, abs=1e-8)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"layout": "split", "base": 50, "rotary_dim": 4},
        {"positions": np.uint8([[4, 9, 0], [1, 2, 3]])},
    ],
)
def test_ropes_gradient_gets_every_option(options):
    x, mix = np.random.default_rng(0).normal(size=(2, 2, 2, 3, 6))
    assert_gradient(lambda x: (posenc.rope(x, **options) * mix).sum(), x)


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("positions", lambda v: posenc.rope(np.ones((2, 4)), v)),
        ("frequencies", lambda v: posenc.rope(np.ones((2, 4)), frequencies=v)),
        ("scale", lambda v: posenc.add_position_encoding(np.ones((2, 4)), scale=v[0])),
    ],
)
def test_what_autograd_cannot_follow_is_refused(name, call):
    with pytest.raises(TypeError, match=f"{name}.*autograd"):
        grad(lambda v: call(v).sum())(np.ones(2))


def test_the_tasks_answers():
    assert COPY.answers(np.array([[4, 0, 7, 1, 2]])).tolist() == [[-1, -1, -1, 4, 0]]
    tokens = np.array([[0, 1, 5], [1, 0, 5], [1, 5, 5], [5, 5, 5]])
    assert WHICH_LAST.answers(tokens)[:, -1].tolist() == [1, 0, 1, -1]


def test_fine_tuning_meets_the_length_asked_for_and_spares_the_original():
    """A learned table shows which positions were met: only their rows move."""
    model = training.train(COPY, "learned", steps=2)
    before = model.weights["positions"].copy()
    moved = (model.fine_tune(40, steps=2).weights["positions"] != before).any(axis=1)
    assert np.flatnonzero(moved).tolist() == list(range(40))
    assert np.array_equal(model.weights["positions"], before)


@pytest.mark.parametrize(
    "bad", [{"length": 3}, {"length": 129}, {"steps": -1}, {"batch": 1}, {"rate": -1}, {"seed": -1}]
)
def test_fine_tuning_names_a_bad_setting(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        untrained().fine_tune(**{"length": 64} | bad)


def test_an_encoding_of_ones_own_joins_the_contest():
    shares = []
    mine = Encoding(bias=lambda _, n: 9 * np.eye(n, k=-3))
    results = training.contest(
        COPY, {"mine": mine}, seeds=2, steps=40, progress=lambda _, share: shares.append(share)
    )
    assert [model.accuracy(128) > 97 for model in results["mine"]] == [True, True]
    assert {0, 0.5, 1} <= set(shares)
    assert shares == sorted(set(shares))


@pytest.mark.parametrize(
    ("encoding", "message"),
    [
        (Encoding(table=lambda _, n: np.zeros((16, 32))), "table.*length 128"),
        (Encoding(bias=lambda _, n: np.zeros(n)), "bias"),
        (Encoding(turn=lambda x: None), "turn"),
        (Encoding(table=lambda _, n: np.full((n, 32), np.nan)), "NaN"),
        ("rope", "'RoPE'"),
        (posenc.rope, r"Encoding\(turn=f\)"),
        (Encoding(table=posenc.learned_position_encoding), r'weights\["positions"\]'),
        (Encoding(table=posenc.sinusoidal_position_encoding), "lambda weights, length"),
        (Encoding(table=np.zeros((16, 32))), "lambda weights, length"),
        (Encoding(bias=lambda length: np.eye(length)), "lambda weights, length"),
        (Encoding(turn=lambda x: np.concatenate([x[..., 4:], x[..., :4]], -1)), "autograd.numpy"),
        (Encoding(turn=lambda x: x + np.stack([x, x]).sum(axis=0)), "autograd.numpy"),
        (Encoding(table=lambda w, n: np.tile(w["positions"][:n, :8], 4)), "autograd.numpy"),
    ],
)
def test_a_faulty_encoding_is_named(encoding, message):
    with pytest.raises((TypeError, ValueError), match=message):
        training.train(COPY, encoding, steps=2)


def test_a_changed_model_is_scored_afresh():
    model = training.train(COPY, "RoPE", seed=11, steps=120)
    assert model.accuracy(16) > 97
    assert dataclasses.replace(model, encoding=ENCODINGS["none"]).accuracy(16) < 40
    assert model.with_encoding("none").accuracy(16) < 40
    assert model.with_encoding(Encoding(turn=posenc.rope)).accuracy(16) == model.accuracy(16)
    spoiled = copy.deepcopy(model)
    spoiled.weights["readout"] *= -1
    assert spoiled.accuracy(16) < 5


@pytest.mark.parametrize(
    ("name", "mine"),
    [
        ("RoPE", Encoding(turn=posenc.rope)),
        ("learned", Encoding(table=lambda w, n: w["positions"][:n])),
        (
            "learned",
            Encoding(table=lambda w, n: posenc.learned_position_encoding(w["positions"], n)),
        ),
        ("none", Encoding(turn=lambda x: anp.concatenate([x[..., :4], x[..., 4:]], axis=-1))),
    ],
)
def test_ones_own_encoding_trains_as_ours_does(name, mine):
    ours, theirs = (training.train(COPY, e, steps=5).weights for e in (name, mine))
    for key, value in ours.items():
        np.testing.assert_allclose(theirs[key], value, atol=1e-5)


def test_tokens_are_checked_before_the_model_runs():
    model = training.train(COPY, "none", steps=0)
    with pytest.raises(ValueError, match=r"tokens.*7 \(H\), got 8"):
        model.run([[1, 8]])
    with pytest.raises(ValueError, match=r"tokens.*4 GiB"):
        model.run(np.zeros((12_000, 128), int))


def misspelt(*_):
    return np.zeros(lenght)  # noqa: F821


def overwrites(x):
    x[..., 0] = 0
    return x


def untrained(**changes):
    return dataclasses.replace(training.train(COPY, "none", steps=0), **changes)


@pytest.mark.parametrize(
    "call",
    [
        lambda: training.train(COPY, Encoding(table=misspelt)),
        lambda: training.train(dataclasses.replace(COPY, answers=misspelt), "none"),
        lambda: training.contest(COPY, {"mine": Encoding(bias=misspelt)}),
        lambda: training.contest(dataclasses.replace(COPY, draw=misspelt)),
        lambda: untrained().with_encoding(Encoding(turn=misspelt)),
        lambda: untrained(encoding=Encoding(turn=misspelt)).run([[1, 2]]),
        lambda: untrained(encoding=Encoding(turn=misspelt)).accuracy(16),
        lambda: untrained(encoding=Encoding(turn=misspelt)).fine_tune(16),
        lambda: untrained(encoding=Encoding(turn=misspelt)).accuracy_by_position(16),
        lambda: training.forward(untrained().weights, np.eye(2, dtype=int), Encoding(misspelt)),
    ],
)
def test_a_students_line_that_raises_comes_first(call):
    with pytest.raises(NameError) as caught:
        call()
    line, error, caller, *rest = pickle.loads(pickle.dumps(caught.value))._render_traceback_()
    assert re.fullmatch(r"Line \d+, in misspelt:  return np.zeros\(lenght\).*", line)
    assert error == "NameError: name 'lenght' is not defined"
    assert re.match(r"Called from line \d+, in <lambda>:  lambda: ", caller)
    assert len(rest) <= 3
    # Outside a notebook, the traceback goes straight from the caller to that line.
    assert {frame.filename for frame in traceback.extract_tb(caught.tb)} == {__file__}


def test_the_line_that_training_cannot_follow_comes_first():
    with pytest.raises(TypeError) as caught:
        training.train(COPY, Encoding(turn=overwrites))
    line, error, *_ = caught.value._render_traceback_()
    assert line.endswith("in overwrites:  x[..., 0] = 0")
    assert "training cannot follow it" in error


def test_a_refusal_comes_first_where_no_line_of_the_students_raised():
    with pytest.raises(ValueError) as caught:
        training.train(COPY, Encoding(turn=lambda x: x[0]))
    error, caller, *_ = caught.value._render_traceback_()
    assert error.startswith("ValueError: the encoding's turn gave shape")
    assert caller.endswith("training.train(COPY, Encoding(turn=lambda x: x[0]))")


def test_each_sequence_has_one_a_and_one_b_and_its_twin_has_them_swapped():
    tokens = WHICH_LAST.draw(np.random.default_rng(0), 64, 20)
    for letter in 0, 1:
        assert ((tokens == letter).sum(axis=1) == 1).all()
    assert np.array_equal(tokens[1::2], np.where(tokens[0::2] < 2, 1 - tokens[0::2], tokens[0::2]))
