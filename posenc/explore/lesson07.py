"""Learned positions."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from .._core import validation as valid
from .._core.arrays import Array
from .._core.threads import one_thread
from ..drawing import Dots, Line, Panel, Scene, Text, charts
from ..drawing.colours import FAINT, Scale
from ..encoders.sinusoidal import sinusoidal_position_encoding
from ..plots.scenes import cosine_similarity
from ..pretrained import MODELS, Unavailable, position_table
from ._controls import Controls
from ._explorer import Explorer

VIEWS = ("heatmap", "similarity", "components")
LONGEST, WIDEST = 512, 128  # rows and columns that show at once
SPARE_ROWS = 16
DEGREES_A_UNIT = 80  # how far a drag turns the helix
LARGEST_SIDE = 4096  # of a table's two sides, the shorter: finding components takes its cube
PATH_COLOURS = [Scale(0, 1).colour(share) for share in np.linspace(0.12, 0.9, 32)]


@dataclass
class Analysed:
    table: Array
    components: Array
    shares: Array
    _compared: tuple[range, Array] = range(0), np.empty((0, 0))  # rows, and their similarities

    def similarities(self, start: int, length: int) -> Array:
        """Between these rows. A few more are compared, which the slider's next steps will show."""
        rows, alike = self._compared
        if start not in rows or start + length - 1 not in rows:
            rows = range(max(start - SPARE_ROWS, 0), start + length + SPARE_ROWS)
            part = self.table[rows.start : rows.stop]
            alike = cosine_similarity(part, part)
            self._compared = rows, alike
        first = start - rows.start
        return alike[first : first + length, first : first + length]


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
    controls.slider("length", "Length", length, 2, LONGEST)

    @cache
    def both(model: str) -> list[Analysed]:
        sinusoids = sinusoidal_position_encoding(*tables[model].shape, dtype=np.float32)
        return [
            Analysed(table, *principal_components(table)) for table in (tables[model], sinusoids)
        ]

    def draw(model: str, view: str, start: int, length: int) -> Scene:
        theirs, ours = both(model)
        scene = Scene(350, f"{model} beside sinusoids, same shape: {view}")
        left = scene.panel(80, 36, 256, 256, charts.shortened(model, 270))
        right = scene.panel(495, 36, 256, 256, "sinusoids, same shape")
        _draw_rows(left, theirs, view, start, length)
        _draw_rows(right, ours, view, start, length)
        scene.readout = f"{model}: {_summary(theirs, start)}\nsinusoids: {_summary(ours, start)}"
        return scene

    def ceilings(model: str, start: int, **_: object) -> dict[str, int]:
        rows = len(tables[model])
        rows_left = max(rows - start, 2)
        return {"start": rows - 2, "length": min(rows_left, LONGEST)}

    return Explorer(draw, controls, ceilings)


def _summary(analysed: Analysed, row: int) -> str:
    alike = float(cosine_similarity(analysed.table[row], analysed.table[row + 1]))
    return (
        f"3 components hold {analysed.shares.sum():.0%}; "
        f"rows {row} and {row + 1} have similarity {charts.signed(alike, 2)}."
    )


