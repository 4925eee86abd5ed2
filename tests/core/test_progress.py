"""Slow work shows a bar, and leaves nothing of it."""

import io
import sys

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

from posenc import diagnose, language
from posenc._core import progress
from posenc.course.stills import settle
from tools import tiny_pythia


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return language.load(folder=tiny_pythia.save(tmp_path_factory.mktemp("tiny")))


@pytest.fixture
def drawn(monkeypatch):
    """The lines that some work draws on a stream, if it counts as slow after `delay` seconds."""

    def lines(work, stream=Terminal, delay=0):
        monkeypatch.setattr(progress, "DELAY", delay)
        monkeypatch.setattr(progress, "INTERVAL", 0)
        monkeypatch.setattr(sys, "stderr", stream())
        work()
        return sys.stderr.getvalue().split("\r")[:-1]

    return lines


def examine(model):
    def forward(ids, positions):
        return np.array([model.outputs(one, positions=positions) for one in ids])

    return diagnose.model(forward, vocab=50, length=16)


@pytest.mark.parametrize(
    ("work", "words"),
    [
        (lambda model: model.losses(np.arange(1100) % 50), "reading 1,100 tokens"),
        (lambda model: model.outputs([1, 2, 3]), "reading 3 tokens"),
        (lambda model: model.attention([1, 2, 3]), "reading 3 tokens"),
        (lambda model: model.generate("one two", 5), "writing 5 tokens"),
        (examine, "checking a batch"),
    ],
)
def test_a_terminal_gets_a_bar_that_is_then_wiped(model, drawn, work, words):
    *bars, last = drawn(lambda: work(model))
    assert words in bars[-1] and len(set(bars)) > 2
    assert last == " " * max(map(len, bars))
    assert not drawn(lambda: work(model), io.StringIO)
    assert not drawn(lambda: work(model), delay=600)


def test_one_bar_at_a_time(model, drawn):
    assert not any("reading" in line for line in drawn(lambda: examine(model)))
    shares = []
    ids = np.arange(1100) % 50
    assert not drawn(lambda: model.losses(ids, progress=lambda _, share: shares.append(share)))
    assert shares == sorted(set(shares)) and shares[-1] == 1


def test_a_cell_shows_the_bar_and_saves_only_its_own_output():
    code = """if True:
        from posenc._core import progress
        progress.DELAY = 0
        with progress.passing_bar() as report:
            report("waiting", 0.5)
        print("done")"""
    notebook, shown = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)]), []

    class Client(NotebookClient):
        def process_message(self, message, *cell):
            shown.append(message["content"].get("data"))
            return super().process_message(message, *cell)

    Client(notebook, kernel_name="python3").execute()
    half = {"text/plain": "[##########          ]  50% waiting"}
    assert [data for data in shown if data is not None] == [{}, half, {}]
    settle(notebook)
    assert [output["text"] for output in notebook.cells[0].outputs] == ["done\n"]
