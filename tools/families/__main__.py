"""python -m tools.families [MODEL_TYPE ...]

Remakes the table of families, and names each that it could not reproduce. It needs the peers extra.
With names, it prints those entries and changes no file.
"""

import json
import logging
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

from . import writing
from .classics import CLASSICS, written
from .code import Code, Settings
from .comparing import Record
from .measuring import NotReproduced, briefly, measured
from .wrapping import measured_wrapper

HYBRIDS = ("layer_types", "layers_block_type", "attn_layer_period")


def is_tried(code: Code) -> bool:
    """Is it a model of tokens, with RoPE or with layers of several kinds?"""
    if "vocab_size" not in code.fields or is_a_wrapper(code):
        return False
    return any(key in code.fields for key in ("rope_parameters", "rotary_dim", *HYBRIDS))


def is_a_wrapper(code: Code) -> bool:
    return "text_config" in code.config_class.sub_configs


def family_or_reason(name: str) -> tuple[Settings, Record | None] | str:
    try:
        if name in CLASSICS:
            return writing.entry_of(written(Code(name))), None
        family, records = measured(Code(name))
    except Exception as error:  # one odd family must not end the run
        return _reason(error)
    return writing.entry_of(family), max((r for r in records if r.layers), key=_variety)


def _variety(record: Record) -> tuple[int, int, int]:
    """The record that is stored has as many kinds of layer, and as many settings, as any."""
    windows = {theirs.seen.tobytes() for theirs in record.layers}
    return len(windows), -record.layers[0].query.shape[-1], len(repr(record.settings))


def wrapper_or_reason(listed: dict[str, Settings], name: str) -> Settings | str:
    try:
        return measured_wrapper(Code(name), listed)
    except Exception as error:
        return _reason(error)


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, NotReproduced) else f"not measured ({briefly(error)})"


def _quietly() -> None:
    import torch

    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    logging.disable(logging.ERROR)


def _each(measure: Any, names: list[str], left_out: dict[str, str]) -> dict[str, Any]:
    found = {}
    with ProcessPoolExecutor(initializer=_quietly) as workers:
        for count, (name, result) in enumerate(
            zip(names, workers.map(measure, names), strict=True)
        ):
            if isinstance(result, str):
                left_out[name] = result
            else:
                found[name] = result
            print(f"{count + 1}/{len(names)} {name}: {left_out.get(name, 'listed')}", flush=True)
    return found


def main(chosen: list[str]) -> None:
    import transformers

    _quietly()
    codes = [Code(name) for name in chosen or sorted(transformers.CONFIG_MAPPING.keys())]
    left_out: dict[str, str] = {}
    names = [code.model_type for code in codes if is_tried(code) or code.model_type in CLASSICS]
    results = _each(family_or_reason, names, left_out)
    families = {name: entry for name, (entry, _) in results.items()}
    names = [code.model_type for code in codes if is_a_wrapper(code)]
    wrappers = _each(partial(wrapper_or_reason, families), names, left_out)
    if chosen:
        print(json.dumps(families | wrappers, indent=1, ensure_ascii=False))
        return
    writing.write_table(transformers.__version__, families, wrappers)
    writing.write_page(transformers.__version__, families, wrappers, left_out)
    writing.write_records({name: record for name, (_, record) in results.items() if record})
    print(f"Listed {len(families)} families and {len(wrappers)} wrappers, and not {len(left_out)}.")


if __name__ == "__main__":
    main(sys.argv[1:])
