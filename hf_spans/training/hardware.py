"""What this machine can do."""

import atexit
import os
from collections.abc import Iterator
from contextlib import contextmanager

import psutil
import torch


def has_accelerator() -> bool:
    return torch.accelerator.is_available() and os.environ.get("ACCELERATE_USE_CPU", "").lower() != "true"


def has_fast_bf16(on_cpu: bool) -> bool:
    """Whether bf16 runs in hardware. Emulated, it is several times slower than float32."""
    if on_cpu:
        capabilities = torch.cpu.get_capabilities()
        return bool(capabilities.get("amx_bf16") or capabilities.get("avx512_bf16"))
    return torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)


def reclaim_cores() -> None:
    """`accelerate launch` gives a process one thread unless it gets `--cpu`, even where the CPU is all there is."""
    launched_without_flag = os.environ.get("ACCELERATE_USE_CPU", "").lower() == "false"
    if not launched_without_flag or torch.get_num_threads() > 1:
        return
    launcher = psutil.Process().parent()  # Only its environment still shows whether the user asked for one thread.
    if launcher is not None and "OMP_NUM_THREADS" not in launcher.environ():
        allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        torch.set_num_threads(min(allowed or 1, psutil.cpu_count(logical=False) or 1))


def leave_group_at_exit() -> None:
    """A gloo thread that drops its last tensors while Python shuts down aborts the process, though its work is done."""
    atexit.unregister(_leave_group)
    atexit.register(_leave_group)


def _leave_group() -> None:
    if torch.distributed.is_initialized() and torch.distributed.get_backend() == "gloo":
        torch.distributed.destroy_process_group()


@contextmanager
def without_cudnn_attention() -> Iterator[None]:
    """cuDNN attention can halve the speed of training on batches whose length keeps changing."""
    was_enabled = torch.backends.cuda.cudnn_sdp_enabled()
    torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        torch.backends.cuda.enable_cudnn_sdp(was_enabled)
