"""PyTorch tensors, through everything that takes an array."""

import importlib.util
import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose

import posenc
from posenc import exercises, explore, plots
from posenc import scaled_dot_product_attention as attend

LAYOUTS = ["interleaved", "split"]
FAR = 1_000_000  # where an angle in float32 is off by a few hundredths
YARN = {"rope_type": "yarn", "factor": 3, "original_max_position_embeddings": 50}
DEEPSEEK = posenc.read_config(
    {
        "model_type": "deepseek_v3",
        "qk_nope_head_dim": 4,
        "qk_rope_head_dim": 8,
        "rope_scaling": YARN,
    }
)

# Each is given x of shape (..., seq, 12), and p, a whole position for each token.
ON_TENSORS = {
    "rope": lambda x, p: posenc.rope(x, p),
    "rope_2d": lambda x, p: posenc.rope_2d(x, (p, p % 7), layout="split"),
    "mrope": lambda x, p: posenc.mrope(x, [p, p % 7, p // 2], [1, 2, 3]),
    "rotate": lambda x, p: DEEPSEEK.rotate(x, p),
    "add_position_encoding": lambda x, p: posenc.add_position_encoding(x, p, scale=3),
    "sinusoidal_position_encoding": lambda x, p: posenc.sinusoidal_position_encoding(p, 13),
    "learned_position_encoding": lambda x, p: posenc.learned_position_encoding(x[0], p % 3),
    "positions_from_mask": lambda x, p: posenc.positions_from_mask(p % 3 > 0),
    "scaled_dot_product_attention": lambda x, p: posenc.scaled_dot_product_attention(
        x[:, :3], x, x, bias=p % 5 / 2, causal=True
    )[0],
}
ON_SETTINGS = {
    "denominators": lambda x, p: posenc.denominators(12),
    "frequencies": lambda x, p: posenc.frequencies(12, spacing="endpoint"),
    "wavelengths": lambda x, p: posenc.wavelengths(12),
    "shift_matrix": lambda x, p: posenc.shift_matrix(FAR, 12),
    "sinusoidal_position_encoding_2d": lambda x, p: posenc.sinusoidal_position_encoding_2d(
        3, 900, 12
    ),
    "rope_frequencies": lambda x, p: posenc.rope_frequencies(12, base=77, scaling=YARN).frequencies,
    "alibi_slopes": lambda x, p: posenc.alibi_slopes(6, max_bias=7),
    "alibi_bias": lambda x, p: posenc.alibi_bias(6, 2, 5, query_offset=FAR, max_bias=7),
    "t5_buckets": lambda x, p: posenc.t5_buckets(2, query_offset=200),
    "read_config": lambda x, p: (
        posenc.read_config({"model_type": "gpt_oss"}).layers[0].rotation.frequencies().frequencies
    ),
}
ENCODERS = ON_TENSORS | ON_SETTINGS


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


def test_pictures_and_checks_read_a_tensor_that_needs_a_gradient(torch):
    x = torch.eye(4, dtype=torch.bfloat16, requires_grad=True)
    assert plots.heatmap(x).axes[0].images[0].get_array().tolist() == np.eye(4).tolist()
    assert plots.side_by_side({"mine": x}).axes
    assert plots.lines({"loss": [x.sum(), x.mean()]}).axes
    assert "similarity +0.00" in explore.learned(tables={"mine": x}).text
    assert exercises.check("distinct_outputs", x.sum()).passed

    def weights_in_torch(x):
        x = torch.tensor(x, requires_grad=True)
        return torch.softmax(x @ x.T / x.shape[1] ** 0.5, dim=1)

    assert exercises.check("attention_weights", weights_in_torch).passed


def far_tokens(torch, *shape):
    x = torch.randn(*shape, 12, dtype=torch.float64, generator=torch.manual_seed(0))
    return x, FAR + torch.arange(shape[-1])


def test_every_public_function_is_among_those_tried():
    public = {name for name in posenc.__all__ if inspect.isfunction(getattr(posenc, name))}
    assert public == set(ENCODERS) - {"rotate"}


@pytest.mark.parametrize("name", ENCODERS)
@pytest.mark.parametrize("seq", [5, pytest.param(12_000, marks=pytest.mark.slow)])
def test_compiling_changes_no_bit(torch, name, seq):
    torch.compiler.reset()
    x, p = far_tokens(torch, 2, seq)
    got, plain = torch.compile(ENCODERS[name], backend="eager")(x, p), ENCODERS[name](x, p)
    assert type(got) is type(plain)
    torch.testing.assert_close(got, plain, rtol=0, atol=0)


def test_compiling_many_callers_brings_no_warning(torch):
    torch.compiler.reset()
    x, p = far_tokens(torch, 5)
    with torch._dynamo.config.patch(recompile_limit=2, fail_on_recompile_limit_hit=True):
        for caller in (
            lambda: posenc.rope(2 * x, p),
            lambda: posenc.rope(x.float(), layout="split"),
            lambda: posenc.rope(x[None], base=5),
            lambda: posenc.rope(x + 1, p, rotary_dim=2),
            lambda: posenc.add_position_encoding(-x),
        ):
            assert torch.equal(torch.compile(caller, backend="eager")(), caller())


def test_compiling_keeps_the_gradient(torch):
    def loss(x, p, speeds):
        return posenc.rope(x.sin(), p, frequencies=speeds.exp()).cos().sum()

    x, p = far_tokens(torch, 5)
    speeds = -torch.arange(6.0).requires_grad_()
    got, plain = (
        torch.autograd.grad(f(x.requires_grad_(), p, speeds), (x, speeds))
        for f in (torch.compile(loss, backend="aot_eager"), loss)
    )
    torch.testing.assert_close(got, plain)


@pytest.mark.parametrize("name", ON_TENSORS)
@pytest.mark.parametrize("seq", [5, 12_000])
@pytest.mark.parametrize("mapped", ["x", "p", "x and p"])
def test_vmap_gives_what_a_loop_gives(torch, name, seq, mapped):
    xs, p = far_tokens(torch, 3, 2, seq)
    ps = torch.stack([p, p + 1, 2 * p])

    def one(sample, places):
        x, p = sample if "x" in mapped else xs[0], places if "p" in mapped else ps[0]
        return torch.as_tensor(ON_TENSORS[name](x, p))

    looped = torch.stack(list(map(one, xs, ps)))
    torch.testing.assert_close(torch.vmap(one)(xs, ps), looped, rtol=0, atol=1e-8)


ONES = np.ones((3, 4))
# Each is given a tensor v of this shape, which needs a gradient.
WITH_GRADIENTS = {
    "rope: positions": ((3,), lambda v: posenc.rope(ONES, v)),
    "rope: a batch's positions": ((2, 3), lambda v: posenc.rope(np.ones((2, 2, 3, 4)), v)),
    "rope: a list of positions": ((2,), lambda v: posenc.rope(ONES, [v[0], 2, v[1]])),
    "rope: a list of vectors": ((4,), lambda v: posenc.rope([v, [1, 2, 3, 4]])),
    "rope: frequencies": ((1,), lambda v: posenc.rope(ONES, frequencies=v, layout="split")),
    "rope: attention_factor": (
        (),
        lambda v: posenc.rope(ONES, frequencies=posenc.RopeFrequencies([1, 2], v)),
    ),
    "rope: all at once": ((3, 4), lambda v: posenc.rope(v, v[:, 0], frequencies=v[0, :2])),
    "rope_2d: positions": ((3,), lambda v: posenc.rope_2d(ONES, (v, range(3)))),
    "mrope: positions": ((2, 3), lambda v: posenc.mrope(ONES, v, [1, 1])),
    "mrope: frequencies": (
        (2,),
        lambda v: posenc.mrope(ONES, [[0, 1, 2], [5, 3, 1]], [1, 1], frequencies=v),
    ),
    "rotate: positions": ((3,), lambda v: DEEPSEEK.rotate(np.ones((3, 12)), v)),
    "add: positions": ((3,), lambda v: posenc.add_position_encoding(ONES, v, layout="split")),
    "add: scale": ((), lambda v: posenc.add_position_encoding(ONES, scale=v)),
    "table: positions": ((2, 3), lambda v: posenc.sinusoidal_position_encoding(v, 5)),
    "table: endpoint": (
        (3,),
        lambda v: posenc.sinusoidal_position_encoding(v, 5, spacing="endpoint"),
    ),
    "learned: table": ((3, 4), lambda v: posenc.learned_position_encoding(v, [2, 2, 0])),
    "attention: query": ((2, 4), lambda v: attend(v, np.eye(3, 4), np.eye(3), causal=True)[0]),
    "attention: key": ((3, 4), lambda v: attend(ONES, v, np.ones((2, 3, 1)))[1]),
    "attention: value": ((3, 4), lambda v: attend(ONES, np.tri(3, 4), v)[0]),
    "attention: bias": ((2, 3, 3), lambda v: attend(ONES, ONES, np.eye(3), bias=v)[0]),
    "attention: a hidden row": ((2, 4), lambda v: attend(v, v, v, bias=[[0], [-np.inf]])[0]),
}


@pytest.mark.filterwarnings("ignore:`torch.jit.script`")  # which forward mode itself uses
@pytest.mark.parametrize("name", WITH_GRADIENTS)
def test_a_tensor_gets_the_gradient_that_differences_give(torch, name):
    shape, call = WITH_GRADIENTS[name]
    v = torch.randn(shape, dtype=torch.float64, generator=torch.manual_seed(0)).requires_grad_()
    assert call(v).requires_grad
    assert_allclose(call(v).detach(), call(v.detach().numpy()), rtol=0, atol=1e-12)

    def as_tensor(v):  # the differences are taken with no gradient, and so through NumPy
        return torch.as_tensor(call(v))

    assert torch.autograd.gradcheck(as_tensor, v, check_forward_ad=True)
    expected = torch.autograd.functional.jacobian(call, v)
    for jacobian in torch.func.jacrev, torch.func.jacfwd:
        torch.testing.assert_close(jacobian(call)(v.detach()), expected)


@pytest.mark.parametrize("seq", [5, 70_000])
def test_gradients_of_narrow_parameters_at_every_size(torch, seq):
    x = torch.tensor([1.0, 0, 1, 0]).repeat(seq, 1)
    speeds, scale = (
        torch.nn.Parameter(torch.tensor([0.5, 0.25])),
        torch.tensor(2.0).requires_grad_(),
    )
    turned, total = posenc.rope(x, frequencies=speeds), posenc.add_position_encoding(x, scale=scale)
    assert turned.dtype == total.dtype == torch.float32
    (turned[-1, 1] + total.sum()).backward()  # the first is sin((seq − 1) × speeds[0])
    assert_allclose(speeds.grad, [(seq - 1) * np.cos((seq - 1) / 2), 0], rtol=1e-6)
    assert scale.grad == 2 * seq


@pytest.mark.parametrize("seq", [5, 12_000])
def test_torch_func_grad_with_positions_from_outside(torch, seq):
    x, p = far_tokens(torch, 2, seq)
    ones = torch.ones_like(x)
    gradient = torch.func.grad(lambda y: (posenc.rope(y, p) * posenc.rope(x, p)).sum())(ones)
    torch.testing.assert_close(gradient, x)  # equal turns cancel
    added = torch.func.grad(lambda y: (y * posenc.add_position_encoding(x, p)).sum())(ones)
    torch.testing.assert_close(added, posenc.add_position_encoding(x, p))


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("base", lambda v: posenc.rope(ONES, base=v)),
        ("base", lambda v: posenc.rope_2d(ONES, [[0, 1, 2]] * 2, base=v)),
        ("base", lambda v: posenc.add_position_encoding(ONES, base=v)),
        ("base", lambda v: posenc.sinusoidal_position_encoding_2d(2, 2, 4, base=v)),
        ("base", lambda v: posenc.wavelengths(4, base=v)),
        ("offset", lambda v: posenc.shift_matrix(v, 4)),
        ("max_bias", lambda v: posenc.alibi_bias(2, 3, max_bias=v)),
        ("factor", lambda v: posenc.rope_frequencies(4, base=9, scaling=YARN | {"factor": v})),
        ("positions", lambda v: posenc.learned_position_encoding(ONES, [v])),
        ("mask", lambda v: posenc.positions_from_mask(v[None] / 2)),
    ],
)
def test_what_can_get_no_gradient_is_refused_unless_none_is_asked_for(torch, name, call):
    v = torch.tensor(2.0, requires_grad=True)
    with pytest.raises(TypeError, match=f"{name}.*gradient.*; pass"):
        call(v)
    with torch.no_grad():
        np.testing.assert_equal(call(v), call(np.array(2.0)))


