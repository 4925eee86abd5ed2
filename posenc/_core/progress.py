"""A progress bar that comes only if the work is slow, and leaves nothing behind."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from .downloads import Report, bar
from .outputs import NOT_SAVED

DELAY, INTERVAL = 1.0, 0.1  # seconds before the bar first shows, and between two drawings
_IS_INNER = ContextVar("is_inner", default=False)


@contextmanager
def passing_bar() -> Iterator[Report]:
    """Something to report to. Work that is a part of other work gets no bar of its own."""
    if _IS_INNER.get():
        yield lambda label, share: None
        return
    line = _CellLine() if _in_notebook() else _TerminalLine()
    due = time.monotonic() + DELAY

    def report(label: str, share: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            line.write(bar(label, share))
            due = time.monotonic() + INTERVAL

    outer = _IS_INNER.set(True)
    try:
        yield report
    finally:
        _IS_INNER.reset(outer)
        line.erase()


def _in_notebook() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


class _CellLine:
    """An output that starts and ends empty, so that nbval has nothing to compare."""

    handle: Any = None

    def write(self, text: str) -> None:
        if self.handle is None:
            from IPython.display import display

            self.handle = display({}, raw=True, metadata=NOT_SAVED, display_id=True)
        self.handle.update({"text/plain": text}, raw=True, metadata=NOT_SAVED)

    def erase(self) -> None:
        if self.handle is not None:
            self.handle.update({}, raw=True, metadata=NOT_SAVED)


class _TerminalLine:
    """A log or a pipe gets nothing."""

    width = 0

    def write(self, text: str) -> None:
        if sys.stderr and sys.stderr.isatty():
            self.width = max(self.width, len(text))
            print(text.ljust(self.width), end="\r", file=sys.stderr, flush=True)

    def erase(self) -> None:
        if self.width:
            print(" " * self.width, end="\r", file=sys.stderr, flush=True)
