"""The arguments that several commands share, and config overrides."""

from pathlib import Path
from typing import Annotated, Any

from spacy.cli._util import parse_config_overrides
from typer import Argument, Context, Option
from typer.core import TyperCommand

from ..batching import protocol

Pipeline = Annotated[str, Argument(help="A trained pipeline: a folder or a package name")]
AnyPipeline = Annotated[
    str, Argument(help="Any pipeline that writes spans or doc.ents: a folder or a package name")
]
SpansKey = Annotated[
    str | None, Option(help="The span group to read, or 'ents', if the pipeline writes several")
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


class TakesOverrides(TyperCommand):
    """A command whose options with a dot in their name are settings of the config.

    They are taken out before parsing, or a list of inputs would swallow them. As in `spacy train`,
    SPACY_CONFIG_OVERRIDES may hold more.
    """

    def parse_args(self, context: Any, arguments: list[str]) -> list[str]:
        own: list[str] = []
        settings: list[str] = []
        is_value = False
        for argument in arguments:
            name, equals, _ = argument.partition("=")
            is_option = argument.startswith("--")
            is_setting = "." in name if is_option else is_value
            (settings if is_setting else own).append(argument)
            is_value = is_option and is_setting and not equals
        context.meta["overrides"] = parse_config_overrides(settings)
        return super().parse_args(context, own)


def overrides_in(context: Context) -> dict[str, Any]:
    return context.meta["overrides"]
