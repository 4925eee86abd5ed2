"""What is known of a model's layers: plain data, which `Scheme` puts to work."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..encoders.scaling import RopeFrequencies, rope_frequencies


@dataclass(frozen=True)
class Rotation:
    """The RoPE of one layer. It turns `rotary_dim` channels, from channel `first`."""

    layout: str
    base: float
    rotary_dim: int
    scaling: Mapping[str, Any]  # as `rope_frequencies` takes it
    max_positions: int
    first: int = 0
    sections: tuple[int, ...] | None = None  # for M-RoPE, as `mrope` takes them
    interleave_axes: bool = False
    direction: str = "anticlockwise"

    def frequencies(self, seq_len: int = 1) -> RopeFrequencies:
        """For a text of this length, which matters to "dynamic" and "longrope" scaling."""
        return rope_frequencies(
            self.rotary_dim,
            base=self.base,
            scaling=self.scaling,
            max_position_embeddings=self.max_positions,
            seq_len=seq_len,
        )


@dataclass(frozen=True)
class Layer:
    """Its scores are `score_scale` × rotate(q) · rotate(k), for the keys in its `window`."""

    head_dim: int
    rotation: Rotation | None
    score_scale: float
    window: int | None = None  # the most keys that a query sees, its own included
    causal: bool = True  # if not, the window is centred on the query
    chunked: bool = False  # the window does not slide: the text is cut into pieces of that length
    no_attention: str = ""  # what the layer is, if it has no attention. Then it has no scores.


class UnknownLayer(Layer):
    """A layer whose code was not measured. It raises an error in place of each guess."""

    def __init__(self, reason: str) -> None:
        vars(self)["_reason"] = reason  # the fields are frozen

    def __getattribute__(self, name: str) -> Any:
        if name in Layer.__dataclass_fields__:
            raise ValueError(
                f"this layer's {name} is not known: {vars(self)['_reason']} Print the scheme for "
                "what its file states, and measure the model's code with posenc.diagnose."
            )
        return super().__getattribute__(name)

    def __repr__(self) -> str:
        return "<a layer whose code was not measured>"

    __eq__, __hash__ = object.__eq__, object.__hash__


@dataclass(frozen=True)
class Stack:
    """A model's layers, from the first to the last, and what is true of them all."""

    family: str
    layers: tuple[Layer, ...]
    max_positions: int | None
    instead: str = ""  # how position enters, if not by RoPE; or why that is not known
    notes: tuple[str, ...] = ()
    exact: bool = True
    stated: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # if not, keys by topic
