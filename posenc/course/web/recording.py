"""Run a lesson, move the controls of its explorers, and keep the frames for a page."""

import base64
import contextlib
import gzip
import io
import itertools
import json
import warnings
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from ..._core.progress import passing_bar
from ...explore import Explorer
from ...explore._controls import is_slider, written
from ..definitions import needs, scopes
from ..notebooks import Cell, is_code, text
from .steps import EVERY, Step

MOST_STOPS, FEWEST_STOPS = 64, 8
SPREAD_STOPS, NEAR_STOPS = (
    40,
    4,
)  # of a longer slider: from end to end, and on each side of its start
MOST_BYTES = 130_000  # for the frames of one control, compressed

Frame = dict[str, Any]
Settings = dict[str, Any]


def shows_explorer(cell: Cell) -> bool:
    return is_code(cell) and text(cell).startswith("explore.")


def explorers(cells: list[Cell]) -> Iterator[tuple[str, Explorer]]:
    """Run a lesson, and give each explorer that it makes, with its cell's id."""
    names: dict[str, Any] = {"__name__": "__main__"}
    with np.printoptions():  # which a lesson sets
        for cell in _needed(cells):
            if shows_explorer(cell):
                yield cell["id"], eval(text(cell), names)
            else:
                _run_unseen(text(cell), names)


def _needed(cells: list[Cell]) -> list[Cell]:
    """The explorers' cells, and those that they draw on. Some of the others train for a while."""
    seen = scopes(cells)
    needed = {index for index, cell in enumerate(cells) if shows_explorer(cell)}
    for index in reversed(range(len(cells))):
        if index in needed:
            for statement, scope in seen[index].items():
                needed |= {scope[name].place[0] for name in needs(statement, scope) & scope.keys()}
    return [cells[index] for index in sorted(needed)]


def _run_unseen(code: str, names: dict[str, Any]) -> None:
    """The page shows the cell's saved output, so here it may print and draw nothing."""
    plt.switch_backend("agg")
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        exec(code, names)
    plt.close("all")


def record(
    explorer: Explorer, steps: Sequence[Step] = (), numbers: Collection[float] = ()
) -> dict[str, Any]:
    """The first frame, the controls, and `packed`: every frame, with each part of it held once.

    Each control moves alone, and stops at these `numbers` too. In `steps`, several move together.
    """
    start = explorer.values
    first = _frame(explorer, start, {})
    frames, stops = [first], {}
    jobs = len(start) + len(steps)
    with passing_bar() as report:
        for done, (name, control) in enumerate(explorer.controls.items()):
            report(f"Recording {control.description}", done / jobs)
            sweep = _sweep(explorer, name, [*_named(name, steps), *_taken(control, numbers)])
            has_effect = any(frame["parts"] != first["parts"] for frame in sweep.values())
            if has_effect or any(name in step for step in steps):
                stops[name] = list(sweep)
                frames += sweep.values()
        for done, step in enumerate(steps, len(start)):
            report("Recording the lesson's steps", done / jobs)
            frames += [_frame(explorer, start, one) for one in _combinations(step, stops, start)]
    explorer.reset()
    controls = [_described(explorer.controls[name], stops[name]) for name in stops]
    packed = _packed(_with_parts_held_once([_placed(frame, stops, start) for frame in frames]))
    return first | {"controls": controls, "packed": base64.b64encode(packed).decode()}


def _named(name: str, steps: Sequence[Step]) -> list[Any]:
    """The values that the steps name for this control."""
    return [value for step in steps if step.get(name, EVERY) != EVERY for value in step[name]]


def _taken(control: Any, numbers: Collection[float]) -> list[Any]:
    """Those of the numbers that this control can hold."""
    if not is_slider(control) or isinstance(control.value, tuple):
        return []
    if not hasattr(control, "options"):  # a function of one's own may fail between the steps
        numbers = [number for number in numbers if (number - control.min) % control.step == 0]
    return [held for number in numbers if (held := control.nearest(number, control.max)) == number]


