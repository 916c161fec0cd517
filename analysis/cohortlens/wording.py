"""Counts and lists in words, for messages, findings and captions."""

from collections.abc import Iterable, Sequence


def counted(count: int, noun: str) -> str:
    """`1 patient`, `1,135 patients`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str], *, joined_by: str = "and") -> str:
    """`a`, `a and b`, `a, b and c`."""
    return f" {joined_by} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def some_of(items: Sequence[str], *, most: int = 5) -> str:
    """Like `listed`, but a long list ends as `a, b and 7 more`."""
    return listed(items if len(items) <= most else [*items[: most - 1], f"{len(items) - most + 1} more"])


def first_few(items: Iterable[str], *, most: int = 12) -> str:
    """`a, b, c, …`, to show what there is to choose from."""
    shown = list(items)
    return ", ".join(shown if len(shown) <= most else [*shown[:most], "…"])


def unused_name(name: str, taken: set[str]) -> str:
    """Reserve `name`, numbering it as `name (2)` if it is taken."""
    unique, copy = name, 1
    while unique in taken:
        copy += 1
        unique = f"{name} ({copy})"
    taken.add(unique)
    return unique
