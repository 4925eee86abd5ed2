"""The course in a browser: how soon it starts, what it transfers, and how fast a slider answers.

Needs the lite and browser extras. `python -m benchmarks.lite SITE` takes a site that is built.
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from posenc.course.lite.build import write_app
from tools import lab, lite

from . import sliders

FIRST, SECOND = "00_in_one_class.ipynb", "01_why_position.ipynb"
TRAINING = "10_train_and_extrapolate.ipynb", "11_long_context.ipynb"
SLIDERS = {
    "explore.curves(d_model=8, length=130, position=1)": "Position",
    "explore.heatmap()": "Length",
    "explore.rope(offset=4, frequency=0.5)": "Offset",
}


def start(page, site, name):
    """Seconds from the link to the text, and to a slider that has answered, with Run All."""
    began = time.monotonic()
    page.goto(lite.link(site, name))
    page.locator(".jp-RenderedMarkdown h1").wait_for()
    text = time.monotonic() - began
    page.wait_for_function(lite.IS_OPEN)
    lite.run_all(page)
    page.evaluate(lite.SHOW_AN_EXPLORER)
    readout = page.locator(".posenc-readout").first
    lab.expect(readout).not_to_be_empty()
    before = readout.text_content()
    page.locator(lite.SLIDER).first.press("ArrowRight")
    lab.expect(readout).not_to_have_text(before)
    return text, time.monotonic() - began


def press_time(page, code):
    return median(sliders.press_times(page, code, SLIDERS[code]))


def measure(site):
    print(f"Load average: {os.getloadavg()[0]:.1f}")
    with (
        tempfile.TemporaryDirectory() as profile,
        lite.hosting(site) as host,
        lite.browser(profile, scale=2) as page,
    ):
        for name in FIRST, SECOND:
            host.sent.clear()
            text, slider = start(page, host.url, name)
            sent = sum(size for _, size in host.sent) / 1e6
            print(f"{name}: text {text:.1f} s, live slider {slider:.1f} s, {sent:.1f} MB")
            if name == FIRST:
                there = {code: press_time(page, code) for code in SLIDERS}
            lite.wait_until_saved(page)
        for name in TRAINING:
            page.goto(lite.link(host.url, name))
            page.wait_for_function(lite.IS_OPEN)
            began = time.monotonic()
            lite.run_all(page)
            print(f"{name}: Run All {time.monotonic() - began:.0f} s")
    with sliders.running("from posenc import explore", *SLIDERS) as page:
        for code, label in SLIDERS.items():
            installed = press_time(page, code)
            print(f"{code}, {label}: {there[code]:.0f} ms, and {installed:.0f} ms installed")


def main():
    with tempfile.TemporaryDirectory() as site:
        write_app(Path(site), print)
        measure(site)


if __name__ == "__main__":
    measure(sys.argv[1])
