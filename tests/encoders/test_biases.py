import hashlib

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from ml_dtypes import bfloat16
from numpy.testing import assert_allclose

from posenc import alibi_bias, alibi_slopes, pretrained, t5_buckets
from posenc import scaled_dot_product_attention as attend
from posenc._core import downloads

sizes = st.integers(0, 9)


def test_six_heads_are_not_one_geometric_series():
    assert alibi_slopes(6).tolist() == [1 / 4, 1 / 16, 1 / 64, 1 / 256, 1 / 2, 1 / 8]


@given(
    st.integers(1, 13),
    sizes,
    sizes,
    st.integers(0, 5000),
    st.sampled_from([float, np.float32, np.float16, bfloat16]),
)
def test_alibi_is_minus_slope_times_distance(heads, queries, keys, offset, dtype):
    bias = alibi_bias(heads, queries, keys, query_offset=offset, dtype=dtype)
    assert (bias.shape, bias.dtype, bias.flags.writeable) == ((heads, queries, keys), dtype, True)
    slopes = alibi_slopes(heads)
    for h, q, k in np.ndindex(bias.shape):
        assert bias[h, q, k] == dtype(-slopes[h] * abs(offset + q - k))
    assert not np.signbit(bias[bias == 0].astype(float)).any()


def test_keys_end_with_the_last_query_by_default():
    assert_allclose(alibi_bias(3, 2, query_offset=5), alibi_bias(3, 7)[:, 5:])
    assert_allclose(t5_buckets(2, query_offset=50), t5_buckets(52)[50:])


def bucket_in_integers(relative, buckets, farthest, both_ways):
    side = buckets // 2 if both_ways else buckets
    n, exact = abs(relative) if both_ways else max(-relative, 0), side // 2
    m = side - exact
    steps = sum(n**m * exact**k >= farthest**k * exact**m for k in range(1, m))
    return (n if n < exact else exact + steps) + (side if both_ways and relative > 0 else 0)


@given(st.integers(4, 70), st.integers(1, 300), st.booleans(), st.integers(0, 400))
@example(9, 124, False, 69)
@example(32, 112, True, 200)
def test_t5_against_integer_arithmetic(buckets, extra, both_ways, offset):
    farthest = buckets // 2 + extra
    got = t5_buckets(
        2,
        420,
        num_buckets=buckets,
        max_distance=farthest,
        bidirectional=both_ways,
        query_offset=offset,
    )
    assert got.tolist() == [
        [bucket_in_integers(k - q - offset, buckets, farthest, both_ways) for k in range(420)]
        for q in range(2)
    ]


def test_a_far_bucket_is_clamped():
    assert t5_buckets(1, 1, query_offset=200).tolist() == [[15]]


@pytest.mark.parametrize("shape", [(1, 5), (5, 1), (4, 4), (0, 3)])
def test_buckets_are_an_array_of_their_own(shape):
    buckets = t5_buckets(*shape, query_offset=0)
    assert (buckets.shape, buckets.flags.writeable, buckets.flags.owndata) == (shape, True, True)


def test_t5s_shipped_bias_has_the_digest_of_the_real_one():
    bias = pretrained.t5_bias()
    assert (bias.shape, bias.dtype) == ((32, 8), np.float32)
    assert (
        hashlib.sha256(bias.astype("<f4").tobytes()).hexdigest() == pretrained.tables.T5_BIAS.sha256
    )


def test_changing_t5s_bias_does_not_spoil_the_next_call():
    pretrained.t5_bias()[:] = 0
    assert pretrained.t5_bias().all()


@pytest.mark.real_tables
def test_t5s_shipped_bias_equals_the_download(need):
    try:
        path = downloads.fetch(pretrained.tables.T5_BIAS, pretrained.cache_folder())
    except pretrained.Unavailable:  # lesson 07's tables may be cached without this one
        need(False, "no network, and T5's bias is not in the cache")
    assert (np.fromfile(path, "<f4").reshape(32, 8) == pretrained.t5_bias()).all()


