"""Faster float32 matrix products in prediction. torch leaves them to MKL, which runs at half speed on AMD's AVX-512."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from hf_spans.core.internals import onednn_linear

_FEWEST_MULTIPLICATIONS = 2**22  # Below it, oneDNN's setup takes longer than it saves.


def fast_products(device: torch.device) -> AbstractContextManager[Any]:
    """For work that needs no gradient."""
    is_faster = device.type == "cpu" and _mkl_is_slow() and torch.backends.mkldnn.enabled
    return _OneDnnProducts() if is_faster else nullcontext()


@cache
def _mkl_is_slow() -> bool:
    cpu = torch.cpu.get_capabilities()
    return "AMD" in cpu.get("cpu_name", "") and bool(cpu.get("avx512_f")) and torch.backends.mkldnn.is_available()


class _OneDnnProducts(TorchFunctionMode):
    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is nn.functional.linear and not kwargs and _suits_onednn(*args):
            return onednn_linear(*args)
        return function(*args, **kwargs or {})


def _suits_onednn(values: Tensor, weight: Tensor, bias: Tensor | None = None) -> bool:
    return (
        type(weight) is nn.Parameter  # A quantized weight is a subclass with a product of its own.
        and values.dtype == weight.dtype == torch.float32
        and values.numel() * weight.shape[0] >= _FEWEST_MULTIPLICATIONS
        and not torch.is_autocast_enabled("cpu")
    )
