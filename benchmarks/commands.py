"""Whole programs: importing, the command, a check, and each lesson from a fresh kernel."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import posenc
from posenc import exercises, training
from posenc.course import editions
from tools import lab

from .timing import header, in_turn, row


def python(*words):
    return lambda: subprocess.run([sys.executable, *words], check=True, capture_output=True)


def main():
    header("work", "ms")
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        imports = in_turn({m: python("-c", f"import {m}") for m in ("numpy", "posenc")}, calls=3)
        row("`import numpy`", imports["numpy"])
        row(f"`import posenc` ({imports['posenc'] / imports['numpy']:.2f}x)", imports["posenc"])

        def copy(*flags):
            return lambda: python("-m", "posenc", "copy", tempfile.mkdtemp(dir=home), *flags)()

        work = {
            "`posenc copy`": copy(),
            "`posenc copy --solutions`": copy("--solutions"),
            "`posenc copy --nbgrader`": copy("--nbgrader"),
            "`posenc fetch`, all cached": python("-m", "posenc", "fetch"),
            "a check that names a mistake, with its picture": lambda: exercises.check(
                "build_table", lambda n, d: posenc.sinusoidal_position_encoding(n, d).T
            )._repr_html_(),
            "training one model": lambda: training.train(training.COPY, "RoPE"),
        }
        for label, milliseconds in in_turn(work, rounds=3, calls=1).items():
            row(label, milliseconds)

        start = time.perf_counter()
        with lab.posenc_lab(home / "lessons", home) as server:
            row("`posenc lab`, until it listens", 1000 * (time.perf_counter() - start))
            header("Run All in JupyterLab, fresh kernel", "s")
            for lesson in editions.lessons():
                with lab.browser_page() as page:
                    lab.open_notebook(page, server, lesson.name)
                    start = time.perf_counter()
                    lab.command(page, "notebook:run-all-cells")
                    row(lesson.stem, time.perf_counter() - start)
