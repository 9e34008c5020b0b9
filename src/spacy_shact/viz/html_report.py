"""The HTML pages: one file each, with no need for a network."""

import base64
import json
import zlib
from collections import Counter
from itertools import pairwise
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..evaluation.analyzed_doc import Case
from ..evaluation.error_causes import CAUSES
from ..evaluation.gap_causes import GAP_CAUSES
from ..evaluation.metrics import ENOUGH_GOLD
from .colors import label_colour
from .svg import draw
from .text_layout import printable

_CONTEXT_WORDS = 6
# These keep a report under 10 MB, whatever the number of errors and labels.
_ROW_BYTES, _PICTURE_BYTES = 2_500_000, 3_000_000
_ROW_MARKUP_BYTES = 290
_MAX_MATRIX_LABELS, _MAX_CONFUSIONS, _MAX_CURVES = 40, 100, 200


def _fill(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = printable
    environment.filters["percent"] = lambda share: f"{100 * share:.1f}"
    return environment.get_template(template).render(values)


def picture_page(svg: str, text: str, has_tree: bool) -> str:
    return _fill("picture.html", svg=svg, title=printable(text, 60), has_tree=has_tree)


def threshold_setting(figures: dict[str, Any]) -> str:
    return f"threshold = {json.dumps(figures['best_thresholds'], ensure_ascii=False)}"


def advice(figures: dict[str, Any]) -> list[str]:
    """RETURNS lines on the temperature and the thresholds, as far as the data supports any."""
    calibration = f"Calibration error: {100 * figures['calibration']['error']:.2f}"
    if figures["counts"]["gold"] >= ENOUGH_GOLD:
        calibration += f", lowest with temperature = {figures['best_temperature']}"
    lines = [calibration]
    if figures["best_thresholds"]:
        lines.append(f"Best on this data: {threshold_setting(figures)}")
    return [*lines, *filter(None, [_too_few(figures)])]


def _too_few(figures: dict[str, Any]) -> str:
    rare = [label for label, row in figures["by_label"].items() if row["gold"] < ENOUGH_GOLD]
    names = ", ".join(printable(label, 40) for label in rare[:8])
    if len(rare) > 8:
        names += f" and {len(rare) - 8} more"
    return names and f"No threshold is advised from fewer than {ENOUGH_GOLD} gold spans: {names}."


def report_page(
    cases: list[Case],
    figures: dict[str, Any],
    spans_key: str,
    title: str,
    *,
    comparison: dict[str, Any] | None = None,
) -> str:
    """figures: the scorer's, and those of `analyse(cases)`."""
    errors = figures["errors"] + figures.get("gaps", {}).get("errors", [])
    rows = _rows(errors, cases)
    pictures = _pack_pictures(rows, cases)
    prefix = f"spans_{spans_key}_"
    values = {
        name.removeprefix(prefix): value for name, value in figures.items() if value is not None
    }
    curves = figures["threshold_curve_by_label"]
    common = sorted(curves, key=lambda label: -figures["by_label"][label]["gold"])[:_MAX_CURVES]
    return _fill(
        "report.html",
        **values,
        title=title,
        comparison=comparison,
        n_errors=len(errors),
        n_confident=sum(error["confident"] for error in errors),
        rows=sorted(rows, key=lambda row: (row["doc"], row["start_word"], -row["end_word"])),
        pictures=pictures,
        curves={label: curves[label] for label in sorted(common)},
        confusions=_confusions(figures) if len(figures["by_label"]) > _MAX_MATRIX_LABELS else None,
        meanings=CAUSES,
        gap_meanings=GAP_CAUSES,
        has_tree=cases[0].has_tree,
        error_labels=sorted({*figures["by_label"], *(error["label"] for error in errors)}),
        colours={row["label"]: label_colour(row["label"], cases[0].labels) for row in rows},
        setting=threshold_setting(figures),
        too_few=_too_few(figures),
    )


def _confusions(figures: dict[str, Any]) -> list[tuple[str, str, int]]:
    pairs = [
        (gold, found, n)
        for gold, row in figures["confusion"].items()
        for found, n in row.items()
        if gold and found and gold != found
    ]
    return sorted(pairs, key=lambda pair: -pair[2])[:_MAX_CONFUSIONS]


def _rows(errors: list[dict[str, Any]], cases: list[Case]) -> list[dict[str, Any]]:
    """As many errors as fit, taken in turns from each label and cause."""
    seen: Counter[tuple] = Counter()

    def turn(error: dict[str, Any]) -> int:
        kind = error["label"], error["cause"], error["confident"], "fragments" in error
        seen[kind] += 1
        return seen[kind]

    rows, size = [], 0
    for error in sorted(errors, key=turn):
        case, start, end = cases[error["doc"]], error["start_word"], error["end_word"]
        first, last = case.segments_around(start, end)
        cuts = [cut for fragment in error.get("fragments", [(start, end)]) for cut in fragment]
        edges = [max(first, start - _CONTEXT_WORDS), *cuts, min(last, end + _CONTEXT_WORDS)]
        # Plain and marked text in turn.
        parts = [printable(case.text(a, b), 120) for a, b in pairwise(edges)]
        source = printable(
            f"Doc {error['doc'] + 1}" if error["id"] is None else str(error["id"]), 80
        )
        size += _ROW_MARKUP_BYTES + len("".join([*parts, source, 2 * error["label"]]).encode())
        if size > _ROW_BYTES:
            break
        rows.append(
            {**error, "parts": parts, "source": source, "scene": (error["doc"], first, last)}
        )
    return rows


def _pack_pictures(rows: list[dict[str, Any]], cases: list[Case]) -> str:
    """Draw as many pictures as fit, and give each row the number of its own, or 0.

    RETURNS a JSON list, gzipped and in base64: the pictures shrink to a sixth.
    """
    packer = zlib.compressobj(wbits=31)
    packed = bytearray(packer.compress(b"[null"))
    numbers: dict[tuple[int, int, int], int] = {}
    for row in rows:
        doc, first, last = scene = row["scene"]
        if scene not in numbers and len(packed) < _PICTURE_BYTES:
            packed += packer.compress(f",{json.dumps(draw(cases[doc], first, last))}".encode())
            numbers[scene] = len(numbers) + 1
        row["picture"] = numbers.get(scene, 0)
    return base64.b64encode(packed + packer.compress(b"]") + packer.flush()).decode()
