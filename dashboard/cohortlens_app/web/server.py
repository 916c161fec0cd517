"""Serve the dashboard."""

import logging

import waitress
from flask import Flask

from cohortlens.cohorts.store import list_cohorts
from cohortlens.errors import InputError
from cohortlens.paths import data_folder
from cohortlens_app.jobs.analyses import demo_request
from cohortlens_app.jobs.control import job_for, start
from cohortlens_app.web import access
from cohortlens_app.web.guard import is_loopback

THREADS = 12
CONNECTIONS = 400
"""A browser keeps six open, so waitress's default of 100 would turn the seventeenth user away."""


def serve(server: Flask, *, host: str = "127.0.0.1", port: int = 8050, demo: bool = True) -> None:
    """Serve until interrupted. The first start on an empty data folder builds the demo meanwhile."""
    if not is_loopback(host) and not access.current().password:
        raise InputError(
            f"Other machines could reach {host}, so it needs a password: set {access.PASSWORD_VARIABLE}."
        )
    try:
        listener = waitress.create_server(
            server, host=host, port=port, threads=THREADS, connection_limit=CONNECTIONS
        )
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {port}: {error.strerror}. Choose another with --port."
        ) from None
    if demo and _demo_is_due():
        start(demo_request())
    # A page asks for many cards and previews at once, and waitress would warn of each that waits.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    print(
        f"CohortLens is at http://{f'[{host}]' if ':' in host else host}:{port} (Ctrl+C stops it)", flush=True
    )
    listener.run()


def _demo_is_due() -> bool:
    """On a first start, or if the last build was cut short. A demo that the user deleted stays deleted."""
    if state := job_for(demo_request()).state():
        return state.phase == "interrupted"
    offered = data_folder() / "demo-offered"
    if offered.exists() or list_cohorts():
        return False
    offered.parent.mkdir(parents=True, exist_ok=True)
    offered.touch()
    return True
