"""Annotating shards with one loaded pipeline. Every engine runs this."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from ..atomic import discard
from ..errors import ShactError, is_refusal, one_line
from ..fingerprint import fingerprint
from ..formats.records.json_reader import write_records
from ..pipeline.load import load_pipeline
from ..postprocess.redaction import Redactor, unknown_label
from ..quick_msgpack import quick_msgpack
from .annotator import Annotator
from .inference import annotate
from .job import Job, Outcome, Shard, ShardReport, read_shard
from .replacements import write_part
from .rows import InputRow
from .shard_writer import ResultWriter


class Worker:
    def __init__(self, job: Job, nlp: Language) -> None:
        self._job, self._nlp, self.annotator = job, nlp, Annotator(nlp, job.spans_key)
        self._writer = ResultWriter(job.output_format, self.annotator)
        pipe, known = self.annotator.pipe, self.annotator.labels
        if job.threshold is not None and pipe is None:
            raise ShactError(
                "--threshold is for shact_spans, which is not the pipeline's. Drop it."
            )
        if known and (unknown := sorted(set(job.labels or ()) - set(known))):
            raise unknown_label(unknown[0], known)
        # Only these two formats use the candidates. A redaction applies its threshold to them.
        is_saved = job.output_format == "spacy" and pipe is not None and pipe.set_candidates
        threshold = None if job.is_secret else job.threshold
        self._settings: dict[str, Any] = {
            "candidates": is_saved or job.is_secret,
            "threshold": threshold,
        }

    @quick_msgpack()
    def run(self, shard: Shard) -> Outcome:
        """Doing a shard twice writes the same files."""
        try:
            # Without the zone, the vocab would keep every word that it has seen.
            with self._nlp.memory_zone(), self.annotator.setting(**self._settings):
                rows = list(read_shard(self._job.staged(shard.number), self._nlp.vocab))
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
            self._job.write_report(shard.number, replace(report, errors=self._errors(rows)))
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
            if self._job.is_secret:
                left_out = self._write_redacted(draft, shard, results)
            else:
                left_out = self._writer.write(draft, results, shard.field_types)
            discard(path)
            report = ShardReport(self._errors(rows), left_out, fingerprint(draft))
            self._job.write_report(shard.number, report)

    def _write_redacted(
        self, path: Path, shard: Shard, results: list[tuple[InputRow, Doc]]
    ) -> Counter[str]:
        job, rows, table = self._job, [], []
        for row, doc in results:
            redaction = Redactor(doc, job.spans_key).redact(job.labels, job.threshold)
            rows.append({"id": row.id, **self._writer.fields_of(row), "text": redaction.text})
            replacements = [replacement.to_dict() for replacement in redaction.replacements]
            table.append({"id": row.id, "replacements": replacements})
        write_records(path, rows)
        if job.replacements is not None:
            write_part(job.replacements, shard.number, table)
        return Counter()

    def _errors(self, rows: list[InputRow]) -> list[dict]:
        return [
            row.as_error(is_secret=self._job.is_secret) for row in rows if row.fault is not None
        ]


def load(job: Job, gpu_id: int) -> Language:
    return load_pipeline(job.model, gpu_id=gpu_id, precision=job.precision)


_workers: dict[tuple[Job, int], Worker] = {}


def run_in_this_process(job: Job, gpu_id: int, shard: Shard) -> Outcome:
    """For an engine's own processes, which load the pipeline with their first shard."""
    if (job, gpu_id) not in _workers:
        try:
            _workers[job, gpu_id] = Worker(job, load(job, gpu_id))
        except Exception as error:  # the command has loaded it, so this machine is at fault
            cause = f"{type(error).__name__}: {one_line(error)}"
            return Outcome(shard.number, f"A worker could not load the pipeline. {cause}")
    return _workers[job, gpu_id].run(shard)
