"""`apply`: one run, from the input to the count of what its results lack."""

import hashlib
import os
import warnings
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, get_args

from spacy.language import Language
from spacy.tokens import Doc
from thinc.api import get_current_ops, set_current_ops
from tqdm.auto import tqdm

from ..atomic import replacing
from ..batching.protocol import Precision
from ..errors import ShactError, check_choice, check_range
from ..fingerprint import fingerprint
from ..formats.base.options import split_names
from ..formats.records.json_reader import write_records
from ..formats.tools.label_studio_config import FILE_NAME, Vocabulary, labeling_config
from ..pipeline.load import files_of
from ..postprocess.redaction import parse_labels
from .inputs import Collection
from .job import Job, Outcome, Shard
from .local_engine import check_gpus, run_in_processes
from .output_dir import check_folder, claimed_folder
from .ray_engine import run_on_ray
from .replacements import gather_parts
from .shard_writer import SUFFIXES
from .worker import Worker, load

EngineName = Literal["local", "ray"]
StrPath = str | os.PathLike[str]
Texts = StrPath | Iterable[str | Doc | Mapping[str, Any]]  # or a DataFrame, or a Dataset
_MAX_FAILURES_IN_A_ROW = 5  # a full disk fails every shard, each after all of its work


@dataclass
class ApplySummary:
    """What the output holds, from this run and from those that it resumed."""

    files: list[Path] = field(default_factory=list)  # the shards, in order; for brat, folders
    n_before: int = 0  # of those, how many earlier runs had written
    errors: Counter[str] = field(default_factory=Counter)  # rows of errors.jsonl, by `fault_of`
    left_out: Counter[str] = field(default_factory=Counter)  # by the format, for each reason


def apply(
    model: Language | StrPath,
    texts: Texts,
    output: StrPath,
    *,
    format: str = "jsonl",
    threshold: float | None = None,
    labels: str | Iterable[str] | None = None,
    replacements: StrPath | None = None,
    text_key: str = "text",
    id_key: str | None = None,
    keep: str | Iterable[str] | None = None,
    engine: EngineName = "local",
    n_process: int | None = None,
    gpu_id: int | str | Iterable[int] = -1,
    address: str | None = None,
    precision: Precision | None = None,
    shard_size: int = 1000,
    spans_key: str | None = None,
    encoding: str = "utf-8",
    on_note: Callable[[str], None] | None = None,
) -> ApplySummary:
    """Annotate a collection into a folder of shards, as `spacy shact apply` does.

    The same call resumes a run that was interrupted. One that cannot finish raises `OSError`.

    model: a loaded pipeline, or the path or package name of one. Any will do that writes a span
        group or `doc.ents`.
    texts: strings, Docs, records, a DataFrame or a Dataset, or the path of a file or a folder.
    gpu_id: one or several. Unless `n_process` says otherwise, each gets one process.
    on_note: is told of bad rows, of shards that fail, and of what was not read or not written.
        By default each is a `UserWarning`. The other keywords are the command's flags.
    """
    check_choice("format", format, list(SUFFIXES))
    check_range("shard_size", shard_size, 1)
    tell = on_note or _warn
    workers = _Workers(engine, n_process, parse_gpu_ids(gpu_id), address)
    job = Job(_location(model), Path(output).resolve(), format, spans_key, precision, shard_size)
    job = _with_choices(job, threshold, labels, replacements)
    collection = Collection(
        as_source(texts), text_key, id_key, split_names(keep), encoding, job.output
    )
    check_folder(job, collection)

    with _same_device_afterwards():
        # Loaded in any case, so that a wrong pipeline is refused before the folder is claimed.
        worker = Worker(job, workers.own_pipeline(job, model))
        with claimed_folder(job, collection, _fingerprint(job, model)) as shards:
            n_before = sum(job.result_file(shard.number).exists() for shard in shards)
            left = [shard for shard in shards if not job.is_done(shard.number)]
            vocabulary = worker.annotator.vocabulary()
            outcomes = workers.run(job, left, worker)
            del worker  # whose memory is freed if other processes do the work
            try:
                failures = _follow(outcomes, shards, left, tell)
            finally:
                summary = _gather_reports(job, shards, n_before)
            _write_companions(job, summary, None if failures else vocabulary)
    collection.check_unchanged()

    for note in describe_losses(collection.not_read, summary.left_out):
        tell(note)
    _check_shards(summary, len(shards), failures)
    _check_rows(summary.errors, Path(output, "errors.jsonl"), tell)
    return summary


