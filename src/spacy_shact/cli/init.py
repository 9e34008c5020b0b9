"""`spacy shact init`."""

import shlex
import sys
from pathlib import Path
from textwrap import fill
from typing import Annotated

import spacy
import typer
from spacy.tokens import Doc
from thinc.api import Config
from typer import Argument, Option

from ..atomic import replacing
from ..autoconfig.builder import ConfigBuilder
from ..autoconfig.corpus_stats import CorpusStats, find_spans_key, span_keys
from ..autoconfig.lessons import Lessons, hold_out
from ..autoconfig.presets import PRESETS, preset_text
from ..bulk.inputs import Source
from ..errors import ShactError, check_choice
from ..pipeline.load import load_pipeline
from ..training.corpus import read_docs
from .options import Encoding, GpuId, TextKey
from .terminal import escaped


def init(
    preset: Annotated[str, Argument(help=", ".join(PRESETS))],
    output: Annotated[
        Path | None, Option("--output", "-o", help="The config to write; printed if left out")
    ] = None,
    lang: Annotated[str | None, Option(help="The language of the tokenizer; by default en")] = None,
    encoder: Annotated[
        str | None, Option(help="A Hugging Face model, or a folder that holds one")
    ] = None,
    force: Annotated[bool, Option("--force", "-F", help="Overwrite the output")] = False,
    train: Annotated[Path | None, Option(help="Fit the recipe to this .spacy file")] = None,
    dev: Annotated[Path | None, Option(help="The .spacy file to score on")] = None,
    from_model: Annotated[
        str | None, Option("--from", help="Go on from this trained pipeline")
    ] = None,
    teacher: Annotated[
        str | None, Option(help="Also learn from what this pipeline finds in --raw")
    ] = None,
    raw: Annotated[
        Path | None, Option(help="Unlabelled texts, in any form that apply reads")
    ] = None,
    teacher_key: Annotated[
        str | None, Option(help="The teacher's span group, or 'ents', if it writes several")
    ] = None,
    spans_key: Annotated[
        str | None, Option(help="The span group with the gold, if the corpus has several")
    ] = None,
    text_key: TextKey = "text",
    encoding: Encoding = "utf-8",
    gpu_id: GpuId = -1,
) -> None:
    """Write a training config from a preset, fitted to your corpus."""
    name = preset.removesuffix(".cfg")
    check_choice("preset", name, PRESETS)
    if (teacher is None) != (raw is None):
        raise ShactError("--teacher labels the texts of --raw. Pass both.")
    if teacher and output is None:
        raise ShactError("The teacher's labels are kept beside the config. Name it with --output.")
    if from_model and (lang or encoder):
        raise ShactError(
            "--from keeps that pipeline's language and encoder. Drop --lang and --encoder."
        )
    if name == "paper" and (from_model or teacher):
        raise ShactError(
            "The paper preset stays as published. Use another with --from or --teacher."
        )
    text = preset_text(name, lang or "en", encoder)
    fitting = ConfigBuilder(Config().from_str(text, interpolate=False), name, spans_key or "shact")
    if train or dev or from_model or teacher or spans_key:
        lessons = None
        if teacher and raw and output:
            source, folder = Source.of(raw, text_key, None, encoding), f"{output.stem}-taught"
            lessons = Lessons(teacher, teacher_key, source, output.with_name(folder), gpu_id)
        if gpu_id >= 0:
            spacy.prefer_gpu(gpu_id)
        estimate = _fit(fitting, train, dev, from_model, lessons, spans_key)
        text = fitting.to_text()
    else:
        estimate = "This is the recipe for 200,000 words. --train FILE fits it to your corpus."

    if output is None:
        print(text, end="")
    else:
        if output.exists() and not force and output.read_bytes() != text.encode():
            raise ShactError(f"'{output}' exists. Pass --force to overwrite it.")
        with replacing(output) as draft:
            draft.write_bytes(text.encode())
    if output is not None or fitting.reasons:
        _report(fitting, estimate, output, from_model)


def _fit(
    fitting: ConfigBuilder,
    train: Path | None,
    dev: Path | None,
    from_model: str | None,
    lessons: Lessons | None,
    spans_key: str | None,
) -> str:
    """RETURNS how long training should take."""
    trained = load_pipeline(from_model, spans_key=spans_key, gpu_id=-1) if from_model else None
    vocab = (trained[0] if trained else spacy.blank("xx")).vocab
    gold, scored = (list(read_docs(path, vocab)) if path else [] for path in (train, dev))
    key = trained[1].spans_key if trained else spans_key or find_spans_key(gold, f"'{train}'")
    fitting.set_spans_key(key)
    census = CorpusStats.of(gold, key)
    for name, path, docs in [("train", train, gold), ("dev", dev, scored)]:
        if path:
            _check_gold(path, docs, key)
            fitting.set_path(name, path)
    if train:
        fitting.reasons.append(f"{train}: {census.describe()}.")
    if fitting.preset == "paper":
        return "The paper preset stays as published, so only its paths are set."

    taught: list[Doc] = []
    if lessons:
        taught, notes = lessons.take(gold, scored, key)
        fitting.reasons += notes
        if not train and not dev:
            taught, scored = hold_out(taught)
            fitting.set_path("dev", lessons.write("dev", scored))
            fitting.reasons.append(
                f"With no gold, {len(scored):,} of those texts are the dev set. Its scores say how "
                "well the model copies the teacher, and not how often it is right."
            )
        fitting.set_path("taught" if train else "train", lessons.write("train", taught))
    labels = census.labels + CorpusStats.of(taught, key).labels

    if trained and from_model:
        fitting.go_on_from(from_model, *trained, labels)
    else:
        fitting.fit_encoder()
    if not gold and not taught:
        return "--train FILE fits the length of the run to your corpus."
    fitting.fit_text(gold or taught, trained[0] if trained else None)
    n_dev_words = sum(map(len, scored))
    fitting.fit_length(census, CorpusStats.of(taught, key), n_dev_words)
    return fitting.try_out(gold or taught, sorted(labels), n_dev_words)


def _check_gold(path: Path, docs: list[Doc], spans_key: str) -> None:
    if not CorpusStats.of(docs, spans_key).labels:
        raise ShactError(
            f"'{path}' has no gold spans under {spans_key!r}; its span groups are "
            f"{span_keys(docs)}. Make a file that has, with `python -m spacy shact convert "
            f"--spans-key {spans_key}`."
        )


def _report(
    fitting: ConfigBuilder, estimate: str, output: Path | None, from_model: str | None
) -> None:
    stream = sys.stdout if output else sys.stderr  # a printed config must stay a config
    for line in [*fitting.reasons, estimate]:
        print(fill(escaped(line), 100, initial_indent="- ", subsequent_indent="  "), file=stream)
    for warning in fitting.warnings:
        lines = "\n".join(map(escaped, warning.splitlines()))
        typer.secho(f"Warning: {lines}", fg="yellow", file=stream)
    if output is None:
        return
    folder = Path("training")
    while from_model and Path(from_model).resolve().is_relative_to(folder.resolve()):
        folder = Path(f"{folder}-next")  # spaCy would delete the old model at its start
    command = ["python", "-m", "spacy", "train", str(output), "-o", str(folder)]
    for name in ("train", "dev"):
        if fitting.config["paths"][name] is None:
            command += [f"--paths.{name}", f"{name}.spacy"]
    command += ["--gpu-id", "0"] * (fitting.preset in ("gpu", "paper"))
    print(f"Wrote {escaped(output)}. Train with:\n{escaped(shlex.join(command))}")
