"""read_config's words, limits and errors. test_families.py holds it to transformers."""

import json
import subprocess
import sys

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import posenc
from posenc import read_config
from posenc.configs import EXAMPLES
from posenc.configs.families import measured
from posenc.course import cli
from posenc.encoders.scaling import TRAINED
from tools.families.writing import stored_record

FAMILIES = measured()["families"]
LLAMA = EXAMPLES["Llama 3.1"]
X = np.random.default_rng(0).normal(size=(2, 3, 5, 128))


def said(config):
    return " ".join(repr(read_config(config)).split())


@pytest.mark.peers
@pytest.mark.parametrize(
    ("name", "example"),
    [
        ("EleutherAI/pythia-70m", "Pythia-70M"),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", "SmolLM2-135M"),
        ("HuggingFaceTB/SmolLM3-3B", "SmolLM3-3B"),
        ("answerdotai/ModernBERT-base", "ModernBERT"),
    ],
)
def test_an_example_is_what_the_hub_holds(name, example):
    real, ours = read_config(name), read_config(EXAMPLES[example])
    assert (real.layers, real.max_positions) == (ours.layers, ours.max_positions)


@pytest.mark.peers
def test_rope_on_a_grid_is_that_of_qwens_image_encoder():
    import torch
    from transformers.models.qwen2_vl import modeling_qwen2_vl as qwen

    config = qwen.Qwen2VLVisionConfig(embed_dim=256, num_heads=2)
    places, x = np.array([[0, 0, 1, 7, 30], [0, 5, 2, 7, 1]]), torch.tensor(X[0].swapaxes(0, 1))
    cos, sin = qwen.Qwen2VLVisionRotaryEmbedding(config)(x, torch.tensor(places.T))
    theirs, _ = qwen.apply_rotary_pos_emb_vision(x, x, cos, sin)
    assert_allclose(posenc.rope_2d(x, places, layout="split", seq_axis=0), theirs, atol=2e-5)


def test_longrope_changes_its_list_one_token_past_the_training_length():
    lists = {"type": "su", "short_factor": [1], "long_factor": [4], "attention_factor": 1}
    scheme = read_config({"model_type": "phi3", "head_dim": 2, "rope_scaling": lists})
    for last, angle in (4095, 1), (4096, 0.25):
        assert_allclose(scheme.rotate([[1, 0]] * 2, [1, last])[0], [np.cos(angle), np.sin(angle)])


def test_edges_that_few_random_models_reach():
    assert read_config(EXAMPLES["ModernBERT"]).layers[1].window == 64 + 1 + 64
    gemma = read_config({"model_type": "gemma4_text", "num_hidden_layers": 3})
    assert [(layer.window, layer.head_dim) for layer in gemma.layers[1:]] == [
        (512, 256),
        (None, 512),
    ]
    assert "24, 20 and 20 pairs" in said(EXAMPLES["Qwen3-VL"])


@pytest.mark.parametrize(
    ("family", "keys", "layer", "causal", "window"),
    [
        ("modernbert", {"sliding_window": 3}, 1, False, 7),
        ("modernbert", {"sliding_window": 3, "local_attention": 64}, 1, False, 7),
        ("gemma3_text", {"is_causal": False}, 5, False, None),
        ("gemma3_text", {"is_causal": False, "sliding_window": 4}, 0, False, 9),
        (
            "gemma3_text",
            {"is_causal": False, "sliding_window": 4, "use_bidirectional_attention": True},
            0,
            False,
            5,
        ),
        ("gemma4_text", {"is_causal": False, "sliding_window": 4}, 0, False, 9),
        ("llama4_text", {"is_causal": False}, 0, True, 8192),
        ("llama4_text", {"is_causal": False}, 3, False, None),
        ("bert", {"is_decoder": True}, 0, True, None),
        ("bert", {"is_decoder": True, "is_causal": False}, 0, False, None),
    ],
)
def test_what_a_layer_sees(family, keys, layer, causal, window):
    got = read_config({"model_type": family, **keys}).layers[layer]
    assert (got.causal, got.window) == (causal, window)


