"""Lesson 11's conclusions, on seeds that it does not use, and its answers."""

from functools import cache, partial

import numpy as np
import pytest

import posenc
from posenc import training
from posenc.training import COPY, WHICH_LAST, Encoding

FREQUENCIES = np.array([1, 0.1, 0.01, 0.001])
METHODS = {
    "unscaled": FREQUENCIES,
    "interpolation": FREQUENCIES / 4,
    "NTK": FREQUENCIES / 4 ** (np.arange(4) / 3),
    "YaRN": posenc.rope_frequencies(
        8, base=10000, scaling={"rope_type": "yarn", "factor": 4}, max_position_embeddings=16
    ),
}


@pytest.fixture(params=[11, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (12, 13))])
def seed(request):
    return request.param


@cache
def trained(seed, task, layers):
    return training.train(
        task, "RoPE", seed=seed, layers=layers, causal=True, steps=150, batch=16, dtype="float64"
    )


def rescaled(seed, frequencies, task=COPY, layers=2):
    encoding = Encoding(turn=partial(posenc.rope, frequencies=frequencies))
    return trained(seed, task, layers).with_encoding(encoding)


def test_ntk_and_yarn_help_copying_and_interpolation_wrecks_it(seed):
    at_64 = {name: rescaled(seed, ladder).accuracy(64) for name, ladder in METHODS.items()}
    assert min(at_64["NTK"], at_64["YaRN"]) > at_64["unscaled"] + 10
    assert rescaled(seed, METHODS["interpolation"]).accuracy(16) < 25


def test_scaling_gives_fine_tuning_a_head_start(seed):
    tuned = {
        name: rescaled(seed, ladder).fine_tune(64, steps=10).accuracy(64)
        for name, ladder in METHODS.items()
    }
    assert min(tuned["NTK"], tuned["YaRN"]) > 95 > tuned["unscaled"] > 25 > tuned["interpolation"]
    assert rescaled(seed, FREQUENCIES).fine_tune(64, steps=30).accuracy(64) > 90


@pytest.mark.slow
@pytest.mark.parametrize("rate", [0.003, 0.02])
def test_the_head_start_is_not_an_accident_of_the_rate(seed, rate):
    unscaled, yarn = (
        rescaled(seed, METHODS[name]).fine_tune(64, steps=10, rate=rate).accuracy(64)
        for name in ("unscaled", "YaRN")
    )
    assert yarn > unscaled


@pytest.mark.slow
def test_pair_0_does_the_harm_and_pair_1_the_good(seed):
    unscaled = rescaled(seed, FREQUENCIES).accuracy(64)
    slowed = FREQUENCIES / (1 + 3 * np.eye(4))
    first, second, *slow = (rescaled(seed, row).accuracy(64) for row in slowed)
    assert first < 20
    assert second == pytest.approx(rescaled(seed, METHODS["YaRN"]).accuracy(64), abs=2)
    assert slow == pytest.approx([unscaled, unscaled], abs=2)


def test_the_false_peaks_are_whole_turns_of_pair_0_from_the_right_key(seed):
    texts = COPY.draw(np.random.default_rng(0), 16, 64)
    unscaled, slowed = (
        rescaled(seed, FREQUENCIES / divisors).run(texts)[1].mean(axis=(0, 1))[-1, ::-1]
        for divisors in (1, [1, 4, 1, 1])
    )
    false_peaks = np.round(3 + 2 * np.pi * np.array([6, 7, 8])).astype(int)
    assert false_peaks.tolist() == [41, 47, 53]
    assert unscaled[false_peaks].sum() > 0.7
    assert np.argsort(-slowed)[:2].tolist() == [3, 9]


def test_interpolation_suits_the_other_task(seed):
    at_64 = {n: rescaled(seed, ladder, WHICH_LAST, 1).accuracy(64) for n, ladder in METHODS.items()}
    assert at_64["unscaled"] < 50 < at_64["NTK"] < at_64["interpolation"] - 10
    assert at_64["interpolation"] == pytest.approx(at_64["YaRN"], abs=5)


@pytest.mark.parametrize(
    ("method", "spares_pair_0", "cures_the_shaded"),
    [
        ("linear", False, True),
        ("dynamic", True, False),
        ("yarn", True, True),
        ("llama3", True, True),
    ],
)
def test_the_explorers_answers(method, spares_pair_0, cures_the_shaded):
    scaling = {"rope_type": method, "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4}
    before = 10000.0 ** (-np.arange(64) / 64)
    after, _ = posenc.rope_frequencies(
        128, base=10000, scaling=scaling, max_position_embeddings=4096, seq_len=8 * 4096
    )
    slowed = before / after
    assert np.isclose(slowed[0], 1) == spares_pair_0
    assert np.allclose(slowed[4096 * before < 2 * np.pi], 8) == cures_the_shaded
    is_straight = np.allclose(np.diff(np.log(slowed), 2), 0)
    assert is_straight == (method in ("linear", "dynamic"))
