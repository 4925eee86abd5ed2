"""What an explorer is measured against: the usual way to make one, and no picture at all."""

import ipywidgets as widgets
import matplotlib.pyplot as plt
import numpy as np
from IPython import get_ipython
from IPython.display import display

from posenc.explore._controls import BASES


def table(positions, d_model, base):
    angles = positions[:, None] / base ** (np.arange(0, d_model, 2) / d_model)
    values = np.empty((len(positions), d_model))
    values[:, 0::2], values[:, 1::2] = np.sin(angles), np.cos(angles)
    return values


def heatmap(length, d_model, row, column, start, base):
    plt.figure(figsize=(8.4, 4.2))
    values = table(start + np.arange(length), d_model, base)
    plt.imshow(values, cmap="RdYlBu_r", vmin=-1, vmax=1, aspect="auto")
    plt.colorbar()
    plt.axhline(row, color="black")
    plt.axvline(column, color="black")
    plt.xlabel("dimension")
    plt.ylabel(f"position after {start}")
    plt.show()


def curves(position, length, pairs, d_model, base):
    plt.figure(figsize=(8.4, 3.9))
    positions = np.linspace(0, length - 1, 400)
    values = table(positions, d_model, base)
    for pair in np.unique(np.linspace(*pairs, 4).round().astype(int)):
        plt.plot(positions, values[:, 2 * pair], label=f"sin, pair {pair}")
        plt.plot(positions, values[:, 2 * pair + 1], "--", label=f"cos, pair {pair}")
    plt.axvline(position, color="black")
    plt.xlabel("position")
    plt.legend(loc="upper right")
    plt.show()


PLAIN = {"heatmap": heatmap, "curves": curves}


def with_interact(name, explorer):
    """`interact` on one plain chart, with ipywidgets' own sliders where the explorer's stand."""
    get_ipython().run_line_magic("config", "InlineBackend.figure_formats = ['retina']")  # as sharp
    sliders = {}
    for argument, ours in explorer.controls.items():
        looks = {"description": ours.description, "value": ours.value}
        if argument == "base":
            sliders[argument] = widgets.SelectionSlider(options=BASES, **looks)
        elif argument == "pairs":
            sliders[argument] = widgets.IntRangeSlider(max=ours.max, **looks)
        elif argument != "layout":
            sliders[argument] = widgets.IntSlider(
                min=ours.min, max=ours.max, step=ours.step, **looks
            )
    explorer.close()
    widgets.interact(PLAIN[name], **sliders)


def empty_round_trip():
    """Plain ipywidgets: a slider, and a label that Python sets to its value."""
    slider, label = widgets.IntSlider(description="Empty"), widgets.Label("0")
    slider.observe(lambda change: setattr(label, "value", str(change.new)), "value")
    display(widgets.VBox([slider, label.add_class("posenc-readout")]))
