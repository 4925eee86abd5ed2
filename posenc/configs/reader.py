"""From a config to a Scheme: exact for a listed family, and otherwise as far as the file goes."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from .._core.pytorch import never_compiled
from . import classics
from .families import Family, measured
from .keys import Keys, Unmeasured, about_position, listed, show, table
from .layers import Layer
from .rotations import stretched_length
from .scheme import Scheme
from .source import settings_from
from .stacking import read_layers
from .unlisted import as_stated, is_a_config

WRAPPED = (
    "This is the text model. An image encoder or a sound encoder has positions of its own, and "
    "the tokens of one image may see each other both ways; neither is described here."
)


@never_compiled
def read_config(source: Any) -> Scheme:
    """How a model encodes position.

    `source` is a config.json, its folder, its text, a dict, a transformers config or a hub name.
    """
    outer = settings_from(source)
    if not is_a_config(outer):
        raise ValueError(
            "this is no model's config: it names no family by model_type, and no sizes, among the "
            f"keys {show(list(outer))}; pass the model's config.json, whole"
        )
    try:
        inner = _text_config(outer)
        family = _family(inner.get("model_type"), _own_code(outer, inner))
        scheme = read_as(family, inner)
    except Unmeasured as reason:
        return as_stated(outer, str(reason))
    notes = [] if inner is outer else [WRAPPED]
    if outside := {k: v for k, v in about_position(outer).items() if inner.get(k) != v}:
        notes.append(f"Outside the text model's config, and so not read: {listed(outside)}.")
    return replace(scheme, notes=(*scheme.notes, *notes))


def read_as(family: Family, given: Mapping[str, Any]) -> Scheme:
    _keep_to(family.only, given, family.name)
    keys = Keys(given, family.defaults, family.spellings)
    layers = read_layers(family, keys)
    longest = _longest(keys, layers)
    if family.instead.isidentifier():
        longest, instead = getattr(classics, family.instead)(keys, longest)
    else:
        instead = _filled(family.instead, keys.whole)
    return Scheme(family.name, layers, longest, instead, tuple(_notes(family, keys, layers)))


def _keep_to(only: Mapping[str, Any], given: Mapping[str, Any], name: str) -> None:
    for key, allowed in only.items():
        if key in given and given[key] not in allowed:
            raise Unmeasured(f"{name} was not reproduced with {key}={show(given[key])}.")


def _text_config(outer: Mapping[str, Any]) -> Mapping[str, Any]:
    wrapper = measured()["wrappers"].get(str(outer.get("model_type")))
    if wrapper is None:
        return outer
    inner, usual = table("text_config", outer.get("text_config")), wrapper["text_config"]
    _keep_to(wrapper.get("only", {}), inner or outer, outer["model_type"])
    if not wrapper["any_text"]:  # older files keep the text model's keys at the top
        return {**(inner or {**usual, **outer}), "model_type": usual["model_type"]}
    if not inner and "num_hidden_layers" in outer:
        raise Unmeasured("It has no text_config, so it was not written for transformers' code.")
    text = {"model_type": usual["model_type"], **(inner or usual)}
    if text["model_type"] == "mistral":  # only at the top of a file do layer_types count for it
        _keep_to({"layer_types": [None]}, text, outer["model_type"])
    return text


def _own_code(*configs: Mapping[str, Any]) -> list[str]:
    """The classes that come with the model. A tokenizer's code has no say in position."""
    entries = [item for c in configs for item in table("auto_map", c.get("auto_map")).items()]
    models = [str(name) for role, name in entries if "AutoModel" in str(role)]
    return models or [str(name) for role, name in entries if role == "AutoConfig"]


def _family(model_type: Any, own_code: list[str]) -> Family:
    entry = measured()["families"].get(str(model_type))
    if own_code:
        return _adopted(entry, own_code)
    if entry:
        return Family(**entry)
    if model_type is None:
        raise Unmeasured("The file has no model_type, so it does not say whose code runs it.")
    raise Unmeasured(f"posenc has not measured the family {show(model_type)}.")


def _adopted(entry: dict[str, Any] | None, own_code: list[str]) -> Family:
    """A model's own code may do anything, unless it is the file that transformers took over."""
    runs = f"this model runs its own code, {show(own_code[0])}, which posenc has not read."
    files = {name.rpartition("--")[2].partition(".")[0] for name in own_code}
    if entry is None:
        raise Unmeasured(f"By its auto_map, {runs}")
    family = Family(**entry)
    name = f"transformers' {family.name}"
    if files != {family.first_code}:
        raise Unmeasured(f"By its auto_map, {runs} To ask about {name}, take auto_map out.")
    caution = f"With trust_remote_code=True, {runs} This describes what runs without that."
    return replace(family, name=name, notes={"model_type": caution, **family.notes})


def _longest(keys: Keys, layers: tuple[Layer, ...]) -> int | None:
    if keys["max_position_embeddings"] is None and not keys.defaults["max_position_embeddings"]:
        return None
    stretched = [stretched_length(layer.rotation) for layer in layers if layer.rotation]
    return max([keys.whole("max_position_embeddings"), *stretched])


def _notes(family: Family, keys: Keys, layers: tuple[Layer, ...]) -> Iterator[str]:
    for key, note in family.notes.items():
        if key in ("", "model_type") or keys[key]:
            yield _filled(note, lambda name: show(keys[name]))
    if keys.stood_in:
        yield f"Not set in the file, so the family's default stands in: {listed(keys.stood_in)}."
    unused = keys.unused | {k: v for k, v in keys.ignored().items() if k not in family.only}
    if keys.given.get("sliding_window") and not any(layer.window for layer in layers):
        unused["sliding_window"] = keys.given["sliding_window"]
    ignores_head_dim = "head_dim" not in keys.defaults and "qk_rope_head_dim" not in keys.defaults
    if ignores_head_dim and keys.given.get("head_dim") not in (None, layers[0].head_dim):
        unused["head_dim"] = keys.given["head_dim"]
    if unused:
        yield f"transformers ignores these, and so does posenc: {listed(unused)}."


def _filled(words: str, value_of: Callable[[str], object]) -> str:
    return re.sub(r"{(\w+)}", lambda key: str(value_of(key[1])), words)
