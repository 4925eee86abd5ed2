"""From a key press or the pointer to the new picture, in real JupyterLab on a 2x display."""

import json
import os
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from posenc import explore
from posenc.explore._controls import is_slider
from tools import lab

from .baseline import PLAIN
from .timing import header, row

ROUNDS, MOVES = 3, 9
WORDS = " ".join(["one two three four five six seven eight"] * 3)
LARGEST = {
    "word_order": {"sentence": WORDS, "strength": 1},
    "counting": {"length": 60},
    "clocks": {"d_model": 120},
    "worked_example": {"sentence": WORDS, "d_model": 12},
    "curves": {"length": 190, "d_model": 500, "pairs": (0, 9)},
    "wavelengths": {"d_model": 500},
    "heatmap": {"length": 500, "d_model": 490, "row": 200},
    "similarity": {"length": 240, "d_model": 490},
    "embedding_sum": {"sentence": WORDS, "d_model": 248},
    "learned": {"length": 500, "view": "similarity", "start": 100},
    "alibi": {"length": 120, "n_heads": 30},
    "trained": {"sequence": "BADGE CAFE HEADACHE" * 8},
    "patches": {"height": 30, "width": 30, "d_model": 248},
    "surprise": {"text": " ".join([WORDS] * 3)},
    "heads": {"text": WORDS, "stopped": 1},
}

# Starts a clock at the next input, and stops it once the cell's new output is there, with every
# image in it decoded, and the browser has drawn its next frame.
WATCH = """cell => {
    const picture = '.posenc-picture > svg';  // if there is one, words that follow do not count
    const shown = cell.querySelector(picture) ? picture : '.posenc-readout, .jp-RenderedImage';
    const state = () => [...cell.querySelectorAll(shown)].map(part => part.innerHTML).join('');
    const before = state();
    window.answered = new Promise(resolve => {
        let start;
        for (const type of ['keydown', 'pointermove'])
            addEventListener(type, () => start ??= performance.now(), {once: true, capture: true});
        const observer = new MutationObserver(async () => {
            if (['', before].includes(state())) return;
            observer.disconnect();
            await Promise.all([...cell.querySelectorAll('img, image')].map(one => one.decode()));
            requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
        });
        observer.observe(cell, {subtree: true, childList: true, attributeFilter: ['src']});
        setTimeout(() => { observer.disconnect(); resolve(null); }, 1000);
    });
}"""


@contextmanager
def running(*sources):
    """A page of JupyterLab in which these cells have been run."""
    os.environ["PYTHONPATH"] = str(Path(__file__).parents[1])  # so that cells can import from here
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        lab.write_notebook(home / "bench.ipynb", *sources)
        with lab.posenc_lab(home, home / "home") as server, lab.browser_page(1280, 900, 2) as page:
            lab.open_notebook(page, server, "bench.ipynb")
            lab.command(page, "notebook:run-all-cells")
            yield page


def timed(page, cell, act):
    times = []
    for n in range(MOVES):
        page.wait_for_function("!window.unanswered?.size")  # text may follow the last picture
        page.wait_for_timeout(40 + 17 * n / MOVES)  # meet every phase of a frame
        cell.evaluate(WATCH)
        act(n)
        times.append(page.evaluate("window.answered"))
    return [time for time in times if time is not None]  # a step may change nothing


def press_times(page, source, label):
    """Each press goes to a new value, turning back only at the slider's end."""
    cell = lab.scroll_to(page, source)
    handle, key = lab.handle(cell, label), "ArrowRight"
    handle.focus()

    def press(_):
        nonlocal key
        now, low, high = handle.evaluate(
            "handle => ['now', 'min', 'max'].map(end => +handle.getAttribute('aria-value' + end))"
        )
        key = {high: "ArrowLeft", low: "ArrowRight"}.get(now, key)
        page.keyboard.press(key)

    return timed(page, cell, press)


