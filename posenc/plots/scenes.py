"""The pictures of position that both `plots` and `explore` show, and the numbers behind them."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from .._core.arrays import Array
from .._core.threads import one_thread
from ..drawing import Axis, Dots, Line, Panel, Scene, Text, charts
from ..drawing.charts import DASHES, signed
from ..drawing.colours import BRIGHT, FAINT, GREY, INK, MUTED, PAPER, Scale, even_scale, usual_scale
from ..drawing.scene import NORMAL, WIDTH
from ..encoders.sinusoidal import frequencies, sinusoidal_position_encoding, wavelengths

MOST_WORDS = 24
LONGEST_WAVE = 200  # positions; beyond this, pair 0's waves run together
ENCODING_NAMES = ("none", "sinusoidal", "learned", "RoPE", "ALiBi", "T5")
LANE = 75  # pixels for one pair's waves
DIAL_STEP = 2.8  # from one dial's centre to the next


def pair_colour(pair: int) -> str:
    """The colour that this pair has throughout the course."""
    return BRIGHT[pair % len(BRIGHT)]


def series_colours(names: Sequence[str]) -> list[str]:
    """The six encodings keep their colours, and other names take those that are left."""
    kept = {name: MUTED[ENCODING_NAMES.index(name)] for name in names if name in ENCODING_NAMES}
    free = itertools.cycle(colour for colour in MUTED if colour not in kept.values())
    return [kept.get(name) or next(free) for name in names]


def spread(first: int, last: int) -> list[int]:
    """Up to four pairs, evenly spread from the first to the last."""
    return sorted({round(first + (last - first) * step / 3) for step in range(4)})


def cosine_similarity(rows: Array, others: Array) -> Array:
    """The cosine of the angle between each of `rows` and each of `others`; 0 for a zero row."""
    ours = _unit_length(rows)
    # Given one array twice, NumPy works out only half of the symmetric product.
    theirs = ours if others is rows else _unit_length(others)
    with one_thread():
        return np.asarray(ours @ theirs.T)


def _unit_length(rows: Array) -> Array:
    rows = np.asarray(rows, float)
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-30))


def rows_height(words: Sequence[str] | None, least: int = 225) -> int:
    """Tall enough for a word on each row."""
    return max(least, 18 * min(len(words or ()), MOST_WORDS))


def side_by_side(
    tables: Mapping[str, Array],
    scale: Scale | None = None,
    *,
    rows: Sequence[str] | None = None,
    digits: int | None = None,
    xlabel: str = "dimension",
    ylabel: str = "position",
) -> Scene:
    scale, height = scale or even_scale(*tables.values()), rows_height(rows)
    scene = Scene(height + 95, "heatmaps side by side: " + "; ".join(tables))
    left, gap = (75, 50) if rows is None else (charts.margin(rows), 25)
    step = (WIDTH - left - 85 + gap) // len(tables)
    for n, (title, table) in enumerate(tables.items()):
        panel = scene.panel(left + n * step, 35, step - gap, height, title)
        charts.heatmap(
            panel,
            table,
            scale,
            xlabel=xlabel,
            ylabel=ylabel,
            rows=rows,
            digits=digits,
            bar=False,
            name=title,
        )
        if n > 0:  # the first has named the rows
            panel.y.label = ""
            if rows is not None:
                panel.axes = "x"
    charts.colour_bar(panel, scale, *tables.values())
    return scene


def sentence_table(panel: Panel, words: Sequence[str], d_model: int) -> Array:
    """A sentence's table with its values written in, and its pairs marked above."""
    table = sinusoidal_position_encoding(len(words), d_model)
    names = [str(dimension) for dimension in range(d_model)]
    if d_model <= 10:  # there is room for more
        names = [f"{name} {wave}" for name, wave in zip(names, itertools.cycle(["sin", "cos"]))]
    charts.heatmap(panel, table, rows=words, columns=names, digits=3 if d_model <= 8 else 2)
    bar, above = panel.at(0, -7)[1], panel.at(0, -24)[1]
    for pair, first in enumerate(range(0, d_model, 2)):
        ends = [first - 0.42, min(first + 1, d_model - 1) + 0.42]
        panel.add(Line(ends, [bar, bar], pair_colour(pair), width=5.5, clipped=False))
        panel.add(Text(sum(ends) / 2, above, f"pair {pair}", bold=True))
    return table