def _combinations(step: Step, stops: dict[str, list[Any]], start: Settings) -> Iterator[Settings]:
    """With the start among each control's values, so that they can be set in any order."""
    choices = [
        dict.fromkeys([start[name], *(stops[name] if values == EVERY else values)])
        for name, values in step.items()
    ]
    for values in itertools.product(*choices):
        asked = {name: v for name, v in zip(step, values, strict=True) if v != start[name]}
        if len(asked) > 1:  # or else a sweep has it
            yield asked


def _sweep(explorer: Explorer, name: str, named: list[Any]) -> dict[Any, Frame]:
    """The frame at each stop of one control. Heavy pictures get fewer stops, but keep the named."""
    control, start = explorer.controls[name], explorer.values
    kept = [control.value, *named]
    stops = list(dict.fromkeys([*_stops(control), *kept]))
    if is_slider(control):
        stops.sort()
    frames = {stop: _frame(explorer, start, {name: stop}) for stop in stops}
    explorer.reset()
    while is_slider(control) and _weight(frames) > MOST_BYTES:
        spare = [stop for stop in list(frames)[1:-1] if stop not in kept]
        if len(frames) <= FEWEST_STOPS or not spare:
            break
        frames = {stop: frame for stop, frame in frames.items() if stop not in spare[::2]}
    return frames


def _weight(frames: dict[Any, Frame]) -> int:
    parts = dict.fromkeys(part for frame in frames.values() for part in frame["parts"])
    return len(_packed(list(parts)))


def _described(control: Any, stops: list[Any]) -> dict[str, Any]:
    return {
        "label": control.description,
        "slider": is_slider(control),
        "stops": [_word(control, stop) for stop in stops],
        "start": stops.index(control.value),
    }


def _placed(frame: Frame, stops: dict[str, list[Any]], start: Settings) -> Frame:
    """With the stop of each control on the page, and the words that stand beside it."""
    asked = start | frame["asked"]
    return {key: frame[key] for key in ("height", "parts", "readout", "description")} | {
        "stops": [stops[name].index(asked[name]) for name in stops],
        "words": [frame["words"][name] for name in stops],
    }


def _with_parts_held_once(frames: list[Frame]) -> dict[str, Any]:
    """Most of a picture stays as it is while a control moves, so frames list parts by number."""
    numbers: dict[str, int] = {}
    for frame in frames:
        frame["parts"] = [numbers.setdefault(part, len(numbers)) for part in frame["parts"]]
    return {"parts": list(numbers), "frames": frames}


def _stops(control: Any) -> list[Any]:
    if isinstance(control.value, bool):
        return [False, True]
    if hasattr(control, "options"):  # a menu, or a slider with uneven steps
        return list(control.options)
    if isinstance(control.value, tuple):  # of a range, the upper end moves
        low, high = control.value
        return [(low, end) for end in _spread(range(low, control.max + 1), high)]
    if is_slider(control):
        return _spread(range(control.min, control.max + 1, control.step), control.value)
    return []  # a box for text


def _spread(values: range, start: int) -> list[int]:
    """All of a few values. Of many, some from end to end, and those next to the start."""
    if len(values) <= MOST_STOPS:
        return list(values)
    at = values.index(start)
    evenly = np.linspace(0, len(values) - 1, SPREAD_STOPS).round().astype(int)
    near = values[max(at - NEAR_STOPS, 0) : at + NEAR_STOPS + 1]
    return sorted({*(values[n] for n in evenly), *near})


def _frame(explorer: Explorer, start: Settings, asked: Settings) -> Frame:
    """A ceiling may keep a control from what was asked, so `words` has where each one stands."""
    explorer.move(**start | asked)
    scene, controls = explorer.scene, explorer.controls
    words = {name: _word(control, control.value) for name, control in controls.items()}
    return {
        "height": scene.height,
        "parts": explorer.screen.parts,
        "readout": scene.readout,
        "description": scene.description,
        "asked": asked,
        "words": words,
    }


def _word(control: Any, value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return written(value) if is_slider(control) else str(value)


def _packed(content: Any) -> bytes:
    return gzip.compress(json.dumps(content, separators=(",", ":")).encode(), 6, mtime=0)
