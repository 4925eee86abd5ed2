"""Inside a real model."""

import itertools
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._core import validation as valid
from .._core.arrays import Array
from ..drawing import Axis, Box, Dots, Line, Panel, Scene, Text, Touch, charts
from ..drawing.colours import FAINT, GREY, INK, MUTED, SHADE, Scale
from ..drawing.scene import WIDTH, text_width
from ..encoders.rotary import rope
from ..plots.scenes import MOST_WORDS, pair_colour, rows_height
from ._controls import Controls
from ._explorer import Explorer, message

if TYPE_CHECKING:
    from ..language import Model

SENTENCE = "One by one, and side by side, the boats went up and down the river."
MOST_TOKENS, WRITTEN = 64, 10
TURNED, PAIRS = 16, 8  # Pythia-70M's channels that turn, and so its pairs
TALLEST = 12  # the loss at which a bar stops growing


def _pythia(x: Array, positions: Any, **changes: Any) -> Any:
    settings: dict[str, Any] = {"layout": "split", "rotary_dim": TURNED}
    return rope(x, positions, **settings | changes)


def _in_bfloat16(x: Array, positions: Array) -> Any:
    from ml_dtypes import bfloat16

    return _pythia(x, positions.astype(bfloat16))


CHANGES: dict[str, Callable[[Array, Array], Any]] = {
    "as trained": _pythia,
    "none": lambda x, positions: x,
    "other layout": lambda x, positions: _pythia(x, positions, layout="interleaved"),
    "clockwise": lambda x, positions: _pythia(x, -positions),
    "all channels": lambda x, positions: _pythia(x, positions, rotary_dim=x.shape[-1]),
    "base 500000": lambda x, positions: _pythia(x, positions, base=500000),
    "positions in bfloat16": _in_bfloat16,
}


class Reading(NamedTuple):
    ids: Array
    text: str  # as much of it as was read
    spans: list[tuple[int, int]]
    note: str


def surprise(
    *,
    model: "Model | None" = None,
    text: str = SENTENCE,
    change: str | None = None,
    start: int = 0,
    spacing: float = 1,
    turn: Callable[[Array, Array], Any] | None = None,
) -> Explorer:
    """Each token's loss and what the model writes next, as you change its positions or its RoPE.

    `turn(x, positions)` adds a RoPE of your own to the menu.
    """
    reader, changes = _model(model), dict(CHANGES)
    if turn is not None:
        changes["yours"] = turn
    controls = Controls()
    controls.text("text", "Text", text)
    controls.menu("change", "RoPE", change or ("yours" if turn else "as trained"), list(changes))
    controls.slider("start", "First position", start, 0, 5000)
    controls.ladder("spacing", "Step per token", spacing, [0, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 8])

    def changed(change: str, start: int, spacing: float) -> Callable[[Array, Array], Any]:
        step = 1 if spacing == 1 else spacing  # so that positions are whole, if they can be
        return lambda x, positions: changes[change](x, start + step * positions)

    @lru_cache(maxsize=8)
    def losses_of(text: str, change: str, start: int, spacing: float) -> Array:
        return reader.losses(reader.encode(text), changed(change, start, spacing))

    def view(text: str, change: str, start: int, spacing: float) -> Scene:
        read = _read(reader, text, MOST_TOKENS)
        if not read.text:
            return message("No words yet", "Type a few words in the Text box.")
        usual = losses_of(read.text, "as trained", 0, 1)
        losses = losses_of(read.text, change, start, spacing)
        scene = _bars(_words(read, usual, losses))
        score = "One token has nothing before it, and so no loss."
        if len(losses):
            score = f"Perplexity {_perplexity(losses)}, against {_perplexity(usual)} as trained."
        scene.readout = f"{score}{read.note}\nIt writes next: "
        return scene

    def writing(text: str, change: str, start: int, spacing: float) -> Iterator[str]:
        """Writing takes several times as long as reading, so the picture does not wait for it."""
        if prompt := _read(reader, text, MOST_TOKENS).text:
            written = []
            for token in reader.stream(prompt, WRITTEN, changed(change, start, spacing)):
                written.append(token)
                end = "”" if len(written) == WRITTEN else "…"
                yield f"“{_visible(reader.decode(written))}{end}"

    return Explorer(view, controls, afterword=writing)


def _perplexity(losses: Array) -> str:
    """A byte of a rare character can have a loss of hundreds, when RoPE is broken."""
    return f"{np.exp(losses.mean()):,.0f}" if losses.mean() < np.log(1e6) else "over a million"


class Word(NamedTuple):
    """A token, or the tokens that share a character, with their losses added up."""

    label: str
    usual: float
    now: float
    has_loss: bool  # the first token has none

    @property
    def width(self) -> float:
        return max(text_width(self.label) * 1.1 + 12, 38)


