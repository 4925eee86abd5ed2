"""Config files for tiny models: in old and new spellings, with keys left out and keys astray."""

import random
import re
from collections.abc import Iterator
from itertools import cycle, islice
from typing import Any

from posenc.encoders.scaling import KEYS, TRAINED

from .code import Code, Settings, loaded

SHARE = "partial_rotary_factor"
# Sizes that have no bearing on position. The first pattern that a key matches sets it.
SMALL = {
    r"vocab_size": 16,
    r"(pad|bos|eos|sep|cls|mask)_token_id": 0,
    r"n_group|topk_group|n_groups|num_(limited|expert)_groups|mamba_expand": 1,
    r"shared_experts?$|(?<!index_)top_?k$|^moe_k$|experts_per_tok": 1,
    r"experts$": 2,
    r"intermediate|ffn_(hidden|dim)|_ff_dim|lora_rank|^n_inner|hidden_size_per|laurel|dt_rank": 8,
    r"mamba_d_ssm|lru_width": 16,
    r"mamba_(n|num)_heads|linear_num_\w*heads|index_n_heads": 2,
    r"mamba_(d_state|chunk_size)|(linear_\w*|v_)head_dim": 8,
    r"index_head_dim": 64,
    r"num_kv_shared_layers|num_nextn|num_mtp": 0,
}
# The keys that posenc knows. A family whose code names one has it in half of its files.
CHOICES: dict[str, list[Any]] = {
    "head_dim": [16, 24, 32, None],
    "global_head_dim": [16, 24],
    "rope_theta": [50.0, 3e4],
    "rotary_emb_base": [300],
    "rope_local_base_freq": [70],
    "global_rope_theta": [900.0],
    "local_rope_theta": [70.0],
    SHARE: [0.5, 0.75, 1.0],
    "rotary_pct": [0.5, 0.75, 1.0],
    "rotary_dim": [4, 8],
    "rope_interleave": [True, False],
    TRAINED: [12, 100],
    "position_embedding_type": ["rope", "rope", "nope"],
    "sliding_window": [3, 4, 6, 3, 4, 6, None],
    "attention_window_size": [3, 4],
    "attention_chunk_size": [4, 5, None],
    "local_attention": [4, 7],
    "use_sliding_window": [True, True, False],
    "max_window_layers": [0, 2, 3],
    "sliding_window_pattern": [2, 3],
    "global_attn_every_n_layers": [2, 3],
    "global_attention_every_n_layers": [2, 3],
    "full_attention_interval": [2, 3],
    "layer_group_size": [2, 3],
    "attn_layer_period": [2, 3],
    "attn_layer_offset": [0, 1],
    "attn_layer_indices": [[1, 2], [0, 3]],
    "full_attn_idxs": [[1, 2], [0, 3]],
    "cross_attention_layers": [[1], [1, 3]],
    "no_rope_layer_interval": [2, 3],
    "query_pre_attn_scalar": [5],
    "attention_multiplier": [0.3],
    "use_bidirectional_attention": [True, False, "all", "vision"],
    "is_causal": [False, True],
}
LAYER_LISTS = ("layer_types", "no_rope_layers")
SIZES = ("hidden_size", "num_attention_heads", "num_hidden_layers", "max_position_embeddings")
LATENT = ("qk_nope_head_dim", "qk_rope_head_dim")
# What the notes of an entry tell of, and its scores leave out. It is switched off to measure them.
NOTED: dict[str, Settings] = {
    "llama4_text": {"use_qk_norm": False, "attn_temperature_tuning": False}
}
NEVER_MATTERS = re.compile(
    r"dropout|pdrop|eps|token|init|_act|activation|bias$|^tie_|cache|router|expert|moe|loss|"
    r"^mlp_|^index|^mamba|^linear_|classifier|softcapping|pretraining|num_key_value_heads"
)


