"""What can be learned of a family without running a model."""

import dataclasses
import functools
import importlib.util
import inspect
import json
import re
import tempfile
from pathlib import Path
from typing import Any

from posenc.configs.families import CHUNKED, FULL, SLIDING

Settings = dict[str, Any]


def loaded(settings: Settings) -> Any:
    """The config that transformers makes of a file with these settings."""
    from transformers import AutoConfig

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(json.dumps(settings), encoding="utf-8")
        return AutoConfig.from_pretrained(folder)


def saved(config: Any) -> Settings:
    return dict(json.loads(config.to_json_string(use_diff=False)))


def modeling(config_class: Any) -> Any:
    """The module of its model. A few families borrow another's."""
    from transformers import MODEL_MAPPING

    own = config_class.__module__.replace("configuration_", "modeling_")
    if importlib.util.find_spec(own) is None:
        own = MODEL_MAPPING[config_class].__module__
    return importlib.import_module(own)


@functools.cache
class Code:
    """A family's config class and the text of its code."""

    def __init__(self, model_type: str) -> None:
        from transformers import CONFIG_MAPPING, PreTrainedConfig

        self.model_type, self.config_class = model_type, CONFIG_MAPPING[model_type]
        common = {field.name for field in dataclasses.fields(PreTrainedConfig)}
        own = [f for f in dataclasses.fields(self.config_class) if f.name not in common]
        self.fields = {f.name: _default(f) for f in own}
        self.types = {f.name: str(f.type) for f in own}

    @functools.cached_property
    def text(self) -> str:
        return inspect.getsource(self.config_class) + inspect.getsource(modeling(self.config_class))

    @functools.cached_property
    def usual(self) -> Any:
        return loaded({"model_type": self.model_type})

    @functools.cached_property
    def rope(self) -> Settings:
        """The RoPE dict of a file that states none."""
        return dict(getattr(self.usual, "rope_parameters", None) or {})

    @property
    def rope_by_kind(self) -> bool:
        return any(isinstance(value, dict) for value in self.rope.values())

    @functools.cached_property
    def kinds(self) -> tuple[str, str]:
        """Its name for a layer with full attention, and for its other layers."""
        if "cross_attention_layers" in self.fields:
            return FULL, "cross_attention"
        usual = list(getattr(self.usual, "layer_types", None) or [])
        full = next((k for k in (FULL, "indexed_attention", "hybrid") if k in usual), FULL)
        named = [k for k in (SLIDING, CHUNKED, "conv") if f'"{k}"' in self.text]
        return full, next(k for k in (*usual, *named, SLIDING) if k != full)

    @functools.cached_property
    def _words(self) -> set[str]:
        return set(re.findall(r"\w+", self.text))

    def mentions(self, word: str) -> bool:
        return word in self._words or word in self.fields

    def names(self, key: str) -> list[str]:
        """The names that a file may have for a key. The first one present wins."""
        aliases = self.config_class.attribute_map
        own = aliases.get(key, key)
        return [*(alias for alias, target in aliases.items() if target == own), own]

    def keys_in_passing(self) -> set[str]:
        """Keys that the code looks for, although the config class does not declare them."""
        asked = re.findall(r'(?:get|has)attr\([\w.]*config, "(\w+)"', self.text)
        taken = re.findall(r'kwargs\.(?:pop|get)\("(\w+)"', inspect.getsource(self.config_class))
        return {*asked, *taken} - self.fields.keys()

    def keys_of_its_rope(self) -> set[str]:
        return set(re.findall(r'\brope\w*(?:\.get\(|\.pop\(|\[)"(\w+)"', self.text))


def _default(field: "dataclasses.Field[Any]") -> Any:
    if field.default_factory is not dataclasses.MISSING:
        return field.default_factory()
    return None if field.default is dataclasses.MISSING else field.default
