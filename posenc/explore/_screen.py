"""The widget that shows a Scene in the browser, and turns the pointer into coordinates."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import anywidget
import traitlets

from ..drawing import Scene, Touch, svg
from ..drawing.pointing import panel_at, tip_at
from ..drawing.scene import WIDTH

_HERE = Path(__file__).parent
_DARK = f'[data-jp-theme-light="false"] .posenc-screen {{{svg.DARK_THEME}}}'
GRIP = 8  # pixels beyond a panel's edge at which a press still counts


class Press(NamedTuple):
    """Where a drag began: in which panel, on which pixel, and at which settings."""

    panel: int
    x: float
    y: float
    settings: Mapping[str, Any]


class Screen(anywidget.AnyWidget):
    """Sends frames, and hears of the picture's size and of the pointer."""

    _esm = (_HERE / "screen.js").read_text(encoding="utf-8")
    _css = (_HERE / "screen.css").read_text(encoding="utf-8") + _DARK
    first_frame = traitlets.Dict().tag(sync=True)

    def __init__(self, scene: Scene, explorer: Any) -> None:
        self._explorer, self._density = explorer, 1.0
        self.parts: list[str] = []  # of the SVG, as last sent
        self._press: Press | None = None
        super().__init__(first_frame=self._frame(scene, ""))
        self.on_msg(self._hear)

    def show(self, scene: Scene, note: str = "", *, unfinished: bool = False) -> None:
        self.send({"frame": self._frame(scene, note), "unfinished": unfinished})

    def _frame(self, scene: Scene, note: str) -> dict[str, Any]:
        self._shown, self._note = scene.fitted(self._density), note
        before, self.parts = dict(enumerate(self.parts)), svg.parts(self._shown, self._density)
        boxes = [(p.left, p.top, p.width, p.height) for p in scene.panels if p.touch]
        return {
            "size": [WIDTH, scene.height],
            "parts": [None if part == before.get(n) else part for n, part in enumerate(self.parts)],
            "zones": [[x - GRIP, y - GRIP, w + 2 * GRIP, h + 2 * GRIP] for x, y, w, h in boxes],
            "description": scene.description,
            "readout": scene.readout,
            "note": note,
        }

    def _hear(self, _widget: object, said: dict[str, Any], _buffers: object) -> None:
        tip = None
        try:
            with self._explorer.lock:
                if said["kind"] == "size":  # from a view that is new, perhaps, and has no parts
                    self._density, self.parts = max(said["pixels"], 1) / WIDTH, []
                    self.show(self._explorer.scene, self._note)
                if said["kind"] == "more":
                    self._explorer.write_on()
                if said["kind"] == "press":
                    self._press = self._pressed(said["x"], said["y"])
                if said["kind"] in ("press", "drag"):
                    self._touch(said["x"], said["y"])
                if "x" in said:
                    tip = tip_at(self._shown, said["x"], said["y"])
        finally:
            self.send({"heard": True, "tip": None if tip is None else list(tip)})

    def _pressed(self, x: float, y: float) -> Press | None:
        touchable = [panel for panel in self._shown.panels if panel.touch]
        found = panel_at(touchable, x, y) or panel_at(touchable, x, y, GRIP)
        for n, panel in enumerate(self._shown.panels):
            if panel is found:
                return Press(n, x, y, self._explorer.values)
        return None

    def _touch(self, x: float, y: float) -> None:
        press, panels = self._press, self._shown.panels
        if press is None or press.panel >= len(panels):
            return
        panel = panels[press.panel]
        if panel.touch:
            now, began = panel.pointed_at(x, y), panel.pointed_at(press.x, press.y)
            self._explorer.move(**panel.touch(Touch(*now, *began, press.settings)))
