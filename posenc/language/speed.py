"""The model's heavy steps, in tiles: each fits the processor's cache, and has a core to itself.

No step holds a whole (seq, seq) or (seq, vocabulary) matrix, so memory grows in step with the text.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

from .._core.arrays import Array
from .._core.threads import THREADS, in_parallel, one_thread

TOKENS = 512  # in a tile, at most
FEW = 64  # tokens, for which reading the weights costs more than the arithmetic
QUERIES = 128
WORDS = 1024  # of the vocabulary, in a tile
GUESSES = 1024  # tokens whose losses are worked out together
LOWEST = np.finfo(np.float32).min  # stands in for the best score of a query that sees no key
SMALL = 2**16  # values on which several passes stay in the cache

# GELU is x Φ(x), and NumPy lacks Φ. With these odd powers of x inside a logistic function, a
# least-error fit, it is off by under 4e-6. The usual two-term formula is off by 5e-4.
GELU_TERMS = (0.797828136, 0.0364687909, -1.24861592e-4, -3.05810155e-5, 1.11908274e-6)


def token_by_token(step: Callable[..., Array]) -> Callable[..., Array]:
    """For a step in which tokens do not meet: share out the rows of each array but the last."""

    @functools.wraps(step)
    def shared_out(*arguments: Array) -> Array:
        *arrays, layer = arguments
        if len(arrays[0]) < FEW:
            return step(*arguments)
        width = step(*(array[:0] for array in arrays), layer).shape[1]  # from a trial on no rows
        result = np.empty((len(arrays[0]), width), np.float32)

        def work(rows: slice) -> None:
            result[rows] = step(*(array[rows] for array in arrays), layer)

        tiles_for_each_core = math.ceil(len(result) / TOKENS / THREADS)
        with one_thread():
            in_parallel(work, _parts(len(result), THREADS * tiles_for_each_core))
        return result

    return shared_out


def product(x: Array, matrix: Array) -> Array:
    """x @ matrix. For a few tokens, each core reads only its share of the matrix's columns."""
    result = np.empty((len(x), matrix.shape[1]), np.result_type(x, matrix))

    def work(columns: slice) -> None:
        np.matmul(x, matrix[:, columns], out=result[:, columns])

    with one_thread():
        if 1 < len(x) < FEW:
            in_parallel(work, _parts(matrix.shape[1], THREADS))
        else:
            work(slice(None))
    return result


def _parts(length: int, count: int) -> list[slice]:
    return [slice(length * n // count, length * (n + 1) // count) for n in range(count)]


def gelu(x: Array) -> Array:
    """x / (1 + exp(−2 p(x))), where p has GELU_TERMS. Overwrites x."""
    rows = max(SMALL // x.shape[1], 1)
    with np.errstate(over="ignore"):  # far below 0, x / inf is the right answer
        for first in range(0, len(x), rows):
            part = x[first : first + rows]
            denominator = _minus_twice_the_polynomial(part)
            np.exp(denominator, out=denominator)
            denominator += 1
            part /= denominator
    return x


def _minus_twice_the_polynomial(x: Array) -> Array:
    """−2 (a x + b x³ + c x⁵ + ...), worked from the highest power inwards, in one array."""
    lowest, *middle, highest = (-2 * term for term in GELU_TERMS)
    square = x * x
    total: Array = square * highest
    for term in reversed(middle):
        total += term
        total *= square
    total += lowest
    total *= x
    return total


def causal_attention(query: Array, key: Array, value: Array, mask: Array | None = None) -> Array:
    """The output of `scaled_dot_product_attention(..., causal=True)`, without its weights.

    A key is also hidden where `mask` is false. A query that is left with none hears only zeros.
    """
    heads, queries, width = query.shape
    seen = key.shape[1] - queries  # keys from before the first query
    output = np.empty((queries, heads, width), np.float32).swapaxes(0, 1)
    side = min(queries, QUERIES)
    later = np.triu(np.full((side, side), -np.inf, np.float32), 1)  # hides a tile's later keys
    key = centred(key)
    ones = np.ones(key.shape[1], np.float32)  # a product with these is quicker than a sum
    if queries > QUERIES:  # then several tiles read it
        value = np.ascontiguousarray(value)

    def work(job: tuple[slice, int]) -> None:
        group, first = job
        last = min(first + QUERIES, queries)
        asking = query[group, first:last] / np.float32(math.sqrt(width))
        scores = asking @ key[group, : seen + last].swapaxes(1, 2)
        scores[..., seen + first :] += later[: last - first, : last - first]
        if mask is not None:
            np.copyto(scores, -np.inf, where=~mask[first:last, : seen + last])
        scores -= scores.max(axis=-1, keepdims=True, initial=LOWEST)
        np.clip(scores, -60, 0, out=scores)  # smaller weights would be subnormal, which is slow
        np.exp(scores, out=scores)
        totals = (scores @ ones[: seen + last])[..., None]
        output[group, first:last] = scores @ value[group, : seen + last] / totals

    heads_in_tile = max(2 * SMALL // (side * key.shape[1]), 1)
    groups = [slice(head, head + heads_in_tile) for head in range(0, heads, heads_in_tile)]
    firsts = reversed(range(0, queries, QUERIES))  # the longest jobs first
    in_parallel(work, [(group, first) for first in firsts for group in groups])
    if mask is not None:
        output[:, ~np.tril(mask, seen).any(axis=1)] = 0
    return output


def centred(key: Array) -> Array:
    """Taking one key from all of them changes no attention weight.

    Pythia's keys share a part so large that float32 would otherwise lose their differences.
    """
    result: Array = key - key[:, :1]
    return result


def log_sum_exp(x: Array, matrix: Array) -> Array:
    """log(Σ exp) over each row of x @ matrix.T. The matrix has mean 0, so the sum is at least 1."""
    starts = range(0, len(matrix), WORDS)
    sums, ones = np.empty((len(starts), len(x))), np.ones(WORDS, np.float32)

    def work(tile: int) -> None:
        scores = matrix[starts[tile] : starts[tile] + WORDS] @ x.T
        with np.errstate(all="ignore"):
            sums[tile] = ones[: len(scores)] @ np.exp(scores, out=scores)

    in_parallel(work, range(len(starts)))
    result: Array = np.log(sums.sum(axis=0))
    for row in np.flatnonzero(~np.isfinite(result)):  # a score above 88 is too much for float32
        result[row] = np.logaddexp.reduce(matrix @ x[row], dtype=np.float64)
    return result
