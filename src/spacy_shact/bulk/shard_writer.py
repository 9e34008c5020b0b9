"""Writing one shard's results."""

import json
from collections import Counter
from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import Any

import srsly
from spacy.language import Language
from spacy.tokens import Doc, DocBin

from ..formats.writers import WRITERS, ExportDoc, ExportSpan, write
from ..pipeline.component import ShactSpans
from ..spans.groups import fragments_key
from ..spans.mentions import GAP, mentions
from ..spans.tidy import tidy
from .ids import as_text
from .inputs import import_parquet
from .isolate_errors import TRIAL_TEXT

Result = tuple[Any, Doc, dict[str, Any]]  # the id, the Doc, and further fields of text


class ResultWriter:
    def __init__(self, output_format: str, nlp: Language, pipe: ShactSpans) -> None:
        self._format, self._key = output_format, pipe.spans_key
        self._ranks = {label: rank for rank, label in enumerate(pipe.labels)}
        self._finds_gaps = fragments_key(self._key) in nlp(TRIAL_TEXT).spans
        self._stale_keys = []  # those that a retokeniser leaves on the wrong words
        if any(nlp.get_pipe_meta(name).retokenizes for name in nlp.pipe_names):
            self._stale_keys = [p.spans_key for _, p in nlp.pipeline if isinstance(p, ShactSpans)]

    def write(self, path: Path, results: list[Result]) -> Counter[str]:
        """RETURNS what the format cannot hold, by reason."""
        if self._format in WRITERS:
            return write(self._format, (self._for_tool(*result) for result in results), path)
        if self._format == "spacy":
            for (_, doc, _), key in product(results, self._stale_keys):
                tidy(doc, spans_key=key)
            _write_docbin(path, results)
        elif self._format == "jsonl":
            write_jsonl(path, (self._row(*result) for result in results))
        else:
            _write_parquet(path, [self._row(*result) for result in results], self._finds_gaps)
        return Counter()

    def _found(self, doc: Doc) -> list[ExportSpan]:
        """By start, longest first, and then in the order of the model's labels."""
        found = mentions(doc, spans_key=self._key)
        found.sort(key=lambda m: (m.start_char, -m.end_char, self._ranks.get(m.label, -1)))
        return [
            ExportSpan(
                m.label, tuple((part.start_char, part.end_char) for part in m.fragments), m.score
            )
            for m in found
        ]

    def _for_tool(self, doc_id: Any, doc: Doc, notes: dict[str, Any]) -> ExportDoc:
        tokens = [(token.idx, token.idx + len(token)) for token in doc]
        doc_id = doc_id if isinstance(doc_id, int | float) else as_text(doc_id)
        return ExportDoc(doc_id, doc.text, self._found(doc), tokens, notes)

    def _row(self, doc_id: Any, doc: Doc, notes: dict[str, Any]) -> dict[str, Any]:
        """Mentions with gaps stand apart, so that a span's offsets always slice out its text."""
        text, spans, gapped = doc.text, [], []
        for found in self._found(doc):
            words = GAP.join(text[start:end] for start, end in found.fragments)
            places = [{"start": start, "end": end} for start, end in found.fragments]
            rest = {"label": found.label, "text": words, "score": found.score}
            if len(places) == 1:
                spans.append({**places[0], **rest})
            else:
                gapped.append({"fragments": places, **rest})
        row = {"id": doc_id, **notes, "spans": spans}
        return row | ({"with_gaps": gapped} if gapped or self._finds_gaps else {})


def write_jsonl(path: Path, rows: Iterable[dict[str, Any]]) -> None:
    # Half an emoji in an id comes out as the JSON escape that it came in as.
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        file.writelines(json.dumps(row, ensure_ascii=False, allow_nan=False) + "\n" for row in rows)


def _write_docbin(path: Path, results: list[Result]) -> None:
    docbin = DocBin(store_user_data=True)
    for doc_id, doc, notes in results:
        try:
            srsly.msgpack_loads(srsly.msgpack_dumps(doc_id), use_list=False)
        except (ValueError, TypeError, OverflowError):  # a number beyond 64 bits, or half an emoji
            doc_id = as_text(doc_id)
        doc.user_data.update(notes, id=doc_id)
        docbin.add(doc)
    docbin.to_disk(path)


def _write_parquet(path: Path, rows: list[dict[str, Any]], finds_gaps: bool) -> None:
    parquet = import_parquet()
    import pyarrow

    text, number = pyarrow.string(), pyarrow.int64()
    place = {"start": number, "end": number}
    rest = {"label": text, "text": text, "score": pyarrow.float64()}
    # Ids become strings, so that all shards have one schema.
    columns = {name: text for name in ["id", *(rows[0] if rows else [])] if name != "with_gaps"}
    columns["spans"] = pyarrow.list_(pyarrow.struct(place | rest))
    if finds_gaps or any("with_gaps" in row for row in rows):
        fragments = {"fragments": pyarrow.list_(pyarrow.struct(place))}
        columns["with_gaps"] = pyarrow.list_(pyarrow.struct(fragments | rest))
    rows = [{**row, "id": as_text(row["id"])} for row in rows]
    parquet.write_table(pyarrow.Table.from_pylist(rows, pyarrow.schema(columns)), path)