def clocks(
    panel: Panel, position: float, d_model: int, base: float, offset: float | None = None
) -> tuple[dict[float, int], Array]:
    """Up to four pairs as hands. Returns the pair at each centre, and the rows that are shown."""
    speeds = frequencies(d_model, base=base)
    rows = sinusoidal_position_encoding([position, position + (offset or 0)], d_model, base=base)
    before, after = rows.reshape(2, -1, 2)
    charts.blank(panel, (-5.6, 5.6), (-1.95, 1.65))
    pairs = spread(0, len(speeds) - 1)
    dials = {DIAL_STEP * (slot - (len(pairs) - 1) / 2): pair for slot, pair in enumerate(pairs)}
    for centre, pair in dials.items():
        sin, cos = after[pair]
        colour = pair_colour(pair)
        captions = [f"sin {signed(sin)}", f"cos {signed(cos)}"]
        name = f"pair {pair}: {', '.join(captions)}"
        charts.face(panel, centre)
        panel.add(Text(centre, 1.35, f"pair {pair}", size=NORMAL, bold=True))
        if offset is None:
            panel.add(Line(centre + np.array([0, sin, sin]), [cos, cos, 0], GREY, width=1.4))
        else:
            turn = offset * speeds[pair]
            charts.arc(panel, np.pi / 2 - position * speeds[pair], -turn, colour, centre)
            charts.hand(panel, before[pair], GREY, centre)
            captions = [f"turned {turn:z.3f} rad"]
        charts.hand(panel, after[pair], colour, centre, name)
        for row, caption in enumerate(captions):
            panel.add(Text(centre, -1.32 - 0.32 * row, caption, size=NORMAL))
    return dials, rows


def curves(
    pairs: Sequence[int], length: int, position: int, waves: Callable[[int], Array], lanes: int
) -> Scene:
    """A lane and a dial for each pair. `waves(pair)` gives rows of positions, sines and cosines."""
    scene = Scene(LANE * lanes + 90, "sine and cosine against position, one pair to a row")
    for lane, pair in enumerate(pairs):
        chart = scene.panel(115, 35 + LANE * lane, 610, LANE)
        dial = scene.panel(740, 35 + LANE * lane, 90, LANE)
        chart.x = Axis(-0.5, length - 0.5, "position")
        chart.axes = "x" if lane == len(pairs) - 1 else ""
        if lane == 0:
            chart.title = "Sine (solid) and cosine (dashed), each from −1 to +1"
            dial.title = f"at {position}"
        _lane(chart, dial, pair, position, waves(pair))
    return scene


def _lane(chart: Panel, dial: Panel, pair: int, position: int, wave: Array) -> None:
    x, sin, cos = wave
    colour, tip = pair_colour(pair), wave[1:, np.searchsorted(x, position)]
    reach = 1.3 * max(map(abs, usual_scale(wave[1:])))
    dims = f"dim {2 * pair}" if np.isnan(cos).all() else f"dims {2 * pair}, {2 * pair + 1}"
    chart.y = Axis(-reach, reach, whole=False)
    chart.guide(colour=FAINT)
    chart.guide(x=position, colour=INK)
    chart.add(
        Line(x, sin, colour, name=f"dimension {2 * pair}"),
        Line(x, cos, colour, width=1.8, dashes=DASHES[1], name=f"dimension {2 * pair + 1}"),
        Dots([position, position], tip, colour, size=9, edge=PAPER, name=f"pair {pair}"),
        Text(*chart.at(-9, 27), f"pair {pair}", align="right", bold=True),
        Text(*chart.at(-9, 48), dims, align="right", size=12.5),
    )
    charts.blank(dial, (-reach, reach), (-reach, reach))
    charts.face(dial)
    charts.hand(dial, tip, colour, name=tip_of_hand(tip))


def tip_of_hand(tip: Array) -> str:
    """(+0.841, +0.540). At an odd width, the last pair has no second value."""
    return "({}, {})".format(*("none" if np.isnan(value) else signed(value) for value in tip))


def smooth_waves(length: int, d_model: int, base: float) -> Callable[[int], Array]:
    """For `curves`: the formula, at every position and at enough places in between."""
    speeds = frequencies(d_model, base=base)

    def waves(pair: int) -> Array:
        # Points to a position: four to a radian, twenty in all, and a power of two to be exact.
        needed = max(4 * speeds[pair], 20 / length, 1)
        between = 2 ** math.ceil(math.log2(needed))
        x = np.arange((length - 1) * between + 1) / between
        return np.array([x, np.sin(speeds[pair] * x), np.cos(speeds[pair] * x)])

    return waves


def ladder(panel: Panel, d_model: int, base: float, length: int | None) -> Array:
    """Each pair's wavelength on a log axis, under the ceiling of 2π × base."""
    lengths, ceiling = wavelengths(d_model, base=base), 2 * np.pi * base
    panel.title = "Each pair is slower than the last by the same factor"
    panel.x = Axis(-0.5, len(lengths) - 0.5, "pair")
    # Room for a base of a million, so that the axis holds still while the base moves.
    top = 2 * max(ceiling, length or 1, 2 * np.pi * 1e6)
    panel.y = Axis(1, top, "wavelength (positions)", log=True)
    ends = [panel.x.low, panel.x.high]
    levels = [Line(ends, [ceiling] * 2, width=1.4, dashes=(4, 2), name="2π × base")]
    if length is not None:
        levels.append(Line(ends, [length] * 2, GREY, width=1.4, name="text length"))
    panel.add(*levels)
    charts.key(panel, levels)
    size = 12 if len(lengths) <= 32 else 6
    for first in range(min(len(BRIGHT), len(lengths))):
        pairs = np.arange(first, len(lengths), len(BRIGHT))  # all that have this colour
        panel.add(Dots(pairs, lengths[pairs], pair_colour(first), size=size, name="rung"))
    return lengths
