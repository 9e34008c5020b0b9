"""The report that `evaluate` returns."""

import re
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

from ..evaluation.run import Evaluation
from .html_report import report_page
from .svg import Picture
from .text_report import report_text, summary_text

REPORT_SIGNATURE = rb'<!doctype html>.*<script id="pictures" type="text/plain">'


def is_report_page(path: Path) -> bool:
    return path.is_file() and re.match(REPORT_SIGNATURE, path.read_bytes(), re.DOTALL) is not None


@dataclass(eq=False, repr=False)
class Report:
    """Printed, it is the command's tables. A notebook shows its HTML page."""

    scores: dict[str, Any]  # all that `--json` writes
    _pictures: list[Picture]
    _spans_key: str
    _title: str

    @classmethod
    def of(cls, evaluation: Evaluation, data_name: str) -> "Report":
        pictures = list(map(Picture, evaluation.docs, evaluation.errors))
        model = "Scores" if evaluation.name == "A" else Path(evaluation.name).name
        title = f"{model} on {data_name or f'{len(pictures):,} Docs'}"
        return cls(evaluation.scores, pictures, evaluation.spans_key, title)

    def summary(self) -> str:
        """Return only the scores by label, with their intervals."""
        return summary_text(self.scores)

    def to_html(self) -> str:
        """Return the page that `--html` writes: one file that needs no network."""
        return report_page(self._pictures, self.scores, self._spans_key, self._title)

    def __repr__(self) -> str:
        return report_text(self.scores, self._spans_key)

    def _repr_html_(self) -> str:
        # In a frame, the page's styles and ids cannot meet the notebook's, or another report's.
        style = "width: 100%; height: 720px; border: 0; resize: vertical"
        return f'<iframe style="{style}" srcdoc="{escape(self.to_html())}"></iframe>'
