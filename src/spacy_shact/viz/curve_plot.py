"""A learning curve, as text and as an SVG."""

import math
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..evaluation.error_causes import TITLES
from .html_report import fill
from .text_report import interval_text, text_table

CURVE_SIGNATURE = rb'<svg xmlns="[^"]+" class="learning-curve" '
_PLOT_CHARS = 40


@dataclass(eq=False, repr=False)
class LearningCurve:
    """Printed, it is the command's tables. A notebook shows its picture."""

    scores: dict[str, Any]  # all that `--json` writes

    def to_svg(self) -> str:
        return _curve_svg(self.scores)

    def __repr__(self) -> str:
        return "\n".join(_curve_text(self.scores))

    _repr_svg_ = to_svg


def _axis(points: list[dict[str, Any]]) -> range:
    """RETURNS ticks in points of F, around all that is drawn."""
    shares = [share for point in points for share in (*point["interval"], *point["f_by_fold"])]
    low, high = 100 * min(shares), 100 * max(shares)
    step = next(step for step in (1, 2, 5, 10, 20) if high - low <= 6 * step)
    first = min(math.floor(low / step), 100 // step - 1)
    return range(first * step, max(math.ceil(high / step), first + 1) * step + 1, step)


def _curve_text(figures: dict[str, Any]) -> Iterator[str]:
    points, ticks = figures["curve"], _axis(figures["curve"])

    def plot(point: dict[str, Any]) -> str:
        low, middle, high = (
            round((_PLOT_CHARS - 1) * (100 * share - ticks[0]) / (ticks[-1] - ticks[0]))
            for share in (point["interval"][0], point["f"], point["interval"][1])
        )
        return f"{'.' * low}{'=' * (middle - low)}O{'=' * (high - middle)}".ljust(_PLOT_CHARS, ".")

    amounts = "docs", "words", "spans"
    rows = [
        [*(f"{p[name]:,}" for name in amounts), f"{100 * p['f']:.1f}", interval_text(p), plot(p)]
        for p in points
    ]
    scale = str(ticks[0]) + str(ticks[-1]).rjust(_PLOT_CHARS - len(str(ticks[0])))
    yield text_table(["Docs", "words", "spans", "F", "95% interval", scale], rows)

    series = [(label, [p["by_label"][label] for p in points]) for label in points[0]["by_label"]]
    series += [(TITLES[t], [p[t] for p in points]) for t in TITLES if t in points[0]]
    if len(series) > 1:
        rows = [
            [name, own[-1]["gold"], *(f"{100 * s['f']:.1f}" for s in own)] for name, own in series
        ]
        yield text_table(
            ["F, by Docs trained on", "gold", *(f"{p['docs']:,}" for p in points)], rows
        )
    yield _last_step(figures)
    yield figures["trend"]["verdict"]


def _last_step(figures: dict[str, Any]) -> str:
    (before, last), trend = figures["curve"][-2:], figures["trend"]
    low, high = (100 * bound for bound in trend["interval"])
    return (
        f"From {before['words']:,} to {last['words']:,} words, F changed by "
        f"{100 * trend['gain']:+.1f} (95% interval {low:+.1f} to {high:+.1f})."
    )


def _curve_svg(figures: dict[str, Any]) -> str:
    """Sizes stand on a logarithmic axis, on which each doubling is as long as the last."""
    points, ticks = figures["curve"], _axis(figures["curve"])
    first, whole = points[0]["words"], figures["corpus"]["words"]
    return fill(
        "curve.svg",
        points=points,
        corpus=figures["corpus"],
        ticks=ticks,
        x=lambda words: round(100 + 470 * math.log(words / first) / math.log(whole / first)),
        y=lambda f: round(280 - 230 * (100 * f - ticks[0]) / (ticks[-1] - ticks[0])),
        caption=textwrap.wrap(f"{_last_step(figures)} {figures['trend']['verdict']}", 90),
    )