@pytest.mark.parametrize(
    ("words", "call"),
    [
        ("positions must be finite", lambda v: posenc.rope(ONES, v / 0)),
        ("from 0 to 2, got -1", lambda v: posenc.learned_position_encoding(ONES, v - 1)),
        ("mask.*got 2", lambda v: posenc.positions_from_mask(2 * v)),
        ("scale must be finite", lambda v: posenc.add_position_encoding(ONES, scale=v[0] / 0)),
        ("like a mask", lambda v: attend(ONES, ONES, ONES, bias=v)),
        ("base.*vmap", lambda v: posenc.rope(ONES, base=v[0] + 5)),
        (r"positions\[None\]", lambda v: posenc.sinusoidal_position_encoding(v[0], 4)),
        ("equal length", lambda v: posenc.rope_2d(ONES, [v, [1, 2]])),
        (
            "each sample in turn",
            lambda v: posenc.read_config(
                {
                    "model_type": "llama",
                    "head_dim": 4,
                    "rope_scaling": {"type": "dynamic", "factor": 2},
                }
            ).rotate(ONES, v),
        ),
    ],
)
def test_bad_input_is_refused_under_vmap_too(torch, words, call):
    with pytest.raises((TypeError, ValueError), match=words):
        torch.vmap(call)(torch.tensor([[1, 1, 1], [1, 0, 1]]))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "lying",
    [
        lambda x: x[..., 1:13],  # no pair starts where a complex number may
        lambda x: x[..., :13].contiguous(),
        lambda x: x[..., ::2],
        lambda x: x[:1, :, :12].expand(3, -1, -1),
        lambda x: x.transpose(0, 1).contiguous().transpose(0, 1),
    ],
)
def test_a_large_tensor_may_lie_anyhow_in_memory(torch, layout, lying):
    x = lying(torch.randn(3, 9000, 24, generator=torch.manual_seed(0)))
    before, positions = x.clone(), torch.arange(9000)
    expected = by_complex_numbers(torch, x, positions, layout, 8).float()
    torch.testing.assert_close(posenc.rope(x, layout=layout, rotary_dim=8), expected)
    table = torch.tensor(posenc.sinusoidal_position_encoding(9000, x.shape[-1], layout=layout))
    added = posenc.add_position_encoding(x, scale=2, layout=layout)
    torch.testing.assert_close(added, (2 * x + table).float())
    assert torch.equal(x, before)


