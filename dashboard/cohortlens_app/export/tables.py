"""Tables as CSV, xlsx and LaTeX, with users' text kept as text."""

import io
from typing import Literal

import pandas as pd

from cohortlens.errors import InputError
from cohortlens_app.figures.text import cell

TableFormat = Literal["csv", "xlsx", "tex"]
XLSX_ROWS = 1_048_575

# A spreadsheet runs a cell that starts like this, unless it is only a signed number.
_FORMULA = r"^(?:[=@\t\r]|[+-]\d*\.?\d*[^\d.])"
_HARMLESS = r"[+-]?\d*\.?\d+(?:[eE][+-]?\d+)?(?: \([+-]?[\d.]+ to [+-]?[\d.]+\))?"
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "\n": " "}
    | {"–": "--", "−": "$-$", "²": "$^2$", "≥": r"$\geq$", "≤": r"$\leq$", "×": r"$\times$", "η": r"$\eta$"}
    | {"→": r"$\to$", "√": r"$\surd$", "±": r"$\pm$", "Δ": r"$\Delta$", "χ": r"$\chi$", "α": r"$\alpha$"}
)


def table_bytes(table: pd.DataFrame, format: TableFormat, *, caption: str = "") -> bytes:
    """A table as a file. The caption goes into xlsx and LaTeX; CSV holds the rows alone."""
    if format == "csv":
        return _csv(table)
    return _xlsx(table, caption) if format == "xlsx" else _latex(table, caption)


def _defused(values: pd.Series) -> pd.Series:
    text = values.astype("str")
    return text.mask(text.str.contains(_FORMULA) & ~text.str.fullmatch(_HARMLESS), "'" + text)


def _csv(table: pd.DataFrame) -> bytes:
    safe = table.copy(deep=False)
    for index, dtype in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(index, _defused(table.iloc[:, index]))
    safe.columns = _defused(pd.Series(table.columns))
    return str(safe.to_csv(index=False, lineterminator="\n")).encode()


def _xlsx(table: pd.DataFrame, caption: str) -> bytes:
    if len(table) > XLSX_ROWS:
        raise InputError(
            f"A spreadsheet holds {XLSX_ROWS:,} rows and this table has {len(table):,}. Use CSV."
        )
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer, engine="xlsxwriter") as writer:
        sheets = {"Table": table} | ({"Caption": pd.DataFrame({"caption": [caption]})} if caption else {})
        for name, content in sheets.items():
            sheet = writer.book.add_worksheet(name)
            # By default xlsxwriter turns text that looks like a formula or an address into one.
            sheet.add_write_handler(
                str,
                lambda sheet, row, column, text, *rest: sheet.write_string(row, column, text) if text else 0,
            )
            content.to_excel(writer, sheet_name=name, index=False, freeze_panes=(1, 0))
            sheet.autofit(400)
    return buffer.getvalue()


def _latex(table: pd.DataFrame, caption: str) -> bytes:
    def row(values: list[object]) -> str:
        return " & ".join(cell(value).translate(_LATEX) for value in values) + r" \\"

    alignment = "".join("r" if pd.api.types.is_numeric_dtype(dtype) else "l" for dtype in table.dtypes)
    lines = [
        r"% Needs \usepackage{booktabs}",
        r"\begin{table}",
        r"\centering\small",
        *([rf"\caption{{{caption.translate(_LATEX)}}}"] if caption else []),
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        row(list(table.columns)),
        r"\midrule",
        *map(row, table.astype(object).to_numpy().tolist()),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return ("\n".join(lines) + "\n").encode()
