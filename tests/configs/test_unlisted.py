"""A config that cannot be read exactly is described, and nothing is guessed."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from posenc import diagnose, explore, read_config, rope
from posenc.configs import EXAMPLES
from posenc.course import cli

LLAMA = EXAMPLES["Llama 3.1"]
OWN_CODE = {"auto_map": {"AutoModel": "mine.Model"}}
META = {"dim": 4096, "n_layers": 32, "n_heads": 32, "rope_theta": 5e5, "use_scaled_rope": True}
UNLISTED = [
    ({"model_type": "mamba", "n_layer": 3}, "not measured the family 'mamba'"),
    (META, "no model_type"),
    ({"model_type": "bert", "alibi_starting_size": 512} | OWN_CODE, "own code, 'mine.Model'"),
    ({"model_type": "llama", "auto_map": {"AutoConfig": "mine.Config"}}, "take auto_map out"),
    ({"model_type": "phi3", "auto_map": {"AutoModel": "mine.Phi3Model"}}, "own code"),
    ({"model_type": "gemma3", "text_config": OWN_CODE}, "own code"),
    ({"model_type": "gemma3", "text_config": {"head_dim": 8}} | OWN_CODE, "own code"),
    ({"model_type": "llava", "text_config": {"model_type": "new"}}, "the family 'new'"),
    (
        {"model_type": "mistral3", "text_config": {"layer_types": ["full_attention"] * 32}},
        "mistral3 was not reproduced with layer_types",
    ),
    (LLAMA | {"model_type": "llava"}, "no text_config"),
    ({"model_type": "new_vl", "language_config": LLAMA}, "rope_theta=500000"),
    (LLAMA | {"rope_scaling": {"type": "xpos"}}, "the scaling 'xpos'"),
    (LLAMA | {"rope_scaling": {"factor": 2}}, "no rope_type"),
    ({"model_type": "olmo_hybrid", "rope_parameters": {"rope_theta": None}}, "is null"),
    (
        {"model_type": "stablelm", "head_dim": 16, "rope_scaling": {"type": "proportional"}},
        "head_dim counts for its scaling alone",
    ),
    (LLAMA | {"head_dim": 7}, "7 of a head's 7 channels"),
    (LLAMA | {"per_layer_config": {"0": {"head_dim": 8}}}, "per_layer_config"),
    ({"model_type": "falcon", "alibi": True}, "not reproduced with alibi=True"),
    ({"model_type": "bert", "position_embedding_type": "relative_key"}, "'relative_key'"),
    ({"model_type": "phimoe", "rope_scaling": {"long_mscale": 1.2}}, "long_mscale=1.2"),
    ({"model_type": "qwen2", "num_hidden_layers": 1, "layer_types": ["new"]}, "type 'new'"),
]


def said(thing):
    return " ".join(str(thing).split())


@pytest.mark.parametrize(("config", "words"), UNLISTED)
def test_it_says_why_and_refuses_every_guess(config, words):
    scheme = read_config(config)
    assert not scheme.exact
    assert words in said(scheme)
    assert "posenc.diagnose.rope" in said(scheme)
    with pytest.raises(ValueError, match="not read exactly"):
        scheme.rotate(np.ones((2, 128)))
    for name in "score_scale", "rotation", "window", "head_dim", "causal":
        with pytest.raises(ValueError, match=f"{name} is not known"):
            getattr(scheme.layers[0], name)


def test_it_lists_what_the_file_states_and_no_more():
    config = LLAMA | {"model_type": "new", "sliding_window": 9, "rotary_pct": 0.5, "alibi": False}
    scheme = read_config(config | {"attn_config": {"rope_theta": 7, "attn_pdrop": 0.1}})
    assert (len(scheme.layers), scheme.max_positions) == (80, 131072)
    for words in (
        "layers num_hidden_layers=80 width hidden_size=8192",
        "base rope_theta=500000.0, attn_config.rope_theta=7 turning rotary_pct=0.5",
        "stretch rope_scaling.rope_type='llama3', rope_scaling.factor=8.0",
        "windows sliding_window=9 also alibi=False",
    ):
        assert words in said(scheme)
    assert "pdrop" not in said(scheme)
    assert "split" not in said(scheme)


def test_the_advice_about_auto_map_can_be_followed():
    config = LLAMA | OWN_CODE
    assert "To ask about transformers' Llama, take auto_map out" in said(read_config(config))
    del config["auto_map"]
    assert read_config(config).exact


def test_the_command_the_explorer_and_diagnose_all_take_it(tmp_path, capsys):
    (path := tmp_path / "params.json").write_text(json.dumps(META))
    assert cli.main(["explain", str(path)]) == 0
    assert "rope_theta=500000" in capsys.readouterr().out
    for explorer in (
        explore.model_config(config=path),
        explore.model_config(pasted=json.dumps(META)),
    ):
        assert "use_scaled_rope=True" in explorer.text
    for expected in META, path:
        report = diagnose.rope(rope, 128, expected=expected)
        assert (report.outcome, report.faults) == (diagnose.Outcome.UNSETTLED, [])
        assert "Its file states rope_theta=500000" in said(report)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=3,
)
KEYS = ["n_layers", "seq_length", "rope_scaling", "attn_config", "llm_config", "rope_theta"]


@given(st.text(max_size=8), st.dictionaries(st.sampled_from(KEYS), JSON))
def test_any_file_of_an_unknown_family_is_described(name, keys):
    scheme = read_config({"model_type": f"new {name}", **keys})
    assert not scheme.exact
    assert "not read exactly" in said(scheme)
    assert 1 <= len(scheme.layers) <= 1024