def _draw_rows(panel: Panel, analysed: Analysed, view: str, start: int, length: int) -> None:
    rows = analysed.table[start : start + length]
    if view == "components":
        first, second, third = analysed.components[start : start + length].T
        charts.lines(panel, {"1st": first, "2nd": second, "3rd": third}, start + np.arange(length))
    elif view == "similarity":
        alike = analysed.similarities(start, length)
        charts.heatmap(panel, alike, Scale(-1, 1), top=start, left=start, xlabel="other position")
    else:
        # Whole pairs from the whole width: the first columns of sinusoids are all fast.
        step = math.ceil(rows.shape[1] / WIDEST)
        shown = np.flatnonzero(np.arange(rows.shape[1]) // 2 % step == 0)
        part = rows[:, shown]
        # Not the largest value: a few outliers would leave all the rest one colour.
        limit = float(f"{np.quantile(np.abs(part[::4]), 0.99):.1g}") or 1
        names = [str(column) for column in shown] if step > 1 else None
        charts.heatmap(panel, part, Scale(-limit, limit), top=start, columns=names)
        if step > 1:
            panel.x.note = f"(1 pair in {step})"


def helix(
    *,
    tables: Mapping[str, Array] | None = None,
    model: str | None = None,
    turn: int = 30,
    tilt: int = 20,
) -> Explorer:
    """A table's rows along its three principal components. Drag to see the path from any side."""
    tables = _tables(tables)
    controls = Controls()
    controls.slider("turn", "Turn (degrees)", turn, 0, 359)
    controls.slider("tilt", "Tilt (degrees)", tilt, -90, 90)
    controls.menu("model", "Model", model or next(iter(tables)), list(tables))
    components = cache(lambda model: principal_components(tables[model]))

    def view(turn: int, tilt: int, model: str) -> Scene:
        points, shares = components(model)
        x, y = _seen_from(points, np.radians(turn), np.radians(tilt))
        scene = Scene(390, "the rows of a position table as a path in space")
        panel = scene.panel(
            70, 35, 700, 350, f"{charts.shortened(model, 300)}, from dark (early) to light (late)"
        )
        charts.blank(panel, (-2.2, 2.2), (-1.1, 1.1))
        _draw_path(panel, x, y)
        panel.touch = lambda at: {
            "turn": (at.settings["turn"] - DEGREES_A_UNIT * (at.x - at.x0)) % 360,
            "tilt": at.settings["tilt"] - DEGREES_A_UNIT * (at.y - at.y0),
        }
        scene.readout = f"These three directions hold {shares.sum():.0%} of the table's variation."
        return scene

    return Explorer(view, controls)


def _seen_from(points: Array, turn: float, tilt: float) -> Array:
    """The points' places on the screen, x and then y, within the unit circle."""
    right = [np.cos(turn), np.sin(turn), 0]
    up = [-np.sin(turn) * np.sin(tilt), np.cos(turn) * np.sin(tilt), np.cos(tilt)]
    farthest = np.linalg.norm(points, axis=1).max() or 1
    return np.asarray(np.array([right, up]) @ points.T / farthest)


def _draw_path(panel: Panel, x: Array, y: Array) -> None:
    ends = np.linspace(0, len(x) - 1, len(PATH_COLOURS) + 1).astype(int)
    for (first, last), colour in zip(itertools.pairwise(ends), PATH_COLOURS, strict=True):
        piece = slice(first, last + 1)
        panel.add(Line(x[piece], y[piece], colour, width=3, name=f"positions {first} to {last}"))
    for row, side, align in (0, -1, "right"), (len(x) - 1, 1, "left"):
        panel.add(
            Line([x[row], 1.2 * side], [y[row], y[row]], FAINT, width=1.4),
            Dots(x[row], y[row]),
            Text(1.25 * side, y[row], f"position {row}", align=align),
        )


def principal_components(table: Array) -> tuple[Array, Array]:
    """Each row along the three directions of most variation, and each direction's share of it."""
    centred = table - table.mean(axis=0, dtype=np.float64)
    wide = centred.shape[1] > len(centred)  # the smaller of the two products has the same answer
    with one_thread():
        variation, directions = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    largest = np.maximum(variation[::-1][:3], 0)  # eigh gives the smallest first
    top = directions[:, ::-1][:, :3]
    coordinates = top * np.sqrt(largest) if wide else centred @ top
    # A direction's sign is arbitrary, so fix it for the picture's sake.
    signs = np.where(coordinates[len(table) // 10] < 0, -1, 1)
    return coordinates * signs, largest / (variation.sum() or 1)


def _tables(tables: Mapping[str, Array] | None) -> dict[str, Array]:
    if tables is None:
        return {name: position_table(name) for name in MODELS}
    if isinstance(tables, Mapping) and not tables:
        raise Unavailable(
            "tables is empty, so there is nothing to show. If it should hold the real tables, "
            "their download has not finished: go back to the cell that downloads them, run it "
            "again, and do what it says. For a table of your own, pass tables={'mine': table}."
        )
    if not isinstance(tables, Mapping):
        raise TypeError(
            f"tables must be a dict such as {{'mine': table}}, got {valid.show(tables)}"
        )
    return {str(key): _checked(f"tables[{key!r}]", table) for key, table in tables.items()}


def _checked(name: str, given: Array) -> Array:
    table = valid.array(name, given)
    if table.ndim != 2 or not 3 <= min(table.shape) <= LARGEST_SIDE:
        raise ValueError(
            f"{name} needs 3 or more rows and columns, and at most {LARGEST_SIDE} of one of "
            f"the two, got shape {table.shape}"
        )
    valid.fits(name, table.shape)
    if not np.isfinite(table).all():
        raise ValueError(f"{name} holds NaN or infinity; replace them, as with np.nan_to_num")
    return table if table.itemsize > 2 else table.astype(np.float32)


SHELF, TABS = "Trained", {"Real tables": learned, "Helix": helix}
