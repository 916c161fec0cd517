"""`cohortlens edit`: change a cohort without measuring its images again."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from cohortlens_app.cli.cohorts import add_map_flag, add_source_flags, mapped_roles, pairs, print_summary
from cohortlens_app.cli.terminal import progress_bar

if TYPE_CHECKING:
    from cohortlens.cohorts.store import Cohort


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("edit", help="rename a cohort, or change its images, tables or groups")
    parser.set_defaults(run=lambda arguments: print_summary(_edit(arguments)))
    actions = parser.add_subparsers(title="actions", metavar="ACTION", dest="action", required=True)

    def action(name: str, help: str) -> argparse.ArgumentParser:
        added = actions.add_parser(name, help=help, description=f"{help[0].upper()}{help[1:]}.")
        added.add_argument("name", metavar="NAME")
        return added

    action("rename", "give the cohort another name").add_argument("new_name", metavar="NEW_NAME")

    add = action("add-images", "measure the files of a folder or a zip that the cohort lacks")
    add.add_argument("source", type=Path, metavar="SOURCE")
    add_source_flags(add)

    attach = action("attach", "join tables; each replaces the table of its own file name")
    attach.add_argument("tables", nargs="+", type=Path, metavar="FILE")
    attach.add_argument("--replace", action="store_true", help="replace all earlier tables")
    add_map_flag(attach)

    action("detach", "take a table out").add_argument("table", metavar="TABLE")

    relabel = action("relabel", "rename or merge groups; OLD= makes a value missing")
    relabel.add_argument("attribute", metavar="ATTR")
    relabel.add_argument("changes", nargs="+", metavar="OLD=NEW")

    race = action("race", "show how spellings of race are grouped, or move some; SPELLING= sets one aside")
    race.add_argument("changes", nargs="*", metavar="SPELLING=GROUP")

    band = action("band", "cut a numeric attribute into groups")
    band.add_argument("attribute", metavar="ATTR")
    band.add_argument("cuts", nargs="+", type=float, metavar="CUT")
    for makes_attribute in (relabel, band):
        makes_attribute.add_argument("--into", metavar="NEW_ATTR", help="the name of the new attribute")

    action("undo", "take back the latest relabel or band")
    action("relocate", "say where the folder of images is now").add_argument(
        "folder", type=Path, metavar="FOLDER"
    )


def _edit(arguments: argparse.Namespace) -> "Cohort":
    from cohortlens.cohorts import editing
    from cohortlens.cohorts.relocation import relocate

    name = arguments.name
    match arguments.action:
        case "rename":
            return editing.rename_cohort(name, arguments.new_name)
        case "add-images":
            return _add_images(arguments)
        case "attach":
            roles = mapped_roles(arguments)
            return editing.attach_tables(name, arguments.tables, roles=roles, replace_all=arguments.replace)
        case "detach":
            return editing.detach_table(name, arguments.table)
        case "relabel":
            changes = dict(pairs(arguments.changes, "OLD=NEW"))
            return editing.relabel(name, arguments.attribute, changes, into=arguments.into)
        case "race":
            return _regroup_race(arguments)
        case "band":
            return editing.band_attribute(name, arguments.attribute, arguments.cuts, into=arguments.into)
        case "undo":
            return editing.undo_edit(name)
        case _:
            return relocate(name, arguments.folder)


def _add_images(arguments: argparse.Namespace) -> "Cohort":
    from cohortlens.cohorts.importer import add_images

    with progress_bar() as progress:
        return add_images(
            arguments.name,
            arguments.source,
            tables=arguments.tables,
            roles=mapped_roles(arguments),
            masks=arguments.masks,
            scheduler=arguments.scheduler,
            progress=progress,
        )


def _regroup_race(arguments: argparse.Namespace) -> "Cohort":
    from cohortlens.cohorts.editing import race_grouping, regroup_race
    from cohortlens.cohorts.store import open_cohort

    changes = dict(pairs(arguments.changes, "SPELLING=GROUP"))
    cohort = regroup_race(arguments.name, changes) if changes else open_cohort(arguments.name)
    for spelling, group in race_grouping(cohort).items():
        print(f"{spelling!r}: {'set aside' if group is None else repr(group)}")
    return cohort
