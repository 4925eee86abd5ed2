"""Explorers of trained models: real ones' tables, and our own toy."""

import unicodedata
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from .. import _validation as valid
from .. import plots, sinusoidal_position_encoding
from .._arrays import Array
from ..plots._style import signed
from ..plots.evidence import VIEWS, principal_components
from ..plots.likeness import cosine_similarity
from ._controls import Controls
from ._explorer import Explorer

if TYPE_CHECKING:
    from ..training import Model


def learned(
    *,
    tables: Mapping[str, Array] | None = None,
    model: str | None = None,
    view: str = "heatmap",
    start: int = 0,
    length: int = 192,
) -> Explorer:
    """A model's position table beside sinusoids of the same shape. By default, four real ones."""
    tables = _tables(tables)
    controls = Controls()
    controls.menu("model", "Model", model or next(iter(tables)), list(tables))
    controls.menu("view", "View", view, VIEWS)
    controls.slider("start", "First position", start, 0, max(map(len, tables.values())) - 2)
    controls.slider("length", "Length", length, 2, 512)

    @cache
    def both(model: str) -> list[tuple[Array, Array, Array]]:
        pair = tables[model], sinusoidal_position_encoding(*tables[model].shape, dtype=np.float32)
        return [(table, *principal_components(table)) for table in pair]

    def draw(picture: plots.Picture, model: str, view: str, start: int, length: int) -> str:
        shown: dict[str, Array] = {}
        lines = []
        for name, (table, components, shares) in zip(
            (model, "sinusoids"), both(model), strict=True
        ):
            rows = (components if view == "components" else table)[start : start + length]
            shown[f"{name}, same shape" if shown else name] = rows
            alike = cosine_similarity(table[start], table[start + 1])
            lines.append(
                f"{name}: three components hold {shares.sum():.0%} of the variation; "
                f"positions {start} and {start + 1} have similarity {signed(float(alike), 2)}."
            )
        plots.compared(shown, view, start, picture=picture)
        return "\n".join(lines)

    return Explorer(draw, controls, lambda model, **_: {"start": len(tables[model]) - 2})


def helix(
    *,
    tables: Mapping[str, Array] | None = None,
    model: str | None = None,
    turn: int = 30,
    tilt: int = 20,
) -> Explorer:
    """A table's rows along its three principal components: a path to look at from any side."""
    tables = _tables(tables)
    controls = Controls()
    controls.slider("turn", "Turn (degrees)", turn, 0, 355, 5)
    controls.slider("tilt", "Tilt (degrees)", tilt, -90, 90, 5)
    controls.menu("model", "Model", model or next(iter(tables)), list(tables))
    components = cache(lambda model: principal_components(tables[model]))

    def view(picture: plots.Picture, turn: int, tilt: int, model: str) -> str:
        points, shares = components(model)
        plots.path_in_space(
            points, turn, tilt, title=f"{model}, from dark (early) to light (late)", picture=picture
        )
        return f"These three directions hold {shares.sum():.0%} of the table's variation."

    return Explorer(view, controls)


def trained(
    *,
    models: Mapping[str, "Model"] | None = None,
    sequence: str = "BADGE CAFE HEADACHE",
    encoding: str | None = None,
    head: int = 1,
    query: int = 10,
) -> Explorer:
    """Type letters for a trained model. Without `models`, each learns to copy when first chosen."""
    from .. import training
    from ..training.encodings import HEADS, MAX_LENGTH
    from ..training.tasks import LETTERS, UNSCORED

    names = list(models or training.ENCODINGS)
    if models and not all(isinstance(model, training.Model) for model in models.values()):
        raise TypeError("models must map each name to one model; from a contest, take runs[0]")
    controls = Controls()
    controls.text("sequence", "Letters, A to H", sequence)
    controls.menu(
        "encoding", "Encoding", encoding or ("RoPE" if "RoPE" in names else names[0]), names
    )
    controls.slider("query", "Query position", query, 0, MAX_LENGTH - 1)
    controls.slider("head", "Head", head, 0, HEADS - 1)
    model_for = cache(lambda name: models[name] if models else training.train(training.COPY, name))

    def read(sequence: str) -> tuple[list[int], str]:
        typed = "".join(unicodedata.normalize("NFKC", sequence).split())
        tokens = [LETTERS.index(c.upper()) for c in typed if c in LETTERS + LETTERS.lower()]
        note = "" if tokens else "\nThere is no letter from A to H, so this is A alone."
        if others := "".join(dict.fromkeys(c for c in typed if c not in LETTERS + LETTERS.lower())):
            note += f"\nLeft out, as the model knows only A to H: {others[:40]}"
        if len(tokens) > MAX_LENGTH:
            note += f"\nRead the first {MAX_LENGTH} letters; {len(tokens) - MAX_LENGTH} left out."
        return tokens[:MAX_LENGTH] or [0], note

    def view(picture: plots.Picture, sequence: str, encoding: str, query: int, head: int) -> str:
        model, (tokens, note) = model_for(encoding), read(sequence)
        (given,), (attention,) = model.run(np.array([tokens]))
        (right,) = model.task.answers(np.array([tokens]))
        plots.attention(attention[head], query, picture=picture)
        asked = right != UNSCORED
        if not asked.any():
            return f"{model.task.name} has no answer for these letters. Type more.{note}"
        said, wanted = ("".join(LETTERS[t] for t in row[asked]) for row in (given, right))
        return (
            f"{model.task.name}: {np.count_nonzero(given == right)} of {asked.sum()} right.\n"
            f"The model says {said}. The answer is {wanted}.{note}"
        )

    return Explorer(view, controls, lambda sequence, **_: {"query": len(read(sequence)[0]) - 1})


def _tables(tables: Mapping[str, Array] | None) -> Mapping[str, Array]:
    if tables is None:
        from .. import pretrained

        return {name: pretrained.position_table(name) for name in pretrained.MODELS}
    if not isinstance(tables, Mapping) or not tables:
        raise TypeError(
            f"tables must be a dict such as {{'mine': table}}, got {valid.show(tables)}"
        )
    arrays = {name: valid.array(f"tables[{name!r}]", table) for name, table in tables.items()}
    for name, table in arrays.items():
        if table.ndim != 2 or min(table.shape) < 3:
            raise ValueError(
                f"tables[{name!r}] needs 3 or more rows and columns, got {table.shape}"
            )
    return arrays
