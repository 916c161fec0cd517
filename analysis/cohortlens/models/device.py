"""Where networks run, and in which precision."""

import os

import torch

from cohortlens.errors import InputError


def choose_device() -> torch.device:
    """The device named by COHORTLENS_DEVICE, else a CUDA GPU, else Apple's GPU, else the CPU."""
    if name := os.environ.get("COHORTLENS_DEVICE"):
        try:
            return torch.empty(0, device=name).device
        except (RuntimeError, AssertionError) as error:  # a build without CUDA raises the latter
            raise InputError(
                f"COHORTLENS_DEVICE is {name!r}, which PyTorch cannot use here. Set it to cpu, or unset it."
            ) from error
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16. Where it is emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def mixed_precision(device: torch.device, *, enabled: bool = True) -> torch.autocast:
    """A context in which networks use bfloat16 if the hardware has it, and float32 otherwise."""
    native = enabled and has_bfloat16(device)
    return torch.autocast(device.type if native else "cpu", dtype=torch.bfloat16, enabled=native)
