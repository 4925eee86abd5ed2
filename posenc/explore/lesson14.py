"""Today's models."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from .._core import validation as valid
from ..configs import EXAMPLES, Rotation, Scheme, read_config
from ..configs.keys import listed
from ..configs.picture import draw_layers
from ..configs.source import from_text
from ..configs.words import facts
from ..drawing import Axis, Box, Line, Panel, Scene, Text, charts
from ..drawing.colours import GREY, INK, PAPER
from ..encoders.sinusoidal import frequencies
from ._controls import Controls
from ._explorer import Explorer, message
from ._numerals import two_figures


def model_config(
    *,
    config: Any = None,
    model: str | None = None,
    layer: int = 0,
    length: int = 32768,
    pasted: str = "",
) -> Explorer:
    """A model's layers, and the wavelengths of one. `config` is whatever `read_config` takes."""
    own = {} if config is None else {"yours": read_config(config)}
    controls = Controls()
    first_shown = "yours" if own else "Gemma 3"
    controls.menu("model", "Model", model or first_shown, [*own, *EXAMPLES])
    # Only text: on a shared page, a path or a hub name would be read with the server's rights.
    controls.text("pasted", "or paste a config", pasted)
    controls.slider("layer", "Layer", layer, 0, 1023)
    lengths = [2**n for n in range(6, 21)]
    controls.ladder("length", "Text length", valid.integer("length", length), lengths)

    @lru_cache(maxsize=32)
    def scheme_of(model: str, pasted: str) -> Scheme | str:
        """Or else, why there is none."""
        if not pasted.strip():
            return own.get(model) or read_config(EXAMPLES[model])
        return _read_pasted(pasted)

    def view(model: str, pasted: str, layer: int, length: int) -> Scene:
        scheme = scheme_of(model, pasted)
        if isinstance(scheme, str):
            return message(
                "That config cannot be read", f"{scheme}\nEmpty the box to use the menu."
            )
        if not scheme.exact:
            return message(
                "Only this model's code can tell how it turns", _as_stated(scheme, pasted)
            )
        scene = Scene(410, "how far each layer sees, and the wavelengths of one layer's pairs")
        bars = scene.panel(120, 32, 520, 100)
        colours = draw_layers(bars, scheme, length)
        for colour, width in (PAPER, 5), (INK, 2):
            bars.add(Box((layer - 0.5, layer + 0.5), (1, bars.y.high), colour, width))
        bars.touch = lambda at: {"layer": at.x}
        chart = scene.panel(120, 215, 520, 145)
        if rotation := scheme.layers[layer].rotation:
            chart.title = f"The pairs of layer {layer}"
            reach = min(scheme.layers[layer].window or length, length)
            said = _ladder(chart, rotation, length, reach, colours[layer])
        else:
            said = _no_ladder(chart, scheme, layer)
        told = "; ".join(f"{label} {words}" for label, words in facts(scheme.layers[layer]))
        lines = [f"Layer {layer}: {told}.", said, *_notes(scheme, length)]
        if pasted.strip():
            lines.append("This is the pasted config. Empty the box to use the menu.")
        scene.readout = "\n".join(lines)
        return scene

    def last_layer(model: str, pasted: str, **_: Any) -> dict[str, int]:
        scheme = scheme_of(model, pasted)
        if isinstance(scheme, str) or not scheme.exact:
            return {"layer": 0}
        return {"layer": len(scheme.layers) - 1}

    return Explorer(view, controls, last_layer)


def _read_pasted(pasted: str) -> Scheme | str:
    if "{" not in pasted:
        return "Paste the text of a config.json, from { to }. For a path or a name, use config=."
    try:
        return read_config(from_text(pasted, "The pasted text"))
    except (TypeError, ValueError) as error:
        return str(error)


def _as_stated(scheme: Scheme, pasted: str) -> str:
    stated = "; ".join(listed(keys) for keys in scheme.stated.values())
    lines = [f"{scheme.family} is not read exactly. {scheme.instead}"]
    lines += [f"The file states {stated or 'nothing about position'}.", *scheme.notes]
    if pasted.strip():
        lines.append("Empty the box to use the menu.")
    return "\n".join(lines)


def _notes(scheme: Scheme, length: int) -> Iterator[str]:
    if scheme.max_positions and length > scheme.max_positions:
        yield f"This text is longer than the {scheme.max_positions:,} that the model is made for."
    yield from scheme.notes


def _no_ladder(panel: Panel, scheme: Scheme, layer: int) -> str:
    """Returns what the layer goes by instead."""
    charts.blank(panel, (-1, 1), (-1, 1))
    lacks = "attention" if scheme.layers[layer].no_attention else "RoPE"
    panel.add(Text(0, 0, f"Layer {layer} has no {lacks}, and so no wavelengths.", GREY, size=17))
    if lacks == "attention":
        return "It has no queries and keys of the usual kind to turn."
    if scheme.instead:
        return scheme.instead.splitlines()[0]
    if not scheme.layers[layer].causal:
        return "It learns of order from the layers before it."
    return "It learns of order from the causal mask and the layers before it."


def _ladder(panel: Panel, rotation: Rotation, length: int, reach: int, colour: str) -> str:
    """Returns how many pairs turn within `reach`, the keys that the layer sees."""
    speeds = rotation.frequencies(length).frequencies
    pairs = np.arange(len(speeds))
    waves = 2 * np.pi / np.where(speeds > 0, speeds, np.nan)  # a pair that stands still has none
    unscaled = 2 * np.pi / frequencies(rotation.rotary_dim, base=rotation.base)
    top = min(10 * np.nanmax([*waves, *unscaled, reach]), 1e10)
    panel.x, panel.y = Axis(-1, len(pairs), "pair"), Axis(1, top, "wavelength", log=True)
    panel.guide(y=reach)
    just_above = reach * top**0.08  # the same gap on any logarithmic axis
    panel.add(Text(0, just_above, "keys seen", GREY, align="left"))
    lines = [Line(pairs, waves, colour, width=3.3, name="this layer")]
    if not np.allclose(waves, unscaled):
        lines.append(Line(pairs, unscaled, GREY, dashes=charts.DASHES[1], name="base alone"))
    panel.add(*reversed(lines))  # the first on top
    charts.key(panel, lines)
    panel.touch = lambda at: {"length": two_figures(at.y)}
    return (
        f"The level line marks the {reach:,} keys that it sees. Of {len(pairs)} pairs, "
        f"{np.count_nonzero(waves <= reach)} make a whole turn within them."
    )


SHELF, TABS = "Real models", {"Configs": model_config}
