"""One run of `apply`, from the input to the count of what its results lack."""

from collections import Counter
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field, replace

from tqdm import tqdm

from ..atomic import replacing
from ..formats.records.json_reader import write_records
from .inputs import Collection
from .job import Job, Outcome, Shard
from .local_engine import run_in_processes
from .output_dir import check_folder, claimed_folder
from .ray_engine import import_ray, run_on_ray
from .worker import Worker

_MAX_FAILURES_IN_A_ROW = 5  # a full disk fails every shard, each after all of its work


@dataclass(frozen=True)
class Engine:
    uses_ray: bool
    n_process: int | None
    gpu_id: int
    address: str | None


@dataclass
class Summary:
    n_shards: int
    n_before: int  # that earlier runs had written
    n_written: int = 0  # by all runs
    failures: list[str] = field(default_factory=list)  # of shards
    errors: Counter[str] = field(default_factory=Counter)  # of rows, by whose fault
    left_out: Counter[str] = field(default_factory=Counter)  # by the format, for each reason


def run_job(
    job: Job, collection: Collection, engine: Engine, on_failure: Callable[[str], None]
) -> Summary:
    """Do the shards that are not done. on_failure: is told at once of each that fails."""
    check_folder(job, collection)
    if engine.uses_ray:
        import_ray(engine.address)
    is_single = not engine.uses_ray and (engine.n_process or 1) == 1
    # Loaded in any case, so that a wrong pipeline is refused before the folder is claimed.
    # A cluster's head may have no GPU, and then cannot try a GPU precision.
    trial = job if is_single or engine.gpu_id < 0 else replace(job, precision="fp32")
    worker = Worker(trial, engine.gpu_id if is_single else -1)

    with claimed_folder(job, collection) as shards:
        summary = Summary(len(shards), sum(job.result_file(s.number).exists() for s in shards))
        left = [shard for shard in shards if not job.is_done(shard.number)]
        if is_single or not left:
            outcomes = (outcome for outcome in map(worker.run, left))
        elif engine.uses_ray:
            outcomes = run_on_ray(job, left, engine.n_process, engine.gpu_id >= 0, engine.address)
        else:
            outcomes = run_in_processes(job, left, engine.n_process or 1, engine.gpu_id)
        del worker
        try:
            for failure in _follow(outcomes, shards, left):
                summary.failures.append(failure)
                on_failure(failure)
        finally:
            _gather_reports(job, summary)
    collection.check_unchanged()
    return summary


def _follow(
    outcomes: Generator[Outcome, None, None], shards: list[Shard], left: list[Shard]
) -> Generator[str, None, None]:
    """Show the progress, and yield the failures."""
    n_rows, n_left = (sum(shard.n_rows for shard in part) for part in (shards, left))
    progress = tqdm(total=n_rows, initial=n_rows - n_left, unit="doc", smoothing=0)
    n_in_a_row = 0
    with closing(outcomes), progress:
        for outcome in outcomes:
            if outcome.failure is None:
                progress.update(shards[outcome.shard].n_rows)
                n_in_a_row = 0
                continue
            yield f"{shards[outcome.shard]}. {outcome.failure}"
            if (n_in_a_row := n_in_a_row + 1) == _MAX_FAILURES_IN_A_ROW:
                break


def _gather_reports(job: Job, summary: Summary) -> None:
    """Write errors.jsonl if a shard lacks a row."""

    def reports() -> filter:
        return filter(None, map(job.read_report, range(summary.n_shards)))

    for report in reports():
        summary.n_written += 1
        summary.errors.update(error["fault_of"] for error in report.errors)
        summary.left_out.update(report.left_out)
    if summary.errors:
        with replacing(job.output / "errors.jsonl") as draft:
            write_records(draft, (error for report in reports() for error in report.errors))
