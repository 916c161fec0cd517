"""`analyze`: any analysis of the catalogue, with its options as flags."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from cohortlens.errors import InputError, NotEstimable
from cohortlens_app.cli.flags import add_device_flag, add_flags, given_flags, use_device
from cohortlens_app.cli.terminal import print_table, progress_bar

if TYPE_CHECKING:
    from cohortlens_app.catalogue.entry import AnyAnalysis
    from cohortlens_app.catalogue.study import Study
    from cohortlens_app.export.sizes import PrintOptions


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    # The catalogue is slow to load, so its flags are read by a second parser.
    parser = commands.add_parser(
        "analyze", help="run an analysis; alone, it lists them", add_help=False, prefix_chars="\0"
    )
    parser.add_argument("words", nargs=argparse.REMAINDER)
    parser.set_defaults(run=_analyze)


def _analyze(arguments: argparse.Namespace) -> None:
    from cohortlens_app.catalogue.index import analyses, find_analysis
    from cohortlens_app.catalogue.options import read_options
    from cohortlens_app.catalogue.study import Study
    from cohortlens_app.export.files import marked
    from cohortlens_app.export.sizes import PrintOptions
    from cohortlens_app.export.tables import table_bytes

    if not arguments.words or arguments.words[0] in ("-h", "--help"):
        print(
            "usage: cohortlens analyze ANALYSIS [NAME ...] [options]\n\nanalyses (ANALYSIS --help gives the"
            " options):"
        )
        for analysis in sorted(analyses(), key=lambda analysis: analysis.name):
            print(f"  {analysis.name:<20}{analysis.summary}")
        return

    analysis = find_analysis(arguments.words[0])
    parsed = _parser(analysis).parse_intermixed_args(arguments.words[1:])
    use_device(parsed)
    query = {"cohort": parsed.names, **given_flags(parsed)}
    study, printing = Study.from_query(analysis, query), read_options(PrintOptions, query)
    if parsed.figure and not parsed.format:
        raise InputError("Say in which format to write the figure, as in --format pdf.")
    with progress_bar() as progress:
        result = study.result(progress)

    table = study.table(result)
    files = {f"{analysis.name}.csv": table_bytes(marked(table, study), "csv")}
    if analysis.files:
        files |= analysis.files(result, study.sample, study.options)
    _write(files.items(), parsed.out, study)
    print()
    print_table(table)
    view = analysis.views[0]
    try:
        print(f"\n{study.caption(view, study.draw(view, result))}")
    except NotEstimable as error:
        print(f"\n{error}")
    if parsed.format:
        _write_views(study, result, parsed, printing)


def _parser(analysis: "AnyAnalysis") -> argparse.ArgumentParser:
    from cohortlens_app.catalogue.options import fields_of
    from cohortlens_app.catalogue.query import SelectionOptions
    from cohortlens_app.export.sizes import FigureFormat, PrintOptions
    from cohortlens_app.export.tables import TableFormat

    parser = argparse.ArgumentParser(
        f"cohortlens analyze {analysis.name}", description=analysis.summary.replace("%", "%%")
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="cohorts")
    parser.add_argument("--out", type=Path, default=Path(), metavar="DIR", help="default: the current folder")
    parser.add_argument(
        "--format",
        action="append",
        choices=(*get_args(FigureFormat), *get_args(TableFormat)),
        help="also write each figure, with its source data and caption, or each table; may be repeated",
    )
    parser.add_argument(
        "--figure",
        action="append",
        choices=[view.name for view in analysis.views],
        help="write only this figure",
    )
    add_device_flag(parser)
    add_flags(parser, "selection", fields_of(SelectionOptions))
    add_flags(parser, analysis.name, fields_of(analysis.options))
    add_flags(parser, "figures", fields_of(PrintOptions))
    return parser


def _write_views(study: "Study", result: Any, parsed: argparse.Namespace, options: "PrintOptions") -> None:
    from cohortlens_app.export.files import view_files
    from cohortlens_app.export.render import Renderer

    with Renderer() as renderer:
        for view in study.analysis.views:
            if parsed.figure and view.name not in parsed.figure:
                continue
            try:
                drawing = study.draw(view, result)
            except InputError as error:
                print(f"No {view.name}: {error}")
                continue
            _write(view_files(study, view, drawing, parsed.format, options, renderer), parsed.out, study)


def _write(files: Iterable[tuple[str, bytes]], folder: Path, study: "Study") -> None:
    """Results replace earlier results, but never a file that the study read."""
    from cohortlens_app.catalogue.options import files_of

    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files:
        path = folder / name
        if path.exists() and any(map(path.samefile, files_of(study.options))):
            raise InputError(
                f"The result would replace its own input, {path}. Choose another folder (--out)."
            )
        path.write_bytes(content)
        print(f"Wrote {path}")
