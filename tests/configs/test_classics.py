"""The families from before RoPE: their words and calls, and with `-m peers`, the real models."""

import ast
import random
import re
import textwrap

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import posenc
from posenc import read_config
from tools.families.classics import CLASSICS

N = 9


def results(scheme, **names):
    """The value of each printed call, run as printed."""
    names |= {"posenc": posenc, "np": np, "n": names.get("n", N)}
    code = textwrap.dedent("\n".join(re.findall("^    .+", repr(scheme).split("\n\n")[0], re.M)))
    values = []
    for statement in ast.parse(code).body:
        if isinstance(statement, ast.Expr):
            values.append(eval(ast.unparse(statement), names))
        else:
            exec(ast.unparse(statement), names)
    return values


ROWS = np.arange(2000)[:, None]  # a table whose rows hold their own numbers


@pytest.mark.parametrize(
    ("config", "shape", "first", "length"),
    [
        ({"model_type": "roberta", "max_position_embeddings": 514}, (514, 768), 2, 512),
        ({"model_type": "roberta", "pad_token_id": 0}, (512, 768), 1, 511),
        ({"model_type": "distilbert", "dim": 96}, (512, 96), 0, 512),
        ({"model_type": "bart"}, (1026, 1024), 2, 1024),
        ({"model_type": "opt"}, (2050, 768), 2, 2048),
        ({"model_type": "vit"}, (197, 768), 0, 197),
        ({"model_type": "albert"}, (512, 128), 0, 512),
    ],
)
def test_a_learned_table_has_its_shape_and_its_first_row(config, shape, first, length):
    scheme = read_config(config)
    assert (scheme.exact, scheme.max_positions) == (True, length)
    assert f"shape {shape}" in " ".join(repr(scheme).split())
    assert_array_equal(results(scheme, table=ROWS)[0][:N, 0], range(first, first + N))


def test_whisper_has_two_halves():
    encoder, decoder = results(read_config({"model_type": "whisper"}), table=ROWS)
    assert encoder.shape == (1500, 384)
    assert encoder[1, [0, 191, 192]] == pytest.approx([np.sin(1), np.sin(1e-4), np.cos(1)])
    assert_array_equal(decoder[:, 0], range(N))


def test_debertas_buckets_are_exact_nearby_and_end_at_the_tables_ends():
    config = {"model_type": "deberta-v2", "relative_attention": True, "position_buckets": 256}
    scheme = read_config(config | {"pos_att_type": "p2c|c2p"})
    rows = results(scheme, table=ROWS, n=600)[0][..., 0]
    assert rows[[0, 128, 129, 599], 0].tolist() == [256, 384, 385, 511]
    assert rows[0, [128, 599]].tolist() == [128, 0]
    assert scheme.layers[0].score_scale == pytest.approx((3 * 64) ** -0.5)


def tiny(family, seed):
    """Random settings, and transformers' model of them, or of its encoder."""
    import torch
    from transformers import AutoModel

    from tools.families.code import Code, loaded

    rng, code = random.Random(seed), Code(family)
    choices = {
        **dict.fromkeys(["hidden_size", "d_model", "dim", "n_embd"], rng.choice([[24], [48]])),
        **dict.fromkeys(["max_position_embeddings", "n_positions"], (20, 33)),
        **dict.fromkeys(["scale_attn_weights", "scale_attn_by_inverse_layer_idx"], (True, False)),
        **dict.fromkeys(["sinusoidal_pos_embds", "position_biased_input"], (True, False)),
        "embedding_size": [8, 24],
        "pad_token_id": [0, 1],
        "is_decoder": [family in ("bert", "roberta") and seed % 2 == 0],
        "max_source_positions": [N],
        "max_target_positions": [21],
        "image_size": [8, 12],
        "patch_size": [4],
        "d_kv": [5],
        "relative_attention_num_buckets": [8],
        "relative_attention_max_distance": [7],
        "relative_attention": [True],
        "pos_att_type": ["c2p", "p2c|c2p"],
        "max_relative_positions": [-1, 7],
    }
    settings = {key: rng.choice(values) for key, values in choices.items() if key in code.fields}
    for key, default in code.fields.items():
        if re.search(r"heads?$|layers?$", key) and type(default) is int:
            settings[key] = 3
        elif re.search(r"vocab|intermediate|ffn|d_ff|hidden_dim|_token_id", key):
            settings.setdefault(key, 2 if "token" in key else 30)
    if family == "deberta-v2":
        settings["position_buckets"] = rng.choice([-1, 6])
    torch.manual_seed(seed)
    settings["model_type"] = family
    return settings, AutoModel.from_config(loaded(settings), attn_implementation="eager").eval()


