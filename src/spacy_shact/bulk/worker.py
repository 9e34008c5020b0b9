"""Annotating shards with one loaded pipeline. Every engine runs this."""

from dataclasses import replace
from functools import cache

import srsly.msgpack
from spacy.language import Language

from ..atomic import discard
from ..errors import ShactError, is_refusal, one_line
from ..fingerprint import fingerprint
from ..pipeline.load import find_pipe, load_pipeline
from .inference import annotate, keeping_candidates
from .job import Job, Outcome, Shard, ShardReport, read_shard
from .rows import InputRow
from .shard_writer import ResultWriter


class Worker:
    def __init__(self, job: Job, nlp: Language) -> None:
        self._job, self._nlp, self._pipe = job, nlp, find_pipe(nlp, job.spans_key)
        # No other format holds them.
        self._has_candidates = self._pipe.set_candidates and job.output_format == "spacy"
        self._writer = ResultWriter(job.output_format, nlp, self._pipe)

    def run(self, shard: Shard) -> Outcome:
        """Doing a shard twice writes the same files."""
        try:
            # Without the zone, the vocab would keep every word that it has seen.
            with self._nlp.memory_zone(), keeping_candidates(self._pipe, self._has_candidates):
                rows = list(read_shard(self._job.input_file(shard.number), self._nlp.vocab))
                if not self._results_stand(shard, rows):
                    self._write(shard, rows)
        except Exception as error:
            if not is_refusal(error):
                raise
            return Outcome(shard.number, one_line(error))
        return Outcome(shard.number)

    def _results_stand(self, shard: Shard, rows: list[InputRow]) -> bool:
        """Try the rows that a written shard lacks. RETURNS whether they all fail again."""
        if (report := self._job.read_report(shard.number)) is None:
            return False
        failed = {(error["file"], error["line"]) for error in report.errors}
        list(annotate(self._nlp, (row for row in rows if (row.file, row.line) in failed)))
        if failed == {(row.file, row.line) for row in rows if row.fault is not None}:
            self._job.write_report(shard.number, replace(report, errors=_errors(rows)))
            return True
        if fingerprint(path := self._job.result_file(shard.number)) != report.checksum:
            raise ShactError(
                f"Rows that it lacks can now be done, but '{path}' has been edited. Move it "
                "elsewhere to have it written anew."
            )
        return False

    def _write(self, shard: Shard, rows: list[InputRow]) -> None:
        """The results come last, as they mark the shard's report as true."""
        results, path = list(annotate(self._nlp, rows)), self._job.result_file(shard.number)
        with self._writer.replacing(path) as draft:
            left_out = self._writer.write(draft, results, shard.field_types)
            discard(path)
            report = ShardReport(_errors(rows), left_out, fingerprint(draft))
            self._job.write_report(shard.number, report)


def load(job: Job, gpu_id: int) -> Language:
    return load_pipeline(
        job.model, spans_key=job.spans_key, gpu_id=gpu_id, precision=job.precision
    )[0]


def _errors(rows: list[InputRow]) -> list[dict]:
    return [row.as_error() for row in rows if row.fault is not None]


_workers: dict[tuple[Job, int], Worker] = {}


def run_in_this_process(job: Job, gpu_id: int, shard: Shard) -> Outcome:
    """For an engine's own processes, which load the pipeline with their first shard."""
    if not _workers:  # or srsly scans all entry points for each span group that it packs
        for table in (srsly.msgpack.msgpack_encoders, srsly.msgpack.msgpack_decoders):
            table.get_all = cache(table.get_all)
    if (job, gpu_id) not in _workers:
        try:
            _workers[job, gpu_id] = Worker(job, load(job, gpu_id))
        except Exception as error:  # the command has loaded it, so this machine is at fault
            cause = f"{type(error).__name__}: {one_line(error)}"
            return Outcome(shard.number, f"A worker could not load the pipeline. {cause}")
    return _workers[job, gpu_id].run(shard)
