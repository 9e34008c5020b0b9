"""The Python functions. Each command is flags and printing over the same code.

A function's keywords are the fields of its command's options. It sorts them into those
dataclasses, and goes on as the command does.
"""

import sys
from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from inspect import Parameter, signature
from io import StringIO
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from .active_learning.suggest import suggest
from .atomic import replacing
from .autoconfig.corpus_stats import CorpusStats
from .autoconfig.init import Streams
from .autoconfig.options import GoldData, InitOptions, ModelOptions
from .autoconfig.train import REPORT, Trained, files_of_run, trained
from .bulk.apply import apply
from .convert.read import Conversion, Data, read, to_docs
from .errors import ShactError
from .evaluation.run import EvaluateOptions, Evaluation, load_named, own_key, read_references
from .formats.base.input_file import visible_files
from .formats.base.options import ReadOptions
from .learning_curve.cross_validate import CrossValidation, CurveOptions
from .outputs import Output, check_outputs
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
F = TypeVar("F", bound=Callable)


def __getattr__(name: str) -> Any:
    if name != "export":
        raise AttributeError(name)
    from .exporting.pipeline import export  # only now, as torch's exporter is slow to import

    return export


def _keywords_of(*classes: type) -> Callable[[F], F]:
    """Show editors and help() the classes' fields in place of a function's `**keywords`."""

    def decorate(function: Any) -> Any:
        own = signature(function)
        parameters = {n: p for n, p in own.parameters.items() if p.kind != Parameter.VAR_KEYWORD}
        for options in classes:
            for name in _flag_names(options):
                parameters.setdefault(name, signature(options).parameters[name])
        function.__signature__ = own.replace(parameters=list(parameters.values()))
        return function

    return decorate


def _flag_names(options: type) -> list[str]:
    return [field.name for field in fields(options) if "help" in field.metadata]


def _sorted_into(keywords: dict[str, Any], *classes: type) -> list[Any]:
    """Each class gets all the keywords that it has. None leaves it its default."""
    if unknown := keywords.keys() - set(chain(*map(_flag_names, classes))):
        raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
    given = {name: value for name, value in keywords.items() if value is not None}
    return [cls(**{n: given[n] for n in _flag_names(cls) if n in given}) for cls in classes]


def read_gold(
    data: Data,
    reading: ReadOptions,
    on_read: Callable[[Conversion], None],
    *,
    spans_key: str | None,
    output: Path | None = None,
) -> GoldData:
    """Docs and .spacy files are taken as they are, unless a flag asks for a change.

    on_read: is shown any other data, once that is read.
    spans_key: where its gold is to be; None for where Docs have it, or else the default.
    output: the folder of a run, whose files are no input even if they lie in one.
    """
    if isinstance(data, Doc):
        data = [data]
    elif hasattr(data, "__next__"):
        data = list(data)  # type: ignore[arg-type]
    only_raw_text = {name: getattr(reading, name) for name in ("lang", "encoding", "text_key")}
    plain = ReadOptions(**only_raw_text, spans_key=reading.spans_key, verbose=reading.verbose)
    if reading == plain and (ready := _as_gold(data)) is not None:
        return ready
    ignored = {path.resolve() for path in files_of_run(output)} if output else set()
    reading = replace(reading, spans_key=spans_key or reading.spans_key)
    conversion = to_docs(data, reading, ignored=ignored, keeps_key=spans_key is None)
    on_read(conversion)
    return conversion.docs


def _paths_in(data: Any) -> list[Path]:
    items = data if isinstance(data, list | tuple) else [data]
    return [Path(item) for item in items if isinstance(item, str | PathLike)]


def _as_gold(data: Any) -> GoldData | None:
    is_list = isinstance(data, list | tuple)
    if is_list and data and all(isinstance(item, Doc) for item in data):
        return [doc for doc in data if len(doc)]
    if len(paths := _paths_in(data)) != 1 or (is_list and len(data) > 1):
        return None
    files = visible_files(paths[0]) if paths[0].is_dir() else paths
    return paths[0] if {file.suffix for file in files} == {".spacy"} else None


def _streams(verbose: bool) -> Streams:
    return (sys.stdout, sys.stderr) if verbose else (StringIO(), StringIO())


