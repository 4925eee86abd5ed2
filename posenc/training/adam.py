"""The rule by which training moves the weights."""

import numpy as np

from .._core.arrays import Array
from .encodings import Weights


class Adam:
    """Moves each weight against its recent gradients, in units of their recent size.

    It has a copy of the `weights`. Add each question's gradient to `totals`, and then call `step`.
    """

    def __init__(self, weights: Weights) -> None:
        # All the weights lie in one row, so that each line of `step` moves them all.
        self.row = np.concatenate([array.ravel() for array in weights.values()])
        self.total, self.mean, self.square = np.zeros((3, len(self.row)), self.row.dtype)
        self.weights, self.totals = _named(self.row, weights), _named(self.total, weights)
        self.steps = 0

    def step(self, rate: float, questions: int) -> None:
        self.steps += 1
        gradient = self.total / questions
        self.total.fill(0)
        self.mean += 0.1 * (gradient - self.mean)
        self.square += 0.01 * (gradient**2 - self.square)
        # Both averages start from 0, which dividing by 1 − decay ** steps makes up for.
        size = np.sqrt(self.square / (1 - 0.99**self.steps)) + 1e-8
        self.row -= rate / (1 - 0.9**self.steps) * self.mean / size


def _named(row: Array, like: Weights) -> Weights:
    """Views of the row, with the names and shapes of the weights."""
    ends = np.cumsum([array.size for array in like.values()])
    pieces = zip(like, np.split(row, ends[:-1]), strict=True)
    return {name: piece.reshape(like[name].shape) for name, piece in pieces}