def drag_times(page, source, panel):
    """The pointer goes round the middle of the first panel that can be touched."""
    cell = lab.scroll_to(page, source)
    way = [(0.3, 0.35), (0.42, 0.7), (0.33, 0.2), (0.2, 0.85), (0.45, 0.1), (0.3, 0.6)]
    points = [
        lab.on_screen(cell, panel.left + x * panel.width, panel.top + y * panel.height)
        for x, y in way
    ]
    page.mouse.move(*points[-1])
    page.mouse.down()
    took = timed(page, cell, lambda n: page.mouse.move(*points[n % len(points)]))
    page.mouse.up()
    return took


def next_place(handle, downwards):
    """One step on, or back from an end. Of two handles, the upper one moves."""
    is_span = isinstance(handle.value, tuple)
    now = handle.value[1] if is_span else handle.value
    if now == handle.max or (downwards and now != handle.min):
        now -= handle.step
    else:
        now += handle.step
    return (handle.value[0], now) if is_span else now


def in_the_kernel(explorer, sliders):
    """Python's time for a frame and the frame's size, for the slider that costs most."""
    sent, worst = [], (0, 0)
    explorer.screen._hear(None, {"kind": "size", "pixels": 1680}, None)
    explorer.screen.send = lambda said: sent.append(len(json.dumps(said)))
    for handle in (slider.handle for slider in sliders):
        times = []
        for n in range(MOVES):
            place = next_place(handle, downwards=n % 6 < 3)
            start = time.perf_counter()
            handle.value = place
            times.append(1000 * (time.perf_counter() - start))
        worst = max(worst, (median(times), median(sent[-MOVES:]) / 1000))
        explorer.reset()
    return worst


def take_turns(page, sources, labels, panel):
    """Median milliseconds by contestant and control. Each round starts from the same settings."""
    ours, floor, peer = sources
    page.evaluate(
        """sources => sources.forEach((source, n) => window.jupyterapp.shell.currentWidget
            .content.widgets[n + 1].model.sharedModel.setSource(source))""",
        sources,
    )
    times = defaultdict(list)
    for _ in range(ROUNDS if peer else ROUNDS - 1):
        run_all(page)
        for label in labels:
            times["ours", label] += press_times(page, ours, label)
            lab.scroll_to(page, ours).get_by_role("button", name="Reset").click()
            if peer:
                times["peer", label] += press_times(page, peer, label)
                run_all(page)
        if panel:
            times["ours", "pointer"] += drag_times(page, ours, panel)
        times["floor"] += press_times(page, floor, "Empty")
    # A shift does nothing to a language model, and so has no times.
    return {key: median(values) for key, values in times.items() if values}


def run_all(page):
    lab.command(page, "notebook:run-all-cells")
    lab.wait_for_python(page)


def race(page, name, start):
    explorer, call = explore.EXPLORERS[name](**start), f"explore.{name}(**{start})"
    sliders = [control for control in explorer.controls.values() if is_slider(control)]
    labels = [slider.description for slider in sliders]
    peer = f"with_interact({name!r}, {call})" if name in PLAIN else ""
    touched = next((panel for panel in explorer.scene.panels if panel.touch), None)
    ms = take_turns(page, [f"{call}  # ours", "empty_round_trip()", peer], labels, touched)
    ours = [ms["ours", label] for label in labels if ("ours", label) in ms]
    leads = [ms["peer", label] / ms["ours", label] for label in labels if ("peer", label) in ms]
    pointer = ms.get(("ours", "pointer"))
    row(
        f"{name}, largest" if start else name,
        f"{min(ours):.0f} to {max(ours):.0f}",
        f"{pointer:.0f}" if pointer else "",
        f"{ms['floor']:.0f}",
        f"{max(*ours, pointer or 0) / ms['floor']:.1f}x",
        f"{min(leads):.1f}x to {max(leads):.1f}x" if leads else "",
        *(f"{figure:.1f}" for figure in in_the_kernel(explorer, sliders)),
    )


def main(names=explore.EXPLORERS):
    header(
        "explorer",
        "sliders, ms",
        "pointer, ms",
        "empty, ms",
        "worst / empty",
        "lead over interact",
        "kernel, ms",
        "KB",
    )
    imports = "from posenc import explore\nfrom benchmarks.baseline import *"
    with running(imports, "", "", "") as page:
        for name in names:
            race(page, name, {})
            if name in LARGEST:
                race(page, name, LARGEST[name])
