"""`spacy shact evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..viz import report
from .options import GpuId
from .report_files import ReportFile, check_files, write_file

_JSON = rb'\{\r?\n "(?:spans|shact)_.*\n "confusion": '
_HTML = rb'<!doctype html>.*<script id="pictures" type="text/plain">'


def evaluate(
    model: Annotated[
        str, Argument(help="Any pipeline that writes spans or doc.ents: a folder or a package name")
    ],
    data: Annotated[Path, Argument(help="A .spacy file with gold spans, or a folder of them")],
    json_path: Annotated[Path | None, Option("--json", help="Write all figures here")] = None,
    html_path: Annotated[Path | None, Option("--html", help="Write the report here")] = None,
    gold_tokens: Annotated[bool, Option("--gold-tokens", help="Use the file's tokens")] = False,
    gold_sentences: Annotated[
        bool, Option("--gold-sentences", help="Use the file's sentences")
    ] = False,
    spans_key: Annotated[
        str | None, Option(help="Only in case of doubt: the pipeline's span key, or 'ents'")
    ] = None,
    gold_key: Annotated[
        str | None, Option(help="Only in case of doubt: the gold's span key, or 'ents'")
    ] = None,
    gpu_id: GpuId = -1,
    against: Annotated[
        str | None, Option(metavar="MODEL", help="A second pipeline, of any kind, to compare with")
    ] = None,
    against_key: Annotated[
        str | None, Option(help="Only in case of doubt: the second's span key, or 'ents'")
    ] = None,
) -> None:
    """Score a pipeline, with 95% intervals, and give each error its cause."""
    check_files(
        [ReportFile("--json", json_path, _JSON), ReportFile("--html", html_path, _HTML)], data
    )
    result = report.evaluate(
        model,
        data,
        against=against,
        spans_key=spans_key,
        against_key=against_key,
        gold_key=gold_key,
        gold_tokens=gold_tokens,
        gold_sentences=gold_sentences,
        gpu_id=gpu_id,
    )
    print(result)
    if json_path is not None:
        write_file(json_path, result.scores)
    if html_path is not None:
        write_file(html_path, result.to_html())
