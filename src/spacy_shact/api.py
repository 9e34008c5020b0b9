"""The Python functions. Each command is flags and printing over the same code.

A function's keywords are the fields of its command's options. It sorts them into those
dataclasses, and goes on as the command does.
"""

import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from io import StringIO
from os import PathLike
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from .active_learning.suggest import suggest
from .atomic import replacing
from .autoconfig.corpora import GivenGold, OnRead, language_of, leave_in_ents
from .autoconfig.init import Streams
from .autoconfig.options import InitOptions, ModelOptions
from .autoconfig.train import REPORT, Trained, files_of_run, trained
from .bulk.apply import apply
from .convert.label_map import UNUSED_LABEL, LabelChoice
from .convert.read import Conversion, Data, read
from .errors import ShactError
from .evaluation.run import EvaluateOptions, Evaluation, load_named, own_key, read_references
from .flags import keywords_of, sorted_into
from .formats.base.options import ReadOptions
from .learning_curve.cross_validate import CrossValidation, CurveOptions
from .outputs import Output, check_outputs
from .quick_msgpack import quick_msgpack
from .training.corpus_stats import CorpusStats
from .viz.curve_plot import LearningCurve
from .viz.report import Report, is_report_page
from .viz.text_layout import printable

if TYPE_CHECKING:
    from .exporting.pipeline import export

__all__ = [
    "LearningCurve",
    "Report",
    "apply",
    "evaluate",
    "export",
    "read",
    "suggest",
    "train",
    "train_curve",
]

StrPath = str | PathLike[str]


def __getattr__(name: str) -> Any:
    if name != "export":
        raise AttributeError(name)
    from .exporting.pipeline import export  # only now, as torch's exporter is slow to import

    return export


def _streams(verbose: bool) -> Streams:
    return (sys.stdout, sys.stderr) if verbose else (StringIO(), StringIO())


def _tell_skipped(verbose: bool) -> OnRead:
    """With the rest of what is printed, or else as a warning."""
    if verbose:
        return lambda conversion: print(*conversion.log.describe(False), sep="\n")
    return Conversion.warn


@keywords_of(InitOptions, ReadOptions)
@quick_msgpack()
def train(
    data: Data | None = None,
    dev: Data | None = None,
    *,
    output: StrPath | None = None,
    overrides: Mapping[str, Any] | None = None,
    force: bool = False,
    verbose: bool = True,
    **keywords: Any,
) -> Language:
    """Read annotations, fit a config to them and train, as `spacy shact train` does.

    data: whatever `read` takes. A teacher can do without, and so can `terms` with `raw`.
    dev: the same, to score on. If it is left out, a tenth of `data` is held out.
    output: a folder for model-best, model-last, the config, the checkpoints and the report. The
        same call resumes a run that was killed there, or returns the model that it finished.
    overrides: settings by dotted path, such as {"training.max_steps": 100}.
    force: replace the model or the unfinished run that `output` holds.
    verbose: whether to print the choices that were made, the progress and the scores.
    RETURNS the trained pipeline. The other keywords are the command's flags.
    """
    options, reading = sorted_into(keywords, InitOptions, ReadOptions)
    options = replace(options, overrides=overrides)
    folder, streams = None if output is None else Path(output), _streams(verbose)
    read_corpora(data, dev, options, reading, _tell_skipped(verbose), folder)
    with trained(options, folder, streams, force=force) as run:
        if verbose or folder:
            report_on(run, options, folder, streams[0])
        return spacy.load(run.model)  # anew, as one that has read a text would save its words


def read_corpora(
    data: Data | None,
    dev: Data | None,
    options: InitOptions,
    reading: ReadOptions,
    on_read: OnRead,
    output: Path | None,
) -> None:
    """Set `options.train` and `options.dev`."""
    if data is None and options.teacher is None and (options.terms is None or options.raw is None):
        raise ShactError(
            "There is nothing to learn from. Pass annotated data, or a --teacher, or --terms with "
            "--raw."
        )
    if data is None:  # the flags can only be about the teacher's files
        options.teacher_reading = reading
    if options.teacher is not None or data is None:
        reading = replace(reading, labels=LabelChoice.parse(reading.labels).with_new_names())
        on_read = partial(_beside_teacher, on_read)
    if output is not None:
        check_outputs([Output("The report", output / REPORT, is_report_page)])
    key = options.spans_key
    if options.source is not None:
        nlp, pipe = options.source
        key, reading = pipe.spans_key, replace(reading, lang=str(nlp.lang))
    given = {
        side: GivenGold(x, reading) for side, x in [("train", data), ("dev", dev)] if x is not None
    }
    docs: dict[str, list[Doc]] = {}
    for side, gold in given.items():
        conversion = gold.read(key, on_read, files_of_run(output) if output else ())
        docs[side], key = conversion.docs, conversion.spans_key
    options.train, options.dev, options.spans_key = docs.get("train"), docs.get("dev"), key
    if options.source is None and key and "train" in docs:
        options.lang = options.lang or language_of(docs["train"])
        leave_in_ents([*given.values()], [doc for own in docs.values() for doc in own], key)


