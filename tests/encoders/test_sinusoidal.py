import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ml_dtypes import bfloat16
from numpy.testing import assert_allclose, assert_array_equal

import posenc
from posenc import sinusoidal_position_encoding as encode

layouts = st.sampled_from(["interleaved", "split"])
spacings = st.sampled_from(["paper", "endpoint"])
bases = st.floats(1, 1e7)


def exact_row(position, d, base=10000, layout="interleaved", spacing="paper"):
    with mpmath.workdps(40):
        if spacing == "paper":
            exponents = [mpmath.mpf(j) / d for j in range(0, d, 2)]
        else:
            exponents = [mpmath.mpf(i) / (d // 2 - 1) for i in range(d // 2)]
        angles = [mpmath.mpf(float(position)) / mpmath.mpf(base) ** e for e in exponents]
        pairs = np.array([[float(mpmath.sin(a)), float(mpmath.cos(a))] for a in angles])
    return [*(pairs if layout == "interleaved" else pairs.T).ravel(), 0][:d]


@given(
    st.one_of(st.integers(-1000, 997_000), st.floats(-1e6, 997_000)),
    st.integers(1, 3000),
    st.integers(4, 70),
    bases,
    layouts,
    spacings,
    st.data(),
)
def test_runs_agree_with_mpmath(start, count, d, base, layout, spacing, data):
    positions = start + np.arange(count)
    options = {"base": base, "layout": layout, "spacing": spacing}
    rows = [0, data.draw(st.integers(0, count - 1)), count - 1]
    expected = [exact_row(positions[row], d, **options) for row in rows]
    for dtype, tolerance in (np.float64, 1e-9), (np.float32, 3e-7):
        table = encode(positions, d, dtype=dtype, **options)
        assert table.dtype == dtype
        assert np.abs(table).max() <= 1
        assert_allclose(table[rows], expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize(("count", "d"), [(1_000_001, 8), (9001, 1026)])
@pytest.mark.parametrize("layout", ["interleaved", "split"])
def test_every_value_of_a_large_table(count, d, layout):
    angles = np.arange(count)[:, None] / 10000 ** (np.arange(0, d, 2) / d)
    direct = np.stack([np.sin(angles), np.cos(angles)], axis=2 if layout == "interleaved" else 1)
    for dtype, tolerance in (np.float64, 1e-9), (np.float32, 3e-7):
        table = encode(count, d, dtype=dtype, layout=layout)
        assert np.abs(table - direct.reshape(count, d)).max() <= tolerance
        assert np.abs(table).max() <= 1
        assert_allclose(table[-1], exact_row(count - 1, d, layout=layout), rtol=0, atol=tolerance)


@pytest.mark.parametrize("positions", [range(3), range(5000), range(-700, 700)])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16, bfloat16, "bfloat16"])
def test_position_zero_is_exact(positions, dtype):
    row = encode(positions, 64, dtype=dtype)[positions.index(0)].astype(float)
    assert row.tolist() == [0, 1] * 32
    assert not np.signbit(row).any()


@pytest.mark.parametrize(
    ("d", "options", "expected"),
    [
        (1, {}, [0.841471]),
        (3, {}, [0.841471, 0.540302, 0.002154]),
        (4, {}, [0.841471, 0.540302, 0.01, 0.99995]),
        (4, {"layout": "split"}, [0.841471, 0.01, 0.540302, 0.99995]),
        (4, {"layout": "split", "spacing": "endpoint"}, [0.841471, 0.0001, 0.540302, 1.0]),
    ],
)
def test_values_that_people_get_wrong(d, options, expected):
    assert_allclose(encode(2, d, **options)[1], expected, atol=1e-6)


def test_the_ladders_at_width_eight():
    assert_allclose(posenc.denominators(8), [1, 10, 100, 1000])
    assert_allclose(posenc.frequencies(8), [1, 0.1, 0.01, 0.001])
    assert_allclose(posenc.wavelengths(8), [6.28, 62.83, 628.32, 6283.19], atol=0.005)
    assert_allclose(posenc.denominators(7, base=100, spacing="endpoint"), [1, 10, 100])


@given(st.lists(st.integers(0, 3), min_size=1, max_size=3), st.integers(1, 9), layouts)
def test_positions_of_any_shape(shape, d, layout):
    positions = np.asarray(np.random.default_rng(0).uniform(-50, 50, shape)).T
    table = encode(positions, d, layout=layout)
    assert table.shape == (*positions.shape, d)
    assert table.flags.writeable
    for index in np.ndindex(positions.shape):
        assert_allclose(table[index], exact_row(positions[index], d, layout=layout), atol=1e-12)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.float16, bfloat16])
def test_narrow_positions_do_not_wrap(dtype):
    positions = np.arange(300).astype(dtype)
    assert_allclose(encode(positions, 32), encode(positions.astype(float), 32), atol=1e-12)


