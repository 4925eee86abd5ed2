"""Where the model comes from: the hub by way of the cache, or a folder of your own."""

import math
import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .._core import downloads
from .._core import validation as valid
from .._core.arrays import Array
from .._core.downloads import Download, Report
from .._core.progress import passing_bar
from ..configs.keys import Keys
from ..configs.reader import read_config
from ..configs.source import settings_from
from ..encoders.rotary import rope
from . import weights
from .model import Model
from .weights import Sizes

REPOSITORY, LICENCE = "EleutherAI/pythia-70m", "Apache-2.0"
LESSONS = ("13", "15", "16")  # which need the model
SIZES = Sizes(vocabulary=50304, d_model=512, neurons=2048, layers=6, heads=8)
# What a config calls each of the fields of Sizes.
SIZE_KEYS = (
    "vocab_size",
    "hidden_size",
    "intermediate_size",
    "num_hidden_layers",
    "num_attention_heads",
)
# What `network.py` takes for granted.
ARCHITECTURE = {
    "model_type": "gpt_neox",
    "hidden_act": "gelu",
    "use_parallel_residual": True,
    "layer_norm_eps": 1e-5,
    "tie_word_embeddings": False,
    "is_causal": True,
}
COMMIT = "a39f36b100fe8a5377810d56c3f4789b9c53ac42"

TOKENIZER = Download(
    label="pythia-tokenizer",
    repository=REPOSITORY,
    commit=COMMIT,
    file="tokenizer.json",
    start=0,
    size=2_113_710,
    sha256="c24618a1b3e6a38167beff1c72cffd126c3a66254347304b50547d12c5f25624",
    lesson=LESSONS[0],
)
CHECKPOINT = TOKENIZER._replace(
    label="pythia-70m",
    file="model.safetensors",
    size=166_029_852,
    sha256="ebfa4e2f18696ebd83716a0d39fe2c025f2ff8483f72a83ca59c475692fc9d15",
)
# What is kept: the checkpoint's 16-bit numbers as float32, ready to use. Kernels map this file
# into memory, and so all the students on one machine share a single copy.
WIDENED = CHECKPOINT._replace(
    size=281_706_496, sha256="f0dbbfef4a68f0e701396543f8fa3329b4f189e0144dc32cffba89bd2189a9a1"
)


def load(*, folder: str | os.PathLike[str] | None = None, progress: Report | None = None) -> Model:
    """Pythia-70M, downloaded once (166 MB) and cached, or the Pythia model in `folder`."""
    if folder is not None:
        return _from_folder(Path(folder).expanduser())
    return fetch(downloads.cache_folder(), progress=progress)


def fetch(cache: Path, *, progress: Report | None = None) -> Model:
    """Pythia-70M from `cache`, downloaded into it first if it is missing or damaged."""
    from tokenizers import Tokenizer  # not at the top, since a browser has none

    def widen(draft: Path) -> None:
        checkpoint = downloads.fetch(CHECKPOINT, cache, progress)
        with draft.open("wb") as file, passing_bar() as report:
            for part in weights.read(checkpoint, SIZES):
                file.write(part.data)
                report("Converting Pythia-70M", file.tell() / WIDENED.size)
        checkpoint.unlink()

    tokenizer = Tokenizer.from_file(str(downloads.fetch(TOKENIZER, cache, progress)))
    flat = np.asarray(np.memmap(downloads.derive(WIDENED, cache, widen), "<f4", "r"))
    if progress:
        progress("Pythia-70M is ready", 1)
    turn = partial(rope, layout="split", rotary_dim=16)
    return Model("Pythia-70M", weights.arrange(flat, SIZES), tokenizer, turn)


def _from_folder(folder: Path) -> Model:
    from safetensors import SafetensorError
    from tokenizers import Tokenizer

    try:
        settings = settings_from(folder / "config.json")
        _check_architecture(settings)
        scheme, keys = read_config(settings), Keys(settings, dict.fromkeys(SIZE_KEYS))
        sizes = Sizes(*map(keys.whole, SIZE_KEYS))
        tokenizer = Tokenizer.from_buffer((folder / "tokenizer.json").read_bytes())
        flat = _read_flat(folder / "model.safetensors", sizes)
    except (OSError, TypeError, ValueError, SafetensorError) as error:
        raise ValueError(
            f"cannot load a model from {str(folder)!r}: {error}. The folder needs a Pythia model's "
            "config.json, tokenizer.json and model.safetensors, whole and not as Git LFS pointers."
        ) from None
    return Model(folder.absolute().name, weights.arrange(flat, sizes), tokenizer, scheme.rotate)


def _check_architecture(settings: Mapping[str, Any]) -> None:
    for key, needed in ARCHITECTURE.items():
        if settings.get(key, needed) != needed:
            raise ValueError(f"its {key} is {settings[key]!r:.40}, and Pythia's is {needed!r}")


def _read_flat(path: Path, sizes: Sizes) -> Array:
    """All the weights in one array, filled a part at a time so that none is held twice."""
    count = sum(map(math.prod, sizes.shapes().values()))
    valid.fits("its weights", (count,), 4)
    flat, filled = np.empty(count, np.float32), 0
    for part in weights.read(path, sizes):
        flat[filled : filled + len(part)] = part
        filled += len(part)
    return flat
