"""Working inside PyTorch's autograd, `vmap` and `compile`. A reader of the lessons can skip this.

PyTorch is never imported here: whoever holds one of its tensors has imported it already.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def is_tensor(x: object) -> bool:
    return "torch" in sys.modules and isinstance(x, sys.modules["torch"].Tensor)


def needs_gradient(x: Any) -> bool:
    return is_tensor(x) and x.requires_grad and sys.modules["torch"].is_grad_enabled()


def is_followed(x: Any) -> bool:
    """Does PyTorch record what is done to x, for a gradient or for `vmap`?

    Such a tensor must stay in PyTorch. Its numbers alone, in NumPy, would leave that record behind.
    """
    if not is_tensor(x):
        return False
    if needs_gradient(x) or _is_wrapped(x):
        return True
    return sys.modules["torch"].autograd.forward_ad.unpack_dual(x).tangent is not None


def is_ordinary(x: Any) -> bool:
    """Is this tensor just numbers in the CPU's memory, with at most a gradient to come?

    Then the same result may be reached by any steps, since nothing maps, traces or records them.
    """
    torch = sys.modules["torch"]
    return (
        type(x) in (torch.Tensor, torch.nn.Parameter)
        and x.is_cpu
        and not torch._C._are_functorch_transforms_active()
        and not torch._C._functorch.is_legacy_batchedtensor(x)
        and not torch.jit.is_tracing()
        and torch.autograd.forward_ad.unpack_dual(x).tangent is None
    )


def with_gradient(x: Any, forward: Callable[[Any], Any], backward: Callable[[Any], Any]) -> Any:
    """forward(x), with its steps unrecorded. `backward` takes the result's gradient to x's."""
    return _one_step().apply(x, forward, backward)


@functools.cache
def _one_step() -> Any:
    function: Any = sys.modules["torch"].autograd.Function

    class Encoding(function):  # type: ignore[misc]
        @staticmethod
        def forward(context: Any, x: Any, forward: Any, backward: Any) -> Any:
            context.back = backward
            return forward(x)

        @staticmethod
        def backward(context: Any, gradient: Any) -> Any:
            return context.back(gradient), None, None

    return Encoding


def unwrapped(x: Any) -> Any:
    """The ordinary tensor behind one that `torch.func` made. Under `vmap`, it has every sample."""
    while _is_wrapped(x):
        x = sys.modules["torch"]._C._functorch.get_unwrapped(x)
    return x


def _is_wrapped(x: Any) -> bool:
    return bool(sys.modules["torch"]._C._functorch.is_functorch_wrapped_tensor(x))


def to_numpy(x: Any) -> Any:
    torch = sys.modules["torch"]
    with torch._C._DisableFuncTorch():  # `torch.func.grad` would wrap each step's result
        if x.dtype != torch.bfloat16:
            return x.numpy(force=True)
        from ml_dtypes import bfloat16

        return x.float().numpy(force=True).astype(bfloat16)


def never_compiled(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Have `torch.compile` call the function as it is written.

    It would rewrite NumPy's steps as PyTorch's, where dividing integers gives float32.
    """
    disabled = None

    @functools.wraps(function)
    def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        nonlocal disabled
        if "torch._dynamo" not in sys.modules:  # the compiler
            return function(*arguments, **options)
        if disabled is None:
            disabled = _leave_alone(function, call)
        result: Result = disabled(*arguments, **options)
        return result

    return call


def _leave_alone(function: Callable[..., Any], wrapper: Callable[..., Any]) -> Any:
    torch = sys.modules["torch"]
    # The wrapper has nothing to compile, yet it would be compiled again for each kind of argument.
    torch.compiler.disable(torch._dynamo.eval_frame.skip_code)(wrapper.__code__)
    return torch.compiler.disable(function)
