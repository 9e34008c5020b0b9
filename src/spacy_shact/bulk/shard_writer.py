"""Writing annotated Docs in any output format, for `apply` and `suggest`."""

from collections import Counter
from contextlib import AbstractContextManager
from dataclasses import replace
from importlib.util import find_spec
from itertools import starmap
from pathlib import Path
from typing import Any

import srsly
from spacy.language import Language
from spacy.tokens import Doc, DocBin

from ..atomic import replacing, replacing_folder
from ..errors import ShactError
from ..formats.base.suggestions import MARK, mark_of
from ..formats.records.json_reader import write_records
from ..formats.writers import WRITERS, ExportRelation, ExportSpan, write
from ..pipeline.component import ShactSpans
from ..spans.keys import fragments_key, relations_key
from ..spans.mentions import mention_key, mentions, relations
from ..spans.tidy import tidy
from .isolate_errors import TRIAL_TEXT
from .rows import FieldTypes, Row, as_text
from .tables import CSV_COLUMNS, Kinds, Result, document_row, write_csv, write_parquet

SUFFIXES = {
    **{name: f".{name}" for name in ("jsonl", "parquet", "csv", "spacy")},
    **{name: writer.suffix for name, writer in WRITERS.items()},  # none, for a folder
}
# The fields that a format writes itself, beside "id". A kept field of such a name is renamed.
_OWN_FIELDS = {
    **dict.fromkeys(["jsonl", "parquet"], ("spans", "with_gaps", "relations")),
    "csv": (*CSV_COLUMNS, "relations"),
    "doccano": ("text", "label", "entities", "relations", "offsets", "Comments"),
    "label-studio": ("text", "source_id"),
}


class ResultWriter:
    def __init__(
        self, output_format: str, nlp: Language, pipe: ShactSpans, is_suggestion: bool = False
    ) -> None:
        """is_suggestion: mark the results as no gold. The tools' writers always do."""
        if output_format == "parquet" and not find_spec("pyarrow"):
            raise ShactError("Parquet needs pyarrow. Install spacy-shact's 'parquet' extra.")
        self._format, self._key = output_format, pipe.spans_key
        self._is_suggestion = is_suggestion
        self._ranks = {label: rank for rank, label in enumerate(pipe.labels)}
        groups = nlp(TRIAL_TEXT).spans
        self._kinds = Kinds(
            discontinuous=fragments_key(self._key) in groups,
            attributes=pipe.attribute_names,
            relations=relations_key(self._key) in groups,
        )
        self._stale_keys = []  # those that a retokenizer leaves on the wrong words
        if any(nlp.get_pipe_meta(name).retokenizes for name in nlp.pipe_names):
            self._stale_keys = [p.spans_key for _, p in nlp.pipeline if isinstance(p, ShactSpans)]

    def replacing(self, path: Path) -> AbstractContextManager[Path]:
        return replacing(path) if SUFFIXES[self._format] else replacing_folder(path)

    def write(
        self, path: Path, done: list[tuple[Row, Doc]], field_types: FieldTypes
    ) -> Counter[str]:
        """field_types: of the rows' fields. RETURNS what the format cannot hold, by reason."""
        if self._format == "spacy":
            DocBin(docs=starmap(self.described, done), store_user_data=True).to_disk(path)
        elif self._format in WRITERS:
            return write(self._format, starmap(self._for_tool, done), path)
        elif self._format == "jsonl":
            write_records(path, (document_row(self._result(*pair), self._kinds) for pair in done))
        else:
            types = self._renamed(field_types)
            if self._is_suggestion:
                types[MARK] = {str}
            write_table = write_csv if self._format == "csv" else write_parquet
            write_table(path, list(starmap(self._result, done)), self._kinds, types)
        return Counter()

    def described(self, row: Row, doc: Doc) -> Doc:
        """RETURNS the Doc, fit to be saved, with the row's id and fields as its user data."""
        for key in self._stale_keys:
            tidy(doc, spans_key=key)
        for name, value in {"id": row.id, **self._result(row, doc).meta}.items():
            try:
                srsly.msgpack_loads(srsly.msgpack_dumps(value), use_list=False)
            except (ValueError, OverflowError):  # a number beyond 64 bits, or half an emoji
                value = as_text(value)
            doc.user_data[name] = value
        return doc

    def _for_tool(self, row: Row, doc: Doc) -> Result:
        doc_id = row.id if isinstance(row.id, int | float) else as_text(row.id)
        tokens = [(token.idx, token.idx + len(token)) for token in doc]
        meta = self._renamed(row.fields)
        return replace(self._result(row, doc), id=doc_id, tokens=tokens, meta=meta)

    def _result(self, row: Row, doc: Doc) -> Result:
        """Mentions come by start, longest first, and then in the order of the model's labels."""
        found = mentions(doc, spans_key=self._key)
        found.sort(key=lambda m: (m.start_char, -m.end_char, self._ranks.get(m.label, -1)))
        result = Result(row.id, doc.text, [], meta=self._renamed(row.fields))
        key = mention_key
        index = {key(mention): i for i, mention in enumerate(found)}
        for m in found:
            extents = tuple((part.start_char, part.end_char) for part in m.fragments)
            result.mentions.append(ExportSpan(m.label, extents, m.score, m.kb_id, m.attributes))
            result.parents.append(index[key(m.parent)] if m.parent else None)
        if self._kinds.relations:
            result.relations = [
                ExportRelation(index[key(r.head)], index[key(r.tail)], r.label, r.score)
                for r in relations(doc, spans_key=self._key)
            ]
        if self._is_suggestion:
            result.meta[MARK] = mark_of(result)
        return result

    def _renamed(self, fields: dict[str, Any]) -> dict[str, Any]:
        own = ("id", MARK, *_OWN_FIELDS.get(self._format, ()))
        return {f"input_{name}" if name in own else name: value for name, value in fields.items()}
