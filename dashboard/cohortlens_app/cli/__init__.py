"""The `cohortlens` command. Commands import what they need when they run, so that `--help` is quick."""

import argparse
import importlib
import io
import pkgutil
import sys
from collections.abc import Sequence

from cohortlens.errors import InputError
from cohortlens_app.cli.flags import add_device_flag, use_device


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Output that Windows redirects is not UTF-8.
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = argparse.ArgumentParser(
        prog="cohortlens",
        description=(
            "See what a medical imaging cohort gives away about its patients, and where a model will fail."
        ),
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in pkgutil.iter_modules(__path__, f"{__name__}."):
        if register := getattr(importlib.import_module(module.name), "register", None):
            register(commands)
    for name in ("demo", "import", "precompute", "report", "serve"):
        add_device_flag(commands.choices[name])
    parsed = parser.parse_args(arguments)
    try:
        use_device(parsed)
        parsed.run(parsed)
    except BrokenPipeError:  # The reader, such as `head`, has all that it wants.
        return 141
    except (InputError, OSError) as error:
        print(f"cohortlens: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
