"""The colours of pictures and reports."""

# Dark enough for small text on white. Red is kept for errors.
_LABEL_COLOURS = "#1f6fc5 #12835c #b8620a #8347c9 #b23a8c #0b7f96 #6b7413 #7a5230 #44519e #55636f"
INK, FAINT, LINE, WRONG = "#1d2530", "#6f7986", "#9aa4b1", "#d12d2d"


def label_colour(label: str, labels: list[str]) -> str:
    colours = _LABEL_COLOURS.split()
    return colours[labels.index(label) % len(colours)] if label in labels else FAINT
