"""Run a tiny random model twice, with its rotation on and off, and keep what attention gets."""

import contextlib
import functools
import inspect
import re
import sys
import zlib
from collections.abc import Iterator
from typing import Any
from unittest import mock

import numpy as np

from posenc.configs.stacking import NO_ATTENTION

from .code import Code, Settings, loaded, modeling, saved
from .comparing import SCORED, TOKENS, Attention, Record

MOST_PARAMETERS = 3_000_000
HARMLESS = ("position_ids", "cache_position", "s_aux", "indices")  # tensors given to attention
_calls: list[dict[str, Any]] = []


def recorded(settings: Settings, positions: Any = None) -> Record:
    """Raises whatever transformers raises, if it cannot build or run such a model."""
    config = loaded(settings)
    as_saved = saved(config)
    if positions is None:
        positions = _random_positions(settings)
    model = tiny_model(model_class(config), config)
    layers, traits = watch(model, model, positions)
    return Record(settings, positions, layers, as_saved, traits)


def _random_positions(settings: Settings) -> Any:
    rng = np.random.default_rng(zlib.crc32(repr(settings).encode()))
    if not Code(settings["model_type"]).mentions("mrope_section"):
        return rng.choice([0, 50]) + rng.choice([1, 3]) * np.arange(TOKENS)
    positions = rng.integers(0, 60, (3, TOKENS))
    positions[0, -1] = 60  # so that the scored tokens tell the length of the text
    return positions


def model_class(config: Any) -> Any:
    from transformers import MODEL_MAPPING, PreTrainedModel

    classes = [
        found
        for name, found in vars(modeling(type(config))).items()
        if inspect.isclass(found) and issubclass(found, PreTrainedModel)
        if found.config_class is type(config) and "PreTrained" not in name
    ]
    named = getattr(modeling(type(config)), type(config).__name__.replace("Config", "Model"), None)
    return named or (classes[0] if classes else MODEL_MAPPING[type(config)])


def build(kind: Any, config: Any) -> Any:
    from transformers import AttentionInterface, PreTrainedModel
    from transformers.masking_utils import AttentionMaskInterface, eager_mask

    AttentionInterface.register("record", _record)
    AttentionMaskInterface.register("record", eager_mask)
    with mock.patch.object(PreTrainedModel, "init_weights"):
        return kind._from_config(config, attn_implementation="record").eval()


def tiny_model(kind: Any, config: Any) -> Any:
    """Every weight is random: a norm whose weights were all 1 could come after RoPE unnoticed."""
    import torch

    with _refusing_a_large_model():
        model = build(kind, config)
    torch.manual_seed(0)
    for weights in model.parameters():
        weights.data.normal_(1 if weights.ndim == 1 else 0, 0.3)
    return model


@contextlib.contextmanager
def _refusing_a_large_model() -> Iterator[None]:
    from torch.nn.modules.module import register_module_parameter_registration_hook as on_each

    def check(module: Any, name: str, weights: Any) -> None:
        if weights is not None and weights.numel() > MOST_PARAMETERS:
            raise MemoryError(f"no small model could be made: {type(module).__name__} stays large")

    with on_each(check):
        yield


def watch(model: Any, text_model: Any, positions: Any) -> tuple[list[Attention], set[str]]:
    """With no `positions`, the model chooses its own."""
    turned = _run(model, positions)
    with _without_turning(modeling(type(text_model.config))):
        unturned = _run(model, None if positions is None else 0 * positions)
    kinds = getattr(text_model.config, "layer_types", None) or ["attention"]
    if not turned and not set(kinds) <= NO_ATTENTION.keys():
        raise LookupError("no layer called transformers' attention interface")
    names = {module: name for name, module in text_model.named_modules()}
    layers, traits = [], set()
    for on, off in zip(turned, unturned, strict=True):
        number = int(re.findall(r"\b\d+\b", names[on["module"]])[0])
        scores, seen = _scores(on)
        query, key = (off[name][0].double().numpy()[:, SCORED] for name in ("query", "key"))
        if not np.isfinite(scores).all() or not scores.any():
            raise FloatingPointError("its scores are 0, or not finite")
        layers.append(Attention(number, query, key, scores[:, SCORED][..., SCORED], seen))
        traits |= _traits(on)
        whole_layer = re.match(rf".*?\b{number}\.", names[on["module"]] + ".")[0]
        if any(
            n.startswith(whole_layer) and "Conv1d" in type(m).__name__ for m, n in names.items()
        ):
            traits.add("mixed")
    return layers, traits


