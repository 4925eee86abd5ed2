"""diagnose, on programs that were written without sight of it, and on random settings."""

import importlib
import json
from functools import partial
from types import SimpleNamespace

import numpy as np
import programs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ml_dtypes import bfloat16
from numpy.testing import assert_allclose

import posenc
from posenc import diagnose, pretrained, read_config
from posenc.configs import EXAMPLES

pytestmark = pytest.mark.filterwarnings("error:::posenc")
BASES = st.sampled_from([500, 1e3, 1e4, 25000, 1e5, 5e5, 1e6, 5e6])
LAYOUTS = st.sampled_from(["interleaved", "split"])
DTYPES = st.sampled_from([np.float64, np.float32, np.float16, bfloat16])
split = partial(posenc.rope, layout="split")


def each(found):
    marks = [[pytest.mark.torch] * (program.framework == "torch") for program in found]
    cases = [pytest.param(p, id=p.name, marks=m) for p, m in zip(found, marks, strict=True)]
    return pytest.mark.parametrize("program", cases)


def said(report):
    return " ".join(repr(report).split())


def assert_as_labelled(report, program):
    measured = report.settings | {"rope_type": report.settings.get("scaling", {}).get("rope_type")}
    assert set(report.faults) == set(program.faults), report
    assert {key: measured[key] for key in program.settings} == program.settings, report


def assert_the_call_reproduces(report, turn, head_dim, atol):
    x = np.random.default_rng(0).normal(size=(1, 2, 4, head_dim))
    for positions in np.arange(4), np.array([5, 90, 700, 2000]):
        ours = eval(report.call, {"posenc": posenc, "np": np, "x": x, "positions": positions})
        assert_allclose(ours, np.asarray(turn(x, positions), float), atol=atol, err_msg=report.call)


@each(programs.TABLES)
def test_a_strangers_table(program):
    report = diagnose.table(table := program.make())
    assert_as_labelled(report, program)
    if report.call and not report.faults:
        theirs = np.squeeze(posenc._core.arrays.as_numpy(table)).astype(float)
        assert_allclose(eval(report.call)[4:], theirs[4:], atol=0.01 * abs(theirs).max())


@each(programs.ROPES)
def test_a_strangers_rotation(program):
    report = diagnose.rope(program.make(), program.head_dim, framework=program.framework)
    assert_as_labelled(report, program)


@settings(max_examples=200)
@given(
    st.integers(24, 700), st.integers(6, 200), BASES, LAYOUTS,
    st.sampled_from(["paper", "endpoint"]), st.sampled_from([0, 0, 1, 2, 50]), DTYPES,
)  # fmt: skip
def test_any_valid_table_is_known_and_has_no_fault(n, d, base, layout, spacing, start, dtype):
    options = {"base": base, "layout": layout, "spacing": spacing}
    table = posenc.sinusoidal_position_encoding(range(start, start + n), d, dtype=dtype, **options)
    report = diagnose.table(table)
    assert (report.faults, report.settings["layout"], report.settings["start"]) == (
        [],
        layout,
        start,
    )
    assert_allclose(eval(report.call), table.astype(float), atol=0.01)
    if (
        d > 20 and table.itemsize > 2
    ):  # or else another round base may do as well under the other spacing
        assert report.settings == options | {"start": start}


@given(
    st.integers(4, 48), st.integers(0, 9), BASES, LAYOUTS, st.sampled_from([1, -1]), DTYPES,
    st.sampled_from([1, 1, 1.25]),
)  # fmt: skip
def test_any_valid_rotation_is_known_and_has_no_fault(pairs, rest, base, layout, way, dtype, gain):
    ladder = posenc.RopeFrequencies(posenc.frequencies(2 * pairs, base=base), gain)

    def turn(x, positions):
        return posenc.rope(x, way * positions, layout=layout, frequencies=ladder).astype(dtype)

    report = diagnose.rope(turn, 2 * pairs + rest)
    due = {"layout": layout, "base": base, "rotary_dim": 2 * pairs}
    due |= {"direction": "clockwise"} if way < 0 else {}
    due |= {"gain": pytest.approx(gain, abs=0.005)} if gain > 1 else {}
    assert (report.faults, report.settings) == ([], due)
    assert_the_call_reproduces(report, turn, 2 * pairs + rest, 0.03)


