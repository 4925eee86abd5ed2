"""Lesson 14's conclusions and folded answers."""

import math

import numpy as np
import pytest

import posenc
from posenc import explore, read_config
from posenc.configs import EXAMPLES


def test_only_gpt_j_is_a_familys_defaults_and_the_explorer_says_so():
    assert [name for name, config in EXAMPLES.items() if len(config) == 1] == ["GPT-J"]
    assert "default stands in: n_layer=28" in explore.model_config(model="GPT-J").text


def test_a_layer_without_attention_is_shown_as_such():
    assert "no attention over the text" in explore.model_config(model="Qwen3-Next").text
    assert "the first 64 of 256" in explore.model_config(model="Qwen3-Next", layer=3).text


def test_a_far_match_survives_only_with_a_large_base_or_channels_that_do_not_turn():
    def left(start, **settings):
        keys = posenc.rope(np.ones((1024, 128)), start + np.arange(1024), **settings)
        return keys.mean()  # the score with a query of ones at position 0, as a share of 128

    for start in range(5 * 1024, 32 * 1024, 1024):
        assert abs(left(start, base=10_000)) < 0.1
        assert left(start, base=1_000_000) > 0.15
        assert left(start, base=10_000, rotary_dim=32) > 0.7


@pytest.mark.parametrize(
    ("name", "slowest", "factor", "longest"),
    [
        ("Pythia-70M", 1e4 ** (14 / 16), 1, 2048),
        ("Llama 3.1", 5e5 ** (126 / 128), 8, 131072),
        ("SmolLM3-3B", 5e6 ** (126 / 128), 1, 65536),
        ("DeepSeek-V3", 1e4 ** (62 / 64), 40, 163840),
    ],
)
def test_the_slowest_pair_makes_a_small_part_of_a_turn_once_scaled(name, slowest, factor, longest):
    scheme = read_config(EXAMPLES[name])
    frequency = scheme.layers[0].rotation.frequencies().frequencies[-1]
    assert (frequency, scheme.max_positions) == (pytest.approx(1 / (slowest * factor)), longest)
    assert frequency * longest < math.tau / 9
    assert (math.tau * slowest < longest) == (name == "DeepSeek-V3")


def test_cohere_rotates_in_its_local_layers_alone():
    layers = read_config(EXAMPLES["Cohere 2"]).layers
    kinds = {(layer.window is not None, layer.rotation is not None) for layer in layers}
    assert kinds == {(True, True), (False, False)}


@pytest.mark.parametrize("length", [1024, 32768])
def test_only_gemmas_global_layer_sees_more_of_a_longer_text(length):
    for layer, seen in (0, 512), (5, length):
        text = explore.model_config(model="Gemma 3", layer=layer, length=length).text
        assert f"the {seen:,} keys that it sees" in text


def test_only_yarn_lifts_deepseeks_slow_pairs_above_the_line():
    plain = math.tau * 1e4 ** (np.arange(32) / 32)
    rotation = read_config(EXAMPLES["DeepSeek-V3"]).layers[0].rotation
    scaled = math.tau / rotation.frequencies().frequencies
    assert plain.max() < 131072 < scaled[-1]
    assert scaled[:10] == pytest.approx(plain[:10])


def test_news_travels_one_window_less_one_in_each_layer():
    query, key = np.indices((600, 600))
    sees = ((key <= query) & (query - key < 128)).astype(float)
    assert 599 - np.flatnonzero(np.linalg.matrix_power(sees, 4)[599])[0] == 508


@pytest.mark.parametrize(
    ("config", "period", "turns"),
    [(EXAMPLES["Qwen3-Next"], 4, True), ({"model_type": "jamba"}, 8, False)],
)
def test_the_hybrids_are_as_the_lesson_says(config, period, turns):
    layers = read_config(config).layers
    attending = [layer for layer in layers if not layer.no_attention]
    assert len(attending) * period == len(layers)
    assert {layer.rotation is not None for layer in attending} == {turns}