def run(model):
    import torch

    config, ids = model.config, torch.arange(3, 3 + N)[None]
    if hasattr(config, "image_size"):
        return model(torch.rand(1, 3, config.image_size, config.image_size), output_attentions=True)
    if config.model_type == "whisper":
        return model.encoder(torch.rand(1, config.num_mel_bins, 2 * N), output_attentions=True)
    part = model.encoder if config.is_encoder_decoder else model
    return part(ids, output_attentions=True)


@pytest.mark.peers
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("family", CLASSICS)
def test_the_layers_and_the_call_are_the_real_models(family, seed):
    import torch

    settings, model = tiny(family, seed)
    scheme, output = read_config(settings), run(model)
    assert len(scheme.layers) == len(output.attentions)
    for layer, weights in zip(scheme.layers, output.attentions, strict=True):
        assert layer.causal == (not weights.triu(1).any())
    scales = [part.scaling for part in model.modules() if hasattr(part, "scaling")]
    for layer, scale in zip(scheme.layers, scales, strict=False):
        assert layer.score_scale == pytest.approx(scale)

    words, parts = " ".join(repr(scheme).split()), dict(model.named_modules())
    if "sinusoid" in words:
        name = next(n for n in parts if re.search("embed_positions$|position_embeddings$", n))
        assert_allclose(results(scheme, table=ROWS)[0], parts[name].weight[:N].detach(), atol=1e-6)
    if "learned table of shape" in words and not family.startswith("deberta"):
        if family == "whisper":
            output = model.decoder(torch.arange(3, 3 + N)[None])
        state = output.last_hidden_state
        (state * torch.rand_like(state)).sum().backward()
        (table,) = (
            weights.grad.squeeze(0)
            for name, weights in model.named_parameters()
            if re.search("position|wpe", name) and weights.grad is not None
        )
        assert f"shape {tuple(table.shape)}" in words
        used = table.abs().sum(-1).nonzero()[:, 0]
        assert_array_equal(results(scheme, table=ROWS)[-1][:, 0], used)
    elif family.endswith("t5"):
        attention = model.encoder.block[0].layer[0].SelfAttention
        weight = attention.relative_attention_bias.weight.detach().numpy()
        assert_allclose(results(scheme, weight=weight)[0], attention.compute_bias(N, N)[0].detach())
    elif family.startswith("deberta"):
        assert_deberta_attends_as_said(scheme, model)
    elif "ALiBi" in words:
        for name, weights in model.named_parameters():
            if re.search("query_key_value|Wqkv", name):
                weights.data.zero_()
        bias = torch.tensor(results(scheme)[0]) + torch.full((N, N), -torch.inf).triu(1)
        assert_allclose(run(model).attentions[0][0].detach(), bias.softmax(-1), atol=1e-6)


def assert_deberta_attends_as_said(scheme, model):
    """The rows of the table that a score depends on, found by its gradient."""
    import torch

    table = model.encoder.rel_embeddings.weight
    assert f"one of {len(table)} learned vectors" in " ".join(repr(scheme).split())
    rows = results(scheme, table=ROWS)[0][..., 0]
    for weights in model.parameters():
        weights.data.normal_(0, 0.3)
    weights = run(model).attentions[0][0, 0].log()
    for query, key in (0, 8), (8, 1), (4, 2), (2, 7):
        # Against the query's own score, since a softmax hides what all its scores share.
        apart = weights[query, key] - weights[query, query]
        (slope,) = torch.autograd.grad(apart, table, retain_graph=True)
        used = (slope.abs().sum(-1) > 1e-4).nonzero()[:, 0].tolist()
        near = {rows[query, query], rows[query, key]}
        assert near <= set(used) <= near | {rows[key, query]}


@pytest.mark.peers
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("FacebookAI/roberta-base", "12 layers, for 512 positions. A learned table of shape (514,"),
        ("distilbert/distilbert-base-uncased", "6 layers, for 512 positions"),
        ("facebook/bart-large-cnn", "shape (1026, 1024)"),
        ("openai/whisper-tiny", "shape (448, 384)"),
        ("google/vit-base-patch16-224", "The 14 × 14 patches"),
    ],
)
def test_files_from_the_hub(name, words):
    assert words in " ".join(repr(read_config(name)).split())
