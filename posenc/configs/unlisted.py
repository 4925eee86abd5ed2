"""A config that posenc cannot read exactly: what the file states, and what it leaves to code."""

import re
from collections.abc import Mapping
from typing import Any

from .keys import ABOUT_POSITION, show
from .layers import UnknownLayer
from .scheme import Scheme
from .stacking import MAX_LAYERS

# What a key is about, by the names that files have for it. The first that matches holds.
TOPICS = {
    "layers": r"^(num_(hidden_)?|n_|encoder_)layers?$",
    "width": r"^(hidden_size|d_model|n_embd|dim)$",
    "heads": r"^(num_(attention_)?|n_|encoder_attention_)heads?$",
    "head": r"^((qk_nope_)?head_dim|kv_channels)$",
    "length": r"^(max_position_embeddings|n_positions|(max_)?seq(uence)?_len(gth)?)$",
    "base": r"theta|(rope|rotary).*base",
    "turning": r"rotary_(dim|pct|factor|emb_frac)|rope_head_dim",
    "stretch": r"rope.*(scal|ratio|parameters)|scaled_rope|ntk|original_max",
    "windows": r"window|sliding|local_att|attention_chunk",
    "order": r"^layers?_(block_)?type|override_pattern|attn_layer|attention_interval|compress_rat",
    "also": ABOUT_POSITION.pattern + "|nope",
}
SIZES = ("layers", "width", "heads")
TEXT_MODEL = ("text_config", "language_config", "llm_config")
LEFT_TO_CODE = (
    "Only the model's code can tell whether it goes by these keys, and what it puts for those "
    "left out. If it has RoPE, the code also fixes the layout, the direction, which channels and "
    "layers turn, and the scale of the scores."
)
MEASURE = (
    "To measure that code, pass its rotation to posenc.diagnose.rope(turn, head_dim), or its "
    "table of positions to posenc.diagnose.table(table)."
)


def is_a_config(settings: Mapping[str, Any]) -> bool:
    """Meta's params.json has no model_type, and sentence-transformers' own settings have one."""
    if isinstance(settings.get("model_type"), str) and "__version__" not in settings:
        return True
    return "architectures" in settings or len(_by_topic(settings).keys() & SIZES) > 1


def as_stated(outer: Mapping[str, Any], reason: str) -> Scheme:
    inner = next((key for key in TEXT_MODEL if isinstance(outer.get(key), Mapping)), None)
    stated = _by_topic({**outer, **outer[inner]} if inner else outer)
    notes = [LEFT_TO_CODE, MEASURE]
    if inner:
        notes.insert(0, f"These keys are from {inner}. Passed alone, that may be read exactly.")
    name = show(str(outer["model_type"]))[1:-1] if outer.get("model_type") else "This model"
    count = min(_whole(stated.get("layers", {})) or 1, MAX_LAYERS)
    layers = tuple(UnknownLayer(f"{name} is not read exactly. {reason}") for _ in range(count))
    longest = _whole(stated.get("length", {}))
    return Scheme(name, layers, longest, reason, tuple(notes), exact=False, stated=stated)


def _by_topic(settings: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    flat = {str(key): value for key, value in settings.items()}
    for name in "attn_config", "linear_attn_config", "rope_parameters", "rope_scaling":
        if isinstance(flat.get(name), Mapping):
            flat |= {f"{name}.{key}": value for key, value in flat.pop(name).items()}
    found: dict[str, dict[str, Any]] = {topic: {} for topic in TOPICS}
    for key, value in flat.items():
        topic = next((topic for topic in TOPICS if re.search(TOPICS[topic], key[:200])), None)
        if topic and value is not None:
            found[topic][key] = value
    return {topic: keys for topic, keys in found.items() if keys}


def _whole(values: Mapping[str, Any]) -> int | None:
    return next((v for v in values.values() if type(v) is int and 0 < v < 2**53), None)
