"""`spacy shact evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..api import evaluate_with
from ..evaluation.run import EvaluateOptions
from ..flags import with_flags
from ..formats.base.options import ReadOptions
from ..viz.report import REPORT_SIGNATURE
from .options import AnyPipeline
from .report_files import ReportFile, check_files, print_skipped, write_file

_JSON = rb'\{\r?\n "(?:spans|shact)_.*\n "confusion": '


@with_flags
def evaluate(
    *,
    model: AnyPipeline,
    data: Annotated[list[Path], Argument(help="The gold: whatever convert reads")],
    json_path: Annotated[Path | None, Option("--json", help="Write all figures here")] = None,
    html_path: Annotated[Path | None, Option("--html", help="Write the report here")] = None,
    options: EvaluateOptions,
    reading: ReadOptions,
) -> None:
    """Score a pipeline, with 95% intervals, and give each error its cause."""
    files = [
        ReportFile("--json", json_path, _JSON),
        ReportFile("--html", html_path, REPORT_SIGNATURE),
    ]
    check_files(files, *data)
    report = evaluate_with(model, data, options, reading, print_skipped(reading))
    print(report)
    if json_path is not None:
        write_file(json_path, report.scores)
    if html_path is not None:
        write_file(html_path, report.to_html())
