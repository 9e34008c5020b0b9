"""The output folder of `apply`: whose it is, and which run it holds."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from tqdm import tqdm

from ..atomic import discard, discard_drafts, replacing
from ..errors import ShactError
from ..formats.base.input_file import visible_files
from ..outputs import Output, check_outputs
from .inputs import Collection
from .job import STATE, Job, Shard, stage_shards
from .replacements import check_table

# Raise this when the same input would give other shards or other fields.
_FORMAT_VERSION = 3
_MANIFEST = Path(STATE, "run.json")
_CURE = "Choose another folder, or delete this one."


def check_folder(job: Job, collection: Collection) -> None:
    def is_ours(path: Path) -> bool:
        return path.is_dir() and (_manifest(job).exists() or not visible_files(path))

    inputs = [collection.path] if isinstance(collection.path, Path) else []
    check_outputs([Output("--output", job.output, is_ours)], inputs)
    if job.replacements is not None:
        _check_same_run(job, {"--replacements": str(job.replacements)})
        if inputs and job.replacements.is_relative_to(inputs[0].resolve()):
            raise ShactError("--replacements would be read as input. Name a file elsewhere.")
        check_table(job.replacements, job.output, inputs, is_resumed=_manifest(job).exists())


@contextmanager
def claimed_folder(job: Job, collection: Collection, model: str) -> Iterator[list[Shard]]:
    """Start or resume a run, and yield its shards. Refuse the folder of any other run.

    model: the pipeline's fingerprint.
    """
    with _locked(job):
        facts = _facts(job, collection, model)
        _check_same_run(job, facts)  # before the input is read, which can take minutes
        for folder in (job.output, job.state):
            discard_drafts(folder)
        discard(job.staging)
        try:
            rows = tqdm(collection.rows(), "Reading", unit="doc", delay=2, leave=False)
            shards, facts["input"] = stage_shards(job, rows)
            _check_same_run(job, facts)
            # Only now, so that input that is refused can be corrected and run again.
            with replacing(_manifest(job)) as draft:
                draft.write_text(json.dumps(facts, indent=1))
            discard(job.output / "errors.jsonl")  # it is about to be out of date
            yield shards
        finally:
            with suppress(OSError):
                discard(job.staging)


def input_keys(output: Path) -> tuple[str, str | None] | None:
    """RETURNS the --text-key and --id-key of the run that wrote this folder, or this shard."""
    for folder in (output, output.parent):
        with suppress(OSError, ValueError, KeyError):
            facts = json.loads((folder / _MANIFEST).read_bytes())
            return facts["--text-key"], facts["--id-key"]
    return None


def _manifest(job: Job) -> Path:
    return job.output / _MANIFEST


@contextmanager
def _locked(job: Job) -> Iterator[None]:
    """The system frees the lock when its process dies, so a killed run leaves none behind."""
    job.state.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(job.state / "lock").acquire(timeout=0)
    except Timeout:
        raise ShactError(
            f"Another run is writing to '{job.output}'. Wait for it to end, or choose another "
            "folder."
        ) from None
    with lock:
        yield


def _facts(job: Job, collection: Collection, model: str) -> dict[str, Any]:
    return {
        "version of spacy-shact": _FORMAT_VERSION,
        "model": model,
        "--format": job.output_format,
        "--text-key": collection.text_key,
        "--id-key": collection.id_key,
        "--keep": list(collection.keep),
        "--spans-key": job.spans_key,
        "--precision": job.precision,
        "--shard-size": job.shard_size,
        "--threshold": job.threshold,
        "--labels": job.labels and list(job.labels),
        "--replacements": job.replacements and str(job.replacements),
    }


def _check_same_run(job: Job, facts: dict[str, Any]) -> None:
    if not _manifest(job).exists():
        return
    try:
        earlier = json.loads(_manifest(job).read_bytes())
    except ValueError:
        raise ShactError(f"'{_manifest(job)}' is damaged. {_CURE}") from None
    if changed := [name for name, value in facts.items() if earlier.get(name) != value]:
        raise ShactError(
            f"'{job.output}' holds the results of a run with another {changed[0]}. {_CURE}"
        )
