"""A language model whose RoPE you can replace."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core import validation as valid
from .._core.arrays import Array
from .._core.downloads import Report
from .._core.progress import passing_bar
from .._core.threads import one_thread
from .._core.tracebacks import short_traceback
from ..encoders.attention import scaled_dot_product_attention
from . import speed
from .cache import Cache
from .network import Attend, Turn, forward
from .weights import Weights

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from tokenizers import Tokenizer

MAX_CHARACTERS = 500_000
MAX_TOKENS = 8192
MAX_ATTENTION_TOKENS = 1024


class Model:
    """Made by `load`. Wherever a method takes `turn`, that stands in for the model's own RoPE.

    `turn(x, positions)` is given queries, then keys, of shape (heads, seq, head_dim), and their
    positions, of shape (seq,). It returns the shape that it was given. `model.turn` is the model's.

    `positions` has one number for each token. `mask` has a row for each token and a column for each
    key, and is true where the key may be seen. No mask lets a token see a later one.
    """

    def __init__(self, name: str, weights: Weights, tokenizer: Tokenizer, turn: Turn) -> None:
        tokenizer.no_truncation()
        tokenizer.no_padding()
        self.name, self.weights, self.turn, self._tokenizer = name, weights, turn, tokenizer
        self.layers, self.heads = len(weights.layers), weights.heads
        self.vocabulary, self.d_model = weights.embedding.shape
        self.head_dim = self.d_model // self.heads

    def __repr__(self) -> str:
        return f"<{self.name}: {self.layers} layers, each {self.heads} heads of {self.head_dim}>"

    def encode(self, text: str) -> Array:
        """The ids of the text's tokens."""
        return np.array(self._encoding(text).ids, np.int64)

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where each token starts and ends in the text. Tokens that share a character overlap."""
        return list(self._encoding(text).offsets)

    def decode(self, ids: ArrayLike) -> str:
        """The text of one id, or of a row of them."""
        row = self._ids(np.atleast_1d(valid.array("ids", ids)), valid.MAX_POSITION)
        return str(self._tokenizer.decode(row.tolist(), skip_special_tokens=False))

    @short_traceback
    def outputs(
        self,
        ids: ArrayLike,
        turn: Turn | None = None,
        *,
        positions: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        cache: Cache | None = None,
    ) -> Array:
        """Each token's last vector, in shape (seq, d_model).

        With a `cache`, the ids go on from the tokens that it holds, and are added to it.
        """
        if cache is not None and not isinstance(cache, Cache):
            raise TypeError(f"cache must be a language.Cache(), got {valid.show(cache)}")
        kept = 0 if cache is None else len(cache)
        ids = self._ids(ids, MAX_TOKENS - kept)
        positions, mask = _positions(positions, len(ids), kept), _mask(mask, len(ids), kept)
        if not len(ids):
            return np.empty((0, self.d_model), np.float32)
        keys: list[Array] = []
        values: list[Array] = []

        def attend(query: Array, key: Array, value: Array) -> Array:
            if cache is not None:
                key, value = cache.joined(len(keys), key, value)
                keys.append(key)
                values.append(value)
            return speed.causal_attention(query, key, value, mask)

        with one_thread(), passing_bar() as report:
            x = self._forward(ids, turn, self._reporting(attend, report), positions)
        if cache is not None:  # only now, so that an error leaves it as it was
            cache.keys, cache.values = keys, values
        return x

    @short_traceback
    def losses(
        self,
        ids: ArrayLike,
        turn: Turn | None = None,
        *,
        positions: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        at: ArrayLike | None = None,
        progress: Report | None = None,
    ) -> Array:
        """For each token but the first, −ln of the probability that the model gave it.

        With `at`, only for the tokens at those places and in that shape, which is quicker.
        """
        ids = self._ids(ids, MAX_TOKENS)
        positions, mask = _positions(positions, len(ids)), _mask(mask, len(ids))
        places = np.arange(1, len(ids)) if at is None else _places(at, len(ids))
        if not places.size:
            return np.empty(places.shape)
        wanted, losses = places.ravel(), np.empty(places.size)
        attend, matrix = partial(speed.causal_attention, mask=mask), self.weights.unembedding
        in_layers = len(ids) / (len(ids) + len(wanted))  # roughly their share of the work

        with one_thread(), passing_bar() as bar:
            report = progress or bar
            x = self._forward(ids, turn, self._reporting(attend, report, in_layers), positions)
            for first in range(0, len(wanted), speed.GUESSES):
                report(_reading(len(ids)), in_layers + (1 - in_layers) * first / len(wanted))
                some = slice(first, first + speed.GUESSES)
                before = x[wanted[some] - 1]  # each token guesses the next
                right = np.vecdot(before, matrix[ids[wanted[some]]])  # the score of what came
                losses[some] = np.maximum(speed.log_sum_exp(before, matrix) - right, 0)
        if progress:
            progress(_reading(len(ids)), 1)
        return losses.reshape(places.shape)

    @short_traceback
    def attention(self, ids: ArrayLike, turn: Turn | None = None) -> Array:
        """Every head's weights, in shape (layers, heads, queries, keys)."""
        ids = self._ids(ids, MAX_ATTENTION_TOKENS)
        maps = np.empty((self.layers, self.heads, len(ids), len(ids)), np.float32)
        layer_numbers = itertools.count()

        def attend(query: Array, key: Array, value: Array) -> Array:
            output, weights = scaled_dot_product_attention(
                query, speed.centred(key), value, causal=True
            )
            maps[next(layer_numbers)] = weights
            return output

        if len(ids):
            with one_thread(), passing_bar() as report:
                self._forward(ids, turn, self._reporting(attend, report), np.arange(len(ids)))
        return maps

    @short_traceback
    def generate(self, text: str, tokens: int, turn: Turn | None = None) -> str:
        """What the model writes after `text`, always taking the likeliest token.

        As in any decoder, keys are turned once and kept, so `turn` then sees one token at a time.
        """
        with passing_bar() as report:
            return self.decode(list(self.stream(text, tokens, turn, progress=report)))

    def stream(
        self,
        text: str,
        tokens: int,
        turn: Turn | None = None,
        *,
        progress: Report = lambda label, share: None,
    ) -> Iterator[int]:
        """The ids of what `generate` writes. Each is worked out when it is asked for."""
        ids = self._ids(self.encode(text), MAX_TOKENS, "text")
        tokens = valid.integer("tokens", tokens, 0, MAX_TOKENS - len(ids))
        if not len(ids):
            raise ValueError("text is empty; give the model at least a word to go on from")
        shape = (self.layers, self.heads, len(ids) + tokens, self.head_dim)
        keys, values = np.empty(shape, np.float32), np.empty(shape, np.float32)
        layer_numbers = itertools.cycle(range(self.layers))
        seen = 0  # tokens whose keys and values are kept

        def attend(query: Array, key: Array, value: Array) -> Array:
            layer, end = next(layer_numbers), seen + key.shape[1]
            keys[layer, :, seen:end] = key
            values[layer, :, seen:end] = value
            return speed.causal_attention(query, keys[layer, :, :end], values[layer, :, :end])

        @short_traceback
        def likeliest_after(ids: Array, attend: Attend) -> int:
            with one_thread():
                x = self._forward(ids, turn, attend, seen + np.arange(len(ids)))[-1]
                return int((self.weights.unembedding @ x).argmax())

        for written in range(tokens):
            if written:
                progress(f"writing {tokens:,} tokens", written / tokens)
            token = likeliest_after(ids, attend if written else self._reporting(attend, progress))
            yield token
            seen += len(ids)
            ids = np.array([token])

    def _reporting(self, attend: Attend, report: Report, share: float = 1) -> Attend:
        """`attend`, made to report each layer of a pass that is this share of the work."""
        layer_numbers = itertools.count(1)

        def reporting(query: Array, key: Array, value: Array) -> Array:
            heard = attend(query, key, value)
            report(_reading(query.shape[1]), share * (next(layer_numbers) - 0.5) / self.layers)
            return heard

        return reporting

    def _forward(self, ids: Array, turn: Turn | None, attend: Attend, positions: Array) -> Array:
        turn = self.turn if turn is None else checked_turn(turn)
        return forward(self.weights, ids, positions, turn, attend)

    def _encoding(self, text: str) -> Any:
        if not isinstance(text, str):
            raise TypeError(f"text must be a string, got {valid.show(text)}")
        if len(text) > MAX_CHARACTERS:
            raise ValueError(
                f"text has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}; "
                f"pass a part of it, such as text[:{MAX_CHARACTERS // 10}]"
            )
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise ValueError(
                f"text has half of a character at index {error.start}, {text[error.start]!r}; "
                "delete it, or read its file in the encoding that it was saved in"
            ) from None
        return self._tokenizer.encode(text, add_special_tokens=False)

    def _ids(self, ids: ArrayLike, limit: int, name: str = "ids") -> Array:
        if isinstance(ids, str):
            raise TypeError(f"ids is a text, {valid.show(ids)}; pass model.encode(text)")
        row = valid.array("ids", ids)
        if row.ndim != 1:
            raise ValueError(f"ids must be one row, got shape {row.shape}; pass one text at a time")
        if len(row) > limit:
            raise ValueError(
                f"{name} has {len(row):,} tokens, and the limit here is {limit:,}; "
                f"pass a part of it, such as {name}[:{limit}]"
            )
        if row.size and not self._in_vocabulary(row):
            raise ValueError(
                f"ids must be whole numbers from 0 to {self.vocabulary - 1:,}, got "
                f"{valid.show(row.tolist())}; make them with model.encode(text)"
            )
        return row.astype(np.int64)

    def _in_vocabulary(self, ids: Array) -> bool:
        return ids.dtype.kind in "iu" and bool(ids.min() >= 0 and ids.max() < self.vocabulary)


