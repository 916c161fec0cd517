"""Where the large matrix products run: NumPy, or torch on a device."""

from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Arrays:
    """An array namespace and its device, such as ``Arrays(torch, "cuda")``.

    The device must have float64, which rules out MPS.
    """

    namespace: ModuleType = np
    device: str = "cpu"

    def put(self, array: NDArray[Any]) -> Any:
        """Move an array to the device as float64. NumPy does not copy what already is."""
        return self.namespace.asarray(array, dtype=self.namespace.float64, device=self.device)

    def get(self, array: Any) -> NDArray[np.float64]:
        """Bring an array back from the device."""
        return np.asarray(self.namespace.asarray(array, device="cpu"))


NUMPY = Arrays()