@given(st.floats(-1e4, 1e4), st.floats(-1e4, 1e4), st.integers(1, 20), bases)
def test_one_matrix_shifts_every_position(position, offset, pairs, base):
    here, there = encode([position, position + offset], 2 * pairs, base=base)
    assert_allclose(posenc.shift_matrix(offset, 2 * pairs, base=base) @ here, there, atol=1e-9)


def test_the_table_is_added_along_tokens_not_samples():
    total = posenc.add_position_encoding(np.zeros((2, 3, 4)))
    assert_allclose(total, [[exact_row(p, 4) for p in range(3)]] * 2, atol=1e-12)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16, bfloat16, np.int8])
def test_adding_scales_the_embeddings_alone(dtype):
    embeddings = np.arange(2 * 2 * 5).reshape(2, 2, 5).astype(dtype)
    before, positions = embeddings.copy(), [[7, 8], [0, 3]]
    total = posenc.add_position_encoding(embeddings, positions, scale=20, layout="split")
    table = [[exact_row(p, 5, layout="split") for p in row] for row in positions]
    assert total.dtype == (np.float64 if dtype is np.int8 else dtype)
    expected = (20 * embeddings.astype(float) + table).astype(total.dtype)
    assert_allclose(total.astype(float), expected.astype(float), rtol=1e-6)
    assert_array_equal(embeddings, before)


def test_adding_to_a_batch_larger_than_one_tile():
    embeddings = np.random.default_rng(0).normal(size=(3, 1500, 200))
    assert_allclose(
        posenc.add_position_encoding(embeddings), embeddings + encode(1500, 200), atol=1e-12
    )


@given(st.lists(st.booleans(), max_size=12))
def test_real_tokens_count_from_zero(mask):
    expected = [sum(mask[:n]) if real else 0 for n, real in enumerate(mask)]
    assert posenc.positions_from_mask([mask, mask]).tolist() == [expected] * 2


def test_left_padding():
    assert posenc.positions_from_mask([0, 0, 1, 1, 1, 1])[2:].tolist() == [0, 1, 2, 3]


def test_width_first_grid():
    grid = posenc.sinusoidal_position_encoding_2d(1, 2, 8, first_axis="width", layout="split")
    assert_allclose(grid[0, 1], [0.841471, 0.01, 0.540302, 0.99995, 0, 0, 1, 1], atol=1e-6)


@given(st.integers(0, 5), st.integers(0, 5), st.integers(1, 4), layouts)
def test_a_patch_is_its_row_then_its_column(height, width, quarter, layout):
    grid = posenc.sinusoidal_position_encoding_2d(
        height, width, 4 * quarter, base=50, layout=layout
    )
    assert grid.shape == (height, width, 4 * quarter)
    for y, x in np.ndindex(height, width):
        halves = [exact_row(p, 2 * quarter, 50, layout) for p in (y, x)]
        assert_allclose(grid[y, x], np.ravel(halves), atol=1e-12)


def test_a_learned_table_is_looked_up_and_copied():
    table = np.arange(12, dtype=np.float32).reshape(4, 3)
    assert posenc.learned_position_encoding(table, [[3], [0]]).tolist() == [
        [[9, 10, 11]],
        [[0, 1, 2]],
    ]
    for positions in 2, np.array(1):
        rows = posenc.learned_position_encoding(table, positions)
        assert rows.dtype == np.float32
        assert not np.shares_memory(rows, table)


@pytest.mark.parametrize("five", [5, np.int64(5), np.array(5)])
def test_a_count_is_a_count_in_any_wrapping(five):
    assert encode(five, 4).shape == posenc.learned_position_encoding(np.eye(9, 4), five).shape
    assert len(encode(five, 4)) == 5


@pytest.mark.parametrize("size", [(5, 8), (64, 256), (512, 512)])
def test_at_a_lessons_size_the_table_is_the_plain_formula_to_the_last_bit(size):
    length, d = size
    angles = np.arange(length)[:, None] / 10000 ** (np.arange(0, d, 2) / d)
    assert encode(*size)[1, 0] == np.sin(1.0)
    assert_array_equal(encode(*size)[:, 0::2], np.sin(angles))
    assert_array_equal(encode(*size)[:, 1::2], np.cos(angles))


@given(st.integers(1, 700), st.integers(0, 999_000), layouts, st.sampled_from("dfe"))
def test_shifting_fills_every_row_however_the_blocks_fall(count, start, layout, dtype):
    d, positions = 2 * (2**17 // count + 1), start + np.arange(count)
    angles = positions[:, None] / 10000 ** (np.arange(0, d, 2) / d)
    direct = np.stack([np.sin(angles), np.cos(angles)], axis=2 if layout == "interleaved" else 1)
    table = encode(positions, d, layout=layout, dtype=dtype)
    tolerance = {"d": 1e-9, "f": 3e-7, "e": 2.5e-4}[dtype]
    assert np.abs(table - direct.reshape(count, d)).max() <= tolerance
    assert np.abs(table).max() <= 1
