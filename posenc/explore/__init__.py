"""Live pictures for JupyterLab.

Each function returns an ipywidgets widget, and takes its starting values as keyword arguments.
They stand in one module a lesson, `lesson01.py` and so on, and are found there.
"""

from collections.abc import Callable

from ._controls import Controls
from ._explorer import Explorer
from .progress import Progress
from .tabs import SHELVES, playground

EXPLORERS = {make.__name__: make for shelf in SHELVES.values() for make in shelf.values()}
__all__ = ["Controls", "Explorer", "Progress", "playground"]
__all__ += EXPLORERS


def __getattr__(name: str) -> Callable[..., Explorer]:
    if name not in EXPLORERS:
        raise AttributeError(f"there is no explorer {name!r}; there are {', '.join(EXPLORERS)}")
    return EXPLORERS[name]


def __dir__() -> list[str]:
    return __all__
