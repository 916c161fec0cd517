"""Who may use the server, and which of its folders they may import."""

import hmac
import os
from dataclasses import dataclass
from pathlib import Path

from flask import has_request_context, request

from cohortlens.errors import InputError

PASSWORD_VARIABLE = "COHORTLENS_PASSWORD"
ROOTS_VARIABLE = "COHORTLENS_IMPORT_ROOTS"


@dataclass(frozen=True)
class Access:
    """Without a password, the one user is whoever sits at this machine."""

    password: str
    roots: tuple[Path, ...]

    def admits(self, password: str | None) -> bool:
        return hmac.compare_digest((password or "").encode(), self.password.encode())

    def allows(self, path: Path) -> bool:
        """Whether a browser may have the server read this path. Links count where they lead."""
        unconfined = not self.password and not self.roots
        return unconfined or any(path.resolve().is_relative_to(root) for root in self.roots)


def current() -> Access:
    """The settings in the environment, which jobs and other WSGI servers share."""
    roots = filter(None, os.environ.get(ROOTS_VARIABLE, "").split(os.pathsep))
    return Access(
        os.environ.get(PASSWORD_VARIABLE, ""), tuple(Path(root).expanduser().resolve() for root in roots)
    )


def importable(path: Path) -> Path:
    """The path, if a browser may have the server read it."""
    access = current()
    if access.allows(path):
        return path
    where = (
        f"only within {', '.join(map(str, access.roots))}" if access.roots else "from none of its own folders"
    )
    raise InputError(f"This server imports {where}. Upload the files instead.")


def current_user() -> str:
    """The name given at login. It keeps users' pins apart; it is no proof of who they are."""
    login = request.authorization if has_request_context() and current().password else None
    return (login.username or "").strip().casefold() if login else ""
