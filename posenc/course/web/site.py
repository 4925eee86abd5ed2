"""One page for each lesson, from its saved notebook, and the course map."""

import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import nbformat
from nbconvert import HTMLExporter
from pygments.formatters import HtmlFormatter

from ..._core.downloads import Unavailable
from ..._core.files import write_whole
from ...drawing.svg import DARK_THEME
from ...exercises import Question
from .. import editions
from ..folder import Changes
from ..lite import APP
from ..lite.lessons import runs_in_browser
from ..notebooks import digest
from .markup import as_html, page_of
from .recording import explorers, record, shows_explorer
from .steps import STEPS, numbers_near, steps_in_code

HERE = Path(__file__).parent
SEAL = "<!-- posenc "
ONLY_IN_JUPYTER = r"(?ms)^## (Using a lesson|Starting again).*?(?=^## )|^The \[playground\].*?\. "


def write_site(folder: Path, say: Callable[[str], None], *, lite: bool = False) -> Changes:
    """Add the pages that the folder lacks.

    With `lite`, they link to the notebooks, and replace pages of ours that no one has edited.
    """
    changes = Changes()
    sources = [editions.LESSONS / editions.MAP, *editions.lessons()]
    for number, source in enumerate(sources, 1):
        path = folder / page_of(source.name)
        is_stale = lite and _is_as_written(path)
        is_wanted = is_stale or not os.path.lexists(path)
        if is_wanted:
            say(f"Making {path.name} ({number} of {len(sources)})")
        if is_wanted and write_whole(path, _sealed(page(source, say, lite)), replace=is_stale):
            changes.added.append(path.name)
        else:
            changes.left[path.name] = "delete it to have it made again"
    return changes


def _sealed(html: str) -> bytes:
    """Its last line is its own digest, which shows whether it has been edited."""
    return f"{html}{SEAL}{digest(html)} -->\n".encode()


def _is_as_written(path: Path) -> bool:
    if not path.is_file():
        return False
    html, _, seal = path.read_text(encoding="utf-8", errors="replace").rpartition(SEAL)
    return seal.strip() == f"{digest(html)} -->"


def page(source: Path, say: Callable[[str], None] = print, lite: bool = False) -> str:
    text = source.read_text(encoding="utf-8")
    is_map = source.name == editions.MAP
    if is_map:
        cells = [nbformat.v4.new_markdown_cell(re.sub(ONLY_IN_JUPYTER, "", text))]
        notebook = nbformat.v4.new_notebook(cells=cells)
    else:
        notebook = nbformat.reads(text, as_version=4)
    styles = [(HERE / "style.css").read_text(encoding="utf-8"), *_themes()]
    resources = {
        "title": notebook.cells[0].source.splitlines()[0].lstrip("# "),
        "is_map": is_map,
        "app": APP if lite else None,
        "notebook": source.name,
        "runs": not is_map and runs_in_browser(source.name),
        "style": "\n".join(styles),
        "player": (HERE / "player.js").read_text(encoding="utf-8"),
        "recordings": _recordings(source.name, notebook.cells, say),
        "steps_in_code": steps_in_code(notebook.cells),
        "exercises": {
            check["id"]: {"record": exercise, "is_question": isinstance(exercise, Question)}
            for exercise, _, check in editions.exercise_cells(notebook.cells)
        },
    }
    return str(_exporter().from_notebook_node(notebook, resources)[0])


@cache  # so that the template is compiled once
def _exporter() -> Any:
    exporter: Any = HTMLExporter(template_file=str(HERE / "page.html.j2"))
    exporter.register_filter("as_html", as_html)
    return exporter


def _recordings(name: str, cells: list[Any], say: Callable[[str], None]) -> dict[str, Any]:
    recordings = {}
    try:
        for cell_id, explorer in explorers(cells):
            recordings[cell_id] = record(
                explorer, STEPS.get(cell_id, []), numbers_near(cells, cell_id)
            )
            explorer.close()
    except (Unavailable, ImportError) as error:
        lack = error.name if isinstance(error, ImportError) else "its download"
        for cell in filter(shows_explorer, cells):
            if cell.id not in recordings:
                say(f"{name}: {cell.source} is left as a still, for want of {lack}")
    return recordings


def _themes() -> list[str]:
    light, dark = (
        "\n".join(HtmlFormatter(style=name).get_token_style_defs(".highlight"))
        for name in ("xcode", "github-dark")
    )
    return [
        f"@media print, (prefers-color-scheme: light) {{{light}}}",
        f"@media screen and (prefers-color-scheme: dark) {{:root {{{DARK_THEME}}}\n{dark}}}",
    ]