@pytest.mark.parametrize("name", ["rope", "rope_2d", "mrope", "rotate", "add_position_encoding"])
def test_a_large_tensor_gets_every_kind_of_gradient_that_the_plain_formula_gives(torch, name):
    x, p = far_tokens(torch, 2, 2000)

    def loss(y):
        return ON_TENSORS[name](y, p).mul_(2).sin().sum()  # the result may be changed in place

    leaf, mixes = x.clone().requires_grad_(), torch.stack([x, x.cos()])
    (first,) = torch.autograd.grad(loss(leaf), leaf, create_graph=True)
    (second,) = torch.autograd.grad(first, leaf, mixes, is_grads_batched=True)
    expected, back = torch.func.vjp(torch.func.grad(loss), x)  # which follows the formula
    torch.testing.assert_close(first, expected)
    torch.testing.assert_close(second, torch.stack([back(mix)[0] for mix in mixes]))


def test_the_gradient_is_for_the_positions_that_were_given(torch):
    x, p = far_tokens(torch, 2, 2000)
    turned = posenc.rope(x.requires_grad_(), p)
    p += 7
    torch.testing.assert_close(torch.autograd.grad(turned, x, turned)[0], x)


def test_an_exported_model_can_still_be_trained(torch):
    class Turning(torch.nn.Module):
        def forward(self, x):
            return posenc.add_position_encoding(posenc.rope(x))

    x, _ = far_tokens(torch, 2, 2000)
    exported = torch.export.export(Turning(), (x,), strict=False).module()
    x.requires_grad_()
    got, plain = (torch.autograd.grad(f(x).sin().sum(), x) for f in (exported, Turning()))
    torch.testing.assert_close(got, plain)
