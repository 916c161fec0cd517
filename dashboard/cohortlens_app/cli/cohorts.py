"""`import`, `list`, `remove`, `table` and `ledger`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from cohortlens.errors import InputError
from cohortlens_app.cli.terminal import check_suffix, print_table, printable, progress_bar

if TYPE_CHECKING:
    import pandas as pd

    from cohortlens.cohorts.store import Cohort
    from cohortlens.cohorts.tables.roles import RoleChoice

_ENTRIES_SHOWN = 10


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    bring = commands.add_parser(
        "import",
        help="import a folder, a zip or a table of histograms",
        description="Measure images and save them as a cohort. If stopped, the same command carries on.",
    )
    bring.add_argument("source", type=Path, metavar="SOURCE")
    bring.add_argument("--name", required=True)
    bring.add_argument("--kind", required=True, choices=("xray", "fundus", "rop"))
    add_source_flags(bring)
    bring.add_argument("--replace", "--overwrite", action="store_true", help="replace a cohort of this name")
    bring.set_defaults(run=_import)

    commands.add_parser("list", help="show the cohorts").set_defaults(run=_list)

    remove = commands.add_parser("remove", help="delete a cohort; files that it read in place stay")
    remove.add_argument("name", metavar="NAME")
    remove.set_defaults(run=_remove)

    table = commands.add_parser("table", help="write one row for every image found or listed")
    table.add_argument("name", metavar="NAME")
    table.add_argument("--out", type=Path, required=True, metavar="FILE", help="a .csv or .xlsx file")
    table.add_argument("--scale", help="fundus: a saved pigment scale (default: fitted on this cohort)")
    table.add_argument("--strictness", type=float, default=1.0, help="fundus: of the quality gate")
    table.set_defaults(run=_table)

    ledger = commands.add_parser("ledger", help="show what an import left out, and why")
    ledger.add_argument("name", metavar="NAME")
    ledger.add_argument("--out", type=Path, metavar="FILE", help="write all of it to a .csv or .xlsx file")
    ledger.set_defaults(run=_ledger)


def add_source_flags(parser: argparse.ArgumentParser) -> None:
    """The flags that say how to read a source of images."""
    tables = parser.add_mutually_exclusive_group()
    tables.add_argument(
        "--table",
        dest="tables",
        action="append",
        type=Path,
        metavar="FILE",
        help="may be repeated (default: the tables in SOURCE)",
    )
    tables.add_argument("--no-table", dest="tables", action="store_const", const=[], help="use no table")
    add_map_flag(parser)
    parser.add_argument("--masks", type=Path, metavar="DIR", help="fundus: your own vessel and disc masks")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="measure on this Dask cluster")


def add_map_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--map",
        action="append",
        default=[],
        metavar="ROLE=COLUMN",
        help="correct a guess; may be repeated. Roles: image, patient, study, sex, age, race, view, eye, "
        "site, device, kvp, exposure, bmi; attribute keeps a column under its own name; ignore drops it",
    )


def mapped_roles(arguments: argparse.Namespace) -> "list[RoleChoice]":
    from cohortlens.cohorts.tables.roles import RoleChoice

    return [RoleChoice(role.strip().lower(), column) for role, column in pairs(arguments.map, "ROLE=COLUMN")]


def pairs(texts: list[str], form: str) -> list[tuple[str, str]]:
    """Split arguments such as `sex=Gender` at their first equals sign."""
    for text in texts:
        if "=" not in text:
            raise InputError(f"Cannot read {text!r}. Write {form}.")
    return [(left, right) for left, _, right in (text.partition("=") for text in texts)]


def print_summary(cohort: "Cohort") -> None:
    """Say what a cohort now holds, and the first entries of each kind in its ledger."""
    from cohortlens.cohorts.importing.ledger import read_ledger
    from cohortlens.cohorts.importing.recipe import table_names
    from cohortlens_app.figures.cohorts import EQUALISED, NO_PATIENT_IDS, tally

    entries = read_ledger(cohort)
    lines = [
        f"{cohort.name}: {tally(cohort, entries)}",
        f"Tables: {', '.join(table_names(cohort)) or 'none'}",
        f"Attributes: {', '.join(cohort.attributes) or 'none'}",
    ]
    lines += [NO_PATIENT_IDS] * bool(cohort.rows["patient"].isna().all()) + [EQUALISED] * cohort.equalised
    for kind, group in entries.groupby("kind", sort=False):
        lines += ["", f"{kind} ({len(group):,})"]
        for _, source, item, reason in group.head(_ENTRIES_SHOWN).itertuples(index=False):
            lines.append(f"  {', '.join(filter(None, [source, item]))}: {reason}")
        if len(group) > _ENTRIES_SHOWN:
            lines.append(f"  … and {len(group) - _ENTRIES_SHOWN:,} more: `cohortlens ledger` has them all.")
    print("\n".join(map(printable, lines)))


def _import(arguments: argparse.Namespace) -> None:
    from cohortlens.cohorts.importer import import_cohort

    with progress_bar() as progress:
        cohort = import_cohort(
            arguments.source,
            name=arguments.name,
            kind=arguments.kind,
            tables=arguments.tables,
            roles=mapped_roles(arguments),
            masks=arguments.masks,
            scheduler=arguments.scheduler,
            replace=arguments.replace,
            progress=progress,
        )
    print_summary(cohort)


def _list(arguments: argparse.Namespace) -> None:
    import pandas as pd

    from cohortlens.cohorts.store import list_cohorts, unreadable_cohorts

    rows = [
        {
            "name": cohort.name,
            "kind": cohort.kind,
            "images": cohort.manifest.n_images,
            "patients": cohort.manifest.n_patients,
            "excluded": cohort.manifest.n_excluded,
            "": "simulated" * cohort.simulated,
        }
        for cohort in list_cohorts()
    ]
    if rows:
        print_table(pd.DataFrame(rows), most=len(rows))
    else:
        print("No cohorts yet. See `cohortlens import --help`.")
    for problem in unreadable_cohorts():
        print(problem)


def _remove(arguments: argparse.Namespace) -> None:
    from cohortlens_app.catalogue.cache import remove_with_results

    remove_with_results(arguments.name)
    print(f"Removed {arguments.name}.")


def _table(arguments: argparse.Namespace) -> None:
    from cohortlens.cohorts.overview import cohort_table
    from cohortlens.cohorts.store import open_cohort

    cohort = open_cohort(arguments.name)
    _write(
        cohort_table(cohort, scale=arguments.scale, strictness=arguments.strictness), arguments.out, cohort
    )


def _ledger(arguments: argparse.Namespace) -> None:
    from cohortlens.cohorts.importing.ledger import read_ledger
    from cohortlens.cohorts.store import open_cohort

    cohort = open_cohort(arguments.name)
    entries = read_ledger(cohort)
    if arguments.out:
        _write(entries, arguments.out, cohort)
    else:
        print_table(entries)


def _write(table: "pd.DataFrame", path: Path, cohort: "Cohort") -> None:
    from cohortlens.cohorts.importing.recipe import table_names
    from cohortlens_app.export.tables import table_bytes

    check_suffix(path, ".csv", ".xlsx")
    if path.exists() and path.name.casefold() in (Path(name).name.casefold() for name in table_names(cohort)):
        raise InputError(
            f"{cohort.name} was imported from a table called {path.name}, so {path} is not replaced. "
            "Choose another name (--out)."
        )
    content = table_bytes(table, "xlsx" if path.suffix.lower() == ".xlsx" else "csv")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    print(f"Wrote {len(table):,} rows to {path}")
