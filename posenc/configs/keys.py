"""A config's keys, checked as they are read."""

import re
import reprlib
from collections.abc import Mapping, Sequence
from typing import Any

from .._core import validation as valid

ABOUT_POSITION = re.compile(
    r"(?<!p)rope|rotary|position|pos_emb|alibi|relative_|window|sliding|local_att|attention_chunk"
    r"|^layer_types|per_layer_config|ntk|logn|theta|bidirectional|is_causal|attn_scal|chunk_att"
)

# Shows a key whole, as the file spells it, and with no character that could steer a terminal.
_whole_keys = reprlib.Repr()
_whole_keys.maxstring, _whole_keys.maxdict = 200, 12
show = _whole_keys.repr


class Unmeasured(ValueError):
    """A setting that may be sound, but of which the family's entry knows nothing."""


class Keys:
    """Only a key in `defaults` counts. It is asked for by its usual name, and `spellings` gives
    the names that this family's files have for it: none, if a file cannot change it."""

    def __init__(
        self,
        given: Mapping[str, Any],
        defaults: Mapping[str, Any],
        spellings: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self.given, self.defaults, self._spellings = given, defaults, spellings or {}
        self.unused: dict[str, Any] = {}  # what counts as a rule, but is overruled in this file
        self.stood_in: dict[str, Any] = {}  # the default numbers that were needed

    def __getitem__(self, key: str) -> Any:
        """The value as it stands, or else the family's default, or else None."""
        return self.given[self.name(key)] if self.states(key) else self.defaults.get(key)

    def states(self, key: str) -> bool:
        return any(name in self.given for name in self._names(key))

    def name(self, key: str) -> str:
        """As this file spells it, or else as such files do."""
        names = self._names(key) or [key]
        return next((name for name in names if name in self.given), names[-1])

    def whole(self, key: str, least: int = 1, most: int = valid.MAX_POSITION) -> int:
        value = self._not_null(key)
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        return valid.integer(f"the config's {self.name(key)}", value, least, most)

    def number(self, key: str) -> float:
        return valid.number(f"the config's {self.name(key)}", self._not_null(key), 0, strict=True)

    def flag(self, key: str) -> bool:
        if not (self[key] is None or isinstance(self[key], int)):  # Llama 4 has 4 for true
            raise TypeError(f"the config's {key} must be true or false, got {show(self[key])}")
        return bool(self[key])

    def table(self, key: str) -> Mapping[str, Any]:
        return table(self.name(key), self[key])

    def inside(self, key: str, **defaults: Any) -> "Keys":
        """The keys of a dict in the config. They all count."""
        return Keys(self.table(key), dict.fromkeys(self.table(key)) | defaults)

    def row(self, key: str, layers: int = 0) -> Sequence[Any] | None:
        row = self[key]
        if row is None or (isinstance(row, list | tuple) and (not row or len(row) >= layers)):
            return row
        wanted = f"have an entry for each of its {layers} layers" if layers else "be a list"
        raise ValueError(f"the config's {self.name(key)} must {wanted}, got {show(row)}")

    def ignored(self) -> dict[str, Any]:
        counted = {name for key in self.defaults for name in self._names(key)}
        return about_position({k: v for k, v in self.given.items() if k not in counted})

    def _names(self, key: str) -> Sequence[str]:
        return self._spellings.get(key, [key]) if key in self.defaults else []

    def _not_null(self, key: str) -> Any:
        """For a number, null means the default."""
        if self.states(key) and self[key] is not None:
            return self[key]
        if self._names(key):
            self.stood_in[self.name(key)] = self.defaults[key]
        return self.defaults.get(key)


def table(name: str, value: Any) -> Mapping[str, Any]:
    if value is not None and not isinstance(value, Mapping):
        raise TypeError(f"the config's {name} must be a dict or null, got {show(value)}")
    return value or {}


def about_position(settings: Mapping[str, Any]) -> dict[str, Any]:
    public = {k: v for k, v in settings.items() if v is not None and not str(k).startswith("_")}
    return {key: value for key, value in public.items() if ABOUT_POSITION.search(str(key))}


def listed(settings: Mapping[str, Any], most: int = 50) -> str:
    said = [f"{show(str(key))[1:-1]}={show(value)}" for key, value in settings.items()]
    if len(said) > most:
        said[most:] = [f"and {len(said) - most:,} more"]
    return ", ".join(said)
