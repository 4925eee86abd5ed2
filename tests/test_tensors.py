"""PyTorch tensors, through everything that takes an array."""

import importlib.util

import numpy as np
import pytest
from numpy.testing import assert_allclose

import posenc
from posenc import exercises, explore, plots

LAYOUTS = ["interleaved", "split"]


@pytest.fixture(scope="module")
def torch(need):
    need(importlib.util.find_spec("torch"), "PyTorch comes with the torch extra")
    return importlib.import_module("torch")


def by_complex_numbers(torch, x, positions, layout, r):
    first, second = (
        np.arange(r).reshape(-1, 2).T if layout == "interleaved" else np.arange(r).reshape(2, -1)
    )
    angles = torch.outer(positions.double(), 1e4 ** (-torch.arange(0, r, 2).double() / r))
    result = x.double().clone()
    z = torch.complex(result[..., first], result[..., second]) * torch.exp(1j * angles)
    result[..., first], result[..., second] = z.real, z.imag
    return result


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ["float64", "float32", "float16", "bfloat16"])
@pytest.mark.parametrize(("seq", "needs_gradient"), [(5, True), (5000, True), (5000, False)])
def test_rope_keeps_dtype_and_gradient(torch, layout, name, seq, needs_gradient):
    dtype, random = getattr(torch, name), torch.manual_seed(0)
    x, mix = torch.randn(2, 2, 3, seq, 12, generator=random).to(dtype)
    x, positions = x.clone().requires_grad_(needs_gradient), 900_000 + torch.arange(seq)
    ours = posenc.rope(x, positions, layout=layout, rotary_dim=8)
    expected = by_complex_numbers(torch, x, positions, layout, 8)
    assert (ours.dtype, ours.requires_grad) == (dtype, needs_gradient)
    close = {"rtol": torch.finfo(dtype).eps, "atol": 1e-8 if name == "float64" else 2e-6}
    torch.testing.assert_close(ours.double(), expected, **close)
    if needs_gradient:
        got, right = (torch.autograd.grad(y, x, mix.to(y.dtype))[0] for y in (ours, expected))
        torch.testing.assert_close(got, right, rtol=0, atol=8 * close["rtol"] + close["atol"])


@pytest.mark.parametrize("seq", [3, 40_000])
@pytest.mark.parametrize("needs_gradient", [True, False])
def test_adding_keeps_dtype_and_gradient(torch, seq, needs_gradient):
    x = torch.ones(2, seq, 4, dtype=torch.bfloat16, requires_grad=needs_gradient)
    total = posenc.add_position_encoding(x, scale=3)
    assert total.dtype == torch.bfloat16
    assert total[1, -1, 0] == torch.tensor(3 + np.sin(seq - 1)).bfloat16()
    if needs_gradient:
        assert torch.autograd.grad(total.sum(), x)[0].unique().tolist() == [3]


@pytest.mark.parametrize("seq", [3, 40_000])
def test_the_result_stays_on_its_device(torch, seq):
    x = torch.empty(2, seq, 8, device="meta")
    for result in posenc.rope(x), posenc.add_position_encoding(x):
        assert (result.device, result.shape) == (x.device, x.shape)


def test_a_learned_table_gets_its_gradient(torch):
    table = torch.zeros(4, 2, requires_grad=True)
    posenc.learned_position_encoding(table, torch.tensor([[3, 3], [0, 3]])).sum().backward()
    assert table.grad[:, 0].tolist() == [1, 0, 0, 3]


def test_whole_numbers_and_counts(torch):
    assert posenc.sinusoidal_position_encoding(torch.tensor(5), torch.tensor(8)).shape == (5, 8)
    turned = posenc.rope(torch.tensor([[1, 2, 3, 4]]), [1])
    assert_allclose(turned, [[-1.142640, 1.922076, 2.959851, 4.029800]], atol=1e-6)
    with pytest.raises(TypeError, match="x must hold real numbers"):
        posenc.rope(torch.ones(2, 2, dtype=torch.bool))


def test_everything_else_reads_a_tensor_that_needs_a_gradient(torch):
    x = torch.eye(4, dtype=torch.bfloat16, requires_grad=True)
    weights = posenc.scaled_dot_product_attention(x, x, x, bias=-x / 2)[1]
    assert weights.tolist() == [[0.25] * 4] * 4
    assert posenc.positions_from_mask(x)[1].tolist() == [0, 0, 0, 0]
    assert plots.heatmap(x).axes[0].images[0].get_array().tolist() == np.eye(4).tolist()
    assert plots.side_by_side({"mine": x}).axes
    assert plots.lines({"loss": [x.sum(), x.mean()]}).axes
    assert "similarity +0.00" in explore.learned(tables={"mine": x}).text
    assert exercises.check("distinct_outputs", x.sum()).passed

    def weights_in_torch(x):
        x = torch.tensor(x, requires_grad=True)
        return torch.softmax(x @ x.T / x.shape[1] ** 0.5, dim=1)

    assert exercises.check("attention_weights", weights_in_torch).passed
