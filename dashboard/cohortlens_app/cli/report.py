"""`report`: the standard report of some cohorts."""

import argparse
from pathlib import Path

from cohortlens_app.cli.terminal import check_suffix, progress_bar

_PASSED_ON = {
    "by": ("ATTR", "the attribute whose groups are compared"),
    "where": ("ATTR=VALUE", "a filter, as in analyze; may be repeated"),
    "adjust": ("ATTR", "a covariate; may be repeated"),
    "label": ("ATTR", "the disease label"),
    "predictions": ("FILE", "a model's scores, to add its audit"),
    "scale": ("NAME", "a saved pigment scale"),
    "seed": ("SEED", "default: 0"),
}


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("report", help="write the standard report of some cohorts")
    parser.add_argument("cohort", nargs="+", metavar="NAME")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help="FILE.html, or FILE.zip for a bundle"
    )
    for name, (metavar, help) in _PASSED_ON.items():
        parser.add_argument(f"--{name}", action="append", metavar=metavar, help=help)
    parser.add_argument("--images", action="store_true", help="include figures that show patients' images")
    parser.add_argument("--rows", action="store_true", help="include per-image rows")
    parser.set_defaults(run=_report)


def _report(arguments: argparse.Namespace) -> None:
    from cohortlens.files import write_atomically
    from cohortlens_app.report.bundle import report_file
    from cohortlens_app.report.sections import standard_report

    check_suffix(arguments.out, ".html", ".zip")
    query = {name: values for name in ("cohort", *_PASSED_ON) if (values := getattr(arguments, name))}
    with progress_bar() as progress:
        report = standard_report(query, progress, images=arguments.images, rows=arguments.rows)
        content = report_file(report, progress, bundle=arguments.out.suffix.lower() == ".zip")
    write_atomically(arguments.out, [content])
    for omission in report.omissions:
        print(f"Not included: {omission.title}. {omission.reason}")
    print(f"Wrote {arguments.out}")