def smallest(code: Code, width: int = 16, layers: int = 4) -> Settings:
    settings: Settings = {"model_type": code.model_type}
    for key, default in code.fields.items():
        small = next((size for name, size in SMALL.items() if re.search(name, key)), None)
        needed = default is None and re.search("expert|n_group|topk_group|moe_inter", key)
        if small is not None and (needed or type(default) in (int, list, tuple)):
            settings[key] = small
    sizes = dict(zip(SIZES, (2 * width, 2, layers, 160), strict=True))
    if "num_key_value_heads" in code.fields:
        sizes["num_key_value_heads"] = 2
    if "qk_rope_head_dim" in code.fields:
        sizes |= dict(zip(LATENT, (width // 2, 16), strict=True))
    elif code.fields.get(code.names("head_dim")[-1]):
        sizes["head_dim"] = width
    if code.fields.get("rotary_dim"):
        sizes["rotary_dim"] = 8
    if "mamba_d_head" in code.fields:
        sizes["mamba_d_head"] = "auto"
    settings |= {code.names(key)[-1]: size for key, size in sizes.items()}
    return settings | NOTED.get(code.model_type, {})


def random_settings(code: Code, seed: int, others: list[Settings]) -> Settings:
    """`others` are changes to this family's own keys, of which a few are made too."""
    rng = random.Random(f"{code.model_type} {seed}")
    layers = rng.choice([4, 7])
    settings = smallest(code, rng.choice([16, 24, 32]), layers)
    settings[code.names("max_position_embeddings")[-1]] = rng.choice([16, 160])
    some = rng.choice([code.kinds, code.kinds, code.kinds[:1]])
    lists: dict[str, list[Any]] = {
        "layer_types": [[rng.choice(some) for _ in range(layers)]],
        "no_rope_layers": [[rng.randrange(2) for _ in range(layers)]],
    }
    for key, values in (CHOICES | lists).items():
        if rng.random() < _chance(code, key):
            settings[key] = rng.choice(values)
    if settings.get("use_bidirectional_attention") and settings.get("is_causal"):
        del settings["is_causal"]  # transformers' back ends would settle that in different ways
    for change in others:
        if rng.random() < 0.2:
            settings |= change
    return settings | _random_rope(code, rng, settings)


def _chance(code: Code, key: str) -> float:
    if key in ("is_causal", TRAINED, SHARE) and key not in code.fields:
        return 0.2
    if key in ("sliding_window", "use_sliding_window") and code.mentions(key):
        return 0.8
    return 0.5 if code.mentions(key) or key == "rope_theta" else 0.05


def _random_rope(code: Code, rng: random.Random, settings: Settings) -> Settings:
    try:
        config = loaded(settings)
        width = getattr(config, "qk_rope_head_dim", None) or getattr(config, "head_dim", None)
        share = config.rope_parameters.get(SHARE, 1) if "qk_rope_head_dim" not in settings else 1
    except Exception:  # transformers has no RoPE dict for this, or refuses it
        config, width, share = None, None, 1
    pairs = int((width or getattr(config, "hidden_size", 32) // 2) * share) // 2
    if code.rope_by_kind and rng.random() < 0.6:
        each = {kind: _random_dict(code, rng, pairs, "rope_type") for kind in code.kinds}
        return {"rope_parameters": each}
    if rng.random() < 0.25 and not code.mentions("mrope_section"):
        return {}
    # For a RoPE of each kind, transformers skips a rope_scaling that says "type". posenc does not.
    spelling = "rope_type" if code.rope_by_kind else rng.choice(["type", "rope_type"])
    name = "rope_scaling" if code.rope_by_kind else rng.choice(["rope_scaling", "rope_parameters"])
    return {name: _random_dict(code, rng, pairs, spelling)}


def _random_dict(code: Code, rng: random.Random, pairs: int, spelling: str) -> Settings:
    kind = rng.choice(["default", "yarn", *KEYS] if not code.mentions("su") else ["longrope"])
    rope: Settings = {spelling: kind}
    if kind != "default":
        rope["factor"] = rng.choice([2.0, 7.5])
    if TRAINED in KEYS[kind]:
        rope[TRAINED] = rng.choice([8, 40])
    if kind == "yarn":
        extra = {"beta_fast": 4.0, "truncate": False, "mscale": 0.7, "mscale_all_dim": 1.3}
        rope |= {key: value for key, value in extra.items() if rng.random() < 0.6}
    elif kind == "llama3":
        rope |= {"low_freq_factor": 1.0, "high_freq_factor": 4.0}
    elif kind == "longrope":
        rope |= {f"{n}_factor": [rng.randint(10, 90) / 10 for _ in range(pairs)] for n in LISTS}
    elif kind == "proportional" or rng.random() < 0.15:
        rope[SHARE] = rng.choice([0.25, 0.5, 1.0])
    if rng.random() < (0.8 if code.rope_by_kind else 0.3):
        rope["rope_theta"] = rng.choice([60.0, 800.0])
    if code.mentions("mrope_section"):
        rope["mrope_section"] = rng.choice([[abs(pairs - 3), 2, 1], [abs(pairs - 2), 1, 1]])
    if code.mentions("llama_4_scaling_beta"):  # as in NOTED
        rope = {TRAINED: 40, **rope, "llama_4_scaling_beta": 0.0}
    return rope


LISTS = ("short", "long")


def one_key_at_a_time(code: Code, start: Settings) -> Iterator[Settings]:
    """Chance may never give a key a model that runs. So each value of each is tried in turn."""
    layers = start[code.names("num_hidden_layers")[-1]]
    starts = [start]
    if code.mentions("layer_types"):
        for kinds in code.kinds[:1], code.kinds[::-1]:
            starts.append(start | {"layer_types": list(islice(cycle(kinds), layers))})
    for settings in starts:
        yield settings
        for key in filter(code.mentions, CHOICES):
            yield {name: value for name, value in settings.items() if name != key}
            values = {repr(value): value for value in CHOICES[key]}.values()
            yield from (settings | {key: value} for value in values)


def own_keys(code: Code) -> list[str]:
    """The keys that this family's code reads, and that posenc does not know."""
    known = {*CHOICES, *LAYER_LISTS, *smallest(code), "rope_parameters", "rope_scaling"}
    known |= {name for key in known for name in code.names(key)}
    keys = {*code.fields, *code.keys_in_passing()} - known
    return sorted(key for key in keys if not NEVER_MATTERS.search(key) and key[0] != "_")


def other_values(code: Code, key: str) -> Iterator[Any]:
    """Values to try for such a key, to see whether it has a say in position."""
    default, written = code.fields.get(key), code.types.get(key, "int")
    if default is not None and "None" in written:
        yield None
    if isinstance(default, bool) or "bool" in written:
        yield not default
    elif "Literal" in written:
        yield from set(re.findall(r"'(\w+)'", written)) - {default}
    elif "list" in written or "dict" in written:
        return
    elif isinstance(default, float) or "float" in written:
        yield 0.37
    elif "int" in written:
        yield 2 if default == 3 else 3