def test_attention_by_hand():
    output, weights = attend([[2, 0, 0, 0]], [[np.log(3), 0, 0, 0], [0, 1, 0, 0]], [[4], [8]])
    assert_allclose(weights, [[0.75, 0.25]])
    assert_allclose(output, [[5]])


def test_the_bias_is_added_after_scaling_and_may_bring_heads():
    x = np.zeros((2, 4))
    weights = attend(x, x, x, bias=np.log([[[1, 3]], [[1, 1]]]))[1]
    assert_allclose(weights, [[[0.25, 0.75]] * 2, [[0.5, 0.5]] * 2])


@given(st.permutations(range(5)))
def test_attention_is_blind_to_order(order):
    x = np.random.default_rng(0).normal(size=(5, 3))
    assert_allclose(attend(*[x[order]] * 3)[0], attend(x, x, x)[0][order])


def test_causal_attention_step_by_step():
    q, k, v = np.random.default_rng(0).normal(size=(3, 2, 6, 4))
    whole = attend(q, k, v, causal=True)[0]
    for n in range(1, 7):
        for causal in True, False:
            step = attend(q[:, n - 1 : n], k[:, :n], v[:, :n], causal=causal)[0]
            assert_allclose(step, whole[:, n - 1 : n])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [np.float16, bfloat16, np.float32])
def test_huge_scores_and_fully_masked_rows_give_no_nan(dtype):
    x = np.array([[300, 300], [-300, 0]], dtype)
    output, weights = attend(x, x, x, bias=[[0, 0], [-np.inf, -np.inf]])
    assert output.dtype == weights.dtype == dtype
    assert weights.tolist() == [[1, 0], [0, 0]]


def test_one_query_as_in_decoding():
    bias = alibi_bias(8, 1, 4, query_offset=3)
    weights = attend(np.ones((1, 2)), np.ones((4, 2)), np.ones((4, 2)), bias=bias, causal=True)[1]
    assert_allclose(weights[0, 0], [0.102, 0.167, 0.276, 0.455], atol=5e-4)


def test_mpts_larger_maximum():
    assert alibi_slopes(32, max_bias=16)[-1] == pytest.approx(1.526e-5, rel=1e-3)
    assert alibi_bias(32, 2, max_bias=16)[-1, 1, 0] == -(2.0**-16)


def test_whole_numbers_that_are_no_mask_are_added():
    x = np.zeros((2, 1))
    for bias in [0, -1], [1.0, 0.0], [2, 1]:
        assert_allclose(attend(x, x, x, bias=bias)[1][0], np.array([np.e, 1]) / (np.e + 1))


@pytest.mark.parametrize(
    ("queries", "keys", "offset"), [(300, 400, 7), (3, 70_000, 69_000), (70_000, 2, 0)]
)
def test_large_biases_are_the_formula(queries, keys, offset):
    relative = np.arange(keys) - np.arange(offset, offset + queries)[:, None]
    expected = -np.abs(relative) / np.array([16, 256, 4])[:, None, None]
    assert (alibi_bias(3, queries, keys, query_offset=offset) == expected).all()
    near = np.array([bucket_in_integers(n, 32, 128, True) for n in range(-128, 129)])
    buckets = t5_buckets(queries, keys, query_offset=offset)
    assert (buckets == near[relative.clip(-128, 128) + 128]).all()


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize(
    ("batch", "queries", "keys"),
    [((), 700, 700), ((2, 3), 301, 450), ((90, 2), 40, 40), ((3,), 1, 100_000)],
)
def test_attention_in_tiles_is_the_formula(batch, queries, keys, causal):
    random = np.random.default_rng(0)
    query, key = random.normal(size=(*batch, queries, 4)), random.normal(size=(keys, 4))
    value, bias = random.normal(size=(*batch[-1:], keys, 3)), random.normal(size=keys)
    expected = np.exp(query @ key.T / 2 + bias)
    if causal:
        expected = np.tril(expected, keys - queries)
    expected /= expected.sum(axis=-1, keepdims=True)
    output, weights = attend(query, key, value, bias=bias, causal=causal)
    assert np.abs(weights - expected).max() < 1e-12
    assert np.abs(output - expected @ value).max() < 1e-12
