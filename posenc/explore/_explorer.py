"""The one class behind every explorer: controls, and a function from their values to a Scene."""

import html
import os
import textwrap
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import ipywidgets as widgets

from ..drawing import Scene, Text
from ..drawing.scene import WIDTH
from ..drawing.still import Picture
from ._controls import Controls, allowed, is_slider
from ._lifetime import close_whole, replace_earlier_runs
from ._screen import Screen
from ._stills import CAPTION


class Explorer(widgets.VBox):  # type: ignore[misc]
    """Shows `view(**values)`, a Scene, afresh whenever a control moves.

    `ceilings(**values)` gives the highest value of any slider that depends on other controls.
    `play` names a slider that the Play button moves. `delay(**values)` says what will keep the
    next picture waiting, if anything. `afterword(**values)` yields a slow end to the readout, as
    it grows. It follows the picture a step at a time, and a move drops the steps that are left.
    """

    def __init__(
        self,
        view: Callable[..., Scene],
        controls: Controls,
        ceilings: Callable[..., Mapping[str, int]] = lambda **_: {},
        *,
        play: str | None = None,
        delay: Callable[..., str] = lambda **_: "",
        afterword: Callable[..., Iterator[str]] | None = None,
    ) -> None:
        self.view, self.controls, self._ceilings, self._delay = view, controls, ceilings, delay
        self.lock = threading.RLock()  # JupyterLab may call a widget while a cell runs
        # A slider that a ceiling has lowered goes back to where it was put, when it can.
        self._start, self._wishes = self.values, self.values
        self._moving = False
        self._settle()
        self._afterword, self._scene = afterword, view(**self.values)
        self._readouts: Iterator[str] | None = None  # those still to come
        for readout in self._later_readouts(self._scene.readout, self.values) or ():
            self._scene.readout = readout
        self._still: tuple[Scene, Any] | None = None  # the last one drawn, and of which Scene
        self.screen = Screen(self.scene, self)
        self._play = widgets.Play(max=10**9, interval=120, show_repeat=False) if play else None
        rows = [self._row(name, control) for name, control in controls.items()]
        panel = widgets.Box([*rows, self._buttons(play)], _dom_classes=["posenc-controls"])
        super().__init__([panel, self.screen], _dom_classes=["posenc-explorer"])
        replace_earlier_runs(self)

    @property
    def values(self) -> dict[str, Any]:
        """Where each control stands, by argument name."""
        return {name: control.value for name, control in self.controls.items()}

    @property
    def scene(self) -> Scene:
        """What is shown, with the whole of its readout."""
        self._finish()
        return self._scene

    @property
    def text(self) -> str:
        """The readout."""
        return self.scene.readout

    @property
    def picture(self) -> Picture:
        """The picture as it stands, as a Matplotlib figure."""
        return Picture(self.scene)

    def move(self, **values: Any) -> None:
        """Put several controls as near to these values as they go, and redraw once."""
        with self.lock:
            self._stop_playing()
            before = self.values
            self._ask_for(values)
            if self.values != before:
                self.redraw()
            self._finish()

    def reset(self) -> None:
        with self.lock:
            self._stop_playing()
            self._wishes = dict(self._start)
            self._settle()
            self.redraw()

    def redraw(self) -> None:
        values, self._readouts = self.values, None
        if waiting := self._delay(**values):
            self.screen.show(message(waiting, height=self._scene.height))
        with self._showing():
            self._scene = self.view(**values)
            self._readouts = self._later_readouts(self._scene.readout, values)

    def write_on(self) -> None:
        """Take one step of the afterword. The browser asks for this when it has shown the last."""
        with self.lock:
            if self._readouts:
                with self._showing():
                    try:
                        self._scene.readout = next(self._readouts)
                    except StopIteration:
                        self._readouts = None

    def _finish(self) -> None:
        with self.lock:
            while self._readouts:
                self.write_on()

    def _later_readouts(self, start: str, values: Mapping[str, Any]) -> Iterator[str] | None:
        if self._afterword is None:
            return None
        return (start + end for end in self._afterword(**values))

    @contextmanager
    def _showing(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:  # what is shown must not pass for these settings' result
            said, self._readouts = f"{type(error).__name__}: {error}", None
            self._scene = message(
                "Nothing can be drawn at these settings", said, self._scene.height
            )
            raise
        finally:
            self.screen.show(self._scene, unfinished=bool(self._readouts))

    def _ask_for(self, values: Mapping[str, Any]) -> None:
        self._wishes |= {name: allowed(self.controls[name], v) for name, v in values.items()}
        self._settle()
        # What was asked for above a ceiling is not granted later, when the ceiling rises.
        self._wishes |= {name: self.controls[name].value for name in values}

    def _settle(self) -> None:
        """Bring each control to its wish, or as near as its ceiling allows."""
        self._moving = True
        try:
            for name, ceiling in self._ceilings(**self._wishes).items():
                self.controls[name].limit(ceiling)
            for name, control in self.controls.items():
                control.value = self._wishes[name]
        finally:
            self._moving = False

    def _moved(self, name: str, _change: object) -> None:
        with self.lock:
            if not self._moving:
                self._stop_playing()
                self._ask_for({name: self.controls[name].value})
                self.redraw()

    def _refused(self, note: str) -> None:
        with self.lock:
            self._stop_playing()
            self.screen.show(self.scene, note)

    def _played(self, name: str, _change: object) -> None:
        with self.lock:
            if self._play and self._play.playing:  # a tick may arrive after Play was stopped
                self._ask_for({name: self.controls[name].following()})
                self.redraw()

    def _stop_playing(self) -> None:
        if self._play:
            self._play.playing = False

    def _row(self, name: str, control: Any) -> Any:
        control.observe(partial(self._moved, name), "value")
        if is_slider(control):
            control.refusals.register_callback(self._refused)
        return control.add_class("posenc-control")

    def _buttons(self, play: str | None) -> Any:
        reset = widgets.Button(description="Reset", tooltip="Back to the starting values")
        reset.on_click(lambda _: self.reset())
        buttons = [reset]
        if play and self._play:
            self._play.observe(partial(self._played, play), "value")
            buttons.insert(0, self._play)
        return widgets.HBox(buttons, _dom_classes=["posenc-buttons"])

    def close(self) -> None:
        """Stop, and give back the memory of the controls and the picture."""
        if getattr(self, "comm", None) is None:
            return
        close_whole(self)
        # IPython's output history may still hold this object, so empty it.
        self.children, self.controls, self._play = (), Controls(), None
        del self.view, self._ceilings, self._delay, self._afterword, self._readouts
        del self._scene, self.screen, self._still

    def __repr__(self) -> str:
        if self.comm is None:
            return "<Explorer: closed>"
        return f"<Explorer: {self.scene.description}>\n{self.text}"

    def still(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The picture and the readout as they stand, as the data and metadata of an output."""
        with self.lock:
            if self._still is None or self._still[0] is not self.scene:
                self._still = self.scene, self.picture._repr_mimebundle_()
            picture, metadata = self._still[1]
            return picture | {"text/plain": self._caption()}, dict(metadata)

    def _caption(self) -> str:
        # JupyterLab would break a long line of plain text in the middle of a number.
        lines = [textwrap.fill(line, 72) for line in self.text.splitlines()]
        return "\n".join([*lines, CAPTION])

    def _repr_mimebundle_(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """The live widget, and a still with its readout for wherever no kernel runs."""
        if self.comm is None:
            return {}, {}
        if "NBGRADER_EXECUTION" in os.environ:  # its feedback page has no widgets
            readout = f'<pre style="white-space: pre-wrap">{html.escape(self.text)}</pre>'
            return {"text/plain": self._caption(), "text/html": self.picture.html() + readout}, {}
        still, metadata = self.still()
        metadata["posenc"] = {"has_readout": True}
        return super()._repr_mimebundle_(**options) | still, metadata


def message(words: str, readout: str = "", height: float = 100) -> Scene:
    """Words in place of a picture."""
    scene = Scene(height, words, readout)
    panel = scene.panel(0, 0, WIDTH, height)
    panel.axes, panel.x.high = "-", WIDTH / height
    panel.add(Text(panel.x.high / 2, 0.5, words, size=19))
    return scene
