"""The controls of an explorer. A starting value out of range is refused, not moved."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import ipywidgets as widgets

from .. import _validation as valid

BASES = (2, 5, 10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 1e4, 2e4, 5e4, 1e5, 2e5, 5e5, 1e6)


class Ladder(widgets.SelectionSlider):  # type: ignore[misc]
    """A slider with uneven steps. Any value between two of them becomes a step too."""

    options: Sequence[float]
    rearranging = False

    def __init__(self, rungs: Sequence[float], value: float, **settings: Any) -> None:
        self.rungs, self.min, self.max = rungs, rungs[0], rungs[-1]
        super().__init__(options=sorted({*rungs, value}), value=value, **settings)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "value" and self.comm is not None and value not in self.options:
            value = allowed(self, valid.number(self.description, value))
            self.rearranging = True  # new options send the slider to its first step
            with self.hold_sync():
                self.options, self.index = sorted({*self.rungs, value}), 0
                self.rearranging = False
                self.value = value
                if self.index == 0:  # it has not moved since, so no observer has heard
                    self._notify_trait("value", None, value)
        else:
            super().__setattr__(name, value)


class Controls(dict[str, Any]):
    """Controls by argument name. Each method adds one, and they show in that order."""

    def slider(self, name: str, label: str, value: int, low: int, high: int, step: int = 1) -> None:
        if ((value := valid.integer(name, value, low, high)) - low) % step:
            raise ValueError(f"{name} must be one of {low}, {low + step}, ... {high}, got {value}")
        self[name] = widgets.IntSlider(value, low, high, step, description=label, readout=False)

    def span(self, name: str, label: str, value: tuple[int, int], high: int) -> None:
        if not isinstance(value, Sequence) or len(value) != 2:
            raise TypeError(f"{name} must be (first, last), got {valid.show(value)}")
        valid.integer(name, value[1], valid.integer(name, value[0], 0, high), high)
        self[name] = widgets.IntRangeSlider(value=value, max=high, description=label, readout=False)

    def ladder(self, name: str, label: str, value: float, rungs: Sequence[float]) -> None:
        if valid.number(name, value, rungs[0]) > rungs[-1]:
            raise ValueError(f"{name} must be from {rungs[0]:g} to {rungs[-1]:,.10g}, got {value}")
        self[name] = Ladder(rungs, valid.scalar(value), description=label, readout=False)

    def base(self, value: float) -> None:
        self.ladder("base", "Base", value, BASES)

    def d_model(self, value: int, high: int, step: int = 2) -> None:
        self.slider("d_model", "Width d", value, step, high, step)

    def menu(self, name: str, label: str, value: str, options: Sequence[str]) -> None:
        valid.choice(name, value, options)
        self[name] = widgets.Dropdown(options=list(options), value=value, description=label)

    def switch(self, name: str, label: str, value: bool) -> None:
        self[name] = widgets.Checkbox(valid.flag(name, value), description=label)

    def text(self, name: str, label: str, value: str) -> None:
        if not isinstance(value, str):
            raise TypeError(f"{name} must be a string, got {valid.show(value)}")
        self[name] = widgets.Text(value, description=label)


def is_slider(control: Any) -> bool:
    return hasattr(control, "readout")


def allowed(control: Any, value: Any) -> Any:
    """The nearest value to this one at which the control can stand."""
    if not is_slider(control):
        return value
    if isinstance(value, tuple):
        return tuple(sorted(allowed(control, end) for end in value))
    value = min(max(value, control.min), control.max)
    if isinstance(control, Ladder):
        return round(value) if all(type(rung) is int for rung in control.rungs) else float(value)
    steps = int((value - control.min) / control.step + 0.499)
    return min(control.min + control.step * steps, control.max)


def written(value: Any) -> str:
    return "–".join(map(written, value)) if isinstance(value, tuple) else f"{value:,.10g}"


def read(control: Any, typed: str) -> Any:
    """The value that was typed beside a slider, or None if it is no such thing."""
    typed = unicodedata.normalize("NFKC", typed).replace("−", "-").strip()
    if isinstance(control.value, tuple):
        ends = [int(end) for end in re.findall(r"\d{1,9}", typed)]
        return (ends[0], ends[-1]) if 1 <= len(ends) <= 2 else None
    grouped = re.fullmatch(r"[-+]?[1-9]\d{0,2}([, ']\d{3})+(\.\d*)?", typed)
    try:
        return valid.number(
            "", float(re.sub("[, ']", "", typed) if grouped else typed.replace(",", "."))
        )
    except ValueError:
        return None
