"""Distance and shift."""

from functools import lru_cache

import numpy as np

from .._core.arrays import Array
from ..drawing import Scene, Touch, charts
from ..drawing.charts import signed
from ..drawing.colours import BLACK, Scale
from ..drawing.scene import WIDTH
from ..encoders.sinusoidal import frequencies, sinusoidal_position_encoding
from ..plots import scenes
from ._controls import Controls
from ._dials import nearest_dial, wound
from ._explorer import Explorer
from ._inputs import Encoding, own_table


def shift(*, position: int = 8, offset: int = 5, base: float = 100.0) -> Explorer:
    """The hands at two positions: the turn between them depends on the offset alone.

    Drag a grey hand to move the start, and a coloured one to change the offset.
    """
    controls = Controls()
    controls.slider("position", "Start position", position, 0, 200)
    controls.slider("offset", "Offset", offset, -50, 50)
    controls.base(base)

    def view(position: int, offset: int, base: float) -> Scene:
        speeds = frequencies(8, base=base)
        scene = Scene(270, "two clock hands for each pair")
        panel = scene.panel(0, 0, WIDTH, 270)
        dials, (here, there) = scenes.clocks(panel, position, 8, base, offset)

        def drag(at: Touch) -> dict[str, float]:
            centre, pair = nearest_dial(dials, at.x0)
            speed, x = speeds[pair], at.x - centre
            if _holds_grey_hand(at, centre, speed):
                return {"position": wound(position, speed, x, at.y)}
            return {"offset": wound(position + offset, speed, x, at.y) - position}

        panel.touch = drag
        scene.readout = (
            f"Grey hands: position {position}. Coloured hands: position {position + offset}.\n"
            f"Dot product {signed(here @ there)}, distance {np.linalg.norm(here - there):.3f}."
        )
        return scene

    return Explorer(view, controls, play="position")


def _holds_grey_hand(at: Touch, centre: float, speed: float) -> bool:
    """Whether the press was nearer to it than to the coloured one."""

    def way_from(hand: int) -> float:
        return abs(wound(hand, speed, at.x0 - centre, at.y0) - hand)

    grey = at.settings["position"]
    return way_from(grey) < way_from(grey + at.settings["offset"])


def similarity(
    *,
    position: int = 40,
    length: int = 128,
    d_model: int = 64,
    base: float | None = None,
    encoding: Encoding | None = None,
) -> Explorer:
    """How alike every two positions are. With `encoding`, under your own function."""
    own = own_table(encoding, base=base)
    controls = Controls()
    controls.slider("position", "Position", position, 0, 255)
    controls.slider("length", "Length", length, 2, 256)
    if own is None:
        controls.d_model(d_model, 512)
        controls.base(10000.0 if base is None else base)
    else:
        controls.any_d_model(d_model, 512)

    @lru_cache(maxsize=1)  # moving the position changes no value
    def compare(length: int, d_model: int, base: float) -> Array:
        if own is None:
            table = sinusoidal_position_encoding(length, d_model, base=base)
        else:
            table = own(length, d_model)
        return scenes.cosine_similarity(table, table)

    def view(position: int, length: int, d_model: int, base: float = 10000.0) -> Scene:
        alike = compare(length, d_model, base)
        scene = Scene(355, "the similarity of every two positions, and one row as a curve")
        cells = scene.panel(75, 38, 256, 256, "Similarity")
        chart = scene.panel(490, 38, 330, 256, f"Similarity to position {position}")
        charts.heatmap(cells, alike, Scale(-1, 1), xlabel="other position")
        cells.y.focus = cells.x.focus = position
        cells.guide(y=position, colour=BLACK)
        charts.lines(
            chart, {"similarity": alike[position]}, xlabel="other position", ylim=(-1.05, 1.05)
        )
        chart.guide(x=position)
        cells.touch = lambda at: {"position": at.y}
        chart.touch = lambda at: {"position": at.x}
        scene.readout = _trend(alike[0])  # for sinusoids, every row says the same
        if own is not None:
            scene.readout = "Measured from position 0: " + scene.readout
        return scene

    return Explorer(view, controls, lambda length, **_: {"position": length - 1})


def _trend(by_offset: Array) -> str:
    closest = 1 + int(by_offset[1:].argmax())
    rises = np.flatnonzero(np.diff(by_offset) > 1e-12)
    trend = f"first rises after offset {rises[0]}" if rises.size else "never rises"
    return (
        f"Neighbours: similarity {signed(by_offset[1])}, and the curve {trend}.\n"
        f"The most alike positions are {closest} apart, at {signed(by_offset[closest])}."
    )


SHELF, TABS = "Geometry", {"Shift": shift, "Similarity": similarity}
