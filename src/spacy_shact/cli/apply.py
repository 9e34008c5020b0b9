"""`spacy shact apply`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from tqdm import tqdm
from typer import Option

from ..bulk.inputs import Collection
from ..bulk.job import Job
from ..bulk.run import Engine, Summary, run_job
from ..bulk.shard_writer import SUFFIXES
from ..errors import ShactError
from ..formats.base.options import split_names
from .console import escaped
from .options import Encoding, GpuId, IdKey, Pipeline, Precision, SpansKey, TextKey, Texts

BAD_ROWS_STATUS = 3
if TYPE_CHECKING:
    Format = str
else:
    Format = Literal[*SUFFIXES]
Keep = Annotated[
    str | None,
    Option(metavar="FIELD,...", help="Fields or columns of the input to carry into the output"),
]


def apply(
    model: Pipeline,
    source: Texts,
    output: Annotated[Path, Option("--output", "-o", help="The folder for the results")],
    engine: Annotated[
        Literal["local", "ray"], Option(help="One machine, or Ray Data (needs the 'ray' extra)")
    ] = "local",
    output_format: Annotated[
        Format, Option("--format", help="csv has a row for each mention, jsonl for each document")
    ] = "jsonl",
    text_key: TextKey = "text",
    id_key: IdKey = None,
    keep: Keep = None,
    n_process: Annotated[
        int | None,
        Option(
            "--n-process",
            "-n",
            min=1,
            help="Processes, by default 1; or Ray actors, by default one for each CPU or GPU",
        ),
    ] = None,
    gpu_id: GpuId = -1,
    address: Annotated[str | None, Option(help="A Ray cluster; else a local Ray starts")] = None,
    precision: Precision = None,
    shard_size: Annotated[
        int, Option(min=1, help="The most documents in a shard, which also ends at 2 MiB of text")
    ] = 1000,
    spans_key: SpansKey = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Annotate a collection. If the run is interrupted, the same command resumes it."""
    if address is not None and engine != "ray":
        raise ShactError("--address names a Ray cluster. Pass --engine ray with it.")
    model = str(Path(model).resolve()) if Path(model).is_dir() else model
    job = Job(model, output.resolve(), output_format, spans_key, precision, shard_size)
    collection = Collection(source, text_key, id_key, split_names(keep), encoding, job.output)
    summary = run_job(
        job,
        collection,
        Engine(engine == "ray", n_process, gpu_id, address),
        on_failure=lambda failure: tqdm.write(escaped(f"Failed: {failure}")),
    )
    print_notes(collection.not_read, summary.left_out)
    _check_finished(summary)
    n_shards, n_before = summary.n_shards, summary.n_before
    print(f"{n_shards:,} shards in {escaped(output)}; {n_before:,} were there already.")
    _report_errors(summary.errors, output / "errors.jsonl")


def print_notes(not_read: list[str], left_out: Counter[str]) -> None:
    if not_read:
        files = f"{len(not_read):,} files of no known format, such as {escaped(not_read[0])}"
        print(f"Not read: {files}. Name one as the input to see why.")
    for reason, count in left_out.items():
        print(f"Note: {count:,} x {escaped(reason)}")


def _check_finished(summary: Summary) -> None:
    if failures := summary.failures:
        cause = f"{len(failures):,} failed, first {failures[0].rstrip('.')}"
    elif summary.n_written < summary.n_shards:
        cause = "A shard was deleted during the run"
    else:
        return
    raise OSError(
        f"The run is not finished: {summary.n_written:,} of {summary.n_shards:,} shards are "
        f"written. {cause}. The same command resumes it."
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
