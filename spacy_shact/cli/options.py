"""The arguments that several commands share."""

from typing import Annotated

from typer import Argument, Option

Pipeline = Annotated[str, Argument(help="A trained pipeline: a folder or a package name")]
SpansKey = Annotated[
    str | None, Option(help="The spans_key of the component, if the pipeline has several")
]
GpuId = Annotated[int, Option("--gpu-id", "-g", help="The GPU to use, or -1 for the CPU")]
Encoding = Annotated[str, Option(help="The encoding of the input")]