def _beside_teacher(on_read: OnRead, conversion: Conversion) -> None:
    """--labels names the teacher's labels, so it is no mistake that the gold lacks some."""
    conversion.log.notes.pop(UNUSED_LABEL, None)
    on_read(conversion)


def report_on(run: Trained, options: InitOptions, folder: Path | None, stdout: IO) -> None:
    """Print the dev scores, and write the whole report to the run's folder, if it has one."""
    nlp, name = load_named(run.model, "A", options.gpu_id)
    key = own_key(nlp, options.source[1].spans_key if options.source else None, "--spans-key")
    dev, corpus = run.dev, run.config["corpora"]["dev"]
    if options.source is not None:
        dev = _marking_own_labels(dev, read_references(options.train or []), str(key))
    settings = {setting: corpus[setting] for setting in ("gold_tokens", "gold_sentences")}
    evaluation = Evaluation.of(nlp, name, dev, EvaluateOptions(spans_key=key, **settings))
    report = Report.of(evaluation, "the dev set")
    print(f"\nScores on the dev set:\n{report.summary()}", file=stdout)
    if folder is not None:
        with replacing(folder / REPORT) as draft:
            draft.write_text(report.to_html(), "utf-8", "backslashreplace")
        print(printable(f"The pipeline is in {run.model}"), file=stdout)
        print(printable(f"The report on its errors is {folder / REPORT}"), file=stdout)


def _marking_own_labels(dev: list[Doc], others: list[Doc], spans_key: str) -> list[Doc]:
    """A fine-tuned model keeps the labels that its new gold never marks. Those are no errors."""
    labels = sorted(CorpusStats.of([*dev, *others], spans_key).labels)
    copies = [doc.copy() for doc in dev]
    for doc in copies:
        if spans_key in doc.spans:
            doc.spans[spans_key].attrs.setdefault("annotated_labels", labels)
    return copies


@keywords_of(EvaluateOptions, ReadOptions)
def evaluate(nlp: Language | StrPath, docs: Data, **keywords: Any) -> Report:
    """Score a pipeline, and give each error its cause. Neither it nor the data is changed.

    nlp: any pipeline that writes spans or `doc.ents`, or its folder or package name.
    docs: the gold: whatever `read` takes.
    RETURNS a report, whose `scores` is a dict. The keywords are the command's flags.
    """
    options, reading = sorted_into(keywords, EvaluateOptions, ReadOptions)
    return evaluate_with(nlp, docs, options, reading, lambda read: read.warn(reading.verbose))


def evaluate_with(
    pipeline: Language | StrPath,
    data: Data,
    options: EvaluateOptions,
    reading: ReadOptions,
    on_read: OnRead,
) -> Report:
    nlp, name = load_named(pipeline, "A", options.gpu_id)
    if reading.lang == ReadOptions.lang:
        reading = replace(reading, lang=str(nlp.lang))
    given = GivenGold(data, reading)
    # Docs are not converted, so that the scores equal those of `spacy evaluate`.
    if (gold := given.as_it_stands) is None:
        conversion = given.read(options.gold_key, on_read)
        gold, options = conversion.docs, replace(options, gold_key=conversion.spans_key)
    evaluation = Evaluation.of(nlp, name, gold, options)
    return Report.of(evaluation, ", ".join(path.name for path in given.paths[:3]))


@keywords_of(CurveOptions, ModelOptions, ReadOptions)
def train_curve(
    data: Data, *, overrides: Mapping[str, Any] | None = None, verbose: bool = True, **keywords: Any
) -> LearningCurve:
    """Cross-validate at several sizes of a corpus, as `spacy shact train-curve` does.

    data: all that is annotated: whatever `read` takes.
    overrides: settings by dotted path, such as {"training.max_steps": 100}.
    verbose: whether to print how long it will take, and each model's score.
    RETURNS a curve, whose `scores` is a dict. The other keywords are the command's flags.
    """
    curve, options, reading = sorted_into(keywords, CurveOptions, ModelOptions, ReadOptions)
    options, stdout = replace(options, overrides=overrides), _streams(verbose)[0]
    validation = plan_curve(data, curve, options, reading, _tell_skipped(verbose))
    if verbose:
        print(validation.describe(), flush=True)
    return LearningCurve(validation.run(stdout))


def plan_curve(
    data: Data,
    curve: CurveOptions,
    options: ModelOptions,
    reading: ReadOptions,
    on_read: OnRead,
) -> CrossValidation:
    given = GivenGold(data, reading)
    gold = given.read(options.spans_key, on_read)
    leave_in_ents([given], gold.docs, gold.spans_key)
    lang = options.lang or language_of(gold.docs)
    return CrossValidation(gold.docs, curve, replace(options, lang=lang, spans_key=gold.spans_key))