def _words(read: Reading, usual: Array, losses: Array) -> list[Word]:
    spans = read.spans
    firsts = [n for n in range(len(spans)) if n == 0 or spans[n][0] >= spans[n - 1][1]]
    usual, losses = np.append(0, usual), np.append(0, losses)  # now there is one for each token
    words = []
    for first, stop in itertools.pairwise([*firsts, len(spans)]):
        end = spans[stop][0] if stop < len(spans) else len(read.text)
        label = _label(read.text[spans[first][0] : end])
        words.append(Word(label, usual[first:stop].sum(), losses[first:stop].sum(), stop > 1))
    return words


def _in_lines(words: list[Word]) -> list[tuple[float, int]]:
    """The middle of each word, and its line, counted from 1."""
    places, left, line = [], 10.0, 1
    for word in words:
        if left + word.width > WIDTH - 10:
            left, line = 10, line + 1
        places.append((left + word.width / 2, line))
        left += word.width
    return places


def _bars(words: list[Word]) -> Scene:
    """The text in lines, with two bars over each word."""
    places = _in_lines(words)
    _, lines = places[-1]
    step = max(220 // lines, 112)  # pixels for a line of words
    scene = Scene(lines * step + 50, "each token's loss, as trained and with the changed positions")
    panel = _canvas(scene, 0, 0, WIDTH, scene.height, "")
    panel.add(Text(10, 14, "Surprise at each token, in nats", size=15, align="left", bold=True))
    for left, colour, name in ((610, FAINT, "as trained"), (740, MUTED[1], "now")):
        panel.add(Box((left, left + 12), (7, 21), colour), Text(left + 18, 14, name, align="left"))
    for word, (x, line) in zip(words, places, strict=True):
        y, half = 20 + line * step, word.width / 2
        panel.add(Line([x - half + 3, x + half - 3], [y, y], GREY, width=1))
        panel.add(Text(x, y + 13, word.label, size=15))
        if word.has_loss:
            _two_bars(panel, word, x, y, room=step - 44)
    return scene


def _two_bars(panel: Panel, word: Word, x: float, y: float, room: float) -> None:
    usual_top = y - room * min(word.usual / TALLEST, 1)
    top = y - room * min(word.now / TALLEST, 1)
    number = f"{word.now:.0f}↑" if word.now > TALLEST else f"{word.now:.1f}"
    said = f"{word.label}: {word.now:.2f}; as trained {word.usual:.2f}"
    panel.add(
        Box((x - 13, x), (usual_top, y), FAINT),
        Box((x, x + 13), (top, y), MUTED[1]),
        Text(x, min(usual_top, top) - 9, number, MUTED[1], size=12),
        Dots(x, y, GREY, size=1, name=said),  # for the tooltip
    )


def heads(
    *,
    model: "Model | None" = None,
    text: str = SENTENCE,
    layer: int = 2,
    head: int = 1,
    first: int = 0,
    stopped: int = 0,
    turn: Callable[[Array, Array], Any] | None = None,
) -> Explorer:
    """One head's attention over your words, with `stopped` pairs held still, from pair `first`.

    `turn(x, positions)` adds a menu with a RoPE of your own.
    """
    from ..language.model import checked_turn

    reader, changes = _model(model), {"as trained": CHANGES["as trained"]}
    controls = Controls()
    controls.slider("layer", "Layer", layer, 0, reader.layers - 1)
    controls.slider("head", "Head", head, 0, reader.heads - 1)
    controls.slider("stopped", "Pairs stopped", stopped, 0, PAIRS)
    controls.slider("first", "from pair", first, 0, PAIRS - 1)
    controls.text("text", "Text", text)
    if turn is not None:
        changes["yours"] = checked_turn(turn)
        controls.menu("change", "RoPE", "yours", list(changes))

    @lru_cache(maxsize=8)
    def attention(text: str, change: str, still: range) -> Array:
        return reader.attention(reader.encode(text), _holding(still, changes[change]))

    def view(
        text: str, layer: int, head: int, first: int, stopped: int, change: str = "as trained"
    ) -> Scene:
        read = _read(reader, text, MOST_WORDS)
        if len(read.ids) < 2:
            return message("Too few words", "Type two words or more in the Text box.")
        still = range(first, first + stopped)
        words = [_label(read.text[start:end]) for start, end in read.spans]
        maps = attention(read.text, change, still)  # (layer, head, query, key)
        back = np.diagonal(maps, offset=-1, axis1=2, axis2=3).mean(axis=-1)

        left, height = charts.margin(words), rows_height(words, 290)
        scene = Scene(height + 90, "one head's attention, a map of all the heads, and the pairs")
        cells = scene.panel(left, 35, 420 - left, height, f"Layer {layer}, head {head}")
        charts.heatmap(cells, maps[layer, head], Scale(0, 1), rows=words, xlabel="key", name="head")
        grid = scene.panel(560, 35, 260, 140, "Weight one token back")
        charts.heatmap(grid, back, Scale(0, 1), xlabel="head", ylabel="layer", bar=False)
        charts.outline(grid, head, layer)
        grid.touch = lambda at: {"layer": at.y, "head": at.x}
        dials = _canvas(scene, 520, 265, 304, 72, "Stop a pair, or drag over several")
        _pairs(dials, still, _speeds(_holding(still, changes[change]), reader.heads))

        listed = ", ".join(f"pair {pair}" for pair in still) or "nothing"
        scene.readout = (
            f"On average, this head puts {back[layer, head]:.2f} of its weight one token back, and "
            f"{maps[layer, head, 1:, 0].mean():.2f} on the first token.\n"
            f"Stopped in every head: {listed}.{read.note}"
        )
        return scene

    def ceilings(stopped: int, **_: object) -> dict[str, int]:
        return {"first": PAIRS - max(stopped, 1)}

    return Explorer(view, controls, ceilings)


def _holding(still: range, turn: Callable[[Array, Array], Any]) -> Callable[[Array, Array], Any]:
    """`turn`, but with both channels of each of these pairs of Pythia's left as they came."""
    held = np.isin(np.arange(4 * TURNED), [*still, *(pair + PAIRS for pair in still)])
    return lambda x, positions: np.where(held, x, turn(x.copy(), positions))


def _speeds(turn: Callable[[Array, Array], Any], heads: int) -> Array:
    """The angle by which `turn` moves each of Pythia's pairs, from position 0 to position 1."""
    speeds = np.empty(PAIRS)
    for pair in range(PAIRS):
        x = np.zeros((heads, 2, 4 * TURNED), np.float32)
        x[..., pair] = 1
        turned = turn(x, np.arange(2))[0]
        before, after = np.arctan2(turned[:, pair + PAIRS], turned[:, pair])
        speeds[pair] = after - before
    return speeds


def _pairs(panel: Panel, still: range, speeds: Array) -> None:
    """A dial for each pair, showing how far it turns from one token to the next."""
    step, rim = panel.width / PAIRS, np.linspace(0, 2 * np.pi, 33)
    y, radius = 22, 15
    for pair, speed in enumerate(speeds):
        x, colour = step * (pair + 0.5), pair_colour(pair)
        if pair in still:
            colour = GREY
            panel.add(Box((x - step / 2, x + step / 2), (0, 62), SHADE))
        tip_x, tip_y = x + radius * np.sin(speed), y - radius * np.cos(speed)
        panel.add(
            Line(x + radius * np.cos(rim), y + radius * np.sin(rim), colour, width=1.5),
            Line([x, tip_x], [y, tip_y], colour, width=3),
            Text(x, 51, str(pair), INK, bold=pair in still),
        )

    def choose(at: Touch) -> dict[str, int]:
        first, last = sorted(int(np.clip(x // step, 0, PAIRS - 1)) for x in (at.x0, at.x))
        stopped = last - first + 1
        if (at.settings["first"], at.settings["stopped"]) == (first, stopped):
            stopped = 0  # choosing the same pairs again frees them
        return {"first": first, "stopped": stopped}

    panel.touch = choose


def _canvas(scene: Scene, left: int, top: int, width: float, height: float, title: str) -> Panel:
    panel = scene.panel(left, top, width, height, title)
    panel.x, panel.y, panel.axes = Axis(0, width, whole=False), Axis(height, 0, whole=False), "-"
    return panel


def _model(model: "Model | None") -> "Model":
    from ..language import Model, load

    if model is None:
        return load()
    if not isinstance(model, Model) or model.head_dim != 4 * TURNED:
        raise TypeError(
            "model must be a Pythia with heads of 64, from language.load(), got "
            f"{valid.show(model)}"
        )
    return model


def _read(model: "Model", typed: str, most: int) -> Reading:
    whole = unicodedata.normalize("NFC", " ".join(typed.encode(errors="replace").decode().split()))
    text = whole[: 40 * most]  # spares the tokenizer a pasted book
    while len(spans := model.spans(text)) > most:
        text = text[: spans[most][0]].rstrip()
    note = ""
    if text != whole:
        note = f" Only the first {len(spans)} tokens are read; the rest is left out."
    return Reading(model.encode(text), text, spans, note)


def _label(token: str) -> str:
    return charts.shortened(_visible(token.strip())) or "␣"


def _visible(text: str) -> str:
    unseen = ("Cc", "Cf", "Cn", "Co")  # controls, formats, unassigned and private
    text = text.replace("\n", "⏎")
    return "".join("�" if unicodedata.category(c) in unseen else c for c in text)


SHELF, TABS = "Real models", {"Surprise": surprise, "Heads": heads}