@pytest.mark.parametrize(
    ("family", "width"),
    {"gptj": 256, "gpt2": 64, "bert": 64, "bloom": 8, "mpt": 128, "modernbert": 64}.items(),
)
def test_a_head_dim_that_the_model_ignores_is_named(family, width):
    config = {"model_type": family, "head_dim": 72}
    assert read_config(config).layers[0].head_dim == width
    assert "posenc: head_dim=72" in said(config)
    assert "ignores these" not in said(config | {"head_dim": width})


def test_gpt_neox_keeps_its_heads_but_turns_a_share_of_a_stated_head_dim():
    layer = read_config(EXAMPLES["Pythia-70M"] | {"head_dim": 32}).layers[0]
    assert (layer.head_dim, layer.score_scale, layer.rotation.rotary_dim) == (64, 1 / 8, 8)


@pytest.mark.parametrize(
    ("stated", "scaling", "length"),
    [
        (32768, {"type": "yarn", "factor": 4, TRAINED: 32768}, 131072),  # Qwen 2.5's advice
        (40960, {"type": "yarn", "factor": 4, TRAINED: 32768}, 131072),  # Qwen 3's
        (32768, {"type": "yarn", "factor": 4}, 131072),
        (163840, {"type": "yarn", "factor": 40, TRAINED: 4096}, 163840),  # DeepSeek-V3
        (65536, {"type": "yarn", TRAINED: 4096}, 65536),
        (4096, {"type": "dynamic", "factor": 2}, 8192),
        (8192, LLAMA["rope_scaling"], 65536),
        (131072, LLAMA["rope_scaling"] | {"factor": 32}, 131072),  # Llama 3.2
        (131072, {"type": "linear", "factor": 8}, 131072),  # as in Gemma 3
    ],
)
def test_the_length_is_the_one_that_scaling_reaches(stated, scaling, length):
    config = {"model_type": "qwen2", "max_position_embeddings": stated, "rope_scaling": scaling}
    assert f"for {length:,} positions" in said(config)
    assert read_config(config).layers[0].rotation.max_positions == stated


@pytest.mark.parametrize(
    ("family", "code"),
    [
        ("phi3", "microsoft/Phi-3.5-mini-instruct--modeling_phi3.Phi3ForCausalLM"),
        ("deepseek_v3", "modeling_deepseek.DeepseekV3ForCausalLM"),
    ],
)
def test_code_that_transformers_adopted_is_read_and_said_to_be_its_version(family, code):
    scheme = read_config({"model_type": family, "auto_map": {"AutoModelForCausalLM": code}})
    assert scheme.layers == read_config({"model_type": family}).layers
    assert repr(scheme).startswith("transformers' ")
    assert f"runs its own code, {code!r}, which posenc has not read" in scheme.notes[0]


def test_a_tokenizers_own_code_changes_nothing():
    assert said(LLAMA | {"auto_map": {"AutoTokenizer": ["mine.Tokenizer", None]}}) == said(LLAMA)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("Pythia-70M", "GPT-NeoX: 6 layers, for 2,048 positions."),
        ("Pythia-70M", "in every layer. All layers RoPE split, base 10,000, the first 16 of 64"),
        ("SmolLM3-3B", "RoPE turns the queries and keys in 27 of them. Layers 0-2, 4-6, 8-10,"),
        ("SmolLM3-3B", "Layers 3, 7, 11, 15, 19, 23, 27, 31, 35 RoPE none"),
        ("Llama 3.1", "stretch llama3, with factor 8, from a length of 8,192 sees"),
        ("gpt-oss", "lengthens the turned channels by 1.3466"),  # 1 + ln(32) / 10
        ("DeepSeek-V3", "the last 64 of 192 channels"),
        ("DeepSeek-V3", "1.8739 times the usual 1/√192"),  # (1 + ln(40) / 10)²
        ("Qwen3-Next", "in 12 of them. Layers 0-2, 4-6,"),
        ("Qwen3-Next", "44-46 is a recurrent layer, with no attention over the text"),
        ("ModernBERT", "a sliding window of 129 tokens: 64 on each side"),
    ],
)
def test_the_description_says_what_the_settings_mean(name, words):
    assert words in said(EXAMPLES[name])


