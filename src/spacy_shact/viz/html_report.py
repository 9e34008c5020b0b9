"""The HTML pages: one file each, with no need for a network."""

import base64
import json
import zlib
from collections import Counter
from itertools import pairwise
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..evaluation.analyzed_doc import AnalyzedDoc
from ..evaluation.error_causes import CAUSES, IDS, MISSED, SPANS, TITLES
from ..spans.discontinuous import join
from . import text_report
from .svg import Picture
from .text_layout import label_colour, printable

_CONTEXT_WORDS = 6
# These keep a report under 10 MB, whatever the number of errors and labels.
_ROW_BYTES, _PICTURE_BYTES = 2_500_000, 3_000_000
_ROW_MARKUP_BYTES = 310
_MAX_MATRIX_LABELS, _MAX_CONFUSIONS, _MAX_CURVES = 40, 100, 200
_MAX_LEAKS = 1000


def fill(template: str, **values: Any) -> str:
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
    return fill("picture.html", svg=svg, title=printable(text, 60), has_tree=has_tree)


def report_page(
    pictures: list[Picture], figures: dict[str, Any], spans_key: str, title: str
) -> str:
    """pictures: one for each scored Doc."""
    record = pictures[0].doc.record
    sections = {topic: figures[topic] for topic in TITLES if topic in figures}
    errors = [
        {**error, "topic": topic}
        for topic, section in {SPANS: figures, **sections}.items()
        for error in section["errors"]
    ]
    rows = _rows(errors, [picture.doc for picture in pictures])
    packed = _pack_pictures(rows, pictures)
    curves = figures.get("threshold_curve_by_label", {})
    common = sorted(curves, key=lambda label: -figures["by_label"][label]["gold"])[:_MAX_CURVES]
    labels = record.labels or list(figures["by_label"])
    return fill(
        "report.html",
        figures=figures,
        macro_f=figures.get(f"spans_{spans_key}_macro_f"),
        tree_recall=figures.get(f"spans_{spans_key}_tree_recall"),
        sections=sections,
        wording=text_report,
        title=title,
        errors=errors,
        rows=sorted(rows, key=lambda row: (row["doc"], row["start_word"], -row["end_word"])),
        pictures=packed,
        curves={label: curves[label] for label in sorted(common)},
        confusions=_confusions(figures) if len(figures["by_label"]) > _MAX_MATRIX_LABELS else None,
        leaks=_leaks(figures["redaction"]["leaks"]),
        most_leaks=_MAX_LEAKS,
        meanings=CAUSES,
        titles=TITLES,
        has_tree=record.has_tree,
        colours={row["label"]: label_colour(row["label"], labels) for row in rows},
    )


def _confusions(figures: dict[str, Any]) -> list[tuple[str, str, int]]:
    pairs = [
        (gold, found, n)
        for gold, row in figures["confusion"].items()
        for found, n in row.items()
        if gold and found and gold != found
    ]
    return sorted(pairs, key=lambda pair: -pair[2])[:_MAX_CONFUSIONS]


def _leaks(leaks: list[dict[str, Any]]) -> list[tuple[str, str, int, str]]:
    """RETURNS each name once, with its label, its count and its first document."""
    counts = Counter((leak["text"], leak["label"]) for leak in leaks)
    firsts = {(leak["text"], leak["label"]): _source(leak) for leak in reversed(leaks)}
    return [(*name, n, firsts[name]) for name, n in counts.most_common(_MAX_LEAKS)]


def _source(error: dict[str, Any]) -> str:
    return f"Doc {error['doc'] + 1}" if error["id"] is None else str(error["id"])


def _rows(errors: list[dict[str, Any]], docs: list[AnalyzedDoc]) -> list[dict[str, Any]]:
    """As many errors as fit, taken in turns from each label and cause."""
    seen: Counter[tuple] = Counter()

    def turn(error: dict[str, Any]) -> int:
        kind = (
            error["topic"],
            error["topic"] != IDS and error["label"],
            error["cause"],
            error["confident"],
        )
        seen[kind] += 1
        return seen[kind]

    rows, size = [], 0
    for error in sorted(errors, key=turn):
        doc, ends = docs[error["doc"]], [error, *filter(None, [error.get("tail")])]
        extents = [(end["start_word"], end["end_word"]) for end in ends]
        cuts = join(
            pair
            for end, extent in zip(ends, extents, strict=True)
            for pair in end.get("fragments", [extent])
        )
        first, *_, last = doc.segments_around(cuts[0], cuts[-1])
        edges = [max(first, cuts[0] - _CONTEXT_WORDS), *cuts, min(last, cuts[-1] + _CONTEXT_WORDS)]
        # Plain and marked text in turn.
        parts = [printable(doc.quote_words(a, b), 120) for a, b in pairwise(edges)]
        note = ""
        if "tail" in error:
            note = " → ".join(printable(end["text"], 60) for end in ends)
        elif error["other_label"] is not None:
            side = "found" if error["kind"] == MISSED else "gold"
            note = f"{side}: {printable(error['other_label'], 60)}"
        source = printable(_source(error), 80)
        size += _ROW_MARKUP_BYTES + len(ascii([*parts, note, source, 2 * error["label"]]))
        if size > _ROW_BYTES:
            break
        scenes = {tuple(doc.segments_around(*extent)) for extent in extents}
        scene = error["doc"], *sorted(scenes)
        rows.append({**error, "parts": parts, "note": note, "source": source, "scene": scene})
    return rows


def _pack_pictures(rows: list[dict[str, Any]], pictures: list[Picture]) -> str:
    """Draw as many pictures as fit, and give each row the number of its own, or 0.

    RETURNS a JSON list, gzipped and in base64: the pictures shrink to a sixth.
    """
    packer = zlib.compressobj(wbits=31)
    packed = bytearray(packer.compress(b"[null"))
    numbers: dict[tuple, int] = {}
    for row in rows:
        doc, *stretches = scene = row["scene"]
        if scene not in numbers and len(packed) < _PICTURE_BYTES:
            svg = "".join(pictures[doc].draw(stretch[0], stretch[-1]) for stretch in stretches)
            packed += packer.compress(f",{json.dumps(svg)}".encode())
            numbers[scene] = len(numbers) + 1
        row["picture"] = numbers.get(scene, 0)
    return base64.b64encode(packed + packer.compress(b"]") + packer.flush()).decode()
