"""`cohortlens scale`: fit, list, export, import and remove pigment scales."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cohortlens.cohorts.scales import Scale


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "scale",
        help="fit and share pigment scales",
        description="A scale turns colours into pigment scores. Apply a saved one with --scale NAME.",
    )
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    fit = actions.add_parser("fit", help="fit a scale on fundus cohorts and save it")
    fit.add_argument("cohorts", nargs="+", metavar="COHORT")
    fit.add_argument("--name", required=True)
    fit.add_argument(
        "--where", action="append", default=[], help="ATTR=VALUE or ATTR=LOW..HIGH; may be repeated"
    )
    fit.add_argument("--strictness", type=float, default=1.0, help="of the quality gate, from 0 to 2")
    fit.set_defaults(run=_fit)

    actions.add_parser("list", help="show the saved scales").set_defaults(run=_list)

    export = actions.add_parser("export", help="write a scale to a JSON file")
    export.add_argument("name", metavar="NAME")
    export.add_argument("--out", type=Path, required=True, metavar="FILE")
    export.set_defaults(run=_export)

    receive = actions.add_parser("import", help="save a scale that was exported elsewhere")
    receive.add_argument("file", type=Path, metavar="FILE")
    receive.add_argument("--name", help="by default, the name in the file")
    receive.set_defaults(run=_import)

    remove = actions.add_parser("remove", help="delete a saved scale")
    remove.add_argument("name", metavar="NAME")
    remove.set_defaults(run=_remove)

    for action in (fit, receive):
        action.add_argument("--overwrite", action="store_true", help="replace a scale of the same name")


def _describe(scale: "Scale") -> None:
    print(
        f"{scale.name}: {scale.n_images:,} {scale.fitted_on}; {scale.variance_share:.0%} of variance on the "
        "axis"
    )


def _fit(arguments: argparse.Namespace) -> None:
    from cohortlens.cohorts.sample import select
    from cohortlens.cohorts.scales import save_scale
    from cohortlens.cohorts.selection import Selection
    from cohortlens.pigment.plane import fit_scale_on

    selection = Selection(
        tuple(arguments.cohorts), where=tuple(arguments.where), strictness=arguments.strictness
    )
    _describe(save_scale(fit_scale_on(select(selection), name=arguments.name), overwrite=arguments.overwrite))


def _list(arguments: argparse.Namespace) -> None:
    from cohortlens.cohorts.scales import list_scales

    scales = list_scales()
    for scale in scales:
        _describe(scale)
    if not scales:
        print("No scale is saved yet. Make one with: cohortlens scale fit COHORT --name NAME")


def _export(arguments: argparse.Namespace) -> None:
    from cohortlens.cohorts.scales import open_scale

    arguments.out.write_bytes(open_scale(arguments.name).to_json())
    print(f"Wrote {arguments.out}")


def _import(arguments: argparse.Namespace) -> None:
    from cohortlens.cohorts.scales import LARGEST_FILE, import_scale

    with arguments.file.open("rb") as file:
        content = file.read(LARGEST_FILE + 1)
    _describe(import_scale(content, name=arguments.name, overwrite=arguments.overwrite))


def _remove(arguments: argparse.Namespace) -> None:
    from cohortlens.cohorts.scales import remove_scale

    remove_scale(arguments.name)
    print(f"Removed the scale {arguments.name}")
