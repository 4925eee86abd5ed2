"""The committed notebooks and docs as files."""

import ast
import itertools
import re
from pathlib import Path

import nbformat
import pytest

from posenc.course import editions

ROOT = Path(__file__).parents[1]
LESSONS = [path.name for path in editions.lessons()]
NUMBER = re.compile(r"(?<![\w.])(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?")
LINK = re.compile(r"\[[^\]]*\]\(([^)]+)\)")


def source(cell):
    return "".join(cell["source"])


def printed(cell):
    outputs = cell.get("outputs", [])
    return "\n".join("".join(o.get("text") or o["data"].get("text/plain", "")) for o in outputs)


def slide_type(cell):
    return cell["metadata"].get("slideshow", {}).get("slide_type")


def numbers(text):
    return {float(number.replace(",", "")) for number in NUMBER.findall(text)}


def unprinted_numbers(cells):
    """Numbers in the prose that no cell prints.

    Left alone are cells tagged `quoted`, links, years, settings in backticks, whole numbers up to
    12, and numbers that the code is given as input.
    """
    known = numbers(" ".join(printed(cell) for cell in cells)) | set(range(13))
    for cell in cells:
        if cell["cell_type"] == "code":
            nodes = ast.walk(ast.parse(source(cell)))
            known |= {node.value for node in nodes if isinstance(node, ast.Constant)}
    prose = " ".join(
        source(cell)
        for cell in cells
        if cell["cell_type"] == "markdown" and "quoted" not in cell["metadata"].get("tags", [])
    )
    return numbers(re.sub(rf"{LINK.pattern}(, 20\d\d)?|`[^`]*`", "", prose)) - known


@pytest.mark.parametrize("name", LESSONS)
def test_every_number_in_the_prose_is_computed(notebooks, name):
    assert unprinted_numbers(notebooks[name]["cells"]) == set()


def test_a_wrong_number_in_the_prose_would_be_caught(notebooks):
    wrong = {"cell_type": "markdown", "metadata": {}, "source": "It holds 97.8% after 169,647."}
    assert unprinted_numbers([*notebooks[LESSONS[1]]["cells"], wrong]) == {97.8, 169647}


@pytest.mark.parametrize("name", [*LESSONS, "playground.ipynb"])
def test_committed_as_refresh_leaves_it(notebooks, name):
    notebook, path = notebooks[name], editions.LESSONS / name
    nbformat.validate(nbformat.read(path, as_version=4))
    assert path.stat().st_size < 600_000
    assert "widgets" not in notebook["metadata"]
    assert b"widget-view" not in path.read_bytes()
    code = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    # nbval compares nothing in a cell that was cleared, and clearing drops the count.
    assert [cell["execution_count"] for cell in code] == list(range(1, len(code) + 1))
    for cell in code:
        assert not re.search(r"-0\.0*(?![\d.])|NBVAL_", printed(cell) + source(cell))
        assert not any(
            o["output_type"] == "error" or o.get("name") == "stderr" for o in cell["outputs"]
        )
        if name in LESSONS and source(cell).startswith(("explore.", "plots.")):
            assert "image/png" in cell["outputs"][0]["data"]
    for cell in notebook["cells"]:
        assert set(cell["metadata"].get("tags", [])) <= {"exercise", "quoted"}
        # jupyterlab-deck shows a blank screen for "-", so a cell that carries on has no type.
        assert slide_type(cell) in ("slide", "skip", None)


@pytest.mark.parametrize(("name", "following"), list(itertools.pairwise([*LESSONS, "README.md"])))
def test_a_lesson_has_its_parts(notebooks, name, following):
    cells = [source(cell) for cell in notebooks[name]["cells"]]
    assert "you will be able to" in cells[0]
    assert f"]({following})" in cells[-1]
    assert f"]({name})" in (editions.LESSONS / "README.md").read_text(encoding="utf-8")
    explorers = [n for n, text in enumerate(cells) if text.startswith("explore.")]
    assert explorers
    for n in explorers:
        assert "**Predict:**" in cells[n - 1]
        assert "**Try:**" in cells[n + 1]
        assert slide_type(notebooks[name]["cells"][n]) == "slide"


def test_no_link_is_broken(notebooks):
    pages = {
        path: path.read_text(encoding="utf-8")
        for folder in (".", "docs", "figures", "notebooks")
        for path in (ROOT / folder).glob("*.md")
    }
    for name, notebook in notebooks.items():
        prose = [source(cell) for cell in notebook["cells"] if cell["cell_type"] == "markdown"]
        pages[editions.LESSONS / name] = "\n".join(prose)
    for path, text in pages.items():
        for target in LINK.findall(text):
            if not target.startswith("https://"):
                assert (path.parent / target.split("#")[0]).exists(), f"{path.name}: {target}"
                # A student's folder holds the lessons and nothing else.
                assert path.parent.name != "notebooks" or "/" not in target
