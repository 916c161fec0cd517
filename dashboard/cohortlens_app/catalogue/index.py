"""Find analyses and views by name. Each study's module lists its own in `ANALYSES`."""

import importlib
import pkgutil
from functools import cache

from cohortlens.errors import InputError
from cohortlens_app import catalogue
from cohortlens_app.catalogue.entry import AnyAnalysis, AnyView


@cache
def analyses() -> tuple[AnyAnalysis, ...]:
    """Every analysis in the catalogue."""
    modules = pkgutil.walk_packages(catalogue.__path__, f"{catalogue.__name__}.")
    return tuple(
        analysis
        for module in modules
        for analysis in getattr(importlib.import_module(module.name), "ANALYSES", ())
    )


def find_analysis(name: str) -> AnyAnalysis:
    for analysis in analyses():
        if analysis.name == name:
            return analysis
    known = ", ".join(sorted(analysis.name for analysis in analyses()))
    raise InputError(f"There is no analysis {name!r}. Choose from: {known}.")


def find_view(name: str) -> tuple[AnyAnalysis, AnyView]:
    for analysis in analyses():
        for view in analysis.views:
            if view.name == name:
                return analysis, view
    raise InputError(f"There is no figure {name!r}.")
