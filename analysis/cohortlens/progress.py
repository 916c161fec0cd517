"""How slow functions report where they are."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the stage in plain words, the steps of it that are done, and its steps in all."""


def silent(stage: str, done: int, total: int) -> None:
    """Report nothing."""
