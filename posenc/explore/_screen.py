"""The widget that shows a Scene in the browser, and turns the pointer into coordinates."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from ..drawing import Scene, Touch, svg
from ..drawing.pointing import tip_at
from ..drawing.scene import WIDTH

_HERE = Path(__file__).parent
_DARK = f'[data-jp-theme-light="false"] .posenc-screen {{{svg.DARK_THEME}}}'
GRIP = 8  # pixels beyond a panel's edge at which a press still counts


class Screen(anywidget.AnyWidget):
    """Sends frames, and hears of the picture's size and of the pointer."""

    _esm = (_HERE / "screen.js").read_text(encoding="utf-8")
    _css = (_HERE / "screen.css").read_text(encoding="utf-8") + _DARK
    first_frame = traitlets.Dict().tag(sync=True)

    def __init__(self, scene: Scene, explorer: Any) -> None:
        self._explorer, self._density = explorer, 1.0
        self._sent: list[str] = []
        self._grip: tuple[int, float, float, Mapping[str, Any]] | None = None
        super().__init__(first_frame=self._frame(scene, ""))
        self.on_msg(self._hear)

    def show(self, scene: Scene, note: str = "") -> None:
        self.send({"frame": self._frame(scene, note)})

    def _frame(self, scene: Scene, note: str) -> dict[str, Any]:
        self._scene, before = scene, self._sent
        self._sent = svg.parts(scene, self._density)
        same = [part == old for part, old in zip(self._sent, before, strict=False)]
        same += [False] * (len(self._sent) - len(same))
        boxes = [(p.left, p.top, p.width, p.height) for p in scene.panels if p.touch]
        return {
            "size": [WIDTH, scene.height],
            "parts": [None if kept else part for part, kept in zip(self._sent, same, strict=True)],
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
                    self._density, self._sent = max(said["pixels"], 1) / WIDTH, []
                    self._explorer.redraw()
                elif said["kind"] in ("press", "drag"):
                    self._touch(said["x"], said["y"], pressed=said["kind"] == "press")
                if "x" in said:
                    tip = tip_at(self._scene, said["x"], said["y"])
        finally:
            self.send({"heard": True, "tip": tip and list(tip)})

    def _touch(self, x: float, y: float, *, pressed: bool) -> None:
        panels = self._scene.panels
        if pressed:
            near = (
                n for m in (0, GRIP) for n, p in enumerate(panels) if p.touch and p.holds(x, y, m)
            )
            found = next(near, None)
            self._grip = None if found is None else (found, x, y, self._explorer.values)
        if self._grip is None or self._grip[0] >= len(panels):
            return
        n, x0, y0, settings = self._grip
        panel = panels[n]

        def place(x: float, y: float) -> tuple[float, float]:
            right, down = x - panel.left, y - panel.top
            if panel.axes != "-":  # stop at the last cell that shows
                right = min(max(right, 0.01), panel.width - 0.01)
                down = min(max(down, 0.01), panel.height - 0.01)
            return panel.at(right, down)

        handler: Callable[[Touch], Mapping[str, Any]] = panel.touch or (lambda _: {})
        self._explorer.move(**handler(Touch(*place(x, y), *place(x0, y0), settings)))
