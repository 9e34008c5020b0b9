"""`init`: a training config from a preset and a corpus."""

import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any, get_args

import spacy
from spacy.language import Language
from spacy.tokens import Doc
from thinc.api import Config

from ..atomic import discard
from ..bulk.inputs import input_files, read_texts
from ..errors import ShactError, check_choice
from ..fingerprint import fingerprint
from ..pipeline.load import load_any_pipeline, load_pipeline
from ..spans.keys import DEFAULT_KEY, ENTS, choose_span_key, span_keys
from ..training import checkpoint
from ..training.corpus import all_held_out, read_docs
from ..training.dev_split import split_train_dev, text_key
from ..training.launch import resume_run, start_run, use_gpu
from .builder import ConfigBuilder
from .config_files import ConfigFiles, config_text
from .corpus_stats import CorpusStats
from .distillation import Distilled, distill, encoder_width, unlabelled_texts
from .presets import Optimize, Preset, accurate_encoder, default_encoder, preset_config
from .term_list import fit_terms

_MAX_TAUGHT_DEV_DOCS = 500


@dataclass(frozen=True, kw_only=True)
class InitOptions:
    """The flags of `spacy shact init`."""

    preset: Preset = "cpu"
    optimize: Optimize = "efficiency"
    lang: str | None = None
    encoder: str | None = None
    train: Path | None = None
    dev: Path | None = None
    spans_key: str | None = None
    from_model: str | Path | None = None
    teacher: str | Path | None = None
    raw: Path | None = None
    teacher_key: str | None = None
    terms: Path | None = None
    text_key: str = "text"
    encoding: str = "utf-8"
    gpu_id: int = -1
    # For the run of a teacher that `init` trains itself.
    teacher_overrides: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_choice("preset", self.preset, get_args(Preset))
        check_choice("optimize", self.optimize, get_args(Optimize))
        if self.teacher and not self.raw:
            raise ShactError("--teacher labels the texts of --raw. Pass both.")
        if self.raw and not self.teacher and not self.trains_teacher:
            raise ShactError(
                "Nothing labels the texts of --raw. Name a --teacher, or have one trained on "
                "--train, with --optimize accuracy or --terms."
            )
        if self.from_model and (self.lang or self.encoder or self.optimize == "accuracy"):
            raise ShactError(
                "--from keeps that pipeline's language and encoder. Drop --lang, --encoder and "
                "--optimize."
            )
        if self.preset == "paper" and (self.from_model or self.raw or self.terms):
            raise ShactError(
                "The paper preset stays as published. Use another with --from, --raw or --terms."
            )

    @property
    def trains_teacher(self) -> bool:
        is_better = self.optimize == "accuracy" or self.terms  # than the gold alone makes it
        return bool(is_better and self.raw and self.train and not self.teacher)

    @property
    def makes_data(self) -> bool:
        return bool(self.raw or (self.train and not self.dev))

    def inputs(self, ignore: Path | None = None) -> list[Path]:
        """ignore: a folder of ours that may lie among the raw texts."""
        named = [(self.train, "*.spacy"), (self.dev, "*.spacy"), (self.terms, "*")]
        named += [(Path(x), "*") for x in (self.from_model, self.teacher, self.encoder) if x]
        found = [file for path, kind in named if path for file in (path, *path.rglob(kind))]
        return found + (input_files(self.raw, ignore) if self.raw else [])


@dataclass
class Plan:
    config: Config
    text: str  # of the config, with the reasons as comments
    reasons: list[str]
    warnings: list[str]
    seconds: float | None  # that the run should take, if it was timed


