"""What a config leaves to its family's code. `python -m tools.families` measures families.json."""

import copy
import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

FULL, SLIDING, CHUNKED = "full_attention", "sliding_attention", "chunked_attention"


@dataclass(frozen=True)
class Family:
    """One entry of the table. It states only where the family differs from the values here."""

    name: str
    defaults: Mapping[str, Any]  # each key that counts, and its value if the file leaves it out
    spellings: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the file's own names
    layout: str = "split"
    direction: str = "anticlockwise"
    axes: str | None = None  # M-RoPE: "runs" or "turns"
    kinds: Sequence[str] = (FULL, SLIDING)  # its layers with full attention, and the others
    ends_full: bool = False
    scaled_kinds: Sequence[str] | None = None  # if each kind has a RoPE: those rope_scaling reaches
    # Each of these five names a function in rules.py.
    full: str = "every_layer"
    turns: str = "every_layer"
    head: str = "stated_head"
    reach: str = "stated_reach"
    scale: str = "usual_scale"
    instead: str = ""  # of RoPE: words with {keys}, or a function in classics.py
    only: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # no other value was reproduced
    notes: Mapping[str, str] = field(default_factory=dict)  # said if the key is set; "" for always
    first_code: str | None = None  # the file that its makers shipped, before transformers had it


@functools.cache
def measured() -> Any:
    """The "families" by model_type, and the "wrappers" that feed one of them images or sound.

    A wrapper's text_config stands in if the file has none. Only if any_text may a file change it.
    """
    return json.loads(Path(__file__).with_name("families.json").read_bytes())


def family_entry(model_type: str) -> dict[str, Any]:
    """What was measured of one family, as plain data."""
    if model_type not in measured()["families"]:
        raise ValueError(f"model_type is {model_type!r:.80}; pass a listed one, such as 'llama'")
    return dict(copy.deepcopy(measured()["families"][model_type]))
