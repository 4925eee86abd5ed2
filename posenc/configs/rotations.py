"""A layer's Rotation, from the RoPE dict and the keys that stand outside it.

Each step pops what it uses from `given`, the dict, so that what is left over can be named.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .._core import validation as valid
from ..encoders.axes import share_out
from ..encoders.scaling import KEYS, TRAINED, kind_of
from .families import SLIDING, Family
from .keys import Keys, Unmeasured, show, table
from .layers import Rotation

SHARE = "partial_rotary_factor"


def read_rotation(family: Family, keys: Keys, kind: str, head_dim: int) -> Rotation | None:
    if (given := _rope_dict(family, keys, kind)) is None:
        return None
    if given.get("rope_theta", keys["rope_theta"]) is None:
        raise Unmeasured("Its rope_theta is null, which some families take to mean no RoPE.")
    sections = _sections(family, keys, given)
    scaling = _scaling(family, keys, given)
    is_local = kind == SLIDING and keys["local_rope_theta"] is not None
    base = _inner_or_outer(
        keys, given, "rope_theta", "local_rope_theta" if is_local else "rope_theta"
    )
    width = _width(keys, given, head_dim, partial=SHARE not in scaling)
    _name_what_is_left(family, keys, kind, given)

    first = head_dim - width if "qk_rope_head_dim" in keys.defaults else 0
    layout = family.layout
    if "rope_interleave" in keys.defaults:
        layout = "interleaved" if keys.flag("rope_interleave") else "split"
    longest = keys.whole("max_position_embeddings")
    rotation = Rotation(layout, base, width, scaling, longest, first, direction=family.direction)
    rotation.frequencies()  # so that a bad value is refused now
    if sections is None:
        return rotation
    try:
        share_out(width // 2, sections, family.axes == "turns")
    except ValueError as error:
        raise Unmeasured(f"Its mrope_section does not fit its heads: {error}.") from None
    return replace(rotation, sections=sections, interleave_axes=family.axes == "turns")


def stretched_length(how: Rotation) -> int:
    """The length that the scaling is meant to reach.

    A config may leave max_position_embeddings at the length of training, as Qwen's advice does.
    """
    kind, factor = how.scaling["rope_type"], how.scaling.get("factor") or 1
    trained = how.scaling.get(TRAINED) or how.max_positions
    factor_is_of_length = kind in ("yarn", "dynamic")
    left_as_trained = kind in ("llama3", "longrope") and how.max_positions <= trained
    if factor_is_of_length or left_as_trained:
        return round(min(factor * trained, valid.MAX_POSITION))
    return how.max_positions


def _rope_dict(family: Family, keys: Keys, kind: str) -> dict[str, Any] | None:
    """New files call it rope_parameters, and may have one for each kind of layer, or a null."""
    old = keys.table("rope_scaling")
    new = keys.table("rope_parameters")
    if keys.given.get("rope_parameters") is None:
        new = keys.defaults.get("rope_parameters") or {}
        if any(new.values()) and not old:
            keys.stood_in["rope_parameters"] = new
    if family.scaled_kinds is None:
        if old and new != old and keys.given.get("rope_parameters") is not None:
            keys.unused["rope_parameters"] = new
        if any(isinstance(value, Mapping) for value in (old or new).values()):
            raise Unmeasured(f"It has several RoPEs, and {family.name} was measured with one.")
        return dict(old or new)

    if not all(value is None or isinstance(value, Mapping) for value in new.values()):
        raise Unmeasured(f"It has one RoPE, and {family.name} has one for each kind of layer.")
    if kind in new and new[kind] is None and "local_rope_theta" not in keys.defaults:
        return None  # a family with a key for each base would fill it in from those
    own = dict(table(f"rope_parameters[{kind!r}]", new.get(kind)))
    if old and kind in family.scaled_kinds:
        own |= {**old, "rope_type": _kind_of(family, old)}
    return own


def _sections(family: Family, keys: Keys, given: dict[str, Any]) -> tuple[int, ...] | None:
    if not family.axes:
        return None
    if given.get("mrope_interleaved") == (family.axes == "turns"):
        del given["mrope_interleaved"]
    if (given.get("rope_type") or given.get("type")) == "mrope":
        given["rope_type"] = "default"
    if (sections := given.pop("mrope_section", None)) is None:
        sections = keys.stood_in["mrope_section"] = keys["mrope_section"]
    if not isinstance(sections, list | tuple) or len(sections) != 3:
        raise ValueError(f"mrope_section must be a list of 3 counts, got {show(sections)}")
    return tuple(Keys({}, {"mrope_section": n}).whole("mrope_section", 0) for n in sections)


def _kind_of(family: Family, given: Mapping[str, Any]) -> str:
    named = given.get("rope_type") or given.get("type")
    if named is None and given.get("factor") is not None:
        raise Unmeasured("Its RoPE has a factor, but no rope_type to say what for.")
    if named not in (None, "su", *KEYS) or kind_of(given) not in family.only.get("rope_type", KEYS):
        raise Unmeasured(f"{family.name} was not reproduced with the scaling {show(named)}.")
    return kind_of(given)


def _scaling(family: Family, keys: Keys, given: dict[str, Any]) -> dict[str, Any]:
    name, by_kind = _kind_of(family, given), family.scaled_kinds is not None
    if name == "default":
        return {"rope_type": name}
    scaling: dict[str, Any] = {"rope_type": name}
    scaling |= {key: given.pop(key) for key in KEYS[name] if key in given}
    if name == "proportional":
        # This type goes by a share even in a family that otherwise turns whole heads.
        sharing = keys if SHARE in keys.defaults else Keys(keys.given, {SHARE: 1})
        scaling[SHARE] = _inner_or_outer(sharing, given, SHARE, SHARE)
    if by_kind and scaling.get("truncate") is False:  # transformers misses it there
        given["truncate"] = scaling.pop("truncate")
    # Unlike the base, this key wins from outside the dict.
    if TRAINED in KEYS[name] and not by_kind and keys[TRAINED] is not None:
        if scaling.get(TRAINED) not in (None, keys[TRAINED]):
            given[TRAINED] = scaling[TRAINED]
        scaling[TRAINED] = keys.whole(TRAINED)
    return scaling


def _width(keys: Keys, given: dict[str, Any], head_dim: int, partial: bool) -> int:
    width = head_dim  # unless `partial`, as proportional RoPE spans the whole head
    if "qk_rope_head_dim" in keys.defaults:
        width = keys.whole("qk_rope_head_dim", 0)
        if given.pop(SHARE, None) not in (None, 1, width / max(head_dim, 1)):
            raise Unmeasured(f"Its {SHARE} and its qk_rope_head_dim disagree.")
    elif partial and keys["rotary_dim"] and given.get(SHARE) is None and not keys.states(SHARE):
        width = keys.whole("rotary_dim")
    elif partial and SHARE in keys.defaults:
        # GPT-NeoX takes its share of a stated head_dim, although its heads are not that wide.
        stated = keys["head_dim"] is not None and "global_head_dim" not in keys.defaults
        whole = keys.whole("head_dim") if stated else head_dim
        width = int(whole * min(_inner_or_outer(keys, given, SHARE, SHARE), 2))  # no overflow
    elif not partial and keys.given.get("head_dim") not in (None, head_dim, keys["head_dim"]):
        raise Unmeasured("Its head_dim counts for its scaling alone, which was not reproduced.")
    if width % 2 or not 2 <= width <= head_dim:
        raise Unmeasured(f"It would turn {width} of a head's {head_dim} channels, not whole pairs.")
    return width


def _inner_or_outer(keys: Keys, given: dict[str, Any], inner: str, outer: str) -> float:
    """A number that may stand in the RoPE dict, where it wins, or outside it."""
    if (value := given.pop(inner, None)) is None:
        return keys.number(outer)
    if keys.states(outer) and keys[outer] not in (None, value):
        keys.unused[keys.name(outer)] = keys[outer]
    return valid.number(f"the config's {inner}", value, 0, strict=True)


def _name_what_is_left(family: Family, keys: Keys, kind: str, given: dict[str, Any]) -> None:
    for key, value in given.items():
        if value is None or key in ("rope_type", "type") or (key, value) == (SHARE, 1):
            continue
        if key in family.only:
            raise Unmeasured(f"{family.name} was not reproduced with {key}={show(value)}.")
        if str(key) in family.notes.get("", "").split():
            continue  # it has an effect, and that note tells it
        if key in keys.table("rope_scaling"):
            keys.unused[f"rope_scaling.{key}"] = value
        elif keys.states("rope_parameters"):
            place = "" if family.scaled_kinds is None else f".{kind}"
            keys.unused[f"rope_parameters{place}.{key}"] = value
