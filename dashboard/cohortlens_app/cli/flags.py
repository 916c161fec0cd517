"""Command-line flags from an options dataclass."""

import argparse
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cohortlens_app.catalogue.options import Field

_PREFIX = "option:"


def add_flags(parser: argparse.ArgumentParser, title: str, fields: "tuple[Field, ...]") -> None:
    group = parser.add_argument_group(title)
    for field in fields:
        details = [field.option.help or f"{field.option.label}.", "May be repeated." if field.many else ""]
        if field.default not in (None, (), False):
            details.append(f"Default: {field.default}.")
        help, dest = " ".join(details).replace("%", "%%"), _PREFIX + field.name
        if field.type is bool:
            group.add_argument(field.flag, dest=dest, action=argparse.BooleanOptionalAction, help=help)
        else:
            metavar = "|".join(field.literals) or field.name.upper()
            group.add_argument(field.flag, dest=dest, action="append", metavar=metavar, help=help)


def add_device_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device", choices=("auto", "cpu", "cuda", "mps"), help="where to compute (default: auto)"
    )


def use_device(parsed: argparse.Namespace) -> None:
    """Pass `--device` on through the environment, which jobs inherit. A missing one is refused at once."""
    if device := getattr(parsed, "device", None):
        os.environ["COHORTLENS_DEVICE"] = device
    if device in ("cuda", "mps"):
        from cohortlens.models.device import choose_device

        choose_device()


def given_flags(parsed: argparse.Namespace) -> dict[str, list[str]]:
    """The flags of `add_flags` that were given, as a URL would hold them."""
    from cohortlens_app.catalogue.options import as_texts

    return {
        name.removeprefix(_PREFIX): as_texts(value)
        for name, value in vars(parsed).items()
        if name.startswith(_PREFIX) and value is not None
    }
