"""`init`: a training config from a preset and a corpus."""

import sys
from dataclasses import dataclass, fields, replace
from pathlib import Path
from textwrap import fill
from typing import IO, Any

import spacy
from spacy.attrs import ENT_IOB, ENT_KB_ID, ENT_TYPE, LENGTH, SENT_START
from spacy.language import Language
from spacy.tokens import Doc
from thinc.api import Config

from ..convert.label_map import LabelChoice
from ..distillation.distill import Distilled, distill, encoder_width, unlabelled_texts
from ..distillation.teachers import PipelineTeacher, Teacher
from ..errors import ShactError
from ..fingerprint import fingerprint
from ..formats.base.skip_log import SkipLog
from ..formats.terms.reader import read_patterns, term_rows
from ..pipeline.load import load_any_pipeline
from ..spans.keys import DEFAULT_KEY, ENTS, choose_span_key, span_keys
from ..training.corpus import (
    all_held_out,
    docs_in_memory,
    gold_key_of,
    read_docs,
    without_predictions,
)
from ..training.corpus_stats import CorpusStats
from ..training.dev_split import HeldOut, small_dev_warning, split_train_dev, text_key
from ..training.launch import resume_run, start_run, use_gpu
from ..training.run_folder import RunStamp
from ..viz.text_layout import printable
from .builder import ConfigBuilder
from .choose_teacher import labelled_texts, raw_texts, term_teacher
from .config_files import ConfigFiles, config_text
from .options import GoldData, InitOptions
from .presets import accurate_encoder, default_encoder, preset_config
from .terms import fit_terms, terms_file

_MAX_TAUGHT_DEV_DOCS = 500
_TRADE = "a base encoder is more accurate than the small one, and four to five times as slow"

Streams = tuple[IO, IO]  # stdout and stderr


@dataclass
class Plan:
    config: Config
    text: str  # of the config, with the reasons as comments
    reasons: list[str]
    warnings: list[str]
    seconds: float | None  # that the run should take, if it was timed

    def describe(self) -> str:
        """Safe to print."""
        lines = [f"- {reason}" for reason in self.reasons]
        lines += [f"Warning: {warning}" for warning in self.warnings]
        wrap: dict[str, Any] = {"break_long_words": False, "break_on_hyphens": False}
        return "\n".join(
            fill(
                printable(part), 100, initial_indent="  " * bool(i), subsequent_indent="  ", **wrap
            )
            for line in lines
            for i, part in enumerate(line.splitlines())
        )

    def run(self, files: ConfigFiles, stamp: RunStamp, gpu_id: int, streams: Streams) -> None:
        """Train, on the Docs that are still in memory from fitting the config."""
        config = Config().from_str(self.text, interpolate=False)
        with docs_in_memory(files.docs):
            start_run(config, stamp, gpu_id, *streams, is_kept=files.is_kept)


def init(
    options: InitOptions, output: Path | None = None, *, force: bool = False, timed: bool = True
) -> Plan:
    """Fit a preset to a corpus, and write the config to `output`, if that is given.

    force: also replace a config that was edited.
    timed: try a few updates, for `Plan.seconds` and `Plan.warnings`.
    """
    files = ConfigFiles.beside(output, is_taught=options.is_taught) if output else None
    return make_plan(options, files, (sys.stdout, sys.stderr), force=force, timed=timed)


def make_plan(
    options: InitOptions,
    files: ConfigFiles | None,
    streams: Streams,
    *,
    force: bool = False,
    timed: bool = False,
) -> Plan:
    """As `init`. streams: for the progress of a teacher."""
    options.check()
    if files:
        _check_files(files, options, force)
        options = _with_pipelines_saved(options, files)
    elif options.is_taught:
        raise ShactError("The teacher's labels are kept beside the config. Name it with --output.")
    use_gpu(options.gpu_id)
    assert options.preset is not None
    config = preset_config(options.preset, options.lang or "en")
    builder = ConfigBuilder(config, options.preset, options.overrides)
    seconds = _Fitter(builder, options, files, streams).fit(timed)
    text = config_text(builder.config, builder.reasons)
    if files:
        files.write(text)
    return Plan(builder.config, text, builder.reasons, builder.warnings, seconds)


