"""Images."""

from functools import lru_cache

from .._core.arrays import Array
from ..drawing import Scene, charts
from ..drawing.colours import Scale
from ..encoders.grid import sinusoidal_position_encoding_2d
from ..encoders.sinusoidal import sinusoidal_position_encoding
from ..plots.scenes import cosine_similarity
from ._controls import Controls
from ._explorer import Explorer


def patches(
    *, row: int = 5, column: int = 8, height: int = 14, width: int = 14, d_model: int = 64
) -> Explorer:
    """Which patches of an image look near to a chosen one, under a flat and a 2D encoding."""
    controls = Controls()
    controls.slider("row", "Patch row", row, 0, 31)
    controls.slider("column", "Patch column", column, 0, 31)
    controls.slider("height", "Grid height", height, 2, 32)
    controls.slider("width", "Grid width", width, 2, 32)
    controls.d_model(d_model, 256, 4)

    @lru_cache(maxsize=1)  # choosing another patch changes neither
    def tables(height: int, width: int, d_model: int) -> tuple[Array, Array]:
        flat = sinusoidal_position_encoding(height * width, d_model)
        return flat, sinusoidal_position_encoding_2d(height, width, d_model).reshape(flat.shape)

    def view(row: int, column: int, height: int, width: int, d_model: int) -> Scene:
        flat, grid = tables(height, width, d_model)
        index = row * width + column
        by_index = cosine_similarity(flat, flat[index]).reshape(height, width)
        by_place = cosine_similarity(grid, grid[index]).reshape(height, width)

        scene = Scene(370, "similarity to one patch, with a flat index and with a 2D table")
        left = scene.panel(75, 37, 310, 275, "One flat index")
        right = scene.panel(445, 37, 310, 275, "Row and column")
        scale = Scale(-1, 1)
        charts.heatmap(
            left, by_index, scale, xlabel="column", ylabel="row", bar=False, name=left.title
        )
        # A second "row" would touch the first map.
        charts.heatmap(right, by_place, scale, xlabel="column", ylabel="", name=right.title)
        for panel in scene.panels:
            charts.outline(panel, column, row)
            panel.touch = lambda at: {"row": at.y, "column": at.x}
        scene.readout = (
            f"Patch ({row}, {column}) has flat index {index}. Its similarity to a neighbour:\n"
            f"Flat: {_neighbours(by_index, row, column)}. 2D: {_neighbours(by_place, row, column)}."
        )
        return scene

    def ceilings(height: int, width: int, **_: object) -> dict[str, int]:
        return {"row": height - 1, "column": width - 1}

    return Explorer(view, controls, ceilings)


def _neighbours(alike: Array, row: int, column: int) -> str:
    """The patch before it on each axis, or at the edge, the one after."""
    across = alike[row, column - 1 if column > 0 else 1]
    down = alike[row - 1 if row > 0 else 1, column]
    return f"{charts.signed(across, 2)} across, {charts.signed(down, 2)} down"


SHELF, TABS = "Geometry", {"Images": patches}
