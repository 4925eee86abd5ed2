"""Each encoder beside what its users would write or import. Results must agree before timing."""

import math
import time
from functools import partial
from statistics import median

import numpy as np
import torch
from positional_encodings.torch_encodings import PositionalEncoding1D
from transformers import LlamaConfig
from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS
from transformers.models.llama.modeling_llama import LlamaRotaryEmbedding, rotate_half
from transformers.models.t5.modeling_t5 import T5Attention
from transformers.models.vit_mae.modeling_vit_mae import build_2d_sinusoidal_position_embedding

import posenc
from posenc._core.arrays import as_numpy

from .timing import header, in_turn, row

RANDOM = np.random.default_rng(0)


def race(work, ours, **peers):
    result = as_numpy(ours()).astype(float)
    for peer in peers.values():
        np.testing.assert_allclose(
            as_numpy(peer()).astype(float).reshape(result.shape), result, atol=0.07
        )
    times = in_turn({"ours": ours, **peers}, rounds=5)
    fastest = min(peers, key=times.get)
    row(work, times["ours"], fastest, times[fastest], f"{times[fastest] / times['ours']:.1f}x")


def textbook(xp, length, d, dtype, layout="interleaved"):
    """The usual table, in NumPy or PyTorch, with its angles in the table's own dtype."""
    speeds = xp.exp(xp.arange(0, d, 2, dtype=dtype) * (-math.log(10000) / d))
    angles = xp.arange(length, dtype=dtype)[:, None] * speeds
    if layout == "split":
        return xp.hstack([xp.sin(angles), xp.cos(angles)])
    table = xp.empty((length, d), dtype=dtype)
    table[:, 0::2], table[:, 1::2] = xp.sin(angles), xp.cos(angles)
    return table


def table(length, d, dtype, layout="interleaved"):
    peers = {"NumPy": lambda: textbook(np, length, d, np.dtype(dtype), layout)}
    if length > 64:
        peers["PyTorch"] = lambda: textbook(torch, length, d, getattr(torch, dtype), layout)
    if length > 64 and layout == "interleaved":
        like = torch.empty(1, length, d, dtype=getattr(torch, dtype))
        peers["positional-encodings"] = lambda: PositionalEncoding1D(d)(like)  # new, so not cached
    race(
        f"table {length} × {d}, {dtype}, {layout}",
        lambda: posenc.sinusoidal_position_encoding(length, d, dtype=dtype, layout=layout),
        **peers,
    )


def table_straight_after_pytorch(length, d, dtype):
    """One call each, with no rest: PyTorch's threads still spin, and the cache holds its data."""
    times = {
        partial(posenc.sinusoidal_position_encoding, length, d, dtype=dtype): [],
        partial(textbook, torch, length, d, getattr(torch, dtype)): [],
    }
    for _ in range(101):
        for call, seen in times.items():
            start = time.perf_counter()
            call()
            seen.append(1000 * (time.perf_counter() - start))
    ours, theirs = map(median, times.values())
    row(f"table {length} × {d}, {dtype}, no rest", ours, "PyTorch", theirs, f"{theirs / ours:.1f}x")


def rope(*shape):
    x = RANDOM.normal(size=(1, *shape)).astype(np.float32)
    tensor, (_, length, d) = torch.from_numpy(x), shape
    rotary = LlamaRotaryEmbedding(LlamaConfig(head_dim=d))

    def llama(tensor=tensor):
        cos, sin = rotary(tensor, torch.arange(length)[None])
        return tensor * cos[:, None] + rotate_half(tensor) * sin[:, None]

    def complex_product(tensor=tensor):
        angles = torch.outer(torch.arange(length), 1e4 ** (-torch.arange(0, d, 2) / d))
        pairs = torch.view_as_complex(tensor.float().unflatten(-1, (-1, 2)))
        return torch.view_as_real(pairs * torch.complex(angles.cos(), angles.sin())).to(
            tensor.dtype
        )

    size = " × ".join(map(str, shape))
    race(f"rope split {size}", lambda: posenc.rope(x, layout="split"), transformers=llama)
    race(f"rope interleaved {size}", lambda: posenc.rope(x), PyTorch=complex_product)
    for kind, given in (
        ("float32", tensor),
        ("bfloat16", tensor.bfloat16()),
        ("float32 with a gradient", tensor.clone().requires_grad_()),
    ):
        race(
            f"rope split {size}, tensor, {kind}",
            lambda given=given: posenc.rope(given, layout="split"),
            transformers=lambda given=given: llama(given),
        )
        race(
            f"rope interleaved {size}, tensor, {kind}",
            lambda given=given: posenc.rope(given),
            PyTorch=lambda given=given: complex_product(given),
        )
    race(
        f"rope split {size}, forward and back",
        lambda: torch.autograd.grad(posenc.rope(given, layout="split"), given, tensor)[0],
        transformers=lambda: torch.autograd.grad(llama(given), given, tensor)[0],
    )


