"""The three files that a run makes: the table, its page in the docs, and records for the tests."""

import dataclasses
import json
import textwrap
from pathlib import Path
from typing import Any

import numpy as np

from posenc.configs.families import Family

from .code import Settings
from .comparing import SCORED, Attention, Record

ROOT = Path(__file__).parents[2]
TABLE = ROOT / "posenc/configs/families.json"
PAGE = ROOT / "docs/families.md"
RECORDS = ROOT / "tests/data/families.npz"


def entry_of(family: Family) -> Settings:
    """Only what differs from the usual."""
    usual = json.loads(json.dumps(dataclasses.asdict(Family("", {}))))
    entry = json.loads(json.dumps(dataclasses.asdict(family)))
    return {field: value for field, value in entry.items() if value != usual[field]}


def write_table(version: str, families: dict[str, Settings], wrappers: dict[str, Settings]) -> None:
    """A line for each field of an entry, so that a new release gives a diff that can be read."""

    def entries(table: dict[str, Settings]) -> str:
        blocks = []
        for name, entry in sorted(table.items()):
            fields = [f"   {_text(field)}: {_text(value)}" for field, value in entry.items()]
            blocks.append(f"  {_text(name)}: {{\n" + ",\n".join(fields) + "\n  }")
        return "{\n" + ",\n".join(blocks) + "\n }"

    parts = [f' "transformers": {_text(version)}', f' "families": {entries(families)}']
    parts.append(f' "wrappers": {entries(wrappers)}')
    TABLE.write_text("{\n" + ",\n".join(parts) + "\n}\n", encoding="utf-8")


def _text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def write_page(
    version: str, families: dict[str, Settings], wrappers: dict[str, Any], left_out: dict[str, str]
) -> None:
    measured = [name for name, entry in families.items() if "instead" not in entry]
    limits = [
        f"| `{name}` | {_limits(entry['only'])} |"
        for name, entry in sorted((families | wrappers).items())
        if "only" in entry
    ]
    by_reason: dict[str, list[str]] = {}
    for name, reason in sorted(left_out.items()):
        by_reason.setdefault(reason.replace("|", "/").replace("`", "'"), []).append(f"`{name}`")
    parts = [
        "# Families",
        f"What [`read_config`](models.md) reads exactly, by `model_type`. `python -m "
        f"tools.families` wrote this page from transformers {version}.",
        f"## {len(measured)} families, measured layer by layer",
        _names(measured),
        f"## {len(wrappers)} wrappers, read through their text models",
        _names(list(wrappers)),
        f"## {len(families) - len(measured)} families from before RoPE, in words and with a call",
        _names([name for name in families if name not in measured]),
        "## Settings that were not reproduced",
        "A file that gives one of these keys another value is described, but not read exactly.",
        "\n".join(["| family | exact only with |", "|---|---|", *limits]),
        f"## {len(left_out)} families that were tried and not reproduced",
        "Beside the wrappers, the tool tries each model of tokens whose config class has "
        "`rope_parameters`, `rotary_dim` or types of layer. Most reasons here are limits of the "
        "tool, and no fault of the family.",
        "\n".join(
            ["| family | why |", "|---|---|"]
            + [f"| {', '.join(names)} | `{reason}` |" for reason, names in by_reason.items()]
        ),
    ]
    PAGE.write_text("\n\n".join(parts) + "\n", encoding="utf-8")


def _names(names: list[str]) -> str:
    return textwrap.fill(
        ", ".join(f"`{name}`" for name in sorted(names)), 110, break_on_hyphens=False
    )


def _limits(only: dict[str, list[Any]]) -> str:
    return "; ".join(f"`{key}`: {' or '.join(map(_text, values))}" for key, values in only.items())


def write_records(records: dict[str, Record]) -> None:
    """The first head of each layer."""
    arrays: dict[str, Any] = {}
    for name, record in sorted(records.items()):
        layers = [[theirs.layer, theirs.query.shape[-1]] for theirs in record.layers]
        arrays[name] = np.array(
            _text([record.settings, record.positions.tolist(), layers]).encode()
        )
        heads = [np.hstack([each.query[0], each.key[0], each.scores[0]]) for each in record.layers]
        arrays[f"{name} numbers"] = np.hstack(heads).astype(np.float32)
        arrays[f"{name} seen"] = np.array([theirs.seen for theirs in record.layers])
    np.savez_compressed(RECORDS, **arrays)


def stored_record(name: str) -> Record:
    with np.load(RECORDS) as arrays:
        settings, positions, widths = json.loads(arrays[name].item())
        numbers, masks = arrays[f"{name} numbers"][None].astype(float), arrays[f"{name} seen"]
    layers = []
    for (layer, width), seen in zip(widths, masks, strict=True):
        ends = np.cumsum([width, width, len(SCORED)])
        query, key, scores, numbers = np.split(numbers, ends, axis=-1)
        layers.append(Attention(layer, query, key, scores, seen))
    return Record(settings, np.array(positions), layers)
