"""`spacy shact train`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from ..api import read_corpora, report_on
from ..autoconfig.options import InitOptions
from ..autoconfig.train import trained
from ..convert.read import Conversion
from ..flags import with_flags
from ..formats.base.options import ReadOptions
from .convert_output import describe_conversion
from .options import TakesOverrides, overrides_in


class TrainCommand(TakesOverrides):
    def parse_args(self, context: Any, arguments: list[str]) -> list[str]:
        """A shell expands `--dev dev/*.ann` to many files, which must not pass for inputs."""
        inputs_come_first = bool(arguments) and not arguments[0].startswith("-")
        spelled_out: list[str] = []
        for argument in arguments:
            is_more_dev = spelled_out[-2:-1] == ["--dev"] and not argument.startswith("-")
            if is_more_dev and not inputs_come_first:
                context.fail(
                    f"'{argument}' may be an input or more of --dev. Name the inputs first."
                )
            spelled_out += ["--dev", argument] if is_more_dev else [argument]
        return super().parse_args(context, spelled_out)


@with_flags
def train(
    *,
    context: typer.Context,
    inputs: Annotated[
        list[Path] | None,
        Argument(help="Annotation files, folders or archives: whatever convert reads"),
    ] = None,
    output: Annotated[
        Path, Option("--output", "-o", help="The folder for model-best, the config and the report")
    ],
    dev: Annotated[
        list[Path] | None,
        Option(help="One or more to score on; by default a tenth of the inputs is held out"),
    ] = None,
    force: Annotated[
        bool, Option("--force", "-F", help="Replace the model or the run that the folder holds")
    ] = False,
    options: InitOptions,
    reading: ReadOptions,
) -> None:
    """Read annotations, fit a config to them, train, and score the model on the dev set.

    The same command resumes a run that was killed. Further options override the config, as in
    `spacy train`: --training.max_steps 200.
    """

    names = iter(["inputs", "--dev"] if inputs else ["--dev"])

    def describe(conversion: Conversion) -> None:
        name = next(names)
        print(describe_conversion(conversion, [(name, conversion.docs)], reading.verbose), "\n")

    options.overrides = overrides_in(context)
    read_corpora(inputs or None, dev or None, options, reading, describe, output)
    with trained(options, output, (sys.stdout, sys.stderr), force=force) as run:
        report_on(run, options, output, sys.stdout)
