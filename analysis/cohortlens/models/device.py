"""Where networks run, and in which precision."""

import torch

from cohortlens.errors import InputError
from cohortlens.stats.batches import requested_device


def choose_device() -> torch.device:
    """The device that was asked for, else a CUDA GPU, else Apple's GPU, else the CPU."""
    if name := requested_device():
        try:
            return torch.empty(0, device=name).device
        except (RuntimeError, AssertionError) as error:  # a build without CUDA raises the latter
            raise InputError(
                f"PyTorch finds no {name!r} device on this machine. Set --device, or COHORTLENS_DEVICE, to "
                "auto or cpu."
            ) from error
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16. Where it is emulated, it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


def mixed_precision(device: torch.device, *, enabled: bool = True) -> torch.autocast:
    """A context in which networks use bfloat16 if the hardware has it, and float32 otherwise."""
    native = enabled and has_bfloat16(device)
    return torch.autocast(device.type if native else "cpu", dtype=torch.bfloat16, enabled=native)
