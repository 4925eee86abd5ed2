"""Save a notebook so that it opens without a kernel.

JupyterLab saves a widget as a pointer into the kernel, which reopens as "model not found". This
server extension drops the pointer from what is saved, and the explorer's still shows in its place.
"""

import html
from typing import Any

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


def caption(readout: str, advice: str = "This is a still. Run the cells to move it.") -> str:
    """HTML. In a `pre`, two dollar signs are not taken for mathematics."""
    style = "white-space: pre-wrap; font-family: inherit; font-size: 15px; margin: 0"
    return f'<pre style="{style}">{html.escape(readout)}\n<i>{advice}</i></pre>'


def settle(notebook: dict[str, Any]) -> None:
    """Put each explorer's still and readout in its place. In a lesson, no widget is left at all."""
    is_lesson = "posenc" in notebook.get("metadata", {})
    for cell in notebook.get("cells", []):
        outputs = cell.get("outputs", [])
        for n, output in reversed(list(enumerate(outputs))):
            ours = output.get("metadata", {}).pop("posenc", None)
            if is_lesson or ours is not None:
                output.get("data", {}).pop(WIDGET_VIEW, None)
            if ours:
                words = {"text/html": caption(ours["readout"])}
                outputs.insert(
                    n + 1, {"output_type": "display_data", "data": words, "metadata": {}}
                )


def _before_saving(model: dict[str, Any], **_: Any) -> None:
    if model.get("type") == "notebook" and model.get("content"):
        settle(model["content"])


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    server.contents_manager.register_pre_save_hook(_before_saving)
