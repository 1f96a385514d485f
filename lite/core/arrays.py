"""Views other libraries' arrays as NumPy arrays, and hands results back in kind."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from lite.core.errors import LiteMemoryError, LiteTypeError, LiteValueError

_DLPACK_HOST_DEVICES = (1, 3)  # CPU, and CUDA's pinned host memory


def is_tensor(x: Any) -> bool:
    """Whether `x` is a PyTorch tensor. If it is, its owner has already imported torch."""
    return isinstance(x, getattr(sys.modules.get("torch"), "Tensor", ()))


def has_numpy_dtype(tensor: Any) -> bool:
    return hasattr(np, str(tensor.dtype).removeprefix("torch.")) or tensor.dtype == _torch().bool


def _torch() -> Any:
    return sys.modules["torch"]


def _view_tensor(tensor: Any, name: str) -> np.ndarray:
    torch = _torch()
    if tensor.device.type != "cpu":
        raise LiteTypeError(f"{name} is on device {tensor.device}; move it with .cpu()")
    if tensor.requires_grad:
        raise LiteTypeError(
            f"{name} has requires_grad=True, and lite has no autograd; .detach() it"
        )
    if tensor.layout != torch.strided or tensor.is_quantized or tensor.is_nested:
        raise LiteTypeError(f"{name} must be a dense tensor, not a sparse, nested or quantized one")
    if tensor.is_conj() or tensor.is_neg():
        if name == "out":
            raise LiteTypeError("out is a lazily conjugated or negated view")
        tensor = tensor.resolve_conj().resolve_neg()
    if not has_numpy_dtype(tensor):  # bfloat16 and the like travel as integers
        bits = 8 * tensor.element_size()
        tensor = tensor.view(getattr(torch, f"int{bits}"))
    return np.asarray(tensor.numpy())


def _view_other(x: Any, name: str) -> np.ndarray:
    if hasattr(x, "__dlpack_device__") and x.__dlpack_device__()[0] not in _DLPACK_HOST_DEVICES:
        raise LiteTypeError(f"{name} is on a GPU or another device; copy it to the CPU")
    try:
        if hasattr(x, "__dlpack__"):
            return np.from_dlpack(x)
        return np.asarray(memoryview(x) if isinstance(x, bytes) else x)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise LiteTypeError(
            f"cannot view {name} ({type(x).__name__}) as an array: {error}"
        ) from None


def as_array(x: Any, name: str = "x") -> np.ndarray:
    """A NumPy view of `x`. Only nested lists and scalars are copied."""
    if isinstance(x, np.ndarray):
        if hasattr(x, "mask"):
            raise LiteTypeError(
                f"{name} is a masked array, whose mask would be lost; use .filled()"
            )
        array = np.asarray(x)
    else:
        array = _view_tensor(x, name) if is_tensor(x) else _view_other(x, name)
    if array.dtype.hasobject:
        raise LiteTypeError(f"{name} has dtype {array.dtype}, which holds Python objects")
    return array


def dtype_name(x: Any, array: np.ndarray) -> str:
    """The element type of `x`, which `array` views. The two differ for bfloat16."""
    return str(x.dtype).removeprefix("torch.") if is_tensor(x) else str(array.dtype)


def as_destination(out: Any, shape: Sequence[int], dtype: str | np.dtype) -> np.ndarray:
    """A writable view of `out`, which must have this shape and this dtype, or one of this name."""
    if (
        type(out) is np.ndarray
        and out.dtype is dtype
        and out.shape == shape
        and out.flags.writeable
    ):
        return out
    if isinstance(out, list | tuple) or np.isscalar(out):
        raise LiteTypeError(f"out must be an array, not {type(out).__name__}")
    array = as_array(out, "out")
    if dtype_name(out, array) != str(dtype):
        raise LiteTypeError(f"out must have dtype {dtype}, not {dtype_name(out, array)}")
    if array.shape != tuple(shape):
        raise LiteValueError(f"out must have shape {tuple(shape)}, not {array.shape}")
    if not array.flags.writeable:
        raise LiteValueError("out is read-only")
    if is_tensor(out) and not out.is_inference():
        _torch().autograd.graph.increment_version(out)  # autograd must see that it was written
    return array


def allocate(shape: Sequence[int], dtype: Any) -> np.ndarray:
    try:
        return np.empty(shape, dtype)
    except (MemoryError, ValueError) as error:
        raise LiteMemoryError(f"no memory for an array of shape {tuple(shape)}: {error}") from None


def in_kind(result: np.ndarray, source: Any, *, same_dtype: bool = True) -> Any:
    """`result` as a tensor that shares its memory if `source` is a tensor, else as it is."""
    if not is_tensor(source):
        return result
    tensor = _torch().from_numpy(result)
    return tensor.view(source.dtype) if same_dtype else tensor
