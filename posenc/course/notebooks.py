"""Notebooks as files, and the stamp by which each remembers what it was given as."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

Cell = dict[str, Any]
Notebook = dict[str, Any]

FORMAT = 2


class Stamp(NamedTuple):
    """Kept in a notebook's metadata. `cells` has the digest of each cell's text, by its id."""

    format: int
    release: str
    edition: str
    digest: str  # of the whole lesson, so that a change within a release is noticed too
    cells: dict[str, str]


def parse(content: bytes) -> Notebook | None:
    """The notebook in these bytes, or None if they are anything else."""
    try:
        notebook: Notebook = json.loads(content)
        for cell in notebook["cells"]:
            text(cell), tags(cell), cell["cell_type"].strip(), cell.get("id", "").strip()
        whole = isinstance(notebook["cells"], list) and isinstance(notebook["metadata"], dict)
        return notebook if whole and notebook["nbformat"] == 4 else None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def dump(notebook: Notebook) -> bytes:
    written = json.dumps(notebook, indent=1, ensure_ascii=False, sort_keys=True) + "\n"
    return written.encode(errors="backslashreplace")  # half an emoji stays valid JSON


def text(cell: Cell) -> str:
    return "".join(cell["source"])


def tags(cell: Cell) -> list[str]:
    return list(cell["metadata"].get("tags", []))


def digest(words: str) -> str:
    """The same, whatever an editor has done to the ends of the lines."""
    lines = "\n".join(line.rstrip() for line in words.strip("\ufeff\r\n ").splitlines())
    return hashlib.sha256(lines.encode(errors="backslashreplace")).hexdigest()[:12]


def stamp_of(notebook: Notebook, name: str) -> Stamp | None:
    """The stamp of the notebook saved under this name, or None if it is not one of our lessons."""
    written = notebook["metadata"].get("posenc")
    if isinstance(written, dict) and set(Stamp._fields) <= set(written):
        stamp = Stamp(*(written[field] for field in Stamp._fields))
        return stamp if list(map(type, stamp)) == [int, str, str, str, dict] else None
    # Format 1 had no stamp, so its lessons are known by their cells.
    ids = {cell.get("id") for cell in notebook["cells"]}
    texts = {digest(text(cell)) for cell in notebook["cells"]}
    lessons = version_1()["lessons"]
    for lesson in [lessons[name]] if name in lessons else lessons.values():
        cells = lesson["student"]
        if ids & set(cells) or 2 * len(texts & set(cells.values())) > len(cells):
            edition = "student"
            if any("nbgrader" in cell["metadata"] for cell in notebook["cells"]):
                edition = "nbgrader"
            elif 2 * len(texts & set(lesson["solutions"].values())) > len(lesson["solutions"]):
                edition = "solutions"
            return Stamp(1, "0.1.0", edition, "", cells | lesson.get(edition, {}))
    return None


@cache
def version_1() -> dict[str, Any]:
    """The digests of the first release's course map, and of its cells in each edition."""
    return dict(json.loads(Path(__file__).with_name("version1.json").read_bytes()))
