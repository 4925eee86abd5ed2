"""How one model encodes position, layer by layer."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .._core import validation as valid
from .._core.arrays import AnyArray, as_tensor, cast, library, numbers_in, result_dtype
from .._core.pytorch import is_tensor, never_compiled
from ..encoders.axes import mrope
from ..encoders.rotary import rope
from .layers import Rotation, Stack
from .words import describe

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from ..drawing.still import Picture


@dataclass(frozen=True, repr=False)
class Scheme(Stack):
    """What `read_config` returns. Print it for a description."""

    @never_compiled
    def rotate(
        self, x: AnyArray, positions: ArrayLike | None = None, *, layer: int = 0
    ) -> AnyArray:
        """Turn queries or keys of shape (..., seq, head_dim), as this layer does.

        For M-RoPE, `positions` has shape (3, seq) or (3, batch, seq); for text, (seq,) will do.
        """
        if not self.exact:
            raise ValueError(
                f"rotate would have to guess, since {self.family} is not read exactly. "
                f"{self.instead} Measure the model's own rotation with posenc.diagnose.rope."
            )
        chosen = self.layers[valid.integer("layer", layer, -len(self.layers), len(self.layers) - 1)]
        if chosen.no_attention:
            others = [n for n, other in enumerate(self.layers) if not other.no_attention]
            raise ValueError(
                f"layer {layer} has no attention, and so no queries to turn; pass as layer= one "
                f"that has, from {valid.show(others)}"
            )
        x = valid.vectors("x", x)
        if x.shape[-1] != chosen.head_dim:
            raise ValueError(
                f"x has {x.shape[-1]} channels, and a head of layer {layer} has {chosen.head_dim}; "
                f"pass whole heads, in shape (..., seq, {chosen.head_dim})"
            )
        how = chosen.rotation
        if how is None:
            return cast(x, result_dtype(x)) * 1  # a fresh array, as from any other layer

        if positions is None:
            positions = np.arange(x.shape[-2])
        turned = _turn(x[..., how.first :], valid.operand("positions", positions), how)
        if how.first == 0:
            return turned
        still = x[..., : how.first]
        if is_tensor(turned):
            still = as_tensor(still)
        return library(turned).concatenate([cast(still, turned.dtype), turned], axis=-1)

    @property
    def picture(self) -> Picture:
        """The layers: how far each sees, and how it turns."""
        from ..drawing.still import Picture  # Matplotlib loads only if a picture is needed
        from .picture import layers_scene

        return Picture(layers_scene(self))

    def __repr__(self) -> str:
        return describe(self)

    def _ipython_display_(self) -> None:
        from IPython.display import display

        display({"text/plain": repr(self)}, raw=True)
        if self.exact:
            display(self.picture)


def _turn(x: AnyArray, positions: AnyArray, how: Rotation) -> AnyArray:
    frequencies = how.frequencies(_length_so_far(positions, how))
    if how.direction == "clockwise":
        frequencies = frequencies._replace(frequencies=-frequencies.frequencies)
    if how.sections and positions.ndim > 1:
        return mrope(
            x,
            positions,
            how.sections,
            interleave_axes=how.interleave_axes,
            layout=how.layout,
            frequencies=frequencies,
        )
    return rope(x, positions, layout=how.layout, frequencies=frequencies)


def _length_so_far(positions: AnyArray, how: Rotation) -> int:
    kind = how.scaling["rope_type"]
    if valid.is_mapped(positions) and kind in ("dynamic", "longrope"):
        raise ValueError(
            f"positions vary under vmap, and {kind} scaling would need other frequencies for each "
            "sample; call rotate on each sample in turn"
        )
    last: float = numbers_in(valid.within_reach("positions", positions)).max(initial=0)
    return math.ceil(last) + 1
