"""Annotating shards with one loaded pipeline. Every engine runs this."""

from typing import Any

import torch
from spacy.tokens import Doc

from ..atomic import replacing
from ..pipeline.loading import load_pipeline
from .job import Job, Shard
from .results import write_jsonl, write_results
from .rows import Row, read_rows


class Worker:
    def __init__(self, job: Job, gpu_id: int) -> None:
        self.job = job
        self.nlp, pipe = load_pipeline(
            job.model, spans_key=job.spans_key, gpu_id=gpu_id, precision=job.precision
        )
        self.spans_key = pipe.spans_key
        pipe.set_candidates &= job.output_format == "spacy"  # no other format holds them
        self.nlp("A fault of the pipeline shows here, and is not taken for a bad row.")

    def run(self, shard: Shard) -> int:
        """Write the shard's errors and then its results, whose file marks it as done.

        Doing a shard twice writes the same files. RETURNS the number of rows.
        """
        job = self.job
        with self.nlp.memory_zone():  # or the vocab would keep every word that it has seen
            rows = list(read_rows(shard, job, self.nlp.vocab))
            results = self._annotate([row for row in rows if row.fault is None])
            if errors := [row.as_error() for row in rows if row.fault is not None]:
                with replacing(job.error_file(shard.number)) as draft:
                    write_jsonl(draft, errors)
            with replacing(job.result_file(shard.number)) as draft:
                write_results(draft, job.output_format, results, self.spans_key)
        return shard.n_rows

    def _annotate(self, rows: list[Row]) -> list[tuple[Any, Doc]]:
        """If the pipeline fails, halve the rows until the ones at fault are alone."""
        try:
            docs = list(self.nlp.pipe(row.content for row in rows))
        except (MemoryError, torch.cuda.OutOfMemoryError):
            raise  # the machine's fault, so a later run must try these rows again
        except Exception as error:
            if len(rows) == 1:
                rows[0].fault = f"{type(error).__name__}: {error}"
                return []
            half = len(rows) // 2
            return self._annotate(rows[:half]) + self._annotate(rows[half:])
        return [(row.id, doc) for row, doc in zip(rows, docs, strict=True)]
