"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..batching import protocol

Pipeline = Annotated[str, Argument(help="A trained pipeline: a folder or a package name")]
SpansKey = Annotated[
    str | None, Option(help="The spans_key of the component, if the pipeline has several")
]
GpuId = Annotated[int, Option("--gpu-id", "-g", help="The GPU to use, or -1 for the CPU")]
Encoding = Annotated[str, Option(help="The encoding of the input")]
Precision = Annotated[protocol.Precision | None, Option(help="By default the pipeline's")]
Texts = Annotated[
    Path,
    Argument(
        metavar="INPUT",
        help="A file or a folder: JSONL, Parquet, .txt, .spacy, or what `convert` reads",
    ),
]
TextKey = Annotated[str, Option(help="The field or column with the text")]
IdKey = Annotated[
    str | None, Option(help="The one with the id; by default 'id', or else file:line")
]