def biases(heads, length):
    slopes = torch.tensor(posenc.alibi_slopes(heads), dtype=torch.float32)[:, None, None]

    def relative(dtype):
        places = torch.arange(length, dtype=dtype)
        return places - places[:, None]

    race(
        f"alibi_bias {heads} × {length} × {length}",
        lambda: posenc.alibi_bias(heads, length, dtype=np.float32),
        PyTorch=lambda: -slopes * relative(torch.float32).abs_(),
    )
    race(
        f"t5_buckets {length} × {length}",
        lambda: posenc.t5_buckets(length),
        transformers=lambda: T5Attention._relative_position_bucket(relative(torch.long)),
    )


def the_rest(batch, length, d):
    x = RANDOM.normal(size=(batch, length, d)).astype(np.float32)
    tensor, mask = torch.from_numpy(x), (x[..., 0] > -1).astype(int)
    side, places, heads = (
        math.isqrt(length),
        RANDOM.integers(length, size=(batch, length)),
        x[..., :64].copy(),
    )
    size, rows = f"{batch} × {length} × {d}", x[0]

    def attention():
        q = torch.from_numpy(heads)
        return torch.softmax(q / math.sqrt(q.shape[-1]) @ q.mT, dim=-1) @ q

    def blocks():
        matrix = np.zeros((d, d))
        for i, angle in enumerate(3 / 1e4 ** (np.arange(0, d, 2) / d)):
            cos, sin = math.cos(angle), math.sin(angle)
            matrix[2 * i : 2 * i + 2, 2 * i : 2 * i + 2] = [[cos, sin], [-sin, cos]]
        return matrix

    race(
        f"add_position_encoding {size}",
        lambda: posenc.add_position_encoding(x),
        PyTorch=lambda: tensor + textbook(torch, length, d, torch.float32),
    )
    race(
        f"2D table {side} × {side} × {d}",
        lambda: posenc.sinusoidal_position_encoding_2d(
            side, side, d, layout="split", dtype=np.float32
        ),
        transformers=lambda: build_2d_sinusoidal_position_embedding(side, side, d),
    )
    race(
        f"learned {size}",
        lambda: posenc.learned_position_encoding(rows, places),
        NumPy=lambda: rows[places],
    )
    race(
        f"positions_from_mask {batch} × {length}",
        lambda: posenc.positions_from_mask(mask),
        NumPy=lambda: (mask.cumsum(-1) - 1) * mask,
    )
    race(f"shift_matrix {d}", lambda: posenc.shift_matrix(3, d), NumPy=blocks)
    race(
        f"attention {' × '.join(map(str, heads.shape))}",
        lambda: posenc.scaled_dot_product_attention(heads, heads, heads)[0],
        PyTorch=attention,
    )


def ladder(d):
    scaling = {"rope_type": "yarn", "factor": 4.0, "rope_theta": 1e4}
    config = LlamaConfig(head_dim=d, max_position_embeddings=4096, rope_parameters=dict(scaling))
    race(
        f"rope_frequencies yarn {d}",
        lambda: posenc.rope_frequencies(d, scaling=scaling, max_position_embeddings=4096)[0],
        transformers=lambda: ROPE_INIT_FUNCTIONS["yarn"](config)[0],
    )


def main():
    print(
        f"NumPy {np.__version__}; PyTorch {torch.__version__} on {torch.get_num_threads()} threads"
    )
    header("work", "ours, ms", "fastest peer", "its ms", "lead")
    for size in (5, 8), (64, 256), (1400, 750), (3001, 384), (8192, 1024), (20_011, 770):
        for dtype in "float64", "float32":
            table(*size, dtype)
            table(*size, dtype, "split")
    for dtype in "float64", "float32":
        table_straight_after_pytorch(3001, 384, dtype)
    for shape in (4, 16, 8), (8, 300, 64), (32, 2048, 128), (28, 2500, 96):
        rope(*shape)
    for size in (4, 16), (12, 1900):
        biases(*size)
    for size in (2, 5, 8), (8, 150, 256), (30, 260, 512), (12, 1000, 768):
        the_rest(*size)
    ladder(128)