def init(
    options: InitOptions,
    output: Path | None = None,
    *,
    force: bool = False,
    timed: bool = True,
    stdout: IO | None = None,
    stderr: IO | None = None,
) -> Plan:
    """Fit a preset to a corpus, and write the config to `output`, if that is given.

    force: also replace a config that was edited.
    timed: try a few updates, for `Plan.seconds` and `Plan.warnings`.
    stdout, stderr: for the progress of a teacher.
    """
    files = ConfigFiles.beside(output, is_taught=bool(options.raw)) if output else None
    if files:
        files.check(options.inputs(files.folder), force=force, needs_folder=options.makes_data)
        for corpus in filter(None, (options.train, options.dev)):
            if options.makes_data and files.folder.resolve().is_relative_to(corpus.resolve()):
                raise ShactError(
                    f"'{files.folder}', with the data that `init` makes, would be read as part of "
                    f"'{corpus}'. Put --output outside that folder."
                )
    elif options.raw:
        raise ShactError("The teacher's labels are kept beside the config. Name it with --output.")
    use_gpu(options.gpu_id)
    builder = ConfigBuilder(preset_config(options.preset, options.lang or "en"), options.preset)
    seconds = _fit(builder, options, files, timed, (stdout or sys.stdout, stderr or sys.stderr))
    text = config_text(builder.config, builder.reasons)
    if files:
        files.write(text)
    return Plan(builder.config, text, builder.reasons, builder.warnings, seconds)


def _fit(
    builder: ConfigBuilder,
    options: InitOptions,
    files: ConfigFiles | None,
    timed: bool,
    streams: tuple[IO, IO],
) -> float | None:
    """RETURNS how many seconds training should take."""
    source, spans_key = None, options.spans_key
    if options.from_model:
        source, pipe = load_pipeline(str(options.from_model), spans_key=spans_key, gpu_id=-1)
        spans_key = pipe.spans_key
    gold, dev = _read_gold(builder, options, files, spans_key, source or spacy.blank("xx"))
    if not source:
        _choose_encoder(builder, options, gold)
    if options.preset == "paper":
        builder.reasons.append("The paper preset stays as published, so no setting is fitted.")
        return None

    if options.terms:
        name = pipe.name if source else "shact_spans"
        settings, reasons = fit_terms(
            options.terms, options.encoding, gold, builder.spans_key, name
        )
        builder.set(settings)
        builder.reasons += reasons

    distilled = Distilled([], [], is_trusted=True)
    if files and options.raw:
        width = encoder_width(pipe) if source else builder.encoder_width
        distilled = _distill(builder, options, files, gold, dev, width, streams)
    taught = distilled.docs
    if files and taught:
        if not gold and not dev:
            taught, dev = split_train_dev(taught, min(0.1, _MAX_TAUGHT_DEV_DOCS / len(taught)))
            builder.set_path("dev", files.add("dev", dev))
            builder.reasons.append(
                f"With no gold, {len(dev):,} of those texts are the dev set. Its scores say how "
                "well the model copies the teacher, and not how often it is right."
            )
        builder.set_path("taught" if gold else "train", files.add("train", taught))

    gold_stats, taught_stats, dev_stats = (
        CorpusStats.of(docs, builder.spans_key) for docs in (gold, taught, dev)
    )
    if source and options.from_model:
        builder.fine_tune(options.from_model, source, pipe, gold_stats.labels + taught_stats.labels)
    if not gold and not taught:
        return None
    builder.fit_text(gold or taught, source)
    builder.fit_scores([gold_stats, taught_stats])
    recipe = builder.fit_length(gold_stats, taught_stats, dev_stats, distilled.is_trusted)
    return builder.try_out(gold or taught, recipe, dev_stats.n_words) if timed else None


def _choose_encoder(builder: ConfigBuilder, options: InitOptions, gold: list[Doc]) -> None:
    lang = options.lang or "en"
    if options.trains_teacher and options.optimize == "accuracy":  # then --encoder is the teacher's
        builder.set_encoder(default_encoder("cpu", lang, "efficiency"))
        return
    name = options.encoder or default_encoder(options.preset, lang, options.optimize)
    if options.optimize == "accuracy" and not options.encoder and options.preset != "paper":
        name, reasons = accurate_encoder(gold, lang)
        builder.reasons += reasons
    builder.set_encoder(name)
    if options.optimize == "accuracy" and options.preset != "paper":
        builder.fit_context(gold)
    trade = "a base encoder is more accurate than the small one, and four to five times as slow"
    if options.optimize == "accuracy":
        builder.reasons.append(
            f"--optimize accuracy: {trade}, in training and in use. With --raw it would teach the "
            "small one, which then keeps most of the gain."
        )
    elif options.train and not options.encoder and options.preset not in ("gpu", "paper"):
        builder.reasons.append(f"There is also --optimize accuracy: {trade}.")


