"""`serve`, `demo` and `precompute`."""

import argparse

from cohortlens.errors import InputError
from cohortlens_app.cli.terminal import progress_bar


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    serve = commands.add_parser("serve", help="serve the dashboard")
    serve.add_argument(
        "--host",
        default="127.0.0.1",
        help="default: %(default)s; any other machine's access needs COHORTLENS_PASSWORD",
    )
    serve.add_argument("--port", type=int, default=8050, help="default: %(default)s")
    serve.add_argument("--no-demo", action="store_true", help="do not build the demo on a first start")
    serve.set_defaults(run=_serve)

    commands.add_parser("demo", help="build the simulated demo cohorts").set_defaults(run=_demo)

    precompute = commands.add_parser("precompute", help="compute a cohort's default results ahead of time")
    precompute.add_argument("name", metavar="NAME")
    precompute.set_defaults(run=_precompute)


def _serve(arguments: argparse.Namespace) -> None:
    from cohortlens_app.web.app import create_app
    from cohortlens_app.web.server import serve

    if not 0 <= arguments.port <= 65535:
        raise InputError(f"A port is a number up to 65535, not {arguments.port}.")
    serve(create_app().server, host=arguments.host, port=arguments.port, demo=not arguments.no_demo)


def _demo(arguments: argparse.Namespace) -> None:
    from cohortlens_app.jobs.analyses import build_demo

    with progress_bar() as progress:
        build_demo(progress)
    print("The demo cohorts are ready. `cohortlens serve` shows them.")


def _precompute(arguments: argparse.Namespace) -> None:
    from cohortlens_app.jobs.analyses import precompute

    with progress_bar() as progress:
        outcome = precompute(progress, arguments.name)
    print(outcome)
