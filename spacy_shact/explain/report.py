"""The HTML pages: one file each, with no need for a network."""

import base64
import gzip
import json
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from .case import Case
from .causes import CAUSES
from .palette import label_colour
from .picture import draw
from .typesetting import printable

_CONTEXT_WORDS = 6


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


def report_page(cases: list[Case], figures: dict[str, Any], spans_key: str, title: str) -> str:
    """figures: the scorer's, and those of `analyse(cases)`."""
    picture_ids: dict[tuple[int, int, int], int] = {}
    rows = []
    for error in figures["errors"]:
        case, start, end = cases[error["doc"]], error["start_word"], error["end_word"]
        first, last = case.segments_around(start, end)
        rows.append(
            {
                **error,
                "before": case.text(max(first, start - _CONTEXT_WORDS), start),
                "after": case.text(end, min(last, end + _CONTEXT_WORDS)),
                "picture": picture_ids.setdefault((error["doc"], first, last), len(picture_ids)),
            }
        )
    pictures = [draw(cases[doc], first, last) for doc, first, last in picture_ids]
    # The pictures are most of the page, and shrink to a sixth.
    packed = base64.b64encode(gzip.compress(json.dumps(pictures).encode(), mtime=0)).decode()
    prefix = f"spans_{spans_key}_"
    return _fill(
        "report.html",
        **{name.removeprefix(prefix): value for name, value in figures.items()},
        title=title,
        rows=rows,
        pictures=packed,
        meanings=CAUSES,
        has_tree=cases[0].has_tree,
        colours={label: label_colour(label, cases[0].labels) for label in figures["by_label"]},
        setting=threshold_setting(figures),
    )