def _read_gold(
    builder: ConfigBuilder,
    options: InitOptions,
    files: ConfigFiles | None,
    spans_key: str | None,
    nlp: Language,
) -> tuple[list[Doc], list[Doc]]:
    """RETURNS the Docs to train on, and the dev set."""
    paths = {"train": options.train, "dev": options.dev}
    gold, dev = (list(read_docs(path, nlp.vocab)) if path else [] for path in paths.values())
    place = f"'{options.train or options.dev}'"
    key = spans_key or choose_span_key(gold or dev, None, place=place, flag="--spans-key")
    builder.set_spans_key(key := DEFAULT_KEY if key == ENTS else key)
    for (name, path), docs in zip(paths.items(), (gold, dev), strict=True):
        if path and not CorpusStats.of(docs, key).labels:
            raise ShactError(
                f"'{path}' has no gold spans under {key!r}; its span groups are "
                f"{span_keys(docs)}. Make a file that has, with `python -m spacy shact convert "
                f"--spans-key {key}`."
            )
        if path:
            builder.set_path(name, path)
    if options.train is None:
        return gold, dev

    builder.reasons.append(f"{options.train}: {CorpusStats.of(gold, key).describe()}.")
    if files and not dev and len({text_key(doc.text) for doc in gold}) > 1:
        gold, dev = split_train_dev(gold)
        builder.set_path("dev", files.add("dev", dev))
        builder.reasons.append(f"With no --dev, {len(dev):,} of those are held out as the dev set.")
        return gold, dev
    held_out, n_given = {text_key(doc.text) for doc in dev}, len(gold)
    gold = [doc for doc in gold if text_key(doc.text) not in held_out]
    if n_shared := n_given - len(gold):
        if not gold:
            raise all_held_out(options.train)
        builder.reasons.append(
            f"{n_shared:,} of those are in the dev set, and left out of training."
        )
    return gold, dev


def _distill(
    builder: ConfigBuilder,
    options: InitOptions,
    files: ConfigFiles,
    gold: list[Doc],
    dev: list[Doc],
    width: int,
    streams: tuple[IO, IO],
) -> Distilled:
    """width: of the student's encoder."""
    assert options.raw is not None
    raw = read_texts(
        options.raw, text_key=options.text_key, encoding=options.encoding, ignore=files.folder
    )
    texts, notes = unlabelled_texts(raw, [*gold, *dev], options.raw)
    name = str(options.teacher or _train_teacher(options, files.make_folder(), streams))
    teacher = load_any_pipeline(name, gpu_id=options.gpu_id)
    builder.set_path("teacher", Path(name))
    if options.trains_teacher and options.optimize != "accuracy":
        notes.append(f"Self-training: a first model with the list was trained in '{name}'.")
    elif options.trains_teacher:
        notes.append(
            f"--optimize accuracy with --raw: a model on a base encoder was trained in '{name}'. "
            "It teaches the small one, which keeps most of its gain, and is five times as fast."
        )
    cache = files.make_folder() / ".cache"
    distilled = distill(teacher, texts, gold, builder.spans_key, options.teacher_key, cache, width)
    builder.reasons += [*notes, *distilled.notes]
    return distilled


def _train_teacher(options: InitOptions, folder: Path, streams: tuple[IO, IO]) -> Path:
    """A teacher that was trained from the same config and data is kept, or resumed."""
    config, output = folder / "teacher.cfg", folder / "teacher"
    text = init(replace(options, raw=None), config, force=True, timed=False).text
    run = fingerprint(text, options.teacher_overrides, options.train, options.dev, options.terms)
    stamp, model = output / f".{run[:8]}", output / "model-best"
    if stamp.exists() and (output / checkpoint.FILE_NAME).exists():
        resume_run(output, options.gpu_id, *streams)
    elif not (stamp.exists() and model.exists()):
        discard(output)
        output.mkdir()
        stamp.touch()
        print("Training the teacher first.", file=streams[0], flush=True)
        start_run(config, output, options.teacher_overrides, options.gpu_id, *streams)
    return model