def test_deepseeks_scores_are_larger_than_its_head_alone_would_make_them():
    scale = read_config(EXAMPLES["DeepSeek-V3"]).layers[0].score_scale
    assert scale == pytest.approx(float((1 + mpmath.log(40) / 10) ** 2 / mpmath.sqrt(192)))


@given(st.integers(-999, 999), st.integers(-999, 999), st.sampled_from(["split", "interleaved"]))
def test_on_a_grid_only_the_two_offsets_count(down, across, layout):
    places = np.array([[0, 0, 1, 7, 30], [0, 5, 2, 7, 1]])

    def scores(places):
        turned = posenc.rope_2d(X[0, 0], places, layout=layout)
        return turned @ turned.T

    assert_allclose(scores(places + np.c_[[down, across]]), scores(places), atol=1e-9)
    assert not np.allclose(scores(places[::-1]), scores(places))


@pytest.mark.parametrize("name", ["Qwen2-VL", "Qwen3-VL"])
def test_under_mrope_text_turns_as_ever_and_a_batch_keeps_its_own_positions(name):
    scheme, places = read_config(EXAMPLES[name]), np.arange(30).reshape(3, 2, 5)
    assert_allclose(scheme.rotate(X, [range(5)] * 3), scheme.rotate(X))
    assert_allclose(scheme.rotate(X, places)[1], scheme.rotate(X[1], places[:, 1]))
    with pytest.raises(ValueError, match="3 axes"):
        scheme.rotate(X, places[0])


@pytest.mark.parametrize("layout", ["split", "interleaved"])
def test_a_large_array_turns_on_several_axes_as_its_parts_do(layout):
    rng = np.random.default_rng(0)
    x, places = rng.normal(size=(2, 2, 5000, 32)), rng.integers(0, 99, (3, 2, 5000))
    options = {"layout": layout, "frequencies": posenc.RopeFrequencies(posenc.frequencies(24), 1.5)}
    whole = posenc.mrope(x, places, [2, 4, 6], **options)
    part = posenc.mrope(x[:, :, -9:], places[..., -9:], [2, 4, 6], **options)
    assert_allclose(whole[:, :, -9:], part, atol=1e-12)


def test_a_layer_without_attention_refuses_to_turn_and_names_those_that_have_it():
    with pytest.raises(ValueError, match=r"layer 0 has no attention.*\[3, 7, 11"):
        read_config(EXAMPLES["Qwen3-Next"]).rotate(np.ones((2, 256)))


def test_a_layer_without_rope_gives_a_fresh_copy():
    turned = read_config(EXAMPLES["SmolLM3-3B"]).rotate(X, layer=3)
    assert_array_equal(turned, X)
    assert not np.shares_memory(turned, X)


@pytest.mark.parametrize("outer", ["llama4", "gemma3", "gemma4", "qwen2_vl", "qwen3_vl"])
def test_a_text_config_is_read_nested_or_flat(outer):
    stored = stored_record(f"{outer}_text").settings
    inner = stored | {"is_causal": True, "use_bidirectional_attention": None}
    for config in {"model_type": outer, "text_config": inner}, inner | {"model_type": outer}:
        assert read_config(config).layers == read_config(inner).layers
        assert "image encoder" in said(config)


