"""A Scheme's layers, as bars: as tall as a layer sees far, and coloured by its RoPE."""

from ..drawing import Axis, Box, Panel, Scene, Text
from ..drawing.colours import FAINT, GREY, MUTED
from .layers import Layer, Stack

NO_LIMIT = 8192  # stands for the length of a model that states none
NO_ROPE, NO_ATTENTION = "no RoPE", "no attention"
KEY_ROWS = 5  # as many as fit beside the bars


def layers_scene(scheme: Stack) -> Scene:
    scene = Scene(215, f"the layers of {scheme.family}: how far each sees, and how it turns")
    draw_layers(scene.panel(105, 35, 520, 125), scheme, scheme.max_positions or NO_LIMIT)
    return scene


def draw_layers(panel: Panel, scheme: Stack, length: int) -> list[str]:
    """Returns the colour of each layer."""
    names = [_name(layer) for layer in scheme.layers]
    colours = _colours(names)
    panel.title = f"{scheme.family}, reading {length:,} tokens"
    panel.x = Axis(-0.6, len(names) - 0.4, "layer")
    panel.y = Axis(1, 2 * max(length, 10), "keys seen", log=True)
    for n, (layer, name) in enumerate(zip(scheme.layers, names, strict=True)):
        seen = 2 if layer.no_attention else min(layer.window or length, length)  # 2 is a stub
        panel.add(Box((n - 0.4, n + 0.4), (1, seen), colours[name]))
    for row, name in enumerate(list(colours)[:KEY_ROWS]):
        _draw_key_row(panel, row, name, colours[name])
    return [colours[name] for name in names]


def _colours(names: list[str]) -> dict[str, str]:
    turning = [name for name in dict.fromkeys(names) if name not in (NO_ROPE, NO_ATTENTION)]
    colours = {name: MUTED[n % 6] for n, name in enumerate(turning)}
    others = {NO_ROPE: FAINT, NO_ATTENTION: GREY}
    return colours | {name: colour for name, colour in others.items() if name in names}


def _draw_key_row(panel: Panel, row: int, name: str, colour: str) -> None:
    """A swatch and its name, to the right of the panel. The sizes are in pixels."""
    x, y = panel.width + 14, 24 * row + 2
    left, top = panel.at(x, y)
    right, bottom = panel.at(x + 14, y + 14)
    panel.add(Box((left, right), (bottom, top), colour))
    panel.add(Text(*panel.at(x + 21, y + 7), name, align="left"))


def _name(layer: Layer) -> str:
    if layer.no_attention:
        return NO_ATTENTION
    return f"base {layer.rotation.base:,.15g}" if layer.rotation else NO_ROPE
