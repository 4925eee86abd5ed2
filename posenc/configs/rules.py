"""What cannot be said as data. A family's entry names the functions that it goes by."""

import math

from .._core import validation as valid
from .keys import Keys, Unmeasured, show

MAX_HEAD_DIM = 8192

# Which layers have full attention, and which have RoPE? `n` is the layer's number.


def every_layer(keys: Keys, n: int) -> bool:
    return True


def no_layer(keys: Keys, n: int) -> bool:
    return False


def last_of_each_group(keys: Keys, n: int) -> bool:
    return (n + 1) % keys.whole("period") == 0


def one_of_each_group(keys: Keys, n: int) -> bool:
    return n % keys.whole("period") == keys.whole("offset", 0)


def first_layers(keys: Keys, n: int) -> bool:
    return n < keys.whole("max_window_layers", 0)


def odd_and_late_layers(keys: Keys, n: int) -> bool:
    return n % 2 == 1 or not first_layers(keys, n)


def numbered_layers(keys: Keys, n: int) -> bool:
    return n in (keys.row("layer_numbers") or [])


def numbered_layers_or_all(keys: Keys, n: int) -> bool:
    return keys["layer_numbers"] is None or numbered_layers(keys, n)


def unnumbered_layers(keys: Keys, n: int) -> bool:
    return not numbered_layers(keys, n)


def marked_layers(keys: Keys, n: int) -> bool:
    """Despite its name, no_rope_layers has 1 for a layer that has RoPE."""
    if marks := keys.row("no_rope_layers", n + 1):
        return bool(valid.integer("the config's no_rope_layers", marks[n], 0, 1))
    return (n + 1) % keys.whole("no_rope_layer_interval") != 0


def unmarked_layers(keys: Keys, n: int) -> bool:
    return not marked_layers(keys, n)


def layers_if_asked(keys: Keys, n: int) -> bool:
    return bool(keys["position_embedding_type"] == "rope")


def only_as_listed(keys: Keys, n: int) -> bool:
    raise Unmeasured("It has no layer_types, and no other way to order its layers was measured.")


# How wide is a head?


def equal_head(keys: Keys) -> int:
    width = keys.whole("hidden_size") // keys.whole("num_attention_heads")
    return valid.integer("the config's hidden_size / num_attention_heads", width, 1, MAX_HEAD_DIM)


def stated_head(keys: Keys) -> int:
    return equal_head(keys) if keys["head_dim"] is None else keys.whole("head_dim", 1, MAX_HEAD_DIM)


def latent_head(keys: Keys) -> int:
    """Channels that stand still, and then channels that turn."""
    still = keys.whole("qk_nope_head_dim", 0, MAX_HEAD_DIM)
    return still + keys.whole("qk_rope_head_dim", 0, MAX_HEAD_DIM)


# How far does a window reach? In a layer that looks both ways, this counts one side.


def stated_reach(keys: Keys) -> int | None:
    return keys.whole("sliding_window") if keys["sliding_window"] else None


def halved_reach(keys: Keys) -> int | None:
    """Gemma 3 shares its window between the two sides."""
    reach = stated_reach(keys)
    return reach // 2 if reach and keys.flag("use_bidirectional_attention") else reach


def halved_reach_and_one(keys: Keys) -> int | None:
    reach = stated_reach(keys)
    return reach // 2 + 1 if reach and keys["use_bidirectional_attention"] == "all" else reach


def local_reach(keys: Keys) -> int | None:
    """ModernBERT's local_attention counts both sides."""
    return stated_reach(keys) or keys.whole("local_attention") // 2


# What multiplies the scores of layer `n`?


def usual_scale(keys: Keys, n: int, head_dim: int) -> float:
    return 1 / math.sqrt(head_dim)


def no_scale(keys: Keys, n: int, head_dim: int) -> float:
    return 1.0


def scale_of_another_width(keys: Keys, n: int, head_dim: int) -> float:
    return 1 / math.sqrt(keys.number("query_pre_attn_scalar"))


def stated_scale(keys: Keys, n: int, head_dim: int) -> float:
    is_stated = keys["attention_multiplier"] is not None
    return keys.number("attention_multiplier") if is_stated else usual_scale(keys, n, head_dim)


def stretched_scale(keys: Keys, n: int, head_dim: int) -> float:
    """DeepSeek puts YaRN's gain here, where it reaches the still channels too."""
    rope = keys.inside("rope_scaling" if keys["rope_scaling"] else "rope_parameters")
    gain = 1.0
    if (rope["rope_type"] or rope["type"]) not in (None, "default") and rope["mscale_all_dim"]:
        gain += 0.1 * rope.number("mscale_all_dim") * math.log(max(rope.number("factor"), 1))
    return gain * gain / math.sqrt(head_dim)


def gpt2_scale(keys: Keys, n: int, head_dim: int) -> float:
    scale = usual_scale(keys, n, head_dim) if keys.flag("scale_attn_weights") else 1.0
    return scale / (n + 1) if keys.flag("scale_attn_by_inverse_layer_idx") else scale


def mpt_scale(keys: Keys, n: int, head_dim: int) -> float:
    inner = keys.inside("attn_config", softmax_scale=usual_scale(keys, n, head_dim))
    return inner.number("softmax_scale")


def deberta_scale(keys: Keys, n: int, head_dim: int) -> float:
    """A score is a sum of up to three products."""
    return 1 / math.sqrt(head_dim * (1 + len(deberta_terms(keys))))


def deberta_terms(keys: Keys) -> list[str]:
    """From "p2c|c2p", or from a list."""
    return [term for term in ("c2p", "p2c") if term in show(keys["pos_att_type"]).lower()]
