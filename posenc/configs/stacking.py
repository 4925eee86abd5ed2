"""A model's layers, from its config's keys and its family's entry."""

import functools

from . import rules
from .families import CHUNKED, FULL, SLIDING, Family
from .keys import Keys, Unmeasured, about_position, show
from .layers import Layer, Rotation
from .rotations import read_rotation

MAX_LAYERS = 1024
OLD_NAMES = {"attention": FULL, "mamba": "linear_attention"}
OLD_NAMES["deepseek_sparse_attention"] = "indexed_attention"
NO_ATTENTION = {
    "linear_attention": "a recurrent layer",
    "conv": "a convolution over the last few tokens",
    "cross_attention": "a layer that looks at images",
}


def read_layers(family: Family, keys: Keys) -> tuple[Layer, ...]:
    @functools.cache  # many layers share one
    def rotation_of(kind: str, head_dim: int) -> Rotation | None:
        return read_rotation(family, keys, kind, head_dim)

    layers = []
    for n, kind in enumerate(_kinds(family, keys)):
        head_dim = _own_head_dim(keys, n, kind) or getattr(rules, family.head)(keys)
        if kind in NO_ATTENTION:
            layers.append(Layer(head_dim, None, 0.0, no_attention=NO_ATTENTION[kind]))
            continue
        reach = getattr(rules, family.reach)(keys) if kind in (SLIDING, CHUNKED) else None
        chunked = kind == CHUNKED and reach is not None
        causal = _is_causal(keys) or chunked  # chunks ignore is_causal
        window = reach if causal or reach is None else reach + 1 + reach
        rotation = rotation_of(kind, head_dim) if _turns(family, keys, n, window) else None
        scale = getattr(rules, family.scale)(keys, n, head_dim)
        layers.append(Layer(head_dim, rotation, scale, window, causal, chunked))
    return tuple(layers)


def _kinds(family: Family, keys: Keys) -> list[str]:
    count = keys.whole("num_hidden_layers", 1, MAX_LAYERS)
    full, other = family.kinds
    if stated := keys.row("layer_types", count):
        kinds = [OLD_NAMES.get(str(kind), kind) for kind in stated[:count]]
    elif "use_sliding_window" in keys.defaults and not keys.flag("use_sliding_window"):
        kinds = [full for _ in range(count)]
    else:
        is_full = getattr(rules, family.full)
        kinds = [full if is_full(keys, n) else other for n in range(count)]
    for kind in kinds:
        if kind not in (full, other):
            raise Unmeasured(f"It has a layer of the type {show(kind)}, which was not measured.")
    if family.ends_full:
        kinds[-1] = full
    return kinds


def _turns(family: Family, keys: Keys, n: int, window: int | None) -> bool:
    if family.turns == "windowed_layers":
        return window is not None
    if family.turns == "windowed_layers_or_all":
        return window is not None or keys["sliding_window"] is None
    return bool(getattr(rules, family.turns)(keys, n))


def _is_causal(keys: Keys) -> bool:
    if keys["use_bidirectional_attention"] in (True, "all"):
        return False
    if "is_decoder" in keys.defaults and not keys.flag("is_decoder"):
        return False
    return keys.flag("is_causal")


def _own_head_dim(keys: Keys, n: int, kind: str) -> int | None:
    """Gemma 4 widens its global heads: by one key in older files, and layer by layer in newer."""
    if "global_head_dim" not in keys.defaults:
        if keys.given.get("per_layer_config"):
            raise Unmeasured("It has a per_layer_config, which was not measured in this family.")
        return None
    if not keys.states("per_layer_config") and kind == FULL:
        return keys.whole("global_head_dim", 2, rules.MAX_HEAD_DIM)
    by_layer = keys.inside("per_layer_config")
    for number in by_layer.given:
        if str(number).lstrip("0") == str(n).lstrip("0"):  # it may have zeros in front
            own = by_layer.inside(number)
            if others := about_position(own.given):
                raise Unmeasured(f"Layer {n} has its own {show(others)}, which was not measured.")
            return own.whole("head_dim", 2, rules.MAX_HEAD_DIM) if own["head_dim"] else None
    return None