def _run(model: Any, positions: Any) -> list[dict[str, Any]]:
    import torch

    ids = torch.arange(TOKENS)[None] + 1
    given = {} if positions is None else {"position_ids": torch.tensor(positions)[..., None, :]}
    _calls.clear()
    with torch.no_grad():
        model(input_ids=ids, attention_mask=torch.ones_like(ids), use_cache=False, **given)
    return list(_calls)


def _record(
    module: Any, query: Any, key: Any, value: Any, attention_mask: Any = None, **options: Any
) -> Any:
    """It gives zeros, so that no later layer depends on how this one turned."""
    shared = key.repeat_interleave(query.shape[1] // key.shape[1], 1)
    given = (module, query, key, value, attention_mask)
    _calls.append({"module": module, "query": query, "key": shared, "given": given} | options)
    _calls[-1]["options"] = options
    return query.new_zeros(1, query.shape[2], query.shape[1], value.shape[-1]), None


@contextlib.contextmanager
def _without_turning(code: Any) -> Iterator[None]:
    """Positions of 0 are not enough: YaRN would still lengthen, and DeepSeek still reorder."""

    def skip(turn: Any, *given: Any, **named: Any) -> Any:
        result = turn(*given, **named)
        inputs = [*given, *named.values()]
        return tuple(inputs[:2]) if isinstance(result, tuple) else inputs[0]

    with contextlib.ExitStack() as patches:
        for name, turn in list(vars(code).items()):
            if re.match(r"apply_\w*rotary", name):
                patches.enter_context(mock.patch.object(code, name, functools.partial(skip, turn)))
        yield


def _scores(call: dict[str, Any]) -> tuple[Any, Any]:
    """What cannot be told as scores and a window comes back as a window that nothing matches."""
    query, key = call["query"][0].double(), call["key"][0].double()
    scores = query @ key.mT * (call.get("scaling") or query.shape[-1] ** -0.5)
    mask = call["given"][-1]
    added = np.zeros((TOKENS, TOKENS)) if mask is None else mask[0].double().numpy()
    seen = np.broadcast_to(added > -1e30, scores.shape)
    if not seen.any(-1).all():
        raise ValueError("a query sees no key")
    causal = not np.triu(seen[0], 1).any()
    plain = (
        not np.any(np.where(added > -1e30, added, 0))
        and (seen == seen[0]).all()
        and _own_attention_agrees(call, scores, seen)
        # Where the mask and this flag disagree, so do transformers' own back ends.
        and not (causal and getattr(call["module"], "is_causal", True) is False and _is_set(call))
    )
    return scores.numpy(), seen[0] if plain else np.full((TOKENS, TOKENS), False)


def _is_set(call: dict[str, Any]) -> bool:
    return bool(getattr(call["module"].config, "use_bidirectional_attention", False))


def _own_attention_agrees(call: dict[str, Any], scores: Any, seen: Any) -> bool:
    """Does the family's own function do anything more to the scores?"""
    import torch

    options = call["options"]
    if any(torch.is_tensor(value) and name not in HARMLESS for name, value in options.items()):
        return False
    own = getattr(sys.modules[type(call["module"]).__module__], "eager_attention_forward", None)
    if own is None:
        return True
    with torch.no_grad():
        weights = own(*call["given"], **options | {"softcap": None})[1][0].double()
    due = scores.masked_fill(~torch.tensor(seen), -torch.inf).softmax(-1)
    total = weights.sum(-1, keepdim=True)  # a sink takes the rest
    return bool(torch.allclose(weights, due * total, atol=1e-3))


def _traits(call: dict[str, Any]) -> set[str]:
    parts = {
        name for name, part in call["module"].named_children() if type(part).__name__ != "Identity"
    }
    traits = {
        "sink": call.get("s_aux") is not None,
        "capped": call.get("softcap") is not None,
        "normed": any(re.fullmatch(r"(q|qk|query)_(layer)?_?norm", name) for name in parts),
        "indexed": any("indexer" in name for name in parts),
    }
    return {name for name, present in traits.items() if present}