def _reading(tokens: int) -> str:
    return f"reading {tokens:,} tokens"


def _positions(positions: ArrayLike | None, tokens: int, kept: int = 0) -> Array:
    if positions is None:
        return np.arange(kept, kept + tokens)
    row = valid.array("positions", positions)
    if row.shape != (tokens,):
        raise ValueError(
            f"positions must have one number for each of the {tokens:,} ids, got shape "
            f"{row.shape}; for tokens from `start` on, pass start + np.arange(len(ids))"
        )
    return row


def _mask(mask: ArrayLike | None, tokens: int, kept: int = 0) -> Array | None:
    if mask is None:
        return None
    seen, shape = valid.array("mask", mask, booleans=True), (tokens, kept + tokens)
    if seen.shape not in (shape, shape[1:]):
        raise ValueError(
            f"mask must have shape {shape}, a row for each id and a column for each key, or be "
            f"one such row, got shape {seen.shape}; the keys in a cache count too"
        )
    if not np.isin(seen, (0, 1)).all():
        raise ValueError(
            "mask must be true or 1 where a key may be seen, and false or 0 elsewhere, got "
            f"{seen[~np.isin(seen, (0, 1))][0]}; from a bias, pass bias == 0"
        )
    return np.broadcast_to(seen.astype(bool), shape)