def _with_choices(
    job: Job, threshold: float | None, labels: str | Iterable[str] | None, table: StrPath | None
) -> Job:
    if threshold is not None:
        check_range("threshold", threshold, 0, 1)
    if not job.is_secret and (labels is not None or table is not None):
        raise ShactError("--labels and --replacements go with --format redacted. Pass that too.")
    return replace(
        job,
        threshold=threshold,
        labels=None if labels is None else tuple(sorted(parse_labels(labels))),
        replacements=None if table is None else Path(table).resolve(),
    )


def _write_companions(job: Job, summary: ApplySummary, vocabulary: Vocabulary | None) -> None:
    """The files that go with all shards together. vocabulary: None if some shards are missing."""
    if job.replacements is not None:
        gather_parts(job.replacements)
    path = job.output / FILE_NAME  # which stays, as a user may have edited it
    if job.output_format == "label-studio" and vocabulary and not path.exists():
        with replacing(path) as draft:
            draft.write_text(labeling_config(vocabulary, summary.files), "utf-8")


def as_source(texts: Texts) -> Any:
    """RETURNS what a `Collection` takes. A lone string is a path."""
    return Path(texts) if isinstance(texts, str | os.PathLike) else texts


def parse_gpu_ids(given: int | str | Iterable[int]) -> tuple[int, ...]:
    """RETURNS none for the CPU."""
    names = split_names(str(given) if isinstance(given, int) else given)
    if names == ["-1"]:
        return ()
    if not names or not all(name.isascii() and name.isdigit() for name in names):
        raise ShactError(f"--gpu-id is {given!r}. Pass -1 for the CPU, or ids such as 0 or 0,1.")
    return tuple(dict.fromkeys(map(int, names)))


def _warn(note: str) -> None:
    warnings.warn(note, stacklevel=3)


@dataclass(frozen=True)
class _Workers:
    """Where the shards are annotated."""

    engine: EngineName
    n_process: int | None
    gpu_ids: tuple[int, ...]
    address: str | None

    def __post_init__(self) -> None:
        check_choice("engine", self.engine, get_args(EngineName))
        if self.n_process is not None:
            check_range("n_process", self.n_process, 1)
        if self.engine == "local" and self._n_local < len(self.gpu_ids):
            raise ShactError("--n-process is less than the GPUs of --gpu-id. Leave it out.")
        if self.address is not None and self.engine != "ray":
            raise ShactError("--address names a Ray cluster. Pass --engine ray with it.")
        if self.engine == "ray" and not find_spec("ray"):
            raise ShactError("--engine ray needs Ray. Install spacy-shact's 'ray' extra.")

    @property
    def _n_local(self) -> int:
        return self.n_process or len(self.gpu_ids) or 1

    @property
    def is_this_process(self) -> bool:
        return self.engine == "local" and self._n_local == 1

    def own_pipeline(self, job: Job, model: Language | StrPath) -> Language:
        if isinstance(model, Language):
            if not self.is_this_process or self.gpu_ids or job.precision:
                raise ShactError(
                    "A loaded pipeline runs as it is, in this process. For n_process, engine, "
                    "gpu_id or precision, pass the path that it is saved at."
                )
            return model
        if self.is_this_process or not self.gpu_ids:
            return load(job, max(self.gpu_ids, default=-1))
        if self.engine == "local":
            check_gpus(self.gpu_ids)
        return load(replace(job, precision="fp32"), -1)  # a cluster's head may have no GPU

    def run(self, job: Job, shards: list[Shard], own: Worker) -> Generator[Outcome, None, None]:
        if self.is_this_process or not shards:
            return (own.run(shard) for shard in shards)
        if self.engine == "ray":
            return run_on_ray(job, shards, self.n_process, bool(self.gpu_ids), self.address)
        return run_in_processes(job, shards, self._n_local, self.gpu_ids)


