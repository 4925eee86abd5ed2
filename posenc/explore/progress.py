"""A progress bar for downloads and training."""

import html
import uuid

from IPython.display import display, update_display


class Progress:
    """Shows itself when made. Pass it as `progress=`; it is called with a label and a share.

    It is plain HTML, and no widget, so a saved lesson shows where it stopped.
    """

    def __init__(self) -> None:
        self._id = uuid.uuid4().hex
        display(_bar("", 0), raw=True, display_id=self._id)

    def __call__(self, label: str, share: float) -> None:
        update_display(_bar(label, share), raw=True, display_id=self._id)


def _bar(label: str, share: float) -> dict[str, str]:
    return {"text/html": f'<progress value="{share:.3f}" max="1"></progress> {html.escape(label)}'}
