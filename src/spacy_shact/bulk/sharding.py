"""Cutting the input into shards. The same input always gives the same shards.

Most formats can only be read from their start. So the input is read once, and the rows of each
shard go to a file of their own: a line of JSON, and then a DocBin of the rows that are Docs.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from .job import Job, Shard
from .rows import FieldTypes, Row, batches, field_types

_MAX_SHARD_CHARS = 2**21  # so that long documents make smaller shards


def stage_shards(job: Job, rows: Iterable[Row]) -> tuple[list[Shard], str]:
    """Write the input of each shard that is not done. RETURNS all shards, and their checksum."""
    job.staging.mkdir()
    shards, digest = [], hashlib.sha256()
    types: FieldTypes = {}
    for number, batch in enumerate(batches(rows, _MAX_SHARD_CHARS, job.shard_size)):
        digest.update(data := _to_bytes(batch))
        if not job.is_done(number):
            job.input_file(number).write_bytes(data)
        extent = f"{batch[0].place} to {batch[-1].place}"
        shards.append(Shard(number, len(batch), extent, field_types(batch, types)))
    return shards, digest.hexdigest()


def _to_bytes(rows: list[Row]) -> bytes:
    docs = [row.content for row in rows if isinstance(row.content, Doc)]
    plain = [
        vars(row) | ({"content": None} if isinstance(row.content, Doc) else {}) for row in rows
    ]
    return json.dumps(plain).encode() + b"\n" + DocBin(docs=docs, store_user_data=True).to_bytes()


def read_shard(path: Path, vocab: Vocab) -> Iterator[Row]:
    plain, _, docbin = path.read_bytes().partition(b"\n")
    docs = DocBin().from_bytes(docbin).get_docs(vocab)
    for row in json.loads(plain):
        yield Row(**row | ({"content": next(docs)} if row["content"] is None else {}))
