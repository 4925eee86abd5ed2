"""Find the entry under which `read_config` reproduces a family's records."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from posenc.configs import Scheme
from posenc.configs.families import FULL, SLIDING, Family
from posenc.configs.keys import Unmeasured
from posenc.configs.reader import read_as
from posenc.encoders.scaling import TRAINED

from .code import Code, Settings, loaded, modeling
from .comparing import Record, differences
from .settings import CHOICES, LATENT, SHARE, SIZES

PERIODS = [key for key in CHOICES if key.endswith(("_pattern", "n_layers", "_period", "_size"))]
PERIODS = [key for key in PERIODS if "attention_" not in key[:10]] + ["full_attention_interval"]
ABSENT = object()


def read(family: Family, settings: Settings) -> Scheme | None:
    """None if the entry makes no claim about these settings."""
    with contextlib.suppress(Unmeasured):
        return read_as(family, settings)
    return None


def faults(family: Family, record: Record, settings: Settings | None = None) -> list[str] | None:
    try:
        scheme = read(family, settings or record.settings)
        return None if scheme is None else differences(scheme, record)
    except (TypeError, ValueError) as error:
        return [f"posenc refuses what transformers runs: {error}"]


def fitted(code: Code, family: Family, records: list[Record]) -> Family:
    """Change one thing at a time, for as long as that leaves fewer faults."""
    # No change may win back a claim that was withdrawn, or one on a latent head's stray share.
    if family.only or family.full == "only_as_listed" or family.head == "latent_head":
        records = [record for record in records if faults(family, record) is not None]
    least = _cost(family, records, float("inf"))
    improved = True
    while improved and least:
        improved = False
        # With the faults first, a change that does not mend them is soon seen to be no better.
        records = sorted(records, key=lambda record: faults(family, record) == [])
        for change in changes(code):
            if family.full == "only_as_listed" and "full" in change:
                continue  # no order fitted when that was chosen
            tried = changed(family, change)
            if tried != family and (cost := _cost(tried, records, least)) < least:
                family, least, improved = tried, cost, True
    return family


def _cost(family: Family, records: list[Record], limit: float) -> float:
    """To miss a layer, or a whole model, must cost more than to have all of it wrong."""
    cost = 0
    for record in records:
        found = faults(family, record)
        if found is None or "refuses" in "".join(found):
            cost += 40
        else:
            cost += sum(5 if fault.startswith("whether") else 1 for fault in found)
        if cost >= limit:
            break
    return cost


def changed(family: Family, change: Settings) -> Family:
    """In a change, a field of Family stands for itself, and any other key for (default, names)."""
    defaults, spellings, fields = dict(family.defaults), dict(family.spellings), {}
    for key, value in change.items():
        if key in Family.__dataclass_fields__:
            fields[key] = value
            continue
        defaults.pop(key, None)
        spellings.pop(key, None)
        if value is not ABSENT:
            defaults[key] = value[0]
            if value[1] != [key]:
                spellings[key] = value[1]
    return replace(family, defaults=defaults, spellings=spellings, **fields)


def key(code: Code, name: str, default: Any = None) -> tuple[Any, list[str]]:
    """The default that the config class declares for a key, and its names."""
    names = code.names(name)
    value = next((code.fields[each] for each in reversed(names) if each in code.fields), None)
    return default if value is None else value, names


def first_guess(code: Code) -> Family:
    guess: Settings = {name: key(code, name) for name in SIZES}
    guess |= {"is_causal": key(code, "is_causal", True), "kinds": code.kinds}
    if "qk_rope_head_dim" in code.fields:
        guess |= {name: key(code, name) for name in LATENT}
        guess |= {"head": "latent_head", "scale": "stretched_scale", "layout": "interleaved"}
    elif code.names("head_dim")[-1] in code.fields:
        guess["head_dim"] = key(code, "head_dim")
    for name in "sliding_window", "use_sliding_window", "layer_types", "rope_interleave":
        if name in code.fields:
            guess[name] = key(code, name)
    if code.mentions("global_head_dim"):
        widest = max(layer.head_dim for layer in code.usual.per_layer_config)
        guess |= {"global_head_dim": (widest, ["global_head_dim"])}
        guess["per_layer_config"] = key(code, "per_layer_config")
    return changed(Family(code.model_type, {}), guess | _its_rope(code))


def _its_rope(code: Code) -> Settings:
    if not code.rope:
        if "rotary_dim" not in code.fields:
            return {"turns": "no_layer"}
        return {"rotary_dim": key(code, "rotary_dim"), "rope_theta": (10000, [])}
    bare = _rope_under(code, {"rope_type": "default"})
    guess: Settings = {"rope_scaling": key(code, "rope_scaling"), TRAINED: key(code, TRAINED)}
    guess["rope_parameters"] = (_default_dict(code), ["rope_parameters"])
    guess["rope_theta"] = (bare[FULL].get("rope_theta") or 10000, ["rope_theta"])
    if code.mentions(SHARE) and "qk_rope_head_dim" not in code.fields:
        guess[SHARE] = (bare[FULL].get(SHARE, 1), [SHARE])
    if code.rope_by_kind:
        guess["scaled_kinds"] = []
    if code.mentions("mrope_section"):
        guess |= {"axes": "runs", "mrope_section": (_usual_sections(code), [])}
    return guess


def _rope_under(code: Code, rope: Settings) -> dict[str, Settings]:
    """What the config class makes of this RoPE dict, for each kind of layer."""
    kinds = (FULL, SLIDING)
    given = dict.fromkeys(kinds, rope) if code.rope_by_kind else rope
    try:
        made = loaded({"model_type": code.model_type, "rope_parameters": given}).rope_parameters
    except Exception:  # it needs more keys than that
        made = code.rope
    return {kind: made.get(kind) or made for kind in kinds}


def _default_dict(code: Code) -> Settings | None:
    """The RoPE dict that stands in for a missing one, less what keys outside it can set."""
    outside = {"rope_theta": 777.0, "rotary_emb_base": 777.0, "rope_local_base_freq": 777.0}
    outside |= {"global_rope_theta": 777.0, "local_rope_theta": 777.0}
    outside |= {SHARE: 0.75, "rotary_pct": 0.75, "max_position_embeddings": 7777}
    try:
        moved = loaded({"model_type": code.model_type, **outside}).rope_parameters
    except Exception:  # it does not take such keys
        moved = code.rope

    def own(usual: Settings | None, moved: Settings | None) -> Settings | None:
        if usual is None or moved is None:
            return None
        plain = {"rope_type": "default"}
        return {k: v for k, v in usual.items() if moved.get(k) == v and plain.get(k) != v}

    if not code.rope_by_kind:
        return own(code.rope, moved) or None
    return {kind: own(usual, moved.get(kind)) for kind, usual in sorted(code.rope.items())}


def _usual_sections(code: Code) -> list[int]:
    for name, kind in vars(modeling(code.config_class)).items():
        if name.endswith("RotaryEmbedding") and "Vision" not in name:
            with contextlib.suppress(AttributeError, TypeError):
                return list(kind(code.usual).mrope_section)
    return list(code.rope.get("mrope_section", []))


def changes(code: Code) -> Iterator[Settings]:
    """Each way in which a family may differ from a guess."""
    for layout in "split", "interleaved":
        for direction in "anticlockwise", "clockwise":
            for axes in ("runs", "turns") if code.mentions("mrope_section") else (None,):
                how = {"layout": layout, "direction": direction, "axes": axes}
                yield from (how, how | {"turns": "every_layer"})
    yield from _ropes(code)
    for scale in "usual_scale", "no_scale", "stretched_scale":
        yield {"scale": scale}
    yield from _with(code, "query_pre_attn_scalar", scale="scale_of_another_width")
    yield from _with(code, "attention_multiplier", scale="stated_scale")
    if "qk_rope_head_dim" not in code.fields:
        yield {"head": "stated_head", "head_dim": key(code, "head_dim")}
        yield {"head": "stated_head", "head_dim": ABSENT}
        yield {"head": "equal_head", "head_dim": key(code, "head_dim")}
    for causal in True, False:
        yield {"is_causal": (causal, ["is_causal"])}
        yield {"is_causal": (causal, [])}
    yield from _windows(code)
    yield from _patterns(code)
    yield from _turning(code)
    for name in "layer_types", "use_sliding_window", "rope_interleave", "rope_scaling", TRAINED:
        yield {name: key(code, name)}
        yield {name: ABSENT}


def _with(code: Code, name: str, default: Any = None, **more: Any) -> Iterator[Settings]:
    if code.mentions(name):
        yield {name: key(code, name, default), **more}


def _ropes(code: Code) -> Iterator[Settings]:
    if not code.rope:
        return
    bare = _rope_under(code, {"rope_type": "default"})
    base, local = (bare[kind].get("rope_theta") or 10000 for kind in (FULL, SLIDING))
    for name in "rope_theta", "rotary_emb_base", "global_rope_theta":
        if code.mentions(name):
            yield {"rope_theta": (base, [name])}
    yield {"rope_theta": (base, [])}
    if "qk_rope_head_dim" not in code.fields:
        yield {SHARE: ABSENT}
        for names in [SHARE], ["rotary_pct"], []:
            if names != ["rotary_pct"] or code.mentions("rotary_pct"):
                yield {SHARE: (bare[FULL].get(SHARE, 1), names)}
    yield from _with(code, "rotary_dim")
    if code.rope_by_kind:
        for names in ["rope_local_base_freq"], ["local_rope_theta"], []:
            if all(map(code.mentions, names)):
                yield {"local_rope_theta": (local, names)}
        for kinds in [], [FULL], [FULL, SLIDING]:
            yield {"scaled_kinds": kinds}


def _windows(code: Code) -> Iterator[Settings]:
    for name in "sliding_window", "attention_chunk_size", "attention_window_size":
        if code.mentions(name):
            yield {"sliding_window": key(code, name)}
    yield from _with(code, "local_attention", reach="local_reach", sliding_window=(None, []))
    yield from _with(
        code, "local_attention", reach="local_reach", sliding_window=(None, ["sliding_window"])
    )
    for reach in "stated_reach", "halved_reach", "halved_reach_and_one":
        yield from _with(code, "use_bidirectional_attention", reach=reach)


def _patterns(code: Code) -> Iterator[Settings]:
    unused = dict.fromkeys(["period", "offset", "max_window_layers", "layer_numbers"], ABSENT)
    for pattern in _rules_for_layers(code):
        for ends_full in (False, True) if "layer_types" in code.fields else (False,):
            yield unused | pattern | {"ends_full": ends_full}


def _rules_for_layers(code: Code) -> Iterator[Settings]:
    for rule in "every_layer", "no_layer":
        yield {"full": rule}
    for rule in "first_layers", "odd_and_late_layers":
        yield from _with(code, "max_window_layers", full=rule)
    for name in "attn_layer_indices", "full_attn_idxs", "cross_attention_layers":
        for rule in "numbered_layers_or_all", "numbered_layers", "unnumbered_layers":
            if name in code.fields:
                for default in None, getattr(code.usual, name):
                    yield {"full": rule, "layer_numbers": (default, [name])}
    for rule in "marked_layers", "unmarked_layers":
        yield from _marks(code, full=rule)
    for period in _periods(code):
        yield {"full": "last_of_each_group", "period": period}
        offset = key(code, "attn_layer_offset") if "attn_layer_offset" in code.fields else (0, [])
        yield {"full": "one_of_each_group", "period": period, "offset": offset}


def _periods(code: Code) -> Iterator[tuple[int, list[str]]]:
    usual = list(getattr(code.usual, "layer_types", None) or [])
    full = [n for n, kind in enumerate(usual) if kind == code.kinds[0]]
    if len(full) > 1:
        yield full[1] - full[0], []
        yield from ((full[1] - full[0], [name]) for name in PERIODS if code.mentions(name))


def _marks(code: Code, **more: Any) -> Iterator[Settings]:
    interval = key(code, "no_rope_layer_interval", 4)
    yield from _with(code, "no_rope_layers", no_rope_layer_interval=interval, **more)


def _turning(code: Code) -> Iterator[Settings]:
    for rule in "every_layer", "no_layer", "windowed_layers", "windowed_layers_or_all":
        yield {"turns": rule}
    yield from _marks(code, turns="marked_layers")
    yield from _with(code, "position_embedding_type", turns="layers_if_asked")
