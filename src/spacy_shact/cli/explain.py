"""`spacy shact explain`."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ..errors import ShactError
from ..evaluation.analyzed_doc import AnalyzedDoc
from ..pipeline.load import find_pipe, load_pipeline
from ..viz.html_report import picture_page
from ..viz.svg import SIGNATURE, Picture
from ..viz.terminal import outline
from .options import GpuId, Pipeline, SpansKey
from .report_files import ReportFile, check_files, write_file

_PLAIN_BRANCHES = str.maketrans("└├│─", "`||-")
_SIGNATURES = {
    ".svg": SIGNATURE,
    ".html": rb'<!doctype html>.*<body>\s*<div class="picture">' + SIGNATURE,
}


def explain(
    model: Pipeline,
    text: Annotated[str, Argument(help="The text to analyse")],
    output: Annotated[
        Path | None, Option("--output", "-o", help="An .svg or .html file; else the terminal")
    ] = None,
    spans_key: SpansKey = None,
    gpu_id: GpuId = -1,
) -> None:
    """Draw why the model finds or misses the spans of a text, with their ids and relations."""
    if output is not None:
        if output.suffix.lower() not in _SIGNATURES:
            raise ShactError(f"Cannot write '{output}'. End its name in .svg or .html.")
        check_files([ReportFile("--output", output, _SIGNATURES[output.suffix.lower()])])
    if not text.strip():
        raise ShactError("The text is empty. Give a sentence, in quotation marks.")
    if re.search(r"[\ud800-\udfff]", text):  # as Python holds the bytes that it cannot decode
        raise ShactError("The text is not valid Unicode. Check the encoding of your terminal.")
    nlp = load_pipeline(model, gpu_id=gpu_id)
    pipe = find_pipe(nlp, spans_key)
    pipe.set_candidates = True
    doc = AnalyzedDoc(nlp(text), pipe.spans_key)
    if output is None:
        lines = "\n".join(outline(doc)) or "No span scored above 0.01."
        can_draw = "└".encode(sys.stdout.encoding or "utf-8", errors="ignore")
        typer.echo(lines if can_draw else lines.translate(_PLAIN_BRANCHES))
        return
    content = Picture(doc, []).draw(0, len(doc.words))
    if output.suffix.lower() == ".html":
        content = picture_page(content, text, doc.record.has_tree)
    write_file(output, content)
