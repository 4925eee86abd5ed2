"""A model that feeds images or sound to a text model is listed if it leaves positions alone."""

import itertools
from typing import Any
from unittest import mock

import numpy as np

from posenc.configs import read_config, reader

from . import recording
from .code import Code, Settings, loaded, saved
from .comparing import TOKENS, Record, differences
from .measuring import NotReproduced, alike, briefly, records

MODELS = 8
CAUSAL = {"is_causal": [None, True], "use_bidirectional_attention": [None, False, "vision"]}


def measured_wrapper(code: Code, listed: dict[str, Settings]) -> Settings:
    text_type = code.usual.text_config.model_type
    if text_type not in listed or "instead" in listed[text_type]:
        raise NotReproduced("its text model is not among those measured")
    entry = {"text_config": _stand_in(code, listed[text_type]), "any_text": _takes_any_text(code)}
    table = {"families": listed, "wrappers": {code.model_type: entry}}
    with mock.patch.object(reader, "measured", lambda: table):
        for text in None, {"model_type": text_type}:
            bare = {"model_type": code.model_type, "text_config": text}
            if not alike(read_config(bare), read_config(saved(loaded(bare))["text_config"])):
                raise NotReproduced("it fills in its text model's keys in a way of its own")
        try:
            _check_tiny_models(code, Code(text_type))
        except NotReproduced:  # some make their own masks, and these are causal whatever is asked
            entry["only"] = CAUSAL
            _check_tiny_models(code, Code(text_type))
    return entry


def _stand_in(code: Code, entry: Settings) -> Settings:
    """The text_config of a file that has none, if it is not the text family's default."""
    text = saved(code.usual.text_config)
    plain, spellings = saved(Code(text["model_type"]).usual), entry.get("spellings", {})
    names = [name for key in entry["defaults"] for name in spellings.get(key, [key])]
    own = {name: text[name] for name in names if name in text}
    if all(value == plain.get(name) for name, value in own.items()):
        own = {}
    return {"model_type": text["model_type"], **own}


def _takes_any_text(code: Code) -> bool:
    try:
        config = loaded({"model_type": code.model_type, "text_config": {"model_type": "olmo2"}})
    except Exception:
        return False
    return type(config.text_config).__name__ == "Olmo2Config"


def _check_tiny_models(code: Code, text: Code) -> None:
    passed, reason = 0, "too few tiny models could be read"
    sound = itertools.islice(records(text, range(1000, 1200), []), 4 * MODELS)
    for record, more in ((record, more) for record in sound for more in ({}, {"is_causal": False})):
        settings = {"model_type": code.model_type, "text_config": record.settings | more}
        if not (scheme := read_config(settings)).exact:
            continue
        try:
            record = recorded_wrapper(settings)
        except Exception as error:
            reason = f"no tiny model was recorded ({briefly(error)})"
            continue
        if found := differences(scheme, record):
            raise NotReproduced(f"it changes {found[0]}")
        if (passed := passed + 1) == MODELS:
            return
    raise NotReproduced(reason)


def recorded_wrapper(settings: Settings) -> Record:
    """On text alone, which it numbers for itself. Only its text model has weights."""
    import torch
    from transformers import PreTrainedModel

    config = loaded(settings)
    with torch.device("meta"):
        model = recording.build(recording.model_class(config), config)
    name, hollow = next(
        (name, part)
        for name, part in model.named_modules()
        if isinstance(part, PreTrainedModel) and type(part.config) is type(config.text_config)
    )
    text_model: Any = recording.tiny_model(type(hollow), hollow.config)
    model.set_submodule(name, text_model)
    return Record(settings, np.arange(TOKENS), recording.watch(model, text_model, None)[0])
