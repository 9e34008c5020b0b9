"""The output folder: whose it is, and what its shards lack."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import spacy
import srsly
from filelock import FileLock, Timeout

from ..atomic import discard, discard_drafts, replacing
from ..errors import ShactError
from ..formats.base.input_file import visible_files
from .inputs import InputFile
from .job import Job, Shard
from .shard_reader import check_keys
from .sharding import plan_shards

# Raise this when the same input would be cut into other shards.
_FORMAT_VERSION = 1


@contextmanager
def claimed_folder(job: Job, files: list[InputFile]) -> Iterator[list[Shard]]:
    """Start or resume a run, and yield its shards. Refuse a folder that holds anything else."""
    manifest = job.state / "run.json"
    if not manifest.exists() and (job.output.is_file() or visible_files(job.output)):
        raise ShactError(f"'{job.output}' is not an empty folder. Choose a new or an empty one.")
    with _locked(job):
        facts, is_new = _facts(job, files), not manifest.exists()
        if not is_new:
            _check_same_run(job, manifest, facts)
        for folder in (job.output, job.state):
            discard_drafts(folder)
        try:
            shards = plan_shards(job.source, files, job.shard_size, job.slices, job.is_done)
            if is_new:  # only now, so that input that is refused can be mended and run again
                check_keys(job.source, shards)
                with replacing(manifest) as draft:
                    srsly.write_json(draft, facts)
            discard(job.output / "errors.jsonl")  # it is about to be out of date
            yield shards
        finally:
            with suppress(OSError):
                discard(job.slices)


@contextmanager
def _locked(job: Job) -> Iterator[None]:
    """The system frees the lock when its process dies, so a killed run leaves none behind."""
    job.state.mkdir(parents=True, exist_ok=True)
    lock = FileLock(job.state / "lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise ShactError(
            f"Another run is writing to '{job.output}'. Wait for it to end, or choose another "
            "folder."
        ) from None
    try:
        yield
    finally:
        lock.release()


def _facts(job: Job, files: list[InputFile]) -> dict[str, Any]:
    model = Path(job.model) if Path(job.model).is_dir() else spacy.util.get_package_path(job.model)
    model_files = [file for file in visible_files(model) if file.suffix != ".pyc"]
    return {
        "format version": _FORMAT_VERSION,
        "model": _digest({file.relative_to(model).as_posix(): file for file in model_files}),
        "input": _digest({file.name: file.path for file in files}),
        "--format": job.output_format,
        "--text-key": job.source.text_key,
        "--id-key": job.source.id_key,
        "--encoding": job.source.encoding,
        "--spans-key": job.spans_key,
        "--precision": job.precision,
        "--shard-size": job.shard_size,
    }


def _check_same_run(job: Job, manifest: Path, facts: dict[str, Any]) -> None:
    cure = "Choose another folder, or delete this one."
    try:
        earlier = json.loads(manifest.read_bytes())
    except ValueError:
        raise ShactError(f"'{manifest}' is damaged. {cure}") from None
    if changed := [name for name, value in facts.items() if earlier.get(name) != value]:
        raise ShactError(
            f"'{job.output}' holds the results of a run with another {', '.join(changed)}. {cure}"
        )


def _digest(files: dict[str, Path]) -> str:
    """Of the contents, because copying a file changes its date and editing may not."""
    digest = hashlib.sha256()
    for name, path in files.items():
        with path.open("rb") as file:
            digest.update(name.encode(errors="surrogateescape"))
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def gather_errors(job: Job, written: list[int]) -> Counter[str]:
    """Write errors.jsonl if one of these shards lacks a row. RETURNS counts by whose fault."""
    parts = [path for path in map(job.error_file, written) if path.exists()]
    counts: Counter[str] = Counter()
    if parts:
        with replacing(job.output / "errors.jsonl") as draft, draft.open("wb") as merged:
            for part in parts:
                lines = part.read_bytes()
                merged.write(lines)
                counts.update(json.loads(e).get("fault_of", "row") for e in lines.splitlines())
    return counts


def gather_left_out(job: Job, written: list[int]) -> Counter[str]:
    """RETURNS what the format could not hold, by reason."""
    parts = [path for path in map(job.left_out_file, written) if path.exists()]
    return sum((Counter(json.loads(part.read_bytes())) for part in parts), Counter())
