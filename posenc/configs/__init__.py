"""Read how a model encodes position from its config (lesson 14)."""

from .examples import EXAMPLES
from .families import family_entry
from .layers import Layer, Rotation
from .reader import read_config
from .scheme import Scheme

__all__ = ["EXAMPLES", "Layer", "Rotation", "Scheme", "family_entry", "read_config"]