@pytest.mark.parametrize(
    ("config", "named"),
    [
        (LLAMA | {"partial_rotary_factor": 0.5}, "partial_rotary_factor=0.5"),
        (LLAMA | {"sliding_window": 9}, "sliding_window=9"),
        (LLAMA | {"alibi": True}, "alibi=True"),
        (LLAMA | {"rope_scaling": {"type": "linear", "factor": 2, "beta_fast": 3}}, "beta_fast=3"),
        (LLAMA | {"rope_scaling": {"rope_theta": 7}}, "rope_theta=500000"),
        (LLAMA | {"rope_scaling": {"type": "default", "mrope_section": [1]}}, "mrope_section"),
        (LLAMA | {"rope_" + "long" * 20: 1}, f" rope_{'long' * 20}=1"),
        (
            LLAMA | {"rope_scaling": {"llama_4_scaling_beta": 1}},
            "rope_scaling.llama_4_scaling_beta=1",
        ),
        (
            {"model_type": "mistral", "rope_parameters": {"llama_4_scaling_beta": 1}},
            "rope_parameters.llama_4_scaling_beta=1",
        ),
        (
            {"model_type": "gemma3_text", "rope_parameters": {"full_attention": {"beta_fast": 1}}},
            "rope_parameters.full_attention.beta_fast=1",
        ),
        (LLAMA | {f"rope_{n}": 1 for n in range(53)}, "rope_49=1, and 3 more."),
        ({"model_type": "qwen2", "sliding_window": 9}, "sliding_window=9"),
        ({"model_type": "apertus"}, "rope_parameters={"),
        ({"model_type": "qwen2_vl"}, "mrope_section=[16, 24, 24]"),
        ({"model_type": "falcon_h1"}, "by a convolution or a recurrence"),
        ({"model_type": "glm4_moe", "head_dim": 8, "use_qk_norm": True}, "normalised"),
        ({"model_type": "granite_speech", "window_size": 15}, "so not read: window_size=15"),
        ({"model_type": "deberta-v2", "attention_head_size": 32}, "1/√32"),
        ({"model_type": "gpt_neox", "rope_theta": 9}, "rope_theta=9"),
        ({"model_type": "gptj", "rope_scaling": {"factor": 2}}, "rope_scaling"),
        ({"model_type": "gemma3", "text_config": {"head_dim": 8}, "rope_theta": 9}, "rope_theta=9"),
        ({"model_type": "gemma3_text", "attn_logit_softcapping": 50}, "attn_logit_softcapping, 50"),
        ({"model_type": "llama4_text", "attn_scale": 0.3}, "1 + 0.3 × ln"),
        ({"model_type": "mpt", "attn_config": {"alibi_bias_max": 16}}, "(16, n, max_bias=16)"),
        ({"model_type": "bloom", "n_head": 12, "n_embed": 48}, "posenc.alibi_bias(12, n)"),
        ({"model_type": "gpt2", "n_positions": 77}, "(77, 768)"),
        ({"model_type": "t5", "relative_attention_max_distance": 64}, "max_distance=64"),
    ],
)
def test_a_key_about_position_is_honoured_or_named(config, named):
    assert named in said(config)


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_clean_config_has_nothing_unused(name):
    assert "ignores these" not in said(EXAMPLES[name])
    assert max(map(len, repr(read_config(EXAMPLES[name])).splitlines())) <= 72


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 5\n", "git lfs pull"),
        (b"<!doctype html>", "web page"),
        (b"\x89PNG\xff\xfe", "not UTF-8"),
        (b'{"model_type": "llama",\n}', "line"),
        (b"[1]", "no config"),
        (b"[" * 10**5, "not valid JSON"),
        (b'{"temperature": 1}', "model_type"),
        (b'{"model_type": "SentenceTransformer", "__version__": {}}', "no model's config"),
        (b'{"model_max_length": 512, "tokenizer_class": "Bert"}', "no model's config"),
        (b"{'model_type': 'llama'}", "straight double quotes"),
        (b'{"model_type": "llama", "rope_scaling": None}', "true, false and null"),
        (b'{"model_type": "llama", "num_hidden_layers": 1e9}', "num_hidden_layers"),
        (b'{"model_type": "llama", "head_dim": 4000000000}', "head_dim"),
        (b'{"model_type": "llama", "rope_theta": "big"}', "rope_theta"),
        (b'{"model_type": "gemma3_text", "layer_types": ["full_attention"]}', "26 layers"),
        (b" " * 2**24 + b"{}", "16 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, capsys, content, cause):
    (tmp_path / "config.json").write_bytes(content)
    assert cli.main(["explain", str(tmp_path)]) == 1
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, capsys, encoding):
    text = json.dumps(LLAMA | {"note": "é猫"}, indent="\t", ensure_ascii=False).replace(
        "\n", "\r\n"
    )
    (path := tmp_path / "my config.json").write_bytes(text.encode(encoding))
    assert cli.main(["explain", str(path)]) == 0
    assert capsys.readouterr().out == f"{read_config(LLAMA)}\n" == f"{read_config(text)}\n"


