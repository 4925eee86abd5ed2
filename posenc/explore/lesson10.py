"""Train and extrapolate."""

import unicodedata
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from ..drawing import Scene, charts
from ..drawing.colours import Scale
from ._controls import Controls
from ._explorer import Explorer

if TYPE_CHECKING:
    from ..training import Model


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

    ready, names = dict(models or {}), list(models or training.ENCODINGS)
    if not all(isinstance(model, training.Model) for model in ready.values()):
        raise TypeError("models must map each name to one model; from a contest, take runs[0]")
    controls = Controls()
    controls.text("sequence", "Letters, A to H", sequence)
    controls.menu(
        "encoding", "Encoding", encoding or ("RoPE" if "RoPE" in names else names[0]), names
    )
    controls.slider("query", "Query position", query, 0, MAX_LENGTH - 1)
    controls.slider("head", "Head", head, 0, HEADS - 1)

    def read(sequence: str) -> tuple[list[int], str]:
        typed = "".join(unicodedata.normalize("NFKC", sequence).split())
        tokens = [LETTERS.index(c.upper()) for c in typed if c in LETTERS + LETTERS.lower()]
        note = "" if tokens else "\nThere is no letter from A to H, so this is A alone."
        if others := "".join(dict.fromkeys(c for c in typed if c not in LETTERS + LETTERS.lower())):
            note += f"\nLeft out, as the model knows only A to H: {others[:40]}"
        if len(tokens) > MAX_LENGTH:
            note += f"\nRead the first {MAX_LENGTH} letters; {len(tokens) - MAX_LENGTH} left out."
        return tokens[:MAX_LENGTH] or [0], note

    def view(sequence: str, encoding: str, query: int, head: int) -> Scene:
        if encoding not in ready:
            ready[encoding] = training.train(training.COPY, encoding)
        model, (tokens, note) = ready[encoding], read(sequence)
        (given,), (attention,) = model.run(np.array([tokens]))
        (right,) = model.task.answers(np.array([tokens]))
        scene = Scene(345, "a trained head's attention, and one query's row")
        cells = scene.panel(75, 37, 250, 250, "Attention")
        chart = scene.panel(470, 37, 350, 250, f"Where query {query} looks")
        charts.heatmap(
            cells, attention[head], Scale(0, 1), xlabel="key position", ylabel="query position"
        )
        charts.point_at_row(cells, query)
        row = {"attention": attention[head, query]}
        charts.lines(chart, row, xlabel="key position", ylabel="weight", ylim=(0, 1.05))
        cells.touch = lambda at: {"query": at.y}

        pairs = [
            (LETTERS[a], LETTERS[b]) for a, b in zip(given, right, strict=True) if b != UNSCORED
        ]
        said = "".join(ours if ours == wanted else f"[{ours}]" for ours, wanted in pairs)
        score = sum(ours == wanted for ours, wanted in pairs)
        scene.readout = (
            f"{model.task.name}: {score} of {len(pairs)} right"
            + ("." if score == len(pairs) else "; wrong letters are in brackets.")
            + f"\nThe model says {said.replace('][', '')}. "
            + f"The answer is {''.join(wanted for _, wanted in pairs)}."
            if pairs
            else f"{model.task.name} has no answer for these letters. Type more."
        ) + note
        return scene

    return Explorer(
        view,
        controls,
        lambda sequence, **_: {"query": len(read(sequence)[0]) - 1},
        delay=lambda encoding, **_: (
            "" if encoding in ready else f"Training a model with {encoding}…"
        ),
    )


SHELF, TABS = "Trained", {"Toy model": trained}
