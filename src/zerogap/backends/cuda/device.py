"""The GPU itself: which one, its memory, and the way there and back."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
import triton

from zerogap.arrays import Array

# Under TRITON_INTERPRET=1 the same kernels run on the CPU, which is how they are tested without a GPU.
DEVICE_TYPE = "cpu" if triton.knobs.runtime.interpret else "cuda" if torch.cuda.is_available() else None
_launching = threading.Lock()
_streams: dict[tuple[int, Any], Any] = {}


def current_device() -> Any:
    return torch.device("cuda", torch.cuda.current_device()) if DEVICE_TYPE == "cuda" else torch.device("cpu")


@contextmanager
def on_device(device: Any, *, own_stream: bool = False) -> Iterator[None]:
    """Make `device` current, and name a lack of memory. With `own_stream`, threads' work overlaps."""
    context: Any = nullcontext()
    if device.type == "cuda" and own_stream:
        key = threading.get_ident(), device
        context = torch.cuda.stream(_streams.get(key) or _streams.setdefault(key, torch.cuda.Stream(device)))
    elif device.type == "cuda":
        context = torch.cuda.device(device)
    try:
        with context:
            yield
    except torch.OutOfMemoryError as error:
        raise MemoryError(
            f'The GPU has too little free memory for this data. Free some, use fewer rows, or use device="cpu". '
            f"PyTorch says: {'. '.join(str(error).split('. ')[1:3])}."
        ) from None


def finish(device: Any) -> None:
    """Wait for this stream's work, so that other streams may read what it wrote."""
    if device.type == "cuda":
        torch.cuda.current_stream(device).synchronize()


def launch(kernel: Any, grid: tuple[int, ...], *arguments: Any, **constants: Any) -> None:
    # Neither Triton's compiler nor its interpreter may be entered by two threads.
    with _launching:
        kernel[grid](*arguments, **constants)


def upload(device: Any, *arrays: Array) -> tuple[Any, list[int]]:
    """Arrays of 8-byte items in one transfer: a tensor of int64 words, and where each array starts in it."""
    starts = [0]
    for array in arrays:
        starts.append(starts[-1] + array.size)
    staging = torch.empty(starts.pop(), dtype=torch.int64, pin_memory=device.type == "cuda")
    np.concatenate([array.reshape(-1).view(np.int64) for array in arrays], out=staging.numpy())
    return staging.to(device, non_blocking=True), starts


def download(tensor: Any) -> Array:
    staging = torch.empty(tensor.shape, dtype=tensor.dtype, pin_memory=tensor.is_cuda)
    return np.asarray(staging.copy_(tensor).numpy())
