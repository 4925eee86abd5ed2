"""Each explorer's Scene and readout, against what its lesson claims, worked out another way."""

import cmath
import math
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import posenc
from posenc import explore, pretrained, training
from posenc.drawing import Box, Dots, Line, Text
from posenc.drawing.pointing import tip_at


def pe(position, dimension, d, base=10000):
    wave = math.cos if dimension % 2 else math.sin
    return wave(position * math.exp(-(dimension // 2 * 2) / d * math.log(base)))


def table(positions, d, base=10000):
    return np.array([[pe(p, j, d, base) for j in range(d)] for p in positions])


def cosine(a, b):
    return float(a @ b / math.sqrt((a @ a) * (b @ b)))


def marks(panel, kind):
    return [mark for mark in panel.marks if isinstance(mark, kind)]


def outlined(panel):
    return {(round(np.mean(box.x), 1), np.mean(box.y)) for box in marks(panel, Box)}


def guides(panel):
    """The places of the thin upright lines, and of the level ones."""
    thin = [
        line for line in marks(panel, Line) if len(line.x) == 2 and not line.name and line.clipped
    ]
    return [n.x[0] for n in thin if n.x[0] == n.x[1]], [n.y[0] for n in thin if n.y[0] == n.y[1]]


def hand_tips(panel):
    hands = [line for line in marks(panel, Line) if len(line.x) == 2 and not line.dashes]
    return [(line.x[1] - line.x[0], line.y[1]) for line in hands]


def drag(explorer, panel, *points):
    """Press at the first point of a panel, and move through the others."""
    for n, point in enumerate(points):
        x, y = explorer.scene.panels[panel].pixel(*point)
        explorer.screen._hear(None, {"kind": "drag" if n else "press", "x": x, "y": y}, None)
    return explorer.values


def test_word_order_matters_only_with_positions():
    blind = explore.word_order(sentence="a b c a", first=0, second=2)
    before, after = blind.scene["before"].values, blind.scene["after"].values
    assert_allclose(after, before[[2, 1, 0, 3]], atol=1e-12)
    assert_allclose(before[0], before[3], atol=1e-12)
    assert list(blind.scene.panels[1].y.ticks.values()) == list("cbaa")
    assert blind.text.endswith("0.000 · 0.000 · 0.000 · 0.000")
    assert {y for _, y in outlined(blind.scene.panels[1])} == {0, 2}
    assert (drag(blind, 0, (3, 1))["first"], drag(blind, 1, (3, 3))["second"]) == (1, 3)

    # A word alone attends only to itself, so its output is its input.
    dog, man = (explore.word_order(sentence=w).scene["before"].values[0] for w in ("dog", "man"))
    seeing = explore.word_order(sentence="dog man", second=1, strength=0.5)
    for name, words in ("before", [dog, man]), ("after", [man, dog]):
        x = np.array(words) + 0.5 * table([0, 1], 8)
        weights = np.exp(x @ x.T / math.sqrt(8))
        assert_allclose(seeing.scene[name].values, weights @ x / weights.sum(axis=1)[:, None])
    moved = math.dist(seeing.scene["before"].values[0], seeing.scene["after"].values[1])
    assert f"output: {moved:.3f} ·" in seeing.text


@pytest.mark.parametrize(
    ("scheme", "steps", "third"),
    [
        ("integer", [1] * 8, "[3]"),
        ("fraction", [1 / 8] * 8, "[0.375]"),
        ("binary", np.sqrt([1, 2, 1, 3, 1, 2, 1, 4]), "[1, 1, 0, 0, 0, 0]"),
        ("clocks", [0.964] * 8, "[0.141, -0.99, 0.296,"),
    ],
)
def test_counting(scheme, steps, third):
    explorer = explore.counting(scheme=scheme, length=9)
    assert_allclose(explorer.scene["step"].y, steps, atol=5e-4)
    assert f"from {min(steps):.3f} to {max(steps):.3f}.\nPosition 3 is {third}" in explorer.text


def test_clocks():
    explorer = explore.clocks(position=63, base=100)
    assert_allclose(hand_tips(explorer.scene.panels[0]), table([63], 8, 100).reshape(4, 2))
    assert f"pair 2: {6.3 / math.tau:.3f};" in explorer.text
    # Wind pair 1, at x = −1.4, once round and on to three o'clock: 2.5π radians at 0.1 a step.
    way = [(-1.4 + math.sin(a), math.cos(a)) for a in np.linspace(0, 2.5 * math.pi, 11)]
    assert drag(explore.clocks(position=0), 0, *way)["position"] == 79


def test_worked_example():
    explorer = explore.worked_example()
    assert drag(explorer, 0, (3.4, 3.6)).items() >= {"position": 4, "dimension": 3}.items()
    assert_allclose(explorer.scene["table"].values, table(range(5), 8))
    assert outlined(explorer.scene.panels[0]) == {(3, 4)}
    assert "“mat” is at position 4. Dimension 3 is the cosine of pair i = 1" in explorer.text
    assert "cos(4 / 10000^(2×1/8)) = cos(4 / 10) = cos(0.4) = +0.921" in explorer.text
    assert [t.words for t in marks(explorer.scene.panels[0], Text) if (t.x, t.y) == (3, 4)] == [
        "+0.921"
    ]


def test_curves():
    explorer = explore.curves(pairs=(1, 7), base=500, position=7)
    scene = explorer.scene
    for lane, pair in enumerate([1, 3, 5, 7]):
        for j in 2 * pair, 2 * pair + 1:
            wave = scene[f"dimension {j}"]
            assert_allclose(wave.y, [pe(x, j, 16, 500) for x in wave.x], atol=1e-12)
            assert (bool(wave.dashes), wave.x[0], wave.x[-1]) == (j % 2 == 1, 0, 59)
        assert guides(scene.panels[2 * lane]) == ([7], [0])
        sin, cos = pe(7, 2 * pair, 16, 500), pe(7, 2 * pair + 1, 16, 500)
        assert_allclose(hand_tips(scene.panels[2 * lane + 1]), [(sin, cos)])
        assert f"({sin:+.3f}, {cos:+.3f})" in explorer.text
        assert f"{math.tau * 500 ** (pair / 8):,.1f}" in explorer.text
    tip = tip_at(scene, *scene.panels[0].pixel(30.2, pe(30, 2, 16, 500)))
    assert tip.words == f"dimension 2: position 30, value {pe(30, 2, 16, 500):.4g}"
    assert drag(explorer, 2, (20, 0), (33, 5))["position"] == 33
    assert drag(explore.curves(position=0), 3, (0, 1), (1, 0))["position"] == 5


def test_wavelengths():
    explorer = explore.wavelengths(d_model=8, length=100)
    rungs = [(dots.x[0], dots.y[0]) for dots in marks(explorer.scene.panels[0], Dots)]
    assert_allclose(rungs, [(i, math.tau * 10**i) for i in range(4)])
    assert "is 6,283.2, and 2π × base is 62,831.9" in explorer.text
    assert explorer.text.endswith("2 of 4.")
    assert drag(explorer, 0, (1, 700))["length"] == explorer.scene["text length"].y[0] == 700
    assert explorer.text.endswith("3 of 4.")


@pytest.mark.parametrize(
    ("layout", "order"), [("interleaved", range(6)), ("split", [0, 2, 4, 1, 3, 5])]
)
def test_heatmap(layout, order):
    explorer = explore.heatmap(length=9, d_model=6, start=100, base=50, layout=layout)
    assert drag(explorer, 0, (1, 101), (3, 102)).items() >= {"row": 2, "column": 3}.items()
    scene, expected, j = explorer.scene, table(range(100, 109), 6, 50)[:, order], order[3]
    assert_allclose(scene["table"].values, expected)
    assert_allclose([scene["wave"].x, scene["wave"].y], [expected[:, 3], range(100, 109)])
    assert_allclose([scene["●"].y, scene["○"].y], table([102], 6, 50).reshape(3, 2).T)
    assert explorer.text == (
        f"PE(102, 3) = {pe(102, j, 6, 50):+.3f}. This column is the cosine of pair {j // 2}, "
        f"with wavelength {math.tau * 50 ** (j // 2 / 3):.1f}."
    )
    assert guides(scene.panels[0]) == ([3], [102])
    assert (drag(explorer, 1, (5, 0))["column"], drag(explorer, 2, (0, 108))["row"]) == (5, 8)


def test_shift():
    explorer = explore.shift(position=30, offset=6, base=10000)
    expected = table([30, 36], 8).reshape(2, 4, 2).swapaxes(0, 1).reshape(8, 2)
    assert_allclose(hand_tips(explorer.scene.panels[0]), expected)
    arc = [line for line in marks(explorer.scene.panels[0], Line) if line.opacity < 1][1]
    assert_allclose(np.array([arc.x + 1.4, arc.y]).T[[0, -1]], 0.75 * expected[2:4])
    assert (
        f"Dot product {sum(math.cos(6 / 10**i) for i in range(4)):+.3f}, distance 0.658"
        in explorer.text
    )

    def on_pair_1(*positions):
        return [(-1.4 + math.sin(p / 10), math.cos(p / 10)) for p in positions]

    assert drag(explorer, 0, *on_pair_1(30, 34, 40)) == {"position": 40, "offset": 6, "base": 10000}
    assert drag(explorer, 0, *on_pair_1(46, 40, 37)) == {
        "position": 40,
        "offset": -3,
        "base": 10000,
    }
    assert "Grey hands: position 40. Coloured hands: position 37." in explorer.text


def test_the_learned_similarities_follow_the_rows_in_small_steps_and_large():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(150, 6))
    expected = np.array([[cosine(a, b) for b in rows] for a in rows])
    explorer = explore.learned(tables={"mine": rows}, view="similarity", start=60, length=30)
    for reach in [1, 9, 20, 100] * 25:
        name = rng.choice(["start", "length"])
        explorer.move(**{name: explorer.values[name] + rng.integers(-reach, reach + 1)})
        shown = slice(
            explorer.values["start"], explorer.values["start"] + explorer.values["length"]
        )
        assert_allclose(explorer.scene["table"].values, expected[shown, shown], atol=1e-12)


def test_similarity():
    explorer = explore.similarity(length=20, d_model=8, position=5)
    by_offset = [sum(math.cos(k / 10**i) for i in range(4)) / 4 for k in range(20)]
    expected = [[by_offset[abs(p - q)] for q in range(20)] for p in range(20)]
    assert_allclose(explorer.scene["table"].values, expected)
    assert_allclose(explorer.scene["similarity"].y, expected[5])
    assert f"similarity {by_offset[1]:+.3f}," in explorer.text
    assert [guides(panel) for panel in explorer.scene.panels] == [([], [5]), ([5], [0])]
    assert f"6 apart, at {by_offset[6]:+.3f}" in explorer.text
    assert "first rises after offset 43" in explore.similarity(d_model=512).text
    assert (drag(explorer, 0, (2, 9))["position"], drag(explorer, 1, (4, 0))["position"]) == (9, 4)


def test_ones_own_encoding_as_a_table_or_as_a_row():
    for mine in (
        lambda n, d: 3 * table(range(n), d, 100),
        lambda p, d: [3 * pe(p, j, d, 100) for j in range(d)],
    ):
        expected = 3 * table(range(12), 8, 100)
        start = {"encoding": mine, "length": 12, "d_model": 8}
        heatmap = explore.heatmap(**start, row=2, column=3)
        assert_allclose(heatmap.scene["table"].values, expected)
        assert (heatmap.scene["table"].scale, heatmap.text[:17]) == (
            (-3, 3),
            f"PE(2, 3) = {expected[2, 3]:+.3f}",
        )
        assert_allclose(explore.curves(**start).scene["dimension 5"].y, expected[:, 5])
        alike = explore.similarity(**start, position=4).scene["similarity"].y
        assert alike[9] == pytest.approx(cosine(expected[4], expected[9]))
    with pytest.raises(ValueError, match=r"shape \(256, 64\).*must give \(64, 256\)"):
        explore.heatmap(encoding=lambda n, d: np.zeros((d, n)))
    with pytest.raises(ValueError, match="base=100 has no effect"):
        explore.curves(encoding=posenc.sinusoidal_position_encoding, base=100)


def test_embedding_sum():
    quiet, loud = explore.embedding_sum(position=1), explore.embedding_sum(scale=24)
    assert drag(loud, 2, (9, 1))["position"] == 1
    assert [{y for _, y in outlined(panel)} for panel in loud.scene.panels] == [{1}] * 3
    words = quiet.scene["scale × embedding"].values
    assert_allclose(np.linalg.norm(words, axis=1), 1, atol=0.3)
    assert_allclose(words[0], words[3])
    for explorer, scale in (quiet, 1), (loud, 24):
        total = scale * words + table(range(5), 64)
        assert_allclose(explorer.scene["= input"].values, total)
        word, place = cosine(words[1], total[1]), cosine(table([1], 64)[0], total[1])
        assert (
            f"“dog” has similarity {word:+.2f} to its word and {place:+.2f} to its" in explorer.text
        )
        assert (word > place) == (scale == 24)


BOX = (np.array(list(np.ndindex(2, 2, 2, 2))) - 0.5) * [1, 8, 2, 4] + 100


@pytest.mark.parametrize("width", [4, 30_000])
def test_learned(width):
    box = np.pad(BOX, [(0, 0), (0, width - 4)])
    explorer = explore.learned(tables={"box": box}, view="components", start=5, length=6)
    for name, size in ("1st", 4), ("2nd", 2), ("3rd", 1):
        assert_allclose(
            [explorer.scene[name].x, np.abs(explorer.scene[name].y)], [range(5, 11), [size] * 6]
        )
    assert f"box: 3 components hold {84 / 85:.0%}" in explorer.text
    explorer.controls["view"].value = "heatmap"
    ours, theirs = (panel.marks[0].values for panel in explorer.scene.panels)
    second_pair = {4: 2, 30_000: 470}[width]  # 64 pairs, evenly spread
    assert ours.shape == (6, min(width, 128))
    assert_allclose(ours[:, :4], box[5:11, [0, 1, second_pair, second_pair + 1]])
    assert theirs[1, 3] == pytest.approx(pe(6, second_pair + 1, width))
    explorer.controls["view"].value = "similarity"
    assert explorer.scene["table"].values[0, 3] == pytest.approx(cosine(box[5], box[8]), abs=1e-9)


def test_a_table_in_half_precision_does_not_overflow():
    mine = (30 * table(range(40), 512)).astype(np.float16)
    assert explore.learned(tables={"mine": mine}).text.count("similarity +0.97") == 2
    with pytest.raises(ValueError, match=r"tables\['mine'\] holds NaN"):
        explore.helix(tables={"mine": np.full((5, 5), np.nan)})


def test_helix():
    explorer = explore.helix(tables={"box": BOX}, turn=0, tilt=0)

    def corner():
        dot = marks(explorer.scene.panels[0], Dots)[0]
        return np.abs([dot.x, dot.y]) * math.sqrt(21)

    assert_allclose(corner(), [4, 1])
    explorer.move(turn=90)
    assert_allclose(corner(), [2, 1])
    assert (
        drag(explorer, 0, (0, 0), (0.5, -0.3), (1.125, -1.125)).items()
        >= {"turn": 0, "tilt": 90}.items()
    )
    assert_allclose(corner(), [4, 2])
    explorer.move(turn=37)  # from above, turning the view changes no distance from the axis
    assert math.hypot(*corner()) == pytest.approx(math.hypot(4, 2))
    assert "hold 99%" in explorer.text


def test_rope():
    explorer = explore.rope(key_position=1, offset=4, frequency=0.5)
    query, key = cmath.exp(2.5j), (0.6 + 0.8j) * cmath.exp(0.5j)
    assert_allclose(hand_tips(explorer.scene.panels[0]), [(z.real, z.imag) for z in (query, key)])
    curve, now = explorer.scene["any offset"], explorer.scene["this offset"]
    assert_allclose(curve.y, np.cos(0.5 * curve.x - math.atan2(0.8, 0.6)), atol=1e-12)
    assert (now.x, round(now.y, 3)) == (4, 0.478)
    assert (
        "5: (-0.801, +0.598).\nKey at position 1: (+0.143, +0.990). Score: +0.478" in explorer.text
    )

    def turning(z):
        return [((w := z * cmath.exp(1j * a)).real, w.imag) for a in (0, 1, 2)]

    assert drag(explorer, 0, *turning(key)).items() >= {"key_position": 5, "offset": 4}.items()
    assert explorer.text.endswith("+0.478")
    assert (
        drag(explorer, 0, *turning(query * cmath.exp(2j))).items()
        >= {"key_position": 5, "offset": 8}.items()
    )
    assert drag(explorer, 1, (-3, 0))["offset"] == -3


@pytest.mark.parametrize("causal", [True, False])
def test_alibi(causal):
    explorer = explore.alibi(head=4, n_heads=6, length=6, causal=causal)
    assert drag(explorer, 0, (0, 3))["query"] == 3
    expected = [
        [-abs(q - k) / 2 if k <= q or not causal else np.nan for k in range(6)] for q in range(6)
    ]
    assert_allclose(explorer.scene["table"].values, expected)
    assert {dot.y for dot in marks(explorer.scene.panels[0], Dots)} == {3}
    before, after = explorer.scene["no bias"].y, explorer.scene["ALiBi"].y
    ramp = before * np.nan_to_num(np.exp(expected[3]))
    assert_allclose(after, ramp / ramp.sum())
    assert (before[4] == 0) == causal
    without, with_it = (weights @ [3, 2, 1, 0, 1, 2] for weights in (before, after))
    assert "slope 0.5000, which halves a weight every 1.4" in explorer.text
    assert f"{without:.1f} without the bias, {with_it:.1f} with it" in explorer.text


def test_t5():
    explorer, learned = explore.t5(offset=-200, head=5), pretrained.t5_bias()
    stairs, bias = (
        dict(zip(explorer.scene[name].x, explorer.scene[name].y, strict=True))
        for name in ("any offset", "any bias")
    )
    buckets = {-200: 15, -12: 9, -3: 3, 0: 0, 3: 19, 12: 25, 200: 31}
    assert {k: stairs[k] for k in buckets} == buckets
    assert [bias[k] for k in buckets] == [learned[b, 5] for b in buckets.values()]
    assert "bucket 15, which holds −∞ to -91." in explorer.text
    assert drag(explorer, 0, (12, 5))["offset"] == explorer.scene["this offset"].x == 12
    assert explorer.text.endswith("25, which holds 12 to 15.\nHead 5 adds -1.23 to the score.")
    assert drag(explorer, 1, (-1, 0))["offset"] == explorer.scene["this bias"].x == -1
    assert explorer.scene["this bias"].y == max(bias.values()) == 6.125
    explorer.move(offset=12, bidirectional=False)
    assert "bucket 0, which holds 0 to +∞." in explorer.text


@pytest.mark.parametrize(
    "other", [{"num_buckets": 30}, {"max_distance": 127}, {"bidirectional": False}]
)
def test_t5s_bias_is_not_drawn_over_buckets_that_it_was_not_trained_with(other):
    explorer = explore.t5(**other)
    assert not marks(explorer.scene.panels[1], Line)
    assert explorer.text.endswith("no bias for these buckets.")


def test_no_head_of_t5_peaks_on_the_query():
    curves = [explore.t5(head=head).scene["any bias"] for head in range(8)]
    peaks = [round(curve.x[curve.y.argmax() + 1]) for curve in curves]  # the middle of a tread
    assert 0 not in peaks
    assert [peaks[head] for head in (0, 5, 1, 7)] == [-1, -1, 1, 1]
    assert curves[2].x[curves[2].y.argmin() + 1] == 0


def test_trained():
    def looking(back):
        encoding = training.Encoding(bias=lambda _, n: 30 * np.eye(n, k=-back))
        return training.train(training.COPY, encoding, steps=60)

    three = looking(3)
    models = {"three": three, "two": three.with_encoding(looking(2).encoding)}
    explorer = explore.trained(models=models, sequence="ab b\tdé< CAFE")
    assert drag(explorer, 0, (0, 5))["query"] == 5
    assert_allclose(explorer.scene["attention"].y, np.eye(8)[2], atol=1e-6)
    assert_allclose(explorer.scene["table"].values[3:], np.eye(8, k=-3)[3:], atol=1e-6)
    assert "5 of 5 right.\nThe model says ABBDC. The answer is ABBDC." in explorer.text
    assert explorer.text.endswith("knows only A to H: é<")
    explorer.controls["encoding"].value = "two"
    assert (
        "1 of 5 right; wrong letters are in brackets.\nThe model says [B]B[DCA]." in explorer.text
    )

    each = training.Encoding(bias=lambda _, n: np.array([30 * np.eye(n, k=-h) for h in range(4)]))
    explorer = explore.trained(models={"each": three.with_encoding(each)}, head=2, query=9)
    assert explorer.scene["attention"].y.argmax() == explorer.scene["table"].values[9].argmax() == 7


def test_long_context():
    explorer, pairs = explore.long_context(method="linear", factor=4, trained=2048), np.arange(64)
    original = math.tau * 10 ** (pairs / 16)
    slowing = {
        "linear": np.full(64, 4),
        "dynamic": 13 ** (pairs / 63),
        "yarn": 1 / (1 - 0.75 * np.clip((pairs - 16) / (41 - 16), 0, 1)),
        "llama3": 1 / (0.25 + 0.75 * np.clip((2048 / original - 1) / 3, 0, 1)),
    }
    for method, expected in slowing.items():
        explorer.controls["method"].value = method
        assert_allclose(explorer.scene["slowed"].y, expected)
        assert_allclose(
            [explorer.scene["original"].y, explorer.scene["scaled"].y],
            [original, original * expected],
        )
        assert re.search(
            rf"8,192 positions, {np.isclose(expected, 1).sum()} of 64 .* is {expected[-1]:g} times",
            explorer.text,
            re.DOTALL,
        )
        assert f"Attention factor: {1.139 if method == 'yarn' else 1:.3f}" in explorer.text
    assert (marks(explorer.scene.panels[1], Box)[0].x[0], "the 23 pairs" in explorer.text) == (
        40.5,
        True,
    )
    assert guides(explorer.scene.panels[0])[1] == [2048]
    explorer.move(factor=1, trained=32768, base=1000)
    assert "every pair keeps its speed" in explorer.text
    assert "Nothing is shaded" in explorer.text


@pytest.mark.parametrize("trained", [256, 4096, 16384])
def test_which_methods_spare_pair_0_and_slow_the_shaded_pairs_by_the_factor(trained):
    shaded = math.tau * 10 ** (np.arange(64) / 16) > trained
    slowed = {
        method: explore.long_context(method=method, trained=trained).scene["slowed"].y
        for method in ("linear", "dynamic", "yarn", "llama3")
    }
    assert [m for m, by in slowed.items() if not np.isclose(by[0], 1)] == ["linear"]
    assert [m for m, by in slowed.items() if not np.allclose(by[shaded], 8)] == ["dynamic"]


def test_at_width_4_the_cross_becomes_a_lattice():
    for d_model, lattice in (4, True), (64, False):
        alike = explore.patches(row=5, column=8, d_model=d_model).scene["Row and column"].values
        assert (alike[5, 2] > alike[5, 7]) == (alike[11, 2] > alike[5, 7]) == lattice


def test_patches():
    explorer = explore.patches(height=2, width=3, d_model=4)
    assert drag(explorer, 1, (0, 1)).items() >= {"row": 1, "column": 0}.items()
    flat = [
        [(math.cos(n - 3) + math.cos((n - 3) / 100)) / 2 for n in row]
        for row in ([0, 1, 2], [3, 4, 5])
    ]
    grid = [[(math.cos(y - 1) + math.cos(x)) / 2 for x in range(3)] for y in range(2)]
    assert_allclose(explorer.scene["One flat index"].values, flat)
    assert_allclose(explorer.scene["Row and column"].values, grid)
    assert outlined(explorer.scene.panels[0]) == {(0, 1)}
    assert explorer.text == (
        "Patch (1, 0) has flat index 3. Its similarity to a neighbour:\n"
        "Flat: +0.77 across, +0.00 down. 2D: +0.77 across, +0.77 down."
    )