def _check_files(files: ConfigFiles, options: InitOptions, force: bool) -> None:
    files.check(options.inputs(files.folder), force=force, needs_folder=options.makes_data)
    for corpus in (options.train, options.dev):
        is_inside = isinstance(corpus, Path) and corpus.resolve() in files.folder.resolve().parents
        if is_inside and options.makes_data and files.is_kept:
            raise ShactError(
                f"'{files.folder}', with the data that is made for the config, would be read as "
                f"part of '{corpus}'. Put --output outside that folder."
            )


def _with_pipelines_saved(options: InitOptions, files: ConfigFiles) -> InitOptions:
    """A config can only name one that is on disk. And so the user's own is never run."""
    given = {"from_model": options.from_model, "teacher": options.teacher}
    paths: dict[str, Any] = {
        name: files.save(f"given-{name}", nlp)
        for name, nlp in given.items()
        if isinstance(nlp, Language)
    }
    return replace(options, **paths) if paths else options


def stamp_of(options: InitOptions, folder: Path) -> RunStamp:
    """Data and models count by their contents. The device does not count."""
    parts: list[object] = []
    for name in (field.name for field in fields(options) if field.name != "gpu_id"):
        value = getattr(options, name)
        if name in ("from_model", "teacher", "encoder") and isinstance(value, str):
            value = Path(value)
        if isinstance(value, Path):
            ours = folder.resolve() if value.resolve() in folder.resolve().parents else None
            value = fingerprint(value.resolve(), ignore=ours) if value.exists() else str(value)
        elif isinstance(value, Language):
            value = value.to_bytes(exclude=["vocab"])
        elif value is not None and name in ("train", "dev"):
            value = [fingerprint(_contents(doc)) for doc in value]
        elif isinstance(value, list) and name == "teacher":
            value = [fingerprint(_contents(x) if isinstance(x, Doc) else x) for x in value]
        elif value is not None and name == "terms":
            value = term_rows(value)
        elif name == "overrides":
            value = sorted(value.items())
        parts.append(value)
    return RunStamp(folder, fingerprint(*parts))


def _contents(doc: Doc) -> tuple:
    tokens = doc.to_array([LENGTH, SENT_START, ENT_IOB, ENT_TYPE, ENT_KB_ID])
    groups = [
        (key, group.attrs, [(s.start, s.end, s.label, s.kb_id, s.id) for s in group])
        for key, group in doc.spans.items()
    ]
    return doc.text, tokens.tobytes(), groups


