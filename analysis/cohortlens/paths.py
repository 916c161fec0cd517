"""Where CohortLens keeps its files."""

import os
from pathlib import Path

from platformdirs import user_data_path


def checkout_folder() -> Path | None:
    """The repository that this code runs from, or None when it is installed from a wheel."""
    root = Path(__file__).resolve().parents[2]
    return root if (root / "data_cache" / "README.md").is_file() else None


def data_folder() -> Path:
    """The folder of cohorts, scales, trained runs and pinned views. It may not exist yet."""
    if chosen := os.environ.get("COHORTLENS_DATA"):
        return Path(chosen).expanduser().resolve()
    checkout = checkout_folder()
    return checkout / "data_cache" if checkout else user_data_path("cohortlens", appauthor=False)


def cache_folder() -> Path:
    """The folder of whatever can be computed again, and so deleted at any time."""
    return data_folder() / "cache"