def _places(at: ArrayLike, tokens: int) -> Array:
    places = valid.array("at", at)
    if places.size and (
        places.dtype.kind not in "iu" or places.min() < 1 or places.max() >= tokens
    ):
        raise ValueError(
            f"at must hold whole numbers from 1 to len(ids) - 1, which is {tokens - 1:,}, got "
            f"{valid.show(places.tolist())}; token 0 has nothing before it, and so no loss"
        )
    return places


def checked_turn(turn: Callable[[Array, Array], Any]) -> Turn:
    """A user's `turn`, made to say what is wrong with its result."""
    if not callable(turn):
        raise TypeError(f"turn must be a function turn(x, positions), got {valid.show(turn)}")

    def checked(x: Array, positions: Array) -> Array:
        result = turn(x, positions.copy())  # so that `positions += 1` does not reach the next call
        if result is None:
            raise TypeError("turn returned None; end it with `return` and the turned vectors")
        turned = valid.array("what turn returned", result)
        if turned.shape != x.shape:
            raise ValueError(
                f"turn was given x of shape {x.shape} and returned shape {turned.shape}; it must "
                "return the same shape, with any channels that it does not turn"
            )
        if not abs(turned).max() < 1e15:
            raise ValueError(
                f"turn returned {abs(turned).max()} among its values; a rotation keeps a vector's "
                "length, so look for a division by zero or an overflow"
            )
        return turned.astype(np.float32, copy=False)

    return checked
