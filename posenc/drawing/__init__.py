"""A picture as a `Scene` of a few kinds of mark, which Matplotlib draws or Python writes as SVG.

Nothing here knows about position.
"""

from . import charts, colours
from .scene import Axis, Box, Cells, Dots, Line, Panel, Scene, Text, Touch

__all__ = [
    "Axis",
    "Box",
    "Cells",
    "Dots",
    "Line",
    "Panel",
    "Scene",
    "Text",
    "Touch",
    "charts",
    "colours",
]
