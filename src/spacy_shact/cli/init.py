"""`spacy shact init`."""

import sys
from itertools import chain, count
from pathlib import Path
from textwrap import fill
from typing import Annotated

import typer
from typer import Argument, Option

from ..autoconfig.init import InitOptions, Plan
from ..autoconfig.init import init as make_plan
from ..autoconfig.presets import Optimize, Preset
from ..training.progress import duration
from ..training.quoting import spacy_command
from ..training.run import is_free
from .console import escaped
from .options import Encoding, TextKey


def init(
    preset: Annotated[Preset, Argument(help="The config to start from")] = "cpu",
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
    optimize: Annotated[
        Optimize,
        Option(
            help="accuracy takes a base encoder, which is five times as slow. With --raw, that "
            "model is trained now, and teaches the small one"
        ),
    ] = "efficiency",
    lang: Annotated[
        str | None, Option(help="The tokenizer's language; any but en gets a multilingual encoder")
    ] = None,
    encoder: Annotated[
        str | None, Option(help="A Hugging Face model, or a folder that holds one")
    ] = None,
    spans_key: Annotated[
        str | None, Option(help="The span group with the gold, if the corpus has several")
    ] = None,
    from_model: Annotated[
        str | None, Option("--from", help="Fine-tune this trained pipeline")
    ] = None,
    teacher: Annotated[
        str | None, Option(help="Distillation: also learn from what this pipeline finds in --raw")
    ] = None,
    raw: Annotated[
        Path | None, Option(help="Unlabelled texts, in any form that apply reads")
    ] = None,
    teacher_key: Annotated[
        str | None, Option(help="The teacher's span group, or 'ents', if it writes several")
    ] = None,
    terms: Annotated[
        Path | None,
        Option(
            help="A term list: CSV or TSV, also gzipped, of term, label and, if known, id. It "
            "helps to find mentions, gives them concept ids, and is saved with the pipeline"
        ),
    ] = None,
    text_key: TextKey = "text",
    encoding: Encoding = "utf-8",
    gpu_id: Annotated[
        int, Option("--gpu-id", "-g", help="The GPU for the teacher, the timing and the run")
    ] = -1,
    force: Annotated[
        bool, Option("--force", "-F", help="Also overwrite a config that was edited")
    ] = False,
) -> None:
    """Write a training config from a preset, fitted to your corpus."""
    options = InitOptions(
        preset=preset,
        optimize=optimize,
        lang=lang,
        encoder=encoder,
        train=train,
        dev=dev,
        spans_key=spans_key,
        from_model=from_model,
        teacher=teacher,
        raw=raw,
        teacher_key=teacher_key,
        terms=terms,
        text_key=text_key,
        encoding=encoding,
        gpu_id=gpu_id,
    )
    plan = make_plan(options, output, force=force)
    if output is None:
        print(plan.text, end="")
    if output or train:
        _report(plan, options, output)


def _report(plan: Plan, options: InitOptions, output: Path | None) -> None:
    stream = sys.stdout if output else sys.stderr  # a printed config must stay a config
    lines = list(plan.reasons)
    if plan.seconds is not None:
        lines.append(
            f"At the speed measured just now, training should take about {duration(plan.seconds)} "
            f"on this machine's {'GPU' if options.gpu_id >= 0 else 'CPU'}."
        )
    elif options.preset != "paper":
        lines.append("This is the recipe for 200,000 words. --train FILE fits it to your corpus.")
    for line in lines:
        print(fill(escaped(line), 100, initial_indent="- ", subsequent_indent="  "), file=stream)
    for warning in plan.warnings:
        text = "\n".join(map(escaped, warning.splitlines()))
        typer.secho(f"Warning: {text}", fg="yellow", file=stream)
    if output is None:
        return
    names = chain(["training"], (f"training-{n}" for n in count(2)))
    arguments = ["train", output, "-o", next(name for name in names if is_free(Path(name)))]
    for name in ("train", "dev"):
        if plan.config["paths"][name] is None:
            arguments += [f"--paths.{name}", f"{name}.spacy"]
    if options.gpu_id >= 0 or options.preset in ("gpu", "paper"):
        arguments += ["--gpu-id", max(options.gpu_id, 0)]
    print(f"Wrote {escaped(output)}. Train with:\n{escaped(spacy_command(*arguments))}")
