"""The table of families, against transformers: as stored, and with `-m peers`, live."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from posenc import read_config
from posenc.configs import family_entry, rules
from posenc.configs.families import Family, measured
from tools.families import writing
from tools.families.comparing import differences

FAMILIES, WRAPPERS = measured()["families"], measured()["wrappers"]
MEASURED = [name for name, entry in FAMILIES.items() if "instead" not in entry]
# Those that programs may rely on, and one or more of each kind that the docs promise.
PROMISED = """llama llama4 mistral mixtral qwen2 qwen3 qwen3_moe qwen2_vl qwen2_5_vl qwen3_vl phi3
gemma3 gemma4 deepseek_v3 gpt_oss smollm3 glm glm4 cohere2 modernbert gpt_neox gptj gpt2 bert t5
bloom mpt gemma2 olmo3 qwen3_5 qwen3_next jamba llava mllama minimax_m2 kimi_k25 roberta
mistral3 mistral4"""


@pytest.mark.parametrize("family", MEASURED)
def test_every_layer_scores_as_transformers_did(family):
    record = writing.stored_record(family)
    assert differences(read_config(record.settings), record) == []


def test_a_new_table_loses_no_family_that_was_promised():
    assert len(MEASURED) >= 100
    for name in PROMISED.split():
        assert read_config({"model_type": name}).exact, name


@pytest.mark.parametrize("name", [*FAMILIES, *WRAPPERS])
def test_a_family_with_all_its_defaults_is_described_within_the_line(name):
    assert max(map(len, repr(read_config({"model_type": name})).splitlines())) <= 72


def test_the_page_lists_the_table():
    page = writing.PAGE.read_text(encoding="utf-8").partition("## Settings")[0]
    assert set(page.split("`")[1::2]) >= {*FAMILIES, *WRAPPERS}


def test_each_rule_is_some_familys():
    fields = ("full", "turns", "head", "reach", "scale")
    named = {getattr(Family(**entry), field) for entry in FAMILIES.values() for field in fields}
    own = {
        name
        for name, rule in vars(rules).items()
        if getattr(rule, "__module__", "") == rules.__name__
    }
    assert own - named == {"deberta_terms"}


def test_an_entry_is_a_copy_and_an_unknown_name_is_refused():
    family_entry("llama")["defaults"]["rope_theta"] = 1
    assert read_config({"model_type": "llama"}).layers[0].rotation.base == 10000
    with pytest.raises(ValueError, match="model_type is 'lama'"):
        family_entry("lama")


def with_rotation(layer, **changes):
    return replace(layer, rotation=replace(layer.rotation, **changes))


@pytest.mark.parametrize(
    ("what", "spoil"),
    [
        ("rotation", lambda layer: with_rotation(layer, layout="interleaved")),
        ("rotation", lambda layer: with_rotation(layer, direction="clockwise")),
        ("rotation", lambda layer: with_rotation(layer, base=layer.rotation.base * 1.05)),
        ("rotation", lambda layer: replace(layer, rotation=None)),
        ("scale", lambda layer: replace(layer, score_scale=layer.score_scale * 1.001)),
        ("window", lambda layer: replace(layer, window=(layer.window or 10) + 1)),
        ("window", lambda layer: replace(layer, causal=not layer.causal)),
        ("attention", lambda layer: replace(layer, no_attention="a convolution")),
    ],
)
def test_the_comparison_can_fail(what, spoil):
    record = writing.stored_record("gemma2")
    scheme = read_config(record.settings)
    spoiled = replace(scheme, layers=(*scheme.layers[:-1], spoil(scheme.layers[-1])))
    assert differences(spoiled, record)[0].endswith(what)


@pytest.mark.peers
@pytest.mark.parametrize("family", MEASURED)
def test_every_layer_scores_as_transformers_does_on_settings_that_the_tool_never_saw(family):
    from tools.families.code import Code, loaded
    from tools.families.measuring import records

    fresh = records(Code(family), range(5000, 6000), [])
    exact = (record for record in fresh if read_config(record.settings).exact)
    compared = list(itertools.islice(exact, 25))
    assert len(compared) == 25
    for record in compared:
        for source in record.settings, loaded(record.settings):
            if (scheme := read_config(source)).exact:
                assert differences(scheme, record) == [], record.settings


@pytest.mark.peers
def test_the_tool_makes_the_stored_entry_and_leaves_out_a_norm_after_rope():
    from tools.families.__main__ import family_or_reason

    assert family_or_reason("gemma3_text")[0] == FAMILIES["gemma3_text"]
    assert "no rule gives layer 0's rotation" in family_or_reason("hunyuan_v1_dense")


def test_clockwise_turns_the_other_way():
    scheme = read_config({"model_type": "nanochat", "hidden_size": 4, "num_attention_heads": 2})
    assert scheme.rotate([[1, 0]], [1])[0] == pytest.approx([np.cos(1), -np.sin(1)])
    assert "split, clockwise" in repr(scheme)
