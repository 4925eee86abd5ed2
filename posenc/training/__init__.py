"""A transformer small enough to train in a moment, to compare position encodings."""

from .._core.tracebacks import short_traceback
from . import model
from .encodings import ENCODINGS, Encoding
from .tasks import COPY, WHICH_LAST, Task
from .train import LENGTHS, Model, contest, train

__all__ = [
    "COPY",
    "ENCODINGS",
    "LENGTHS",
    "WHICH_LAST",
    "Encoding",
    "Model",
    "Task",
    "contest",
    "forward",
    "train",
]

forward = short_traceback(model.forward)  # wrapped here, since the lesson prints its source