@given(
    st.sampled_from(["linear", "dynamic", "yarn", "llama3", "longrope", "proportional"]),
    st.sampled_from([32, 64, 128]), st.sampled_from([1e4, 1.5e5, 5e5, 1e6]),
    st.sampled_from([2, 2.5, 4, 8, 32, 40]), st.sampled_from([512, 2048, 3000, 4096, 8192]),
)  # fmt: skip
def test_any_scaling_is_known_and_matches_its_own_config(kind, head_dim, base, factor, trained):
    scaling = {"rope_type": kind, "factor": factor} | {
        "llama3": {"low_freq_factor": 1, "high_freq_factor": 4},
        "proportional": {"partial_rotary_factor": 0.25},
        "longrope": {
            "short_factor": [1] * (head_dim // 2),
            "long_factor": np.geomspace(1, factor, head_dim // 2).tolist(),
        },
    }.get(kind, {})
    config = {"model_type": "llama", "head_dim": head_dim, "rope_theta": base}
    config |= {"max_position_embeddings": trained}
    scheme = read_config(config | {"rope_scaling": scaling})
    report = diagnose.rope(scheme.rotate, head_dim, expected=scheme)
    assert (report.faults, report.settings["base"]) == ([], base), report
    # A blend that has only one pair on its ramp could be either.
    assert report.settings["scaling"]["rope_type"] == kind or (head_dim, kind) == (32, "llama3")
    assert_the_call_reproduces(report, scheme.rotate, head_dim, 0.01)
    assert (
        "wrong_scaling"
        in diagnose.rope(scheme.rotate, head_dim, expected=read_config(config)).faults
    )


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_models_own_rotation_is_what_its_config_expects(name):
    scheme = read_config(EXAMPLES[name])
    attending = [n for n in (0, 3, 5) if not scheme.layers[n].no_attention]
    for n in attending:
        turn, layer = partial(scheme.rotate, layer=n), scheme.layers[n]
        assert diagnose.rope(turn, layer.head_dim, expected=layer).faults == []
    turn, layer = partial(scheme.rotate, layer=attending[0]), scheme.layers[attending[0]]
    assert diagnose.rope(turn, layer.head_dim, expected=scheme).faults == []


def test_each_difference_from_a_config_is_listed():
    def turn(x, positions):
        return 1.2 * posenc.rope(x, -np.arange(4096)[positions], rotary_dim=64)

    report = diagnose.rope(turn, 128, expected=read_config(EXAMPLES["Llama 3.1"]))
    assert set(report.faults) == {
        *("wrong_layout", "wrong_base", "wrong_rotary_dim", "wrong_scaling"),
        *("wrong_direction", "wrong_gain", "short_cache"),
    }
    assert "np.arange(4096)[positions]" in said(report)
    assert diagnose.rope(split, 8, expected={"layout": "split", "base": 500}).faults == [
        "wrong_base"
    ]


@pytest.mark.parametrize(("dtype", "first"), [(bfloat16, "257"), (np.float16, "2,049")])
def test_the_first_position_that_sixteen_bits_lose(dtype, first):
    table = posenc.sinusoidal_position_encoding(np.arange(3000).astype(dtype), 64)
    for report in diagnose.table(table), diagnose.rope(lambda x, p: split(x, p.astype(dtype)), 64):
        assert (report.faults, report.settings["base"]) == (["low_precision"], 10000)
        assert f"positions to {np.dtype(dtype).name}. Position {first} is the first" in said(report)


@given(
    st.sampled_from([8, 16, 64, 128]),
    st.sampled_from([1e4, 5e5, 1e6]),
    st.sampled_from(["e", bfloat16]),
)
def test_rounded_frequencies_are_never_taken_for_a_scaling(width, base, dtype):
    rounded = posenc.frequencies(width, base=base).astype(dtype).astype(float)
    report = diagnose.rope(partial(split, frequencies=rounded), width)
    assert (report.faults, report.settings["base"]) == (["low_precision"], base)


def test_a_clamp_does_not_hide_a_cast_and_a_lost_bracket_is_no_convention():
    clamped = diagnose.rope(lambda x, p: split(x, np.minimum(p, 1023).astype(x.dtype)), 16)
    assert set(clamped.faults) == {"wrong_positions", "low_precision"}
    unbracketed = partial(split, frequencies=1 / 10000.0 ** np.arange(0, 32, 2) / 32)
    assert diagnose.rope(unbracketed, 32).faults == ["wrong_frequencies"]


def test_the_first_position_that_rounded_frequencies_spoil():
    right = posenc.frequencies(64)
    wrong = right.astype(bfloat16).astype(float)
    first = next(p for p in range(999) if abs(p * (right - wrong)).max() > 0.01)
    assert f"Position {first} is" in said(diagnose.rope(partial(split, frequencies=wrong), 64))


@given(st.integers(2, 300), st.integers(2, 70), st.integers(0, 99), st.booleans())
def test_a_random_table_gets_no_formula(n, d, seed, smooth):
    table = np.random.default_rng(seed).normal(size=(n + 6, d))
    report = diagnose.table(table.cumsum(axis=0) if smooth else table)
    assert (report.faults, report.settings["base"], report.call) == ([], None, "")
    assert "learned" in report.summary


@pytest.mark.real_tables
@pytest.mark.parametrize("name", pretrained.MODELS)
def test_real_tables(name):
    report = diagnose.table(pretrained.position_table(name))
    whisper = {"layout": "split", "base": 10000, "spacing": "endpoint", "start": 0}
    assert (report.faults, report.settings) == (
        [],
        whisper if name == "whisper" else dict.fromkeys(whisper),
    )


def test_one_spoiled_row_of_a_large_table_is_found():
    table = posenc.sinusoidal_position_encoding(40_000, 128, dtype=np.float32)
    table[31_111] = table[0]
    assert "Row 31,111" in said(diagnose.table(table))


def test_an_error_is_reported_with_the_users_line():
    def turn(x, positions):
        return x * np.cos(positions)

    report = diagnose.rope(turn, 8)
    assert report.faults == ["raises"]
    assert "in turn: return x * np.cos(positions)" in said(report)
    assert report.picture is None


def test_the_picture_has_the_measured_wavelengths():
    lines = diagnose.rope(split, 8, expected={"base": 16}).picture.axes[1].get_lines()
    drawn = {line.get_label(): np.array(line.get_ydata()) / (2 * np.pi) for line in lines}
    assert_allclose(
        [drawn["measured"], drawn["expected"]], [[1, 10, 100, 1000], [1, 2, 4, 8]], 1e-5
    )


@pytest.mark.parametrize(
    ("words", "call"),
    [
        ("shape", lambda: diagnose.table(np.ones((2, 3, 4)))),
        ("at least 2", lambda: diagnose.table([[0, 1]])),
        ("real numbers", lambda: diagnose.table("table")),
        ("a function", lambda: diagnose.rope(np.eye(2), 2)),
        ("head_dim", lambda: diagnose.rope(split, 10**6)),
        ("framework", lambda: diagnose.rope(split, 8, framework="jax")),
        ("seq_axis is -1", lambda: diagnose.rope(split, 8, seq_axis=-1)),
        ("direction", lambda: diagnose.rope(split, 8, expected={"direction": "left"})),
        ("its model_type", lambda: diagnose.rope(split, 8, expected={"rope_theta": 1e4})),
        ("expected is no dict", lambda: diagnose.rope(split, 8, expected=5)),
        ("pass 256 or 64", lambda: diagnose.rope(split, 8, expected=EXAMPLES["GPT-J"])),
        ("256", lambda: diagnose.rope(split, 8, expected=read_config(EXAMPLES["GPT-J"]))),
    ],
)
def test_bad_arguments(words, call):
    with pytest.raises((TypeError, ValueError), match=words):
        call()


def code_of(model):
    return importlib.import_module(f"transformers.models.{model}.modeling_{model}")


@pytest.mark.peers
@pytest.mark.parametrize(
    ("name", "model", "prefix"),
    [
        ("Llama 3.1", "llama", "Llama"),
        ("Pythia-70M", "gpt_neox", "GPTNeoX"),
        ("Cohere 2", "cohere2", "Cohere2"),
        ("gpt-oss", "gpt_oss", "GptOss"),
        ("SmolLM3-3B", "smollm3", "SmolLM3"),
        ("dynamic", "llama", "Llama"),
        ("longrope", "phi3", "Phi3"),
        ("glm4", "glm4", "Glm4"),
    ],
)
@pytest.mark.parametrize("narrowed", [False, True])
def test_the_rotary_modules_of_transformers(name, model, prefix, narrowed):
    import copy

    import torch
    from transformers import AutoConfig

    lists = {"short_factor": np.linspace(1, 3, 48).tolist(), "long_factor": [*range(1, 49)]}
    more = {
        "dynamic": {"rope_scaling": {"type": "dynamic", "factor": 2.0}},
        "longrope": {
            "rope_scaling": {"type": "longrope", **lists},
            "max_position_embeddings": 2**17,
        },
    }
    config = EXAMPLES.get(name) or {"model_type": model} | more.get(name, {})
    scheme, code = read_config(config), code_of(model)
    module = getattr(code, f"{prefix}RotaryEmbedding")(
        AutoConfig.for_model(**copy.deepcopy(config))
    )
    if narrowed:  # which rounds its buffer of frequencies
        module.to(torch.bfloat16)

    def turn(x, positions):
        return code.apply_rotary_pos_emb(x, x, *module(x, positions[None]))[0]

    report = diagnose.rope(turn, scheme.layers[0].head_dim, framework="torch", expected=scheme)
    assert ("low_precision" in report.faults) if narrowed else report.faults == [], report


@pytest.mark.peers
def test_the_tables_of_transformers_and_of_positional_encodings():
    import torch
    from positional_encodings.torch_encodings import PositionalEncoding1D

    m2m = code_of("m2m_100").M2M100SinusoidalPositionalEmbedding.get_embedding
    marian = code_of("marian").MarianSinusoidalPositionalEmbedding(300, 33).create_weight()
    for table, layout, spacing in [
        (code_of("whisper").sinusoids(1500, 384), "split", "endpoint"),
        (m2m(1026, 65, padding_idx=1), "split", "endpoint"),
        (marian, "split", "paper"),
        (PositionalEncoding1D(128)(torch.zeros(1, 5000, 128)), "interleaved", "paper"),
        (PositionalEncoding1D(31)(torch.zeros(1, 200, 31)).half(), "interleaved", "paper"),
    ]:
        report = diagnose.table(table)
        report.settings.pop("built_for", None)
        due = {"layout": layout, "base": 10000, "spacing": spacing, "start": 0}
        assert (report.faults, report.settings) == ([], due)


@pytest.mark.peers
@pytest.mark.parametrize("slowed", [1, 4])
def test_rotary_embedding_torch(slowed):
    from rotary_embedding_torch import RotaryEmbedding

    module = RotaryEmbedding(32, theta=5e4, interpolate_factor=slowed)
    right = diagnose.rope(
        lambda x, p: module.rotate_queries_or_keys(x, offset=int(p[0])), 64, framework="torch"
    )
    scaling = {"scaling": {"rope_type": "linear", "factor": 4}} if slowed > 1 else {}
    assert right.settings == {"layout": "interleaved", "base": 5e4, "rotary_dim": 32} | scaling
    wrong = diagnose.rope(lambda x, p: module.rotate_queries_or_keys(x), 64, framework="torch")
    assert set(wrong.faults) - set(right.faults) == {"ignores_positions"}


def test_expected_is_whatever_read_config_takes(tmp_path):
    config = EXAMPLES["Mistral"]
    (tmp_path / "config.json").write_text(json.dumps(config))
    theirs = SimpleNamespace(model_type="mistral", to_dict=lambda: config)
    for source in config, json.dumps(config), tmp_path, str(tmp_path / "config.json"), theirs:
        assert diagnose.rope(split, 128, expected=source).outcome is diagnose.Outcome.RIGHT
        assert diagnose.rope(posenc.rope, 128, expected=source).faults == ["wrong_layout"]


@pytest.mark.parametrize("name", ["DeepSeek-V3", "Pythia-70M"])
def test_code_may_be_handed_just_the_channels_that_turn(name):
    how = read_config(EXAMPLES[name]).layers[0].rotation
    right = partial(posenc.rope, layout=how.layout, frequencies=how.frequencies())
    report = diagnose.rope(right, how.rotary_dim, expected=EXAMPLES[name])
    assert report.outcome is diagnose.Outcome.RIGHT
    wrong = partial(posenc.rope, layout=how.layout, base=500)
    assert "wrong_base" in diagnose.rope(wrong, how.rotary_dim, expected=EXAMPLES[name]).faults


def test_a_family_that_turns_clockwise_is_held_to_that():
    config = {"model_type": "nanochat", "hidden_size": 32, "num_attention_heads": 2}
    assert diagnose.rope(read_config(config).rotate, 16, expected=config).faults == []
    assert diagnose.rope(split, 16, expected=config).faults == ["wrong_direction"]
