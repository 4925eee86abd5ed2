"""Save a notebook so that it opens without a kernel.

JupyterLab saves a widget as a pointer into the kernel, which reopens as "model not found". This
server extension drops the pointer from what is saved, and the explorer's still shows in its place.
"""

from typing import Any

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


def settle(notebook: dict[str, Any]) -> None:
    """Put each explorer's still and readout in its place. In a lesson, no widget is left at all."""
    is_lesson = "posenc" in notebook.get("metadata", {})
    for cell in notebook.get("cells", []):
        outputs = cell.get("outputs", [])
        for n, output in reversed(list(enumerate(outputs))):
            ours = output.get("metadata", {}).pop("posenc", None)
            if is_lesson or ours is not None:
                output.get("data", {}).pop(WIDGET_VIEW, None)
            if ours:  # an output shows its picture or its text, so the readout needs its own
                words = {"text/plain": output["data"].pop("text/plain", "")}
                readout = {"output_type": "display_data", "data": words, "metadata": {}}
                outputs.insert(n + 1, readout)


def _before_saving(model: dict[str, Any], **_: Any) -> None:
    if model.get("type") == "notebook" and model.get("content"):
        settle(model["content"])


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    server.contents_manager.register_pre_save_hook(_before_saving)