@pytest.mark.parametrize(
    "around", ["LlamaConfig {}\n", "```json\n{}\n```", "```{}```", "\ufeff {} ", "\n\n{}"]
)
def test_text_reads_the_same_however_it_was_copied(around):
    text = around.format(json.dumps(LLAMA, indent="\N{NO-BREAK SPACE}" * 2))
    assert said(text) == said(LLAMA)


@pytest.mark.parametrize("indent", [None, 2])
def test_a_fault_in_json_is_placed_by_its_neighbours_and_by_a_line_only_if_there_are_lines(indent):
    text = json.dumps(LLAMA, indent=indent).replace("80,", "80")
    with pytest.raises(ValueError, match="""layers": 80' and before '"num_attention""") as error:
        read_config(text)
    assert ("line 5," in str(error.value), "on line" in str(error.value)) == (bool(indent),) * 2


def test_the_defaults_that_stand_in_are_named_as_the_file_would_spell_them():
    config = {k: v for k, v in EXAMPLES["Pythia-70M"].items() if k != "rotary_pct"}
    assert "default stands in: rotary_pct=0.25." in said(config)
    assert "stands in" not in said(EXAMPLES["Pythia-70M"])


def test_mistral_4s_share_is_not_called_ignored_and_must_fit_its_heads():
    rope = {"rope_type": "linear", "factor": 2, "partial_rotary_factor": 0.5}
    assert "ignores these" not in said({"model_type": "mistral4", "rope_parameters": rope})
    rope["partial_rotary_factor"] = 0.25
    assert not read_config({"model_type": "mistral4", "rope_parameters": rope}).exact


def test_whole_numbers_may_have_a_point():
    floats = json.loads(json.dumps(EXAMPLES["Qwen3-VL"]), parse_int=float)
    assert read_config(floats).layers == read_config(EXAMPLES["Qwen3-VL"]).layers


def test_a_configs_text_cannot_steer_a_terminal():
    for family in "llama", "un\x1bknown":
        config = LLAMA | {"model_type": family, "rope\x1b[2J": "\x1b[31m"}
        assert "\x1b" not in repr(read_config(config))


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "yarn", 2, 0.5]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["type", "0"]), inner)
    ),
    max_leaves=3,
)


@settings(max_examples=900)
@given(st.sampled_from(sorted(FAMILIES)), st.data())
def test_any_value_under_any_key_is_read_or_refused_clearly(family, data):
    entry = FAMILIES[family]
    config = {"model_type": family} if "instead" in entry else stored_record(family).settings
    inner = config.get("rope_scaling") or config.get("rope_parameters") or config
    place = data.draw(st.sampled_from([config, inner]))
    names = [name for names in entry.get("spellings", {}).values() for name in names]
    keys = sorted({*place, *entry["defaults"], *names, "auto_map", "text_config", "head_dim"})
    place[data.draw(st.sampled_from(keys))] = data.draw(JUNK)
    try:
        scheme = read_config(config)
    except (TypeError, ValueError) as error:
        frame = pytest.ExceptionInfo.from_exception(error).traceback[-1]
        assert str(frame.statement).strip().startswith("raise"), "not one of our messages"
    else:
        assert repr(scheme)
        if scheme.exact and not scheme.layers[-1].no_attention:
            x = np.ones((2, scheme.layers[-1].head_dim))
            assert np.isfinite(scheme.rotate(x, layer=-1)).all()


def test_reading_loads_no_heavy_library():
    code = (
        "import posenc, sys; repr(posenc.read_config({'model_type': 'phi3'})); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "transformers", "matplotlib", "huggingface_hub"} & set(loaded)


def test_a_hub_name_in_a_process_that_has_imported_nothing_else(monkeypatch, tmp_path):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    command = [sys.executable, "-m", "posenc", "explain", "someone/model"]
    said = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    assert "could not be downloaded" in said
    assert "Traceback" not in said
