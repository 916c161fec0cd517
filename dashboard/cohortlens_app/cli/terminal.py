"""What commands print. Users' text is never read as terminal markup."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from cohortlens.errors import InputError
from cohortlens.progress import Progress

if TYPE_CHECKING:
    import pandas as pd

SHOWN_ROWS = 40


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A progress callback that draws a bar on standard error, with the time left."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
    )
    with bars.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as display:
        current: dict[str, bars.TaskID] = {}

        def report(stage: str, done: int, total: int) -> None:
            if stage not in current:
                if current:
                    display.remove_task(current.popitem()[1])
                current[stage] = display.add_task(stage, total=total or None)
            display.update(current[stage], completed=done, total=total or None)

        yield report


def printable(line: str) -> str:
    """File names and cells are the user's text, and could hold commands for the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in line)


def check_suffix(path: Path, *suffixes: str) -> None:
    """Refuse to write a file under the name of a format that it would not have."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {path}: its name must end in {' or '.join(suffixes)}.")


def print_table(table: "pd.DataFrame", *, most: int = SHOWN_ROWS) -> None:
    """Print the first rows of a table."""
    from cohortlens_app.figures.text import cell

    if table.empty:
        print("No rows.")
        return
    columns = []
    for name, values in table.head(most).items():
        texts = [str(name), *map(cell, values.tolist())]
        align = str.rjust if values.dtype.kind in "iuf" else str.ljust
        columns.append([align(text, max(map(len, texts))) for text in texts])
    for row in zip(*columns, strict=True):
        print(printable("  ".join(row).rstrip()))
    if len(table) > most:
        print(f"… and {len(table) - most:,} more rows.")
