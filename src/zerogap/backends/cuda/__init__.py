"""Kernel arithmetic on an NVIDIA GPU, in Triton. Only this package imports PyTorch."""

from importlib.util import find_spec


def missing() -> Exception | None:
    """Why no GPU can be used, as the error to raise; None if one can."""
    if absent := [name for name in ("torch", "triton") if find_spec(name) is None]:
        return ImportError(
            f'device="cuda" needs {" and ".join(absent)}. Install zerogap with its extra: pip install ".[cuda]".'
        )
    from zerogap.backends.cuda.device import DEVICE_TYPE

    if DEVICE_TYPE is None:
        return OSError(
            'device="cuda" was asked for, but PyTorch finds no CUDA GPU. Check the driver and that PyTorch is a '
            'CUDA build, or use device="cpu".'
        )
    return None
