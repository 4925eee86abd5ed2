"""Carry a reader's work from their copy of a lesson into a clean one."""

import re
from collections import defaultdict

from .editions import exercise_cells
from .notebooks import Cell, Notebook, Stamp, digest, tags, text


def carry_over(old: Notebook, stamp: Stamp, clean: Notebook, *, keep_edits: bool) -> Notebook:
    """The clean lesson, with the old one's answers and added cells, each in its place.

    With `keep_edits`, an edit to one of the lesson's own cells stays too. If the lesson has
    changed that cell as well, the reader's version follows it as a note.
    """
    fresh = {cell["id"]: cell for cell in clean["cells"]}
    exercises = {e.name: (stub, check) for e, stub, check in exercise_cells(clean["cells"])}
    check_of = {stub["id"]: check["id"] for stub, check in exercises.values()}
    origins = _origins(
        old["cells"], stamp, {name: cells[0]["id"] for name, cells in exercises.items()}
    )
    theirs = {origin: old["cells"][n] for n, origin in origins.items()}
    # A teacher deletes from an assignment on purpose, and sets its points.
    assignment = stamp.edition == "nbgrader" and keep_edits
    placed = {
        i: c for i, c in fresh.items() if not assignment or i in theirs or i not in stamp.cells
    }
    following: dict[str | None, list[Cell]] = defaultdict(list)

    anchor = None  # the latest cell that is still in the lesson
    for n, cell in enumerate(old["cells"]):
        origin = origins.get(n)
        if origin is None:
            following[anchor].append(cell)
            continue
        anchor = origin if origin in placed else anchor
        given, written = stamp.cells.get(origin), digest(text(cell))
        now = digest(text(fresh[origin])) if origin in fresh else None
        if written in (given, now):
            if assignment and origin in placed and "nbgrader" in cell["metadata"]:
                placed[origin]["metadata"]["nbgrader"] = cell["metadata"]["nbgrader"]
        elif origin in check_of or (keep_edits and given == now):
            metadata = fresh[origin]["metadata"] | cell["metadata"]
            placed[origin] = cell | {"id": origin, "metadata": metadata}
            if (check := check_of.get(origin, "")) in placed:  # so that the verdict fits the answer
                placed[check] = placed[check] | _results(theirs.get(check, {}))
        elif keep_edits or "exercise" in tags(cell):
            following[anchor].append(_as_note(cell))

    cells = following[None] + [c for i, cell in placed.items() for c in (cell, *following[i])]
    metadata = clean["metadata"] | old["metadata"] | {"posenc": clean["metadata"]["posenc"]}
    own = {id(cell) for cell in placed.values()}
    taken = {*fresh, *stamp.cells}
    for n, cell in enumerate(cells):
        if id(cell) not in own:
            while cell.get("id") is None or cell["id"] in taken:
                cell["id"] = digest(f"{n} {cell.get('id')}")
            taken.add(cell["id"])
    return clean | {"cells": cells, "metadata": metadata}


def _origins(cells: list[Cell], stamp: Stamp, stubs: dict[str, str]) -> dict[int, str]:
    """For each cell that came with the lesson, by its index: the id that it came with.

    Some editors, and cutting and pasting, give a cell a new id. It is then known by its text, or
    an answer by the name that it defines.
    """
    origins: dict[int, str] = {}

    def claim(candidates: list[list[str | None]]) -> None:
        missing = set(stamp.cells) - set(origins.values())
        for n, ids in enumerate(candidates):
            if n not in origins and (found := next((i for i in ids if i in missing), None)):
                origins[n] = found
                missing.remove(found)

    by_text = defaultdict(list)
    for origin, given in stamp.cells.items():
        by_text[given].append(origin)
    claim([[cell.get("id")] for cell in cells])
    claim([list(by_text[digest(text(cell))]) for cell in cells])
    defined = [
        re.findall(r"^(?:def |class )?(\w+) *[=(:]", text(cell), re.MULTILINE)
        if cell["cell_type"] == "code"
        else []
        for cell in cells
    ]
    claim([[stubs.get(name) for name in names] for names in defined])
    return origins


def _results(cell: Cell) -> Cell:
    return {"outputs": cell.get("outputs", []), "execution_count": cell.get("execution_count")}


def _as_note(cell: Cell) -> Cell:
    """As text, old code cannot run, and so cannot undo what the lesson now does."""
    words = text(cell)
    if cell["cell_type"] != "markdown":
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", words)), default=0))
        words = f"{fence}python\n{words}\n{fence}"
    note = {
        "cell_type": "markdown",
        "metadata": {},
        "source": f"**Your version of a cell that the lesson has since changed:**\n\n{words}",
    }
    return note | {key: cell[key] for key in ("attachments",) if key in cell}
