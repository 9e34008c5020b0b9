"""`spacy shact explain`."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ..atomic import replacing
from ..errors import ShactError
from ..evaluation.analyzed_doc import Case
from ..pipeline.load import load_pipeline
from ..viz.html_report import picture_page
from ..viz.svg import draw
from ..viz.terminal import outline
from .options import GpuId, Pipeline, SpansKey
from .terminal import escaped

_PLAIN_BRANCHES = str.maketrans("└├│─", "`||-")


def explain(
    model: Pipeline,
    text: Annotated[str, Argument(help="The text to analyse")],
    output: Annotated[
        Path | None, Option("--output", "-o", help="An .svg or .html file; else the terminal")
    ] = None,
    spans_key: SpansKey = None,
    gpu_id: GpuId = -1,
) -> None:
    """Draw why the model finds or misses the spans of a text."""
    if output is not None and output.suffix.lower() not in (".svg", ".html"):
        raise ShactError(f"Cannot write '{output}'. End its name in .svg or .html.")
    if not text.strip():
        raise ShactError("The text is empty. Give a sentence, in quotation marks.")
    if re.search(r"[\ud800-\udfff]", text):  # as Python holds the bytes that it cannot decode
        raise ShactError("The text is not valid Unicode. Check the encoding of your terminal.")
    nlp, pipe = load_pipeline(model, spans_key=spans_key, gpu_id=gpu_id)
    pipe.set_candidates = True
    case = Case.of(nlp(text), pipe.spans_key)
    if output is None:
        lines = "\n".join(outline(case)) or "No span scored above 0.01."
        can_draw = "└".encode(sys.stdout.encoding or "utf-8", errors="ignore")
        typer.echo(lines if can_draw else lines.translate(_PLAIN_BRANCHES))
        return
    content = draw(case, 0, len(case.words))
    if output.suffix.lower() == ".html":
        content = picture_page(content, text, case.has_tree)
    with replacing(output) as draft:
        draft.write_text(content, encoding="utf-8")
    print(f"Wrote {escaped(output)}")
