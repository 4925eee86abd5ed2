"""Hold a Scheme to what a real model handed to its attention. This needs NumPy alone."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from posenc.configs import Layer, Scheme

TOKENS = 12
SCORED = [0, 2, 5, 11]  # the tokens whose scores are kept: each two are another distance apart


@dataclass
class Attention:
    layer: int
    query: Any  # (heads, scored tokens, head_dim), before it turns
    key: Any
    scores: Any  # (heads, scored tokens, scored tokens), after
    seen: Any  # (TOKENS, TOKENS): true where the query may see the key


@dataclass
class Record:
    settings: dict[str, Any]
    positions: Any
    layers: list[Attention]
    saved: dict[str, Any] = field(default_factory=dict)  # the settings, as transformers saves them
    traits: set[str] = field(default_factory=set)
    verdicts: dict[str, str] = field(default_factory=dict)  # a cache, for fitting


def differences(scheme: Scheme, record: Record) -> list[str]:
    attending = {n for n, layer in enumerate(scheme.layers) if not layer.no_attention}
    recorded = {theirs.layer for theirs in record.layers}
    found = [f"whether layer {n} has attention" for n in sorted(attending ^ recorded)]
    for theirs in record.layers:
        if theirs.layer in attending:
            ours = scheme.layers[theirs.layer]
            asked = f"{theirs.layer} {ours}"
            if asked not in record.verdicts:
                record.verdicts[asked] = _what_differs(scheme, record, theirs)
            found += [f"layer {theirs.layer}'s {what}" for what in record.verdicts[asked].split()]
    return found


def _what_differs(scheme: Scheme, record: Record, theirs: Attention) -> str:
    ours = scheme.layers[theirs.layer]
    found = [] if np.array_equal(seen_by(ours), theirs.seen) else ["window"]
    if ours.head_dim != theirs.query.shape[-1]:
        return " ".join([*found, "width", "rotation", "scale"])
    places = record.positions[..., SCORED]
    query, key = (scheme.rotate(x, places, layer=theirs.layer) for x in (theirs.query, theirs.key))
    scores = ours.score_scale * query @ key.swapaxes(-1, -2)
    if not _alike(scores, theirs.scores):
        in_proportion = _alike(scores / abs(scores).max(), theirs.scores / abs(theirs.scores).max())
        found += ["scale"] if in_proportion else ["rotation", "scale"]
    return " ".join(found)


def _alike(ours: Any, theirs: Any) -> bool:
    """transformers works in float32."""
    return bool(abs(ours - theirs).max() <= 5e-5 * abs(theirs).max())


def seen_by(layer: Layer) -> Any:
    query, key = np.indices((TOKENS, TOKENS))
    seen = key <= query if layer.causal else np.full(key.shape, True)
    if layer.window is None:
        return seen
    if layer.chunked:
        return seen & (key // layer.window == query // layer.window)
    if layer.causal:
        return seen & (query - key < layer.window)
    return abs(query - key) <= layer.window // 2
