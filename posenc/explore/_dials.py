"""Dragging a clock hand."""

import numpy as np

from ..drawing.charts import nearest_turn


def wound(position: float, frequency: float, x: float, y: float) -> float:
    """The nearest position at which a clockwise hand points at (x, y) from its centre."""
    return position + nearest_turn(np.arctan2(x, y) - position * frequency) / frequency


def nearest_dial(dials: dict[float, int], x: float) -> tuple[float, int]:
    """The centre and the pair."""
    return min(dials.items(), key=lambda dial: abs(dial[0] - x))
