"""Save a notebook so that it opens without a kernel, and shows what was on the screen.

JupyterLab saves a widget as a pointer into the kernel, which reopens as "model not found". This
server extension asks the kernel how each widget looks now, and saves that in the pointer's place.
"""

import copy
from collections.abc import Mapping
from typing import Any

from .._core.outputs import NOT_SAVED, WIDGET_VIEW, Output, display_data, widget_id

TO_ANSWER, TO_DRAW = 1, 20  # seconds for which a save waits for the kernel

Stills = Mapping[str, list[Output]]  # by the id of the widget that they stand for


def settle(notebook: dict[str, Any], stills: Stills | None = None) -> None:
    """Put each explorer's still and readout in its place. In a lesson, no widget is left at all.

    A widget that is not in `stills` is left as it was first shown.
    """
    for cell in notebook.get("cells", []):
        outputs = cell.get("outputs", [])
        for n, output in reversed(list(enumerate(outputs))):
            if _is_ours(notebook, output):
                outputs[n : n + 1] = _settled(output, stills or {})


def _is_ours(notebook: dict[str, Any], output: Output) -> bool:
    return "posenc" in notebook.get("metadata", {}) or "posenc" in output.get("metadata", {})


def _settled(output: Output, stills: Stills) -> list[Output]:
    if output.get("metadata") == NOT_SAVED:
        return []
    if still := stills.get(widget_id(output)):
        return copy.deepcopy(still)
    output.get("data", {}).pop(WIDGET_VIEW, None)
    if not output.get("metadata", {}).pop("posenc", {}).get("has_readout"):
        return [output]
    # An output shows its picture or its text, so the readout needs its own.
    return [output, display_data({"text/plain": output["data"].pop("text/plain", "")})]


class _Saver:
    def __init__(self, server: Any) -> None:
        self._server = server
        # By notebook. A kernel that is busy or gone cannot be asked, so its last answer stands.
        self._last: dict[str, Stills] = {}

    def __call__(self, model: dict[str, Any], path: str, **_: Any) -> None:
        if model.get("type") != "notebook" or not model.get("content"):
            return
        notebook, path = model["content"], path.strip("/")
        outputs = [out for cell in notebook.get("cells", []) for out in cell.get("outputs", [])]
        ids = [widget_id(out) for out in outputs if _is_ours(notebook, out) and widget_id(out)]
        stills = {key: still for key, still in self._last.get(path, {}).items() if key in ids}
        try:
            if ids:
                stills |= self._ask_kernel(path, ids)
        finally:  # Jupyter logs an error, and saves all the same
            self._last[path] = stills
            settle(notebook, stills)

    def _ask_kernel(self, path: str, ids: list[str]) -> Stills:
        kernel = self._kernel_of(path)
        if kernel is None:
            return {}
        question = f"__import__('posenc.explore._stills').explore._stills.as_they_stand({ids!r})"
        client = kernel.blocking_client()
        client.start_channels(iopub=False, stdin=False, hb=False, control=False)
        try:
            client.kernel_info(reply=True, timeout=TO_ANSWER)
            reply = client.execute(
                "", silent=True, user_expressions={"stills": question}, reply=True, timeout=TO_DRAW
            )
        except TimeoutError:  # a cell is running
            return {}
        finally:
            client.stop_channels()
        answer = reply["content"].get("user_expressions", {}).get("stills", {})
        return dict(answer.get("data", {}).get("application/json", {}))

    def _kernel_of(self, path: str) -> Any:
        # A save hook cannot await the session manager's methods, so read its table.
        table, kernels = self._server.session_manager.cursor, self._server.kernel_manager
        row = table.execute("SELECT kernel_id FROM session WHERE path=?", (path,)).fetchone()
        return kernels.get_kernel(row[0]) if row and row[0] in kernels else None


def _load_jupyter_server_extension(server: Any) -> None:
    server.contents_manager.register_pre_save_hook(_Saver(server))
