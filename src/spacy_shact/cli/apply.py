"""`spacy shact apply`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from tqdm import tqdm
from typer import Option

from ..bulk import apply as bulk
from ..bulk.local_engine import processes_for
from ..bulk.shard_writer import SUFFIXES
from .console import escaped
from .options import AnyPipeline, Encoding, IdKey, Precision, SpansKey, TextKey, Texts

BAD_ROWS_STATUS = 3
if TYPE_CHECKING:
    Format = str
else:
    Format = Literal[*SUFFIXES]
Keep = Annotated[
    str | None,
    Option(metavar="FIELD,...", help="Fields or columns of the input to carry into the output"),
]


def apply(
    model: AnyPipeline,
    source: Texts,
    output: Annotated[Path, Option("--output", "-o", help="The folder for the results")],
    engine: Annotated[
        bulk.EngineName, Option(help="One machine, or Ray Data (needs the 'ray' extra)")
    ] = "local",
    output_format: Annotated[
        Format,
        Option(
            "--format",
            help="jsonl has a row for each document, csv for each mention, entities for each "
            "entity. redacted has each text without its names",
        ),
    ] = "jsonl",
    threshold: Annotated[
        float | None,
        Option(help="The lowest score to keep, or to mask; by default the one that training chose"),
    ] = None,
    labels: Annotated[
        str | None, Option(metavar="LABEL,...", help="For redacted: mask only these labels")
    ] = None,
    replacements: Annotated[
        Path | None,
        Option(help="For redacted: a JSONL file for what each placeholder stands for"),
    ] = None,
    text_key: TextKey = "text",
    id_key: IdKey = None,
    keep: Keep = None,
    n_process: Annotated[
        int | None,
        Option(
            "--n-process",
            "-n",
            min=1,
            help="Processes: by default 1, or up to 4 for each GPU. Or Ray actors: by default one "
            "for each CPU or GPU",
        ),
    ] = None,
    gpu_id: Annotated[
        str, Option("--gpu-id", "-g", help="The GPUs to use, as in 0,1, or -1 for the CPU")
    ] = "-1",
    address: Annotated[str | None, Option(help="A Ray cluster; else a local Ray starts")] = None,
    precision: Precision = None,
    shard_size: Annotated[
        int, Option(min=1, help="The most documents in a shard, which also ends at 2 MiB of text")
    ] = 1000,
    spans_key: SpansKey = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Annotate a collection. If the run is interrupted, the same command resumes it."""
    if n_process is None and engine == "local":
        n_process = processes_for(bulk.parse_gpu_ids(gpu_id))
    summary = bulk.apply(
        model,
        source,
        output,
        format=output_format,
        threshold=threshold,
        labels=labels,
        replacements=replacements,
        text_key=text_key,
        id_key=id_key,
        keep=keep,
        engine=engine,
        n_process=n_process,
        gpu_id=gpu_id,
        address=address,
        precision=precision,
        shard_size=shard_size,
        spans_key=spans_key,
        encoding=encoding,
        on_note=lambda note: tqdm.write(escaped(note), sys.stderr),
    )
    n_shards, n_before = len(summary.files), summary.n_before
    print(f"{n_shards:,} shards in {escaped(output)}; {n_before:,} were there already.")
    if summary.errors:
        raise typer.Exit(BAD_ROWS_STATUS)
