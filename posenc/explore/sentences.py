"""Explorers of a sentence that the reader types."""

import unicodedata
import zlib

import numpy as np

from .. import (
    add_position_encoding,
    denominators,
    plots,
    scaled_dot_product_attention,
    sinusoidal_position_encoding,
)
from .._arrays import Array
from ..plots._picture import WIDTH, begin
from ..plots._style import signed, write
from ..plots.encoding import MOST_WORDS
from ..plots.likeness import cosine_similarity
from ..plots.tables import even_limits, outline
from ._controls import Controls
from ._explorer import Explorer


def worked_example(
    *, sentence: str = "The cat sat on mat", position: int = 1, dimension: int = 2, d_model: int = 8
) -> Explorer:
    """One cell of a sentence's table, worked out with the numbers put in."""
    controls = Controls()
    controls.text("sentence", "Sentence", sentence)
    controls.d_model(d_model, 12)
    controls.slider("position", "Token position", position, 0, MOST_WORDS - 1)
    controls.slider("dimension", "Dimension", dimension, 0, 11)

    def view(
        picture: plots.Picture, sentence: str, d_model: int, position: int, dimension: int
    ) -> str:
        if not (words := _words(sentence)):
            return _ask_for_words(picture)
        plots.worked_example(words, d_model, cell=(position, dimension), picture=picture)
        pair, wave = dimension // 2, "cos" if dimension % 2 else "sin"
        denominator = denominators(d_model)[pair]
        value = sinusoidal_position_encoding([position], d_model)[0, dimension]
        return (
            f"“{words[position]}” is at position {position}. Dimension {dimension} is the "
            f"{'cosine' if dimension % 2 else 'sine'} of pair i = {pair}.\n"
            f"PE({position}, {dimension}) = {wave}({position} / 10000^(2×{pair}/{d_model})) = "
            f"{wave}({position} / {denominator:.6g}) = {wave}({position / denominator:.6g}) = "
            f"{signed(value)}\n{_listing(sentence)}"
        )

    return Explorer(
        view,
        controls,
        lambda sentence, d_model, **_: {"position": _last(sentence), "dimension": d_model - 1},
    )


def word_order(
    *, sentence: str = "dog bites man", first: int = 0, second: int = 2, strength: float = 0.0
) -> Explorer:
    """Attention's output for each word, before and after two words change places."""
    controls = Controls()
    controls.text("sentence", "Sentence", sentence)
    controls.ladder("strength", "Position strength", strength, [n / 10 for n in range(21)])
    controls.slider("first", "Swap position", first, 0, MOST_WORDS - 1)
    controls.slider("second", "with position", second, 0, MOST_WORDS - 1)

    def view(
        picture: plots.Picture, sentence: str, strength: float, first: int, second: int
    ) -> str:
        if not (words := _words(sentence)):
            return _ask_for_words(picture)
        order = list(range(len(words)))
        order[first], order[second] = second, first
        embeddings = _embeddings(words, 8) / 2  # longer ones would attend only to themselves
        x = np.stack([embeddings, embeddings[order]])
        x += strength * sinusoidal_position_encoding(len(words), 8)
        before, after = scaled_dot_product_attention(x, x, x)[0]
        plots.two_orders(words, order, before, after, picture=picture)
        moves = np.linalg.norm(before - after[order], axis=1)
        return f"{_listing(sentence)}\nHow far the swap moves each token's output: " + " · ".join(
            f"{move:.3f}" for move in moves
        )

    return Explorer(
        view, controls, lambda sentence, **_: dict.fromkeys(("first", "second"), _last(sentence))
    )


def embedding_sum(
    *,
    sentence: str = "the dog bit the man",
    d_model: int = 64,
    scale: float = 1.0,
    position: int = 0,
) -> Explorer:
    """Embeddings about 1 long, scaled, plus the position table: which of the two shows?"""
    controls = Controls()
    controls.text("sentence", "Sentence", sentence)
    controls.d_model(d_model, 256, 8)
    controls.ladder(
        "scale", "Embedding scale", scale, [0.5, 1, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64]
    )
    controls.slider("position", "Token position", position, 0, MOST_WORDS - 1)

    def view(
        picture: plots.Picture, sentence: str, d_model: int, scale: float, position: int
    ) -> str:
        if not (words := _words(sentence)):
            return _ask_for_words(picture)
        embeddings = _embeddings(words, d_model) / np.sqrt(d_model)
        table = sinusoidal_position_encoding(len(words), d_model)
        total = add_position_encoding(embeddings, scale=scale)
        parts = {"scale × embedding": scale * embeddings, "+ position": table, "= input": total}
        plots.side_by_side(
            parts, rows=words, limits=even_limits(total, np.array([2])), picture=picture
        )
        for ax in picture.axes:
            outline(ax, 0, position, width=d_model)
        word, place = cosine_similarity(
            np.stack([embeddings[position], table[position]]), total[position]
        )
        return (
            f"The input for “{words[position]}” has similarity {signed(word, 2)} to its word and "
            f"{signed(place, 2)} to its position. √d = "
            f"{np.sqrt(d_model):.1f}.\n{_listing(sentence)}"
        )

    return Explorer(view, controls, lambda sentence, **_: {"position": _last(sentence)})


def _words(sentence: str) -> list[str]:
    return sentence.split()[:MOST_WORDS]


def _last(sentence: str) -> int:
    return max(len(_words(sentence)) - 1, 0)


def _listing(sentence: str) -> str:
    """The words as typed: a browser can draw letters that Matplotlib has no font for."""
    listing = "Tokens: " + " · ".join(_words(sentence))
    if (more := len(sentence.split()) - MOST_WORDS) > 0:
        listing += f" (the first {MOST_WORDS}; {more} more left out)"
    return listing


def _ask_for_words(picture: plots.Picture) -> str:
    ax = begin(picture, 1, "an empty sentence").panel(0, 0, WIDTH, 1)
    ax.set_axis_off()
    write(ax, 0.5, 0.5, "No words yet", size=14)
    return "Type a few words in the Sentence box."


def _embeddings(words: list[str], d_model: int) -> Array:
    """Random stand-ins for learned embeddings. The same word always gets the same vector."""
    seeds = [zlib.crc32(ascii(unicodedata.normalize("NFC", word)).encode()) for word in words]
    return np.array([np.random.default_rng(seed).normal(size=d_model) for seed in seeds])
