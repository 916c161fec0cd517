"""The one source of colour for figures.

Figures are drawn once for both themes. Group colours read on white and on dark, and the stylesheet
swaps `INK` and `MUTED` for lighter tones in the dark theme.
"""

INK = "#1f2937"
MUTED = "#5f6b7a"
GRID = "rgba(128,138,153,0.2)"
CLEAR = "rgba(0,0,0,0)"
ACCENT = "#7e62c9"
FAINT = "rgba(128,138,153,0.45)"
"""For marks that belong to no group: those that matter, and the rest."""

HIGHLIGHT = "#ffd60a"
"""Yellow marks the selected gray range and nothing else."""

# After Okabe and Ito's palette for colour-blind readers, without its yellow, orange and black.
GROUP_COLOURS = ("#1779ba", "#d55e00", "#009e73", "#cc79a7", "#56b4e9", "#7e62c9", "#9c6644", "#8a939e")
DASHES = (
    "solid",
    "6px,3px",
    "2px,2px",
    "8px,2px,2px,2px",
    "12px,4px",
    "2px,5px",
    "10px,2px,2px,2px,2px,2px",
    "4px,6px",
)
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "x", "star")
HATCHES = ("", "/", ".", "\\", "x", "-", "|", "+")

DIVERGING = ((0.0, "#b04a00"), (0.5, "#f4f4f4"), (1.0, "#0b5d9c"))

FONT = "Inter, Arial, Helvetica, sans-serif"
PRINT_FONT = "Arial, Helvetica, Liberation Sans, sans-serif"


def translucent(colour: str, opacity: float) -> str:
    """A `#rrggbb` colour with an opacity from 0 to 1."""
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return f"rgba({red},{green},{blue},{opacity})"
