"""Annotating shards with one loaded pipeline. Every engine runs this."""

import json

from ..atomic import discard, replacing, replacing_folder
from ..errors import is_refusal, one_line
from ..pipeline.load import load_pipeline
from .isolate_errors import TRIAL_TEXT, annotate
from .job import SUFFIXES, Job, Outcome, Shard
from .shard_reader import Row, RowReader
from .shard_writer import Result, ResultWriter, write_jsonl


class Worker:
    def __init__(self, job: Job, gpu_id: int) -> None:
        self._job = job
        self._nlp, pipe = load_pipeline(
            job.model, spans_key=job.spans_key, gpu_id=gpu_id, precision=job.precision
        )
        pipe.set_candidates &= job.output_format == "spacy"  # no other format holds them
        self._nlp(TRIAL_TEXT)
        self._reader = RowReader(job.source, self._nlp.vocab)
        self._writer = ResultWriter(job.output_format, self._nlp, pipe)

    def run(self, shard: Shard) -> Outcome:
        """Doing a shard twice writes the same files."""
        try:
            with self._nlp.memory_zone():  # or the vocab would keep every word that it has seen
                rows = self._reader.read(shard)
                if not self._fails_as_before(shard, rows):
                    self._write(shard, rows)
        except Exception as error:
            if not is_refusal(error):
                raise
            return Outcome(shard.number, one_line(error))
        return Outcome(shard.number)

    def _fails_as_before(self, shard: Shard, rows: list[Row]) -> bool:
        """Try the rows that a finished shard lacks. If none gets through, its results stand."""
        errors = self._job.error_file(shard.number)
        if not (errors.exists() and self._job.result_file(shard.number).exists()):
            return False
        failed = {(e["file"], e["line"]) for e in map(json.loads, errors.read_bytes().splitlines())}
        list(annotate(self._nlp, [row for row in rows if (row.file, row.line) in failed]))
        if failed != {(row.file, row.line) for row in rows if row.fault is not None}:
            return False
        self._write_errors(shard, rows)
        return True

    def _write(self, shard: Shard, rows: list[Row]) -> None:
        """The results come last, as they mark the shard's other files as true."""
        job = self._job
        results: list[Result] = [(row.id, doc, {}) for row, doc in annotate(self._nlp, rows)]
        path = job.result_file(shard.number)
        with (replacing if SUFFIXES[job.output_format] else replacing_folder)(path) as draft:
            left_out = self._writer.write(draft, results)
            discard(path)
            self._write_errors(shard, rows)
            discard(job.left_out_file(shard.number))
            if left_out:
                with replacing(job.left_out_file(shard.number)) as counts:
                    write_jsonl(counts, [left_out])

    def _write_errors(self, shard: Shard, rows: list[Row]) -> None:
        if errors := [row.as_error() for row in rows if row.fault is not None]:
            with replacing(self._job.error_file(shard.number)) as draft:
                write_jsonl(draft, errors)
        else:
            discard(self._job.error_file(shard.number))


_workers: dict[tuple[Job, int], Worker] = {}


def run_in_this_process(job: Job, gpu_id: int, shard: Shard) -> Outcome:
    """For an engine's own processes, which load the pipeline with their first shard."""
    if (job, gpu_id) not in _workers:
        try:
            _workers[job, gpu_id] = Worker(job, gpu_id)
        except Exception as error:  # the command has loaded it, so this machine is at fault
            cause = f"{type(error).__name__}: {one_line(error)}"
            return Outcome(shard.number, f"A worker could not load the pipeline. {cause}")
    return _workers[job, gpu_id].run(shard)
