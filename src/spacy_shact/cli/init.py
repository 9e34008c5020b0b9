"""`spacy shact init`."""

import sys
from itertools import chain, count
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..autoconfig.init import Plan
from ..autoconfig.init import init as write_config
from ..autoconfig.options import PRESET_HELP, InitOptions
from ..autoconfig.presets import Preset
from ..errors import ShactError
from ..flags import with_flags
from ..training.logger import duration
from ..training.run_folder import is_free, spacy_command
from .console import escaped


@with_flags
def init(
    *,
    preset: Annotated[Preset | None, Argument(help=PRESET_HELP)] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="The config to write; printed if left out")
    ] = None,
    train: Annotated[
        Path | None,
        Option(help="The .spacy file or folder to train on; by default 200,000 words are assumed"),
    ] = None,
    dev: Annotated[
        Path | None,
        Option(help="The one to score on; by default a tenth of --train is held out"),
    ] = None,
    force: Annotated[
        bool, Option("--force", "-F", help="Also overwrite a config that was edited")
    ] = False,
    options: InitOptions,
) -> None:
    """Write a training config from a preset, fitted to your corpus."""
    options.train, options.dev = train, dev
    if options.labels and options.teacher is None and not options.terms_teach:
        raise ShactError("Here --labels is for a teacher's labels. For the gold's, use `convert`.")
    plan = write_config(options, output, force=force)
    if plan.seconds is not None:
        plan.reasons.append(
            f"At the speed measured just now, training should take about {duration(plan.seconds)} "
            f"on this machine's {'GPU' if options.gpu_id >= 0 else 'CPU'}."
        )
    elif preset != "paper":
        plan.reasons.append("This is the recipe for 200,000 words. --train fits it to your corpus.")
    if output is not None:
        print(plan.describe())
        print(f"Wrote {escaped(output)}. Train with:\n{escaped(_command(plan, options, output))}")
        return
    print(plan.text, end="")
    if train is not None:
        print(plan.describe(), file=sys.stderr)  # a printed config must stay a config


def _command(plan: Plan, options: InitOptions, config: Path) -> str:
    names = chain(["training"], (f"training-{n}" for n in count(2)))
    arguments = ["train", config, "-o", next(name for name in names if is_free(Path(name)))]
    for name in ("train", "dev"):
        if plan.config["paths"][name] is None:
            arguments += [f"--paths.{name}", f"{name}.spacy"]
    if options.gpu_id >= 0 or options.preset in ("gpu", "paper"):
        arguments += ["--gpu-id", max(options.gpu_id, 0)]
    return spacy_command(*arguments)
