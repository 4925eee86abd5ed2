"""Positions for a padded batch (lesson 06)."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .. import _validation as valid
from .._arrays import Array

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def positions_from_mask(mask: ArrayLike) -> Array:
    """Count the real tokens of each sequence from 0, however it is padded. Padding gets 0.

    `mask` has shape (..., seq): 1 or True for a real token, 0 or False for padding.

    >>> positions_from_mask([0, 0, 1, 1, 1])
    array([0, 0, 0, 1, 2])
    """
    mask = valid.array("mask", mask, booleans=True)
    if mask.ndim == 0:
        raise ValueError(f"mask must have shape (..., seq), got the single value {mask}")
    valid.fits("mask", mask.shape)
    real = mask == 1
    if np.count_nonzero(real) != np.count_nonzero(mask):
        raise ValueError(
            f"mask must hold 1 for a real token and 0 for padding, got "
            f"{mask[~real & (mask != 0)][0]}; from token ids, pass ids != pad_id"
        )
    positions: Array = real.astype(np.int64)
    positions.cumsum(axis=-1, out=positions)  # the real tokens so far, this one included
    positions -= 1
    positions *= real
    return positions
