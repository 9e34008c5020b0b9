"""`spacy shact suggest`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from ..active_learning.output import FORMATS, SuggestionFile
from ..active_learning.passages import MAX_WORDS
from ..active_learning.pool import Exclusion
from ..active_learning.suggest import choose_round
from ..bulk.apply import describe_losses
from ..bulk.inputs import Collection
from ..formats.base.options import Empty, split_names
from ..pipeline.load import load_pipeline
from .apply import BAD_ROWS_STATUS, Keep
from .console import escaped
from .options import AnyPipeline, Encoding, GpuId, IdKey, Precision, SpansKey, TextKey, Texts

_SHOWN = 10
if TYPE_CHECKING:
    Format = str
else:
    Format = Literal[*FORMATS]


def suggest(
    model: AnyPipeline,
    source: Texts,
    output: Annotated[Path, Option("--output", "-o", help="The file to write; for brat, a folder")],
    n_texts: Annotated[int, Option("--n-texts", "-n", min=1, help="How many to choose")] = 100,
    output_format: Annotated[
        Format | None, Option("--format", help="By default the output's suffix, or else jsonl")
    ] = None,
    exclude: Annotated[
        list[Path] | None,
        Option(help="What is annotated already, in any form that convert reads; may be repeated"),
    ] = None,
    empty: Annotated[
        Empty | None,
        Option(help="How to read an --exclude export that looks unfinished, as for convert"),
    ] = None,
    sample: Annotated[
        int | None, Option(min=1, help="Choose from only this many texts, drawn at random")
    ] = None,
    max_words: Annotated[
        int, Option(min=0, help="Cut a longer text into passages, and choose those; 0 cuts none")
    ] = MAX_WORDS,
    text_key: TextKey = "text",
    id_key: IdKey = None,
    keep: Keep = None,
    gpu_id: GpuId = -1,
    precision: Precision = None,
    spans_key: SpansKey = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Active learning: choose the texts to annotate next, and write them with the model's spans."""
    nlp = load_pipeline(model, gpu_id=gpu_id, precision=precision)
    file = SuggestionFile(output, output_format, nlp, spans_key)
    texts = Collection(source, text_key, id_key, split_names(keep), encoding, file.replaced)
    exclusion = Exclusion(exclude or [], text_key, encoding, empty, file.replaced)
    chosen = choose_round(nlp, texts, n_texts, exclusion, sample, max_words, file)
    docs = chosen.docs
    for reason, count in chosen.pool.passed_over.items():
        print(f"Passed over: {count:,} x {reason}")
    for note in describe_losses(texts.not_read, chosen.left_out):
        print(escaped(note))
    if bad := chosen.pool.bad_rows:
        lines = _first_lines([f"{row.place} {row.fault}" for row in bad])
        typer.secho(f"{len(bad):,} bad rows:\n{lines}", fg="yellow", err=True)
    print(_first_lines([f"{doc.user_data['id']!s:.60}: {doc.user_data['why']}" for doc in docs]))
    n_words = sum(not token.is_space for doc in docs for token in doc)
    print(
        f"Wrote {len(docs):,} of {chosen.n_read:,} texts ({n_words:,} words) to {escaped(output)}"
    )
    if file.config is not None:
        print(f"Label Studio's labelling config is in {escaped(file.config)}")
    if bad:
        raise typer.Exit(BAD_ROWS_STATUS)


def _first_lines(lines: list[str]) -> str:
    if len(lines) > _SHOWN:
        lines = [*lines[:_SHOWN], f"and {len(lines) - _SHOWN:,} more"]
    return "\n".join(f"  {escaped(line)}" for line in lines)