@dataclass
class _Fitter:
    """The steps from the options to a config, in the order of `fit`."""

    builder: ConfigBuilder
    options: InitOptions
    files: ConfigFiles | None  # None for a config that is only printed
    streams: Streams

    def fit(self, timed: bool) -> float | None:
        """RETURNS how many seconds training should take."""
        builder, options = self.builder, self.options
        gold, dev = self._read_gold()
        if options.preset == "paper":
            builder.name_encoder(self._encoder_name("efficiency"))
            builder.reasons.append("The paper preset stays as published, so no setting is fitted.")
            builder.apply_overrides()
            return None
        if options.source is None:
            self._choose_encoder(gold)
        if options.terms is not None and self._has_term_list:
            self._fit_terms(gold)
        distilled = self._distill(gold, dev) if options.is_taught else Distilled([], [], True)
        taught, dev = self._add_taught(distilled.docs, gold, dev)
        gold_stats, taught_stats, dev_stats = (
            CorpusStats.of(docs, builder.spans_key) for docs in (gold, taught, dev)
        )
        if options.source is not None:
            path = Path(str(options.from_model))
            builder.fine_tune(path, *options.source, gold_stats.labels + taught_stats.labels)
        if not gold and not taught:
            builder.apply_overrides()
            return None
        builder.fit_text(gold or taught, options.source and options.source[0])
        builder.fit_scores([gold_stats, taught_stats])
        recipe = builder.fit_length(gold_stats, taught_stats, dev_stats, distilled.is_trusted)
        builder.apply_overrides()
        return builder.try_out(gold or taught, recipe, dev_stats.n_words) if timed else None

    @property
    def _files(self) -> ConfigFiles:
        assert self.files is not None, "a printed config can name nothing that is in memory"
        return self.files

    @property
    def _has_term_list(self) -> bool:
        """Patterns that only a ruler can match still teach."""
        terms: Any = self.options.terms
        return not self.options.terms_teach or read_patterns(terms, self.options.encoding)[1]

    def _read_gold(self) -> tuple[list[Doc], list[Doc]]:
        """RETURNS the Docs to train on, and the dev set."""
        builder, options = self.builder, self.options
        nlp, pipe = options.source or (spacy.blank("xx"), None)
        gold, dev = (
            list(read_docs(data, nlp.vocab)) if isinstance(data, Path) else data or []
            for data in (options.train, options.dev)
        )
        name, dev_name = _name(options.train, "training"), _name(options.dev, "dev")
        key = pipe.spans_key if pipe else options.spans_key
        key = key or choose_span_key(gold or dev, None, place=name, flag="--spans-key")
        builder.set_spans_key(DEFAULT_KEY if key == ENTS else key)
        if options.train is not None:
            gold = self._checked(gold, name)
            stats = CorpusStats.of(gold, builder.spans_key)
            builder.reasons.append(f"In {name}: {stats.describe()}.")
        if options.dev is not None:
            dev = self._checked(dev, dev_name)
            self._set_corpus("dev", options.dev, dev)
        elif self.files and len({text_key(doc.text) for doc in gold}) > 1:
            gold, dev = self._split(gold)
            self._set_corpus("dev", dev, dev)
        if options.train is not None:
            self._set_corpus("train", options.train, gold)
        if warning := small_dev_warning(dev):
            builder.warnings.append(warning)
        return self._without_dev(gold, dev, name), dev

    def _checked(self, docs: list[Doc], name: str) -> list[Doc]:
        key = self.builder.spans_key
        docs, note = without_predictions(docs, gold_key_of(docs, key), name)
        if note:
            self.builder.warnings.append(note)
        if not CorpusStats.of(docs, key).labels:
            raise ShactError(
                f"There are no gold spans under {key!r} in {name}; its span groups are "
                f"{span_keys(docs)}. Name the right one with --spans-key, or make a file that has "
                f"them, with `python -m spacy shact convert --spans-key {key}`."
            )
        return docs

    def _set_corpus(self, name: str, given: GoldData, docs: list[Doc]) -> None:
        file_name = "gold" if name == "train" and self.options.is_taught else name
        path = given if isinstance(given, Path) else self._files.add(file_name, docs)
        self.builder.set_path(name, path)

    def _split(self, docs: list[Doc]) -> tuple[list[Doc], list[Doc]]:
        options, log = self.options, SkipLog()
        sides = options.split().apply(docs, {}, log)
        self.builder.reasons.append(f"With no --dev, {len(sides[1]):,} of those are held out.")
        for reason, places in (log.notes | log.skipped).items():
            self.builder.warnings.append(f"{len(places):,} x {reason}, such as {places[0]}")
        return sides[0], sides[1]

    def _without_dev(self, gold: list[Doc], dev: list[Doc], name: str) -> list[Doc]:
        """The corpus reader leaves these out in training. Here they are counted."""
        settings, reasons = self.options.overrides, self.builder.reasons
        if not settings.get("corpora.train.held_out", True):
            return gold
        held_out = HeldOut(dev)
        kept = [doc for doc in gold if not held_out.covers(doc.text)]
        if gold and not kept:
            raise all_held_out(name)
        if n_copies := len(gold) - len(kept):
            reasons.append(f"{n_copies:,} of those are in the dev set, and left out of training.")
        if n_around := sum(bool(held_out.passages(doc.text)) for doc in kept):
            reasons.append(
                f"{n_around:,} training documents have a dev text inside them. Those passages are "
                "left out of training."
            )
        return kept

    def _encoder_name(self, optimize: Any) -> str:
        options, preset = self.options, self.builder.preset
        return str(options.encoder or default_encoder(preset, options.lang or "en", optimize))

    def _choose_encoder(self, gold: list[Doc]) -> None:
        builder, options, lang = self.builder, self.options, self.options.lang or "en"
        if options.optimize == "efficiency":
            builder.set_encoder(self._encoder_name("efficiency"))
            if gold and not options.encoder and not builder.on_gpu:
                builder.reasons.append(f"There is also --optimize accuracy: {_TRADE}.")
        elif options.trains_teacher:  # which gets the base encoder, or that of --encoder
            builder.set_encoder(default_encoder("cpu", lang, "efficiency"))
        else:
            name, why = (options.encoder, []) if options.encoder else accurate_encoder(gold, lang)
            builder.reasons += why
            builder.set_encoder(str(name))
            builder.fit_context(gold)
            builder.reasons.append(
                f"--optimize accuracy: {_TRADE}, in training and in use. With --raw it would teach "
                "the small one, which then keeps most of the gain."
            )

    def _fit_terms(self, gold: list[Doc]) -> None:
        options, builder = self.options, self.builder
        path: Any = options.terms
        if not isinstance(path, Path):
            path = terms_file(path, options.term_columns, self._files.make_folder())
        component = options.source[1].name if options.source else "shact_spans"
        settings, reasons = fit_terms(
            path, options.encoding, gold, builder.spans_key, component, options.term_columns
        )
        builder.set(settings)
        if path is not options.terms:  # a file of ours, which may be a temporary one
            reasons = [reason.replace(str(path), "The term list") for reason in reasons]
        builder.reasons += reasons

    def _distill(self, gold: list[Doc], dev: list[Doc]) -> Distilled:
        builder, options, files = self.builder, self.options, self._files
        # The run's own folder may lie among the texts, and so may that of the config's data.
        folders = [x.resolve() for x in options.paths() if x.is_dir()]
        is_among = any(folder in files.config.parent.resolve().parents for folder in folders)
        ours, teacher_key = files.config.parent if is_among else files.folder, options.teacher_key
        teacher: Teacher
        if options.teacher_has_texts:
            teacher, renaming = labelled_texts(options, ours), None  # as it is read
            texts, notes = unlabelled_texts(teacher.texts, [*gold, *dev])
            teacher_key = teacher.key
            if not teacher.log.is_complete:
                lines = ["In the teacher's labels:", *teacher.log.describe(verbose=False)]
                builder.warnings.append("\n".join(lines))
        else:
            texts, notes = unlabelled_texts(raw_texts(options, ours), [*gold, *dev])
            teacher = term_teacher(options) if options.terms_teach else self._pipeline(notes)
            renaming = None if options.trains_teacher else LabelChoice.parse(options.labels)
        distilled = distill(
            teacher,
            texts,
            gold,
            builder.spans_key,
            teacher_key=teacher_key,
            renaming=renaming,
            student_width=encoder_width(options.source[1])
            if options.source
            else builder.encoder_width,
        )
        builder.reasons += [*notes, *distilled.notes]
        return distilled

    def _pipeline(self, notes: list[str]) -> PipelineTeacher:
        options, files = self.options, self._files
        if options.teacher is not None:
            path = Path(str(options.teacher))
        else:
            notes.append(self._teacher_note(path := self._train_teacher()))
        self.builder.set_path("teacher", path)
        cache = files.make_folder() / ".cache" if files.is_kept else None
        return PipelineTeacher(load_any_pipeline(str(path), gpu_id=options.gpu_id), cache)

    def _train_teacher(self) -> Path:
        """One that was trained from the same options and data is kept, or resumed."""
        options, folder = replace(self.options, raw=None), self._files.make_folder()
        stamp = stamp_of(options, folder / "teacher")
        if stamp.can_resume:
            resume_run(stamp.folder, options.gpu_id, *self.streams)
        elif not stamp.is_finished:
            config, is_kept = folder / "teacher.cfg", self._files.is_kept
            files = ConfigFiles.beside(config, is_taught=False, is_kept=is_kept)
            plan = make_plan(options, files, self.streams, force=True)
            print("Training the teacher first.", file=self.streams[0], flush=True)
            plan.run(files, stamp, options.gpu_id, self.streams)
        return stamp.folder / "model-best"

    def _teacher_note(self, path: Path) -> str:
        place = f" in '{path}'" if self._files.is_kept else ""
        if self.options.optimize != "accuracy":
            return f"Self-training: a first model with the list was trained{place}."
        return (
            f"--optimize accuracy with --raw: a model on a base encoder was trained{place}. It "
            "teaches the small one, which keeps most of its gain, and is five times as fast."
        )

    def _add_taught(
        self, taught: list[Doc], gold: list[Doc], dev: list[Doc]
    ) -> tuple[list[Doc], list[Doc]]:
        """RETURNS the teacher's Docs to train on, and the dev set."""
        if taught and not gold and not dev:
            share = min(self.options.dev_share, _MAX_TAUGHT_DEV_DOCS / len(taught))
            taught, dev = split_train_dev(taught, share)
            self.builder.set_path("dev", self._files.add("dev", dev))
            self.builder.reasons.append(
                f"With no gold, {len(dev):,} of those texts are the dev set. Its scores say how "
                "well the model copies the teacher, and not how often it is right."
            )
        if taught:
            self.builder.set_path("taught" if gold else "train", self._files.add("train", taught))
        return taught, dev


def _name(data: GoldData | None, side: str) -> str:
    return f"'{data}'" if isinstance(data, Path) else f"the {side} data"
