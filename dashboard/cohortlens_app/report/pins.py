"""Views that a user has pinned for a report. They are data, and outlive the cache."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock

from cohortlens.errors import InputError
from cohortlens.files import write_atomically
from cohortlens.paths import data_folder

FORMAT = 1


@dataclass(frozen=True)
class Pin:
    """A view and its URL parameters. Cohorts are named by key, which survives a rename."""

    view: str
    query: dict[str, list[str]]

    @property
    def id(self) -> str:
        return hashlib.sha256(json.dumps(asdict(self), sort_keys=True).encode()).hexdigest()[:16]


def _path(user: str) -> Path:
    return (
        data_folder() / "pins" / f"{hashlib.sha256(user.encode()).hexdigest()[:16] if user else 'local'}.json"
    )


def list_pins(user: str) -> list[Pin]:
    """A user's pins, in report order. Without a login, the user is the empty string."""
    if not _path(user).exists():
        return []
    stored = json.loads(_path(user).read_bytes())
    if stored["format"] > FORMAT:
        raise InputError("These pins were saved by a newer CohortLens. Upgrade to open them.")
    return [Pin(**pin) for pin in stored["pins"]]


def _change(user: str, change: Callable[[list[Pin]], list[Pin]]) -> None:
    with FileLock(_path(user).with_suffix(".lock")):
        pins = [asdict(pin) for pin in change(list_pins(user))]
        write_atomically(_path(user), [json.dumps({"format": FORMAT, "pins": pins}, indent=1).encode()])


def add_pin(user: str, pin: Pin) -> None:
    _change(user, lambda pins: pins if pin in pins else [*pins, pin])


def remove_pin(user: str, id: str) -> None:
    _change(user, lambda pins: [pin for pin in pins if pin.id != id])


def move_pin(user: str, id: str, steps: int) -> None:
    """Move a pin towards the end, or towards the start if `steps` is negative."""

    def moved(pins: list[Pin]) -> list[Pin]:
        if id in (ids := [pin.id for pin in pins]):
            place = ids.index(id)
            pins.insert(max(place + steps, 0), pins.pop(place))
        return pins

    _change(user, moved)
