"""What lies under the pointer."""

from typing import NamedTuple

import numpy as np

from .scene import Axis, Cells, Dots, Line, Panel, Scene


class Tip(NamedTuple):
    """Words about the point at this pixel."""

    x: float
    y: float
    words: str


def tip_at(scene: Scene, x: float, y: float) -> Tip | None:
    """The cell under this pixel, or else the nearest point of a mark with a name."""
    panel = next((panel for panel in scene.panels if panel.holds(x, y)), None)
    if panel is None:
        return None
    tips, several = [], len({getattr(mark, "name", "") for mark in panel.marks} - {""}) > 1
    for mark in panel.marks:
        if isinstance(mark, Cells):
            return _cell(panel, panel.visible(mark), x, y)
        if isinstance(mark, Line | Dots) and mark.name:
            xs, ys = (np.atleast_1d(part).astype(float) for part in (mark.x, mark.y))
            across, down = panel.pixel(xs, ys)
            # A chart is read along its longer side, and only at the places that it counts.
            stretch = 1 if panel.axes == "-" else 4 if panel.width >= panel.height else 0.25
            away = np.hypot(stretch * (across - x), down - y)
            away[np.isnan(away) | (panel.x.whole & (xs % 1 != 0))] = np.inf
            n = int(away.argmin())
            if np.isfinite(away[n]) and panel.holds(across[n], down[n], 1):
                words = mark.name
                if panel.axes != "-":
                    words = (
                        f"{words}: " * several + f"{_said(panel.x, xs[n])}, {_said(panel.y, ys[n])}"
                    )
                tips.append((away[n], Tip(float(across[n]), float(down[n]), words)))
    return min(tips)[1] if tips else None


def _cell(panel: Panel, cells: Cells, x: float, y: float) -> Tip:
    rows, columns = cells.values.shape
    row = min(int(rows * (y - panel.top) / panel.height), rows - 1)
    column = min(int(columns * (x - panel.left) / panel.width), columns - 1)
    value, place = float(cells.values[row, column]), (cells.left + column, cells.top + row)
    said = "no value" if np.isnan(value) else f"{value:z.4g}"
    words = f"{_said(panel.y, place[1], 'row')}, {_said(panel.x, place[0], 'column')}: {said}"
    return Tip(*panel.pixel(*place), words)


def _said(axis: Axis, value: float, unlabelled: str = "value") -> str:
    if axis.cells and axis.ticks and (word := axis.ticks.get(value)):
        return f"{axis.label} {word}".strip()
    number = f"{value:z,.0f}" if abs(value) >= 1000 else f"{value:z.4g}"
    return f"{axis.label.split(' (')[0] or unlabelled} {number}"
