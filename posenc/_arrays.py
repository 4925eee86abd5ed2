"""What differs between NumPy's arrays, PyTorch's tensors and the arrays that autograd traces.

Neither library is imported here: whoever holds one of its arrays has imported it already.
"""

import sys
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
DType: TypeAlias = np.dtype[Any]
AnyArray: TypeAlias = Any  # an array of any of the three


def is_tensor(x: object) -> bool:
    return "torch" in sys.modules and isinstance(x, sys.modules["torch"].Tensor)


def library(x: object) -> Any:
    """The module whose functions keep the gradient of x."""
    if type(x).__name__ == "ArrayBox":
        return sys.modules["autograd.numpy"]
    return sys.modules["torch"] if is_tensor(x) else np


def as_numpy(value: Any) -> Any:
    """`value`, with a NumPy array of the same numbers in place of each tensor in it."""
    if is_tensor(value):
        if str(value.dtype) != "torch.bfloat16":
            return value.numpy(force=True)
        from ml_dtypes import bfloat16

        return value.float().numpy(force=True).astype(bfloat16)
    if isinstance(value, list | tuple) and "torch" in sys.modules:
        return [item if isinstance(item, int | float) else as_numpy(item) for item in value]
    return value


def is_float(dtype: Any) -> bool:
    if isinstance(dtype, np.dtype):
        return dtype.char in "efd" or dtype.type.__name__ == "bfloat16"
    return bool(dtype.is_floating_point)


def result_dtype(x: AnyArray) -> Any:
    """Floats keep their dtype, and integers give float64."""
    if not is_float(x.dtype):
        return x.new_empty(0).double().dtype if is_tensor(x) else np.dtype(np.float64)
    return x.dtype if is_tensor(x) else x.dtype.newbyteorder("=")


def working_dtype(dtype: Any) -> DType:
    """Arithmetic on 16-bit floats is done in float32, and rounded once."""
    return np.dtype(np.float64 if dtype.itemsize == 8 else np.float32)


def beside(x: AnyArray, values: Array) -> AnyArray:
    """`values`, ready for arithmetic with x: in its library, on its device, as precise as it."""
    values = values.astype(working_dtype(result_dtype(x)), copy=False)
    return library(x).from_numpy(values).to(x.device) if is_tensor(x) else values


def cast(x: AnyArray, dtype: Any) -> AnyArray:
    if x.dtype == dtype:
        return x
    return x.to(dtype) if is_tensor(x) else x.astype(dtype)
