"""A cell's outputs, as a notebook stores them."""

from typing import Any

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
NOT_SAVED = {"posenc": {"saved": False}}  # the metadata of an output that a save leaves out

Output = dict[str, Any]


def widget_id(output: Output) -> str:
    """The widget that this output points to, or "" if it is no widget."""
    return str(output.get("data", {}).get(WIDGET_VIEW, {}).get("model_id", ""))


def display_data(data: dict[str, Any], metadata: dict[str, Any] | None = None) -> Output:
    return {"output_type": "display_data", "data": data, "metadata": metadata or {}}