def _tell_skipped(verbose: bool) -> Callable[[Conversion], None]:
    """With the rest of what is printed, or else as a warning."""
    if verbose:
        return lambda conversion: print(*conversion.log.describe(False), sep="\n")
    return Conversion.warn


@_keywords_of(InitOptions, ReadOptions)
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

    data: whatever `read` takes. A teacher can do without.
    dev: the same, to score on. If it is left out, a tenth of `data` is held out.
    output: a folder for model-best, model-last, the config, the checkpoints and the report. The
        same call resumes a run that was killed there, or returns the model that it finished.
    overrides: settings by dotted path, such as {"training.max_steps": 100}.
    force: replace the model or the unfinished run that `output` holds.
    verbose: whether to print the choices that were made, the progress and the scores.
    RETURNS the trained pipeline. The other keywords are the command's flags.
    """
    options, reading = _sorted_into(keywords, InitOptions, ReadOptions)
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
    on_read: Callable[[Conversion], None],
    output: Path | None,
) -> None:
    """Set `options.train` and `options.dev`."""
    if data is None and options.teacher is None:
        raise ShactError("There is nothing to learn from. Pass annotated data, or a teacher.")
    if output is not None:
        check_outputs([Output("The report", output / REPORT, is_report_page)])
    key = options.spans_key
    if options.source is not None:
        nlp, pipe = options.source
        key, reading = pipe.spans_key, replace(reading, lang=str(nlp.lang))
    if data is not None:
        options.train = read_gold(data, reading, on_read, spans_key=key, output=output)
    if dev is not None:
        options.dev = read_gold(dev, reading, on_read, spans_key=key, output=output)
    if options.source is None:
        options.lang = options.lang or _language_of(options.train)


def _language_of(gold: GoldData | None) -> str | None:
    return gold[0].lang_ if isinstance(gold, list) and gold[0].lang_ not in ("", "xx") else None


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


@_keywords_of(EvaluateOptions, ReadOptions)
def evaluate(nlp: Language | StrPath, docs: Data, **keywords: Any) -> Report:
    """Score a pipeline, and give each error its cause. Neither it nor the data is changed.

    nlp: any pipeline that writes spans or `doc.ents`, or its folder or package name.
    docs: the gold: whatever `read` takes.
    RETURNS a report, whose `scores` is a dict. The keywords are the command's flags.
    """
    options, reading = _sorted_into(keywords, EvaluateOptions, ReadOptions)
    return evaluate_with(nlp, docs, options, reading, lambda read: read.warn(reading.verbose))


def evaluate_with(
    pipeline: Language | StrPath,
    data: Data,
    options: EvaluateOptions,
    reading: ReadOptions,
    on_read: Callable[[Conversion], None],
) -> Report:
    nlp, name = load_named(pipeline, "A", options.gpu_id)

    def note_key(conversion: Conversion) -> None:
        nonlocal options
        options = replace(options, gold_key=options.gold_key or conversion.spans_key)
        on_read(conversion)

    reading = replace(reading, lang=str(nlp.lang))
    gold = read_gold(data, reading, note_key, spans_key=options.gold_key)
    names = ", ".join(path.name for path in _paths_in(data)[:3])
    return Report.of(Evaluation.of(nlp, name, gold, options), names)


@_keywords_of(CurveOptions, ModelOptions, ReadOptions)
def train_curve(
    data: Data, *, overrides: Mapping[str, Any] | None = None, verbose: bool = True, **keywords: Any
) -> LearningCurve:
    """Cross-validate at several sizes of a corpus, as `spacy shact train-curve` does.

    data: all that is annotated: whatever `read` takes.
    overrides: settings by dotted path, such as {"training.max_steps": 100}.
    verbose: whether to print how long it will take, and each model's score.
    RETURNS a curve, whose `scores` is a dict. The other keywords are the command's flags.
    """
    curve, options, reading = _sorted_into(keywords, CurveOptions, ModelOptions, ReadOptions)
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
    on_read: Callable[[Conversion], None],
) -> CrossValidation:
    gold = read_gold(data, reading, on_read, spans_key=options.spans_key)
    return CrossValidation(gold, curve, replace(options, lang=options.lang or _language_of(gold)))
