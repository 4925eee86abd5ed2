"""From whatever names a config to its keys and values. No code of a model's is ever run."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._core.validation import show

FILE = "config.json"
MAX_BYTES = 2**24
HUB_NAME = re.compile(
    r"(?:https://huggingface\.co/)?(\w[\w.-]*(?:/\w[\w.-]*)?)"
    r"(?:/tree/main|/(?:blob|raw|resolve)/main/config\.json)?/?",
    re.ASCII,
)
# As copied: bare, in a Markdown fence, or after its class's name, which transformers prints.
PASTED = re.compile(r"[\s\ufeff]*(?:(?:```(?:json)?|\w+Config)\s*)?(\{.*)", re.DOTALL)


def settings_from(source: Any) -> Mapping[str, Any]:
    if isinstance(source, Mapping):
        return source
    if hasattr(source, "to_dict") and hasattr(source, "model_type"):  # one of transformers' own
        return dict(source.to_dict())
    if not isinstance(source, str | os.PathLike):
        raise TypeError(
            f"source must be a {FILE}, its folder, a dict, a transformers config or a hub name, "
            f"got {show(source)}"
        )
    if isinstance(source, str) and PASTED.match(source):
        return from_text(source, "that text")
    path = Path(os.path.expanduser(source))  # noqa: PTH111  (Path's own raises at "~nobody")
    on_hub = isinstance(source, str) and HUB_NAME.fullmatch(source.strip())
    if on_hub and not (os.path.lexists(path) or on_hub[1].endswith(".json")):
        from .._core.downloads import latest

        return parsed(latest(on_hub[1], FILE, MAX_BYTES + 1), f"the {FILE} of {on_hub[1]}")
    return _from_disk(path / FILE if path.is_dir() else path)


def from_text(text: str, name: str) -> Mapping[str, Any]:
    if pasted := PASTED.match(text):
        text = pasted[1].rstrip().removesuffix("```")
    spaced = text.replace("\N{NO-BREAK SPACE}", " ")  # as a web page indents it
    return parsed(spaced.encode(errors="replace"), name)


def _from_disk(path: Path) -> Mapping[str, Any]:
    try:
        with path.open("rb") as file:
            return parsed(file.read(MAX_BYTES + 1), repr(str(path)))
    except OSError as error:
        raise type(error)(
            f"cannot read {str(path)!r}: {error.strerror}; name a model's {FILE}, the folder that "
            "holds it, or a model on the hub, such as HuggingFaceTB/SmolLM3-3B"
        ) from None


def parsed(content: bytes, name: str) -> Mapping[str, Any]:
    if content.lstrip().startswith(b"version https://git-lfs"):
        raise ValueError(
            f"{name} is a Git LFS pointer, and not the file itself; run `git lfs pull` in its "
            "folder, or download the file"
        )
    if content.lstrip().startswith(b"<"):
        raise ValueError(f"{name} is a web page; on the hub, download the raw {FILE}")
    if len(content) > MAX_BYTES:
        raise ValueError(f"{name} is over 16 MB, so it is no config; name the {FILE} beside it")
    try:
        settings = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{name} is not valid JSON: {_cause(content, error)}; mend that, "
            f"or name a model's {FILE}"
        ) from None
    if not isinstance(settings, dict):
        raise ValueError(
            f"{name} holds {show(settings)}, so it is no config; name a model's {FILE}"
        )
    return settings


def _cause(content: bytes, error: Exception) -> str:
    if not content.strip():
        return "it is empty"
    if isinstance(error, UnicodeError):
        return "it is not UTF-8 text"
    if not isinstance(error, json.JSONDecodeError):
        return str(error)
    # A paste box joins the lines, so the text around the fault is the surer guide.
    before, after = error.doc[: error.pos][-200:], error.doc[error.pos :][:200]
    place = f"after {' '.join(before.split())[-30:]!r} and before {' '.join(after.split())[:20]!r}"
    if "\n" in error.doc.strip():
        place = f"on line {error.lineno}, {place}"
    rule = "JSON has straight double quotes, true, false and null, and no comment or last comma"
    return f"{error.msg.removesuffix(' at')}, {place} ({rule})"
