"""Turn a picture into a PNG quickly enough to follow a slider.

Matplotlib spends most of a frame on lettering and on resampling images. So lettering that holds
still is kept as stamps of pixels, and table cells are copied straight to their pixels. All else
is drawn as usual, and the result matches `savefig`.
"""

import threading
from collections.abc import Hashable
from functools import lru_cache
from typing import Any, NamedTuple

import imagecodecs
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.image import AxesImage
from matplotlib.spines import Spine
from matplotlib.text import Text

from .._arrays import Array
from ..plots import Picture

WHITE = 0xFFFFFFFF
# Painters share their sheets, and JupyterLab may call a widget while a cell runs in another thread.
_ONE_AT_A_TIME = threading.Lock()


class Stamp(NamedTuple):
    left: int
    bottom: int
    pixels: Array


@lru_cache(maxsize=8)
def _sheet(width: int, height: int, dpi: float, purpose: str) -> RendererAgg:
    sheet = RendererAgg(width, height, dpi)
    _pixels(sheet).fill(0)
    return sheet


def _pixels(sheet: RendererAgg) -> Array:
    """The sheet's own memory, as one 32-bit number for each pixel."""
    return np.asarray(sheet.buffer_rgba()).view(np.uint32)[..., 0]


class Painter:
    """Paints one picture again and again, and remembers the last frame's lettering."""

    def __init__(self, picture: Picture) -> None:
        self._picture = picture
        self._stamps: dict[Hashable, Stamp | None] = {}

    def png(self) -> bytes:
        size = (*map(round, self._picture.bbox.size), self._picture.dpi)
        with _ONE_AT_A_TIME:
            self._page, self._scratch = _sheet(*size, "page"), _sheet(*size, "scratch")
            self._earlier, self._stamps = self._stamps, {}
            _pixels(self._page).fill(WHITE)
            for ax in self._picture.axes:
                self._paint(ax)
            png = imagecodecs.png_encode(
                np.asarray(self._page.buffer_rgba()),
                level=1,
                filter=imagecodecs.PNG.FILTER.UP,
            )
        return bytes(png)

    def _paint(self, artist: Artist) -> None:
        if not artist.get_visible():
            return
        if isinstance(artist, Axes):
            locator: Any = artist.get_axes_locator()
            artist.apply_aspect(locator(artist, self._page) if locator else None)
            for child in sorted(artist.get_children(), key=Artist.get_zorder):
                hidden = not artist.axison and isinstance(child, Axis | Spine)
                if child is not artist.patch and not hidden:
                    self._paint(child)
        elif isinstance(artist, AxesImage):
            self._paint_cells(artist)
        elif isinstance(artist, Axis):
            self._paint_lettering(artist, _axis_look(artist))
        elif isinstance(artist, Text):
            if artist.get_text():
                self._paint_lettering(artist, _text_look(artist))
        else:
            artist.draw(self._page)

    def _paint_cells(self, image: AxesImage) -> None:
        table, scale = np.asarray(image.get_array()), image.get_cmap()
        low, high = image.get_clim()
        palette = scale(np.arange(scale.N), bytes=True).view(np.uint32)[:, 0]
        steps = np.fmin(np.fmax((table - low) * (scale.N / (high - low)), 0), scale.N - 1)
        colours = palette.take(steps.astype(np.intp))
        colours[~np.isfinite(table)] = WHITE
        left, bottom, right, top = np.rint(image.axes.bbox.extents).astype(int)
        rows, columns = (
            (2 * np.arange(pixels) + 1) * cells // (2 * pixels)
            for cells, pixels in zip(colours.shape, (top - bottom, right - left), strict=True)
        )
        _pixels(self._page)[::-1][bottom:top, left:right][::-1] = colours.take(columns, 1)[rows]

    def _paint_lettering(self, artist: Artist, look: Hashable) -> None:
        if self._earlier and look not in self._earlier:  # it may well change again
            self._stamps[look] = None
            artist.draw(self._page)
            return
        stamp = self._stamps[look] = self._earlier.get(look) or self._cut_stamp(artist)
        if stamp.pixels.size:
            self._page.draw_image(self._page.new_gc(), *stamp)

    def _cut_stamp(self, artist: Artist) -> Stamp:
        artist.draw(self._scratch)
        sheet = _pixels(self._scratch)[::-1]  # Agg counts a stamp's rows from the bottom
        rows = np.flatnonzero(sheet.max(axis=1))
        if not rows.size:
            return Stamp(0, 0, rows)
        band = sheet[rows[0] : rows[-1] + 1]
        columns = np.flatnonzero(band.max(axis=0))
        pixels = band[:, columns[0] : columns[-1] + 1].copy()
        band.fill(0)
        return Stamp(int(columns[0]), int(rows[0]), pixels[..., None].view(np.uint8))


def _axis_look(axis: Axis) -> Hashable:
    places = list(axis.get_major_locator()())
    labels = axis.get_major_formatter().format_ticks(places)
    limits = tuple(axis.get_view_interval()) if places else ()
    return axis, axis.axes.bbox.bounds, axis.get_label_text(), limits, *places, *labels


def _text_look(text: Text) -> Hashable:
    place = text.get_transform().transform(text.get_position())
    alignment = text.get_horizontalalignment(), text.get_verticalalignment(), text.get_rotation()
    return text.get_text(), *place, *alignment, text.get_color(), hash(text.get_fontproperties())
