"""`spacy shact apply`."""

from collections import Counter
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from tqdm import tqdm
from typer import Option

from ..batching.protocol import PRECISIONS
from ..bulk.inputs import Source, import_parquet
from ..bulk.job import SUFFIXES, Job, Outcome, Shard
from ..bulk.local_engine import run_in_processes
from ..bulk.output_dir import claimed_folder, gather_errors, gather_left_out
from ..bulk.ray_engine import import_ray, run_on_ray
from ..bulk.worker import Worker
from ..errors import ShactError, check_choice
from .options import Encoding, GpuId, IdKey, Pipeline, Precision, SpansKey, TextKey, Texts
from .terminal import escaped

BAD_ROWS_STATUS = 3
_MAX_FAILURES_RUNNING = 5  # a full disk fails every shard, each after all of its work


def apply(
    model: Pipeline,
    source: Texts,
    output: Annotated[Path, Option("--output", "-o", help="The folder for the results")],
    engine: Annotated[str, Option(help="local or ray")] = "local",
    output_format: Annotated[str, Option("--format", help=", ".join(SUFFIXES))] = "jsonl",
    text_key: TextKey = "text",
    id_key: IdKey = None,
    n_process: Annotated[
        int | None, Option("--n-process", "-n", min=1, help="Processes, or Ray actors")
    ] = None,
    gpu_id: GpuId = -1,
    address: Annotated[str | None, Option(help="A Ray cluster; else a local Ray starts")] = None,
    precision: Precision = None,
    shard_size: Annotated[int, Option(min=1, help="The most documents in a shard")] = 1000,
    spans_key: SpansKey = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Annotate a collection. If the run is interrupted, the same command goes on with it."""
    check_choice("--engine", engine, ["local", "ray"])
    check_choice("--format", output_format, list(SUFFIXES))
    check_choice("--precision", precision or "fp32", PRECISIONS)
    if address is not None and engine != "ray":
        raise ShactError("--address names a Ray cluster. Pass --engine ray with it.")
    texts = Source.of(source, text_key, id_key, encoding)
    if engine == "ray":
        import_ray(address)
    if output_format == "parquet":
        import_parquet()
    model = str(Path(model).resolve()) if Path(model).is_dir() else model
    job = Job(model, texts, output.resolve(), output_format, spans_key, precision, shard_size)

    files, others = texts.find_files(job.output)
    if others:
        print(f"Not read: {len(others):,} files of other kinds, such as {escaped(others[0])}")
    is_single = engine == "local" and (n_process or 1) == 1
    # Loaded in any case, so that a wrong pipeline is refused before the folder is claimed.
    # A cluster's head may have no GPU, and then cannot try a GPU precision.
    trial = job if is_single or gpu_id < 0 else replace(job, precision="fp32")
    worker = Worker(trial, gpu_id if is_single else -1)

    with claimed_folder(job, files) as shards:
        left = [shard for shard in shards if not job.is_done(shard.number)]
        n_before = len(_written(job, shards))
        if is_single or not left:
            outcomes = (outcome for outcome in map(worker.run, left))
        elif engine == "local":
            outcomes = run_in_processes(job, left, n_process or 1, gpu_id)
        else:
            outcomes = run_on_ray(job, left, n_process, gpu_id >= 0, address)
        del worker
        try:
            failures = _follow(outcomes, shards, left)
        finally:
            written = _written(job, shards)
            errors = gather_errors(job, written)
        for reason, count in gather_left_out(job, written).items():
            print(f"Note: {count:,} x {escaped(reason)}")
    for file in files:
        file.check_unchanged()
    if failures or len(written) < len(shards):
        raise OSError(_unfinished(shards, written, failures))
    print(f"{len(shards):,} shards in {escaped(output)}; {n_before:,} were there already.")
    _report_errors(errors, output / "errors.jsonl")


def _written(job: Job, shards: list[Shard]) -> list[int]:
    return [shard.number for shard in shards if job.result_file(shard.number).exists()]


def _follow(
    outcomes: Generator[Outcome, None, None], shards: list[Shard], left: list[Shard]
) -> list[Outcome]:
    """Show the progress. RETURNS the outcomes of the shards that failed."""
    n_rows, n_left = (sum(shard.n_rows for shard in part) for part in (shards, left))
    failures, n_running = [], 0
    progress = tqdm(total=n_rows, initial=n_rows - n_left, unit="doc", smoothing=0)
    with closing(outcomes), progress:
        for outcome in outcomes:
            if outcome.failure is None:
                progress.update(shards[outcome.shard].n_rows)
                n_running = 0
                continue
            failures.append(outcome)
            progress.write(escaped(f"Failed: {shards[outcome.shard]}. {outcome.failure}"))
            if (n_running := n_running + 1) == _MAX_FAILURES_RUNNING:
                break
    return failures


def _unfinished(shards: list[Shard], written: list[int], failures: list[Outcome]) -> str:
    cause = "A shard was deleted during the run."
    if failures:
        cause = (
            f"{len(failures):,} failed, first {shards[failures[0].shard]}: {failures[0].failure}"
        )
    return (
        f"The run is not finished: {len(written):,} of {len(shards):,} shards are written. "
        f"{cause.rstrip('.')}. The same command goes on with it."
    )


def _report_errors(errors: Counter[str], path: Path) -> None:
    lines = []
    if n_bad := errors["row"] + errors["pipeline"]:
        lines.append(f"{n_bad:,} bad rows: see {escaped(path)}")
    if errors["pipeline"]:
        lines.append(f"The pipeline failed on {errors['pipeline']:,} of them. A rerun tries again.")
    for line in lines:
        typer.secho(line, fg="yellow", err=True)
    if errors["machine"]:
        raise OSError(
            f"The run is not finished: {errors['machine']:,} rows met a fault of the machine, such "
            f"as a lack of memory. See {path}. The same command tries them again."
        )
    if errors:
        raise typer.Exit(BAD_ROWS_STATUS)
