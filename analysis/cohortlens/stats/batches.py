"""What work on a device needs without torch: the device asked for, and batches that shrink to fit it."""

import os
from collections.abc import Callable, Iterator
from typing import TypeVar

from cohortlens.errors import InputError

T = TypeVar("T")


def requested_device() -> str | None:
    """The device named by `--device` or COHORTLENS_DEVICE; None leaves the choice to each stage."""
    name = os.environ.get("COHORTLENS_DEVICE")
    return None if name in ("", "auto") else name


def halving(attempt: Callable[[int], T], size: int) -> tuple[T, int]:
    """Call `attempt(size)`, halving the size while memory runs out. Also returns the size that fit."""
    while True:
        try:
            return attempt(size), size
        except (MemoryError, RuntimeError) as error:
            # CUDA's error is a RuntimeError, and MPS has no type of its own for it.
            if isinstance(error, RuntimeError) and "out of memory" not in str(error):
                raise
        # Only out here has the traceback let go of the failed attempt's arrays.
        if size == 1:
            raise InputError(
                "The device is out of memory even for a batch of one. Close other programs, or use "
                "--device cpu."
            )
        size //= 2


def in_batches(function: Callable[[slice], T], count: int, *, size: int) -> Iterator[T]:
    """Yield `function(part)` for slices that cover `count` items in order. A size once halved stays so."""
    start = 0

    def attempt(length: int) -> T:
        return function(slice(start, min(start + length, count)))

    while start < count:
        result, size = halving(attempt, min(size, count - start))
        start += size
        yield result