def _location(model: Language | StrPath) -> str:
    """A path is made absolute, as workers have other working directories."""
    if isinstance(model, Language):
        return ""
    if not isinstance(model, str | os.PathLike):
        raise ShactError(f"The model is {model!r:.40}. Pass a pipeline, or its path or name.")
    return str(Path(model).resolve() if Path(model).exists() else model)


def _fingerprint(job: Job, model: Language | StrPath) -> str:
    if isinstance(model, Language):  # whose vocab grows with every text that it reads
        return hashlib.sha256(model.to_bytes(exclude=["vocab"])).hexdigest()
    return fingerprint(files_of(job.model), ignore=job.output)


@contextmanager
def _same_device_afterwards() -> Iterator[None]:
    """Loading on a GPU makes it the device of every pipeline that is loaded later."""
    ops = get_current_ops()
    try:
        yield
    finally:
        if get_current_ops() is not ops:
            set_current_ops(ops)


def _follow(
    outcomes: Generator[Outcome, None, None],
    shards: list[Shard],
    left: list[Shard],
    tell: Callable[[str], None],
) -> list[str]:
    """Show the progress. RETURNS the failures, each of which is told at once."""
    n_rows, n_left = (sum(shard.n_rows for shard in part) for part in (shards, left))
    progress = tqdm(total=n_rows, initial=n_rows - n_left, unit="doc", smoothing=0, delay=1)
    failures, n_in_a_row = [], 0
    with closing(outcomes), progress:
        for outcome in outcomes:
            if outcome.failure is None:
                progress.update(shards[outcome.shard].n_rows)
                n_in_a_row = 0
                continue
            failures.append(f"{shards[outcome.shard]}. {outcome.failure}")
            tell(f"Failed: {failures[-1]}")
            if (n_in_a_row := n_in_a_row + 1) == _MAX_FAILURES_IN_A_ROW:
                break
    return failures


def _gather_reports(job: Job, shards: list[Shard], n_before: int) -> ApplySummary:
    """Write errors.jsonl if a shard lacks a row."""
    summary = ApplySummary(n_before=n_before)
    for shard in shards:
        if report := job.read_report(shard.number):
            summary.files.append(job.result_file(shard.number))
            summary.errors.update(error["fault_of"] for error in report.errors)
            summary.left_out.update(report.left_out)
    if summary.errors:  # read again, as millions of errors would fill the memory
        reports = filter(None, (job.read_report(shard.number) for shard in shards))
        with replacing(job.output / "errors.jsonl") as draft:
            write_records(draft, (error for report in reports for error in report.errors))
    return summary


def describe_losses(not_read: list[str], left_out: Counter[str]) -> Iterator[str]:
    if not_read:
        files = f"{len(not_read):,} files of no known format, such as {not_read[0]}"
        yield f"Not read: {files}. Name one as the input to see why."
    for reason, count in left_out.items():
        yield f"Note: {count:,} x {reason}"


def _check_shards(summary: ApplySummary, n_shards: int, failures: list[str]) -> None:
    if failures:
        cause = f"{len(failures):,} failed, first {failures[0].rstrip('.')}"
    elif len(summary.files) < n_shards:
        cause = "A shard was deleted during the run"
    else:
        return
    raise OSError(
        f"The run is not finished: {len(summary.files):,} of {n_shards:,} shards are written. "
        f"{cause}. The same command resumes it."
    )


def _check_rows(errors: Counter[str], path: Path, tell: Callable[[str], None]) -> None:
    if n_bad := errors["row"] + errors["pipeline"]:
        tell(f"{n_bad:,} bad rows: see {path}")
    if errors["pipeline"]:
        tell(f"The pipeline failed on {errors['pipeline']:,} of them. A rerun tries again.")
    if errors["machine"]:
        raise OSError(
            f"The run is not finished: {errors['machine']:,} rows met a fault of the machine, such "
            f"as a lack of memory. See {path}. The same command tries them again."
        )
