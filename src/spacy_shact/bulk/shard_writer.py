"""Writing annotated Docs in any output format, for `apply` and `suggest`.

Every format that `convert` reads is marked as a model's output.
"""

from collections import Counter
from contextlib import AbstractContextManager
from dataclasses import replace
from importlib.util import find_spec
from itertools import starmap
from pathlib import Path
from typing import Any

import srsly
from spacy.tokens import Doc, DocBin

from ..atomic import replacing, replacing_folder
from ..errors import ShactError
from ..formats.base.mention import Details, RawMention, RawRelation
from ..formats.base.suggestions import MARK
from ..formats.records.json_reader import write_records
from ..formats.writers import WRITERS, write
from ..postprocess.entities import entities
from ..spans.mentions import mention_key, mentions, relations
from ..spans.provenance import mark_as_predicted
from ..spans.tidy import tidy
from .annotator import Annotator
from .rows import FieldTypes, InputRow, as_text
from .tables import (
    CSV_COLUMNS,
    ENTITY_COLUMNS,
    Kinds,
    NestedDoc,
    document_row,
    write_csv,
    write_entities,
    write_parquet,
)

REDACTED = "redacted"  # which the worker writes itself, as it goes with a table
SUFFIXES = {
    **{name: f".{name}" for name in ("jsonl", "parquet", "csv", "spacy")},
    "entities": ".csv",
    REDACTED: ".jsonl",
    **{name: writer.suffix for name, writer in WRITERS.items()},  # none, for a folder
}
# The fields that a format writes itself, beside the id and the mark.
_RESERVED = {
    **dict.fromkeys(["jsonl", "parquet"], ("spans", "with_gaps", "relations")),
    "csv": (*CSV_COLUMNS, "relations"),
    "entities": ENTITY_COLUMNS,
    REDACTED: ("text",),
    **{name: writer.reserved for name, writer in WRITERS.items()},
}


class ResultWriter:
    def __init__(self, output_format: str, annotator: Annotator) -> None:
        if output_format == "parquet" and not find_spec("pyarrow"):
            raise ShactError("Parquet needs pyarrow. Install spacy-shact's 'parquet' extra.")
        nlp, pipe = annotator.nlp, annotator.pipe
        self._format, self._key, self._adopt = output_format, annotator.key, annotator.adopt
        self._ranks = {label: rank for rank, label in enumerate(pipe.labels if pipe else ())}
        attributes = pipe.attribute_names if pipe else []
        self._kinds = Kinds(annotator.has_discontinuous, attributes, annotator.has_relations)
        self._all_keys = {self._key, *(own.spans_key for own in annotator.components)}
        self._retokenizes = any(nlp.get_pipe_meta(name).retokenizes for name in nlp.pipe_names)

    def replacing(self, path: Path) -> AbstractContextManager[Path]:
        return replacing(path) if SUFFIXES[self._format] else replacing_folder(path)

    def write(
        self, path: Path, done: list[tuple[InputRow, Doc]], field_types: FieldTypes
    ) -> Counter[str]:
        """field_types: of the rows' fields. RETURNS what the format cannot hold, by reason."""
        if self._format == "spacy":
            DocBin(docs=starmap(self.finished_doc, done), store_user_data=True).to_disk(path)
        elif self._format in WRITERS:
            return write(self._format, starmap(self.for_tool, done), path)
        elif self._format == "entities":
            found = ((row, entities(self._adopt(doc), spans_key=self._key)) for row, doc in done)
            tables = (({"id": row.id, **self.fields_of(row)}, own) for row, own in found)
            write_entities(path, tables, self._renamed(field_types))
        elif self._format == "jsonl":
            write_records(path, (document_row(self._result(*pair), self._kinds) for pair in done))
        else:
            write_table = write_csv if self._format == "csv" else write_parquet
            results = list(starmap(self._result, done))
            write_table(path, results, self._kinds, self._renamed(field_types))
        return Counter()

    def finished_doc(self, row: InputRow, doc: Doc) -> Doc:
        """RETURNS the Doc, fit to be saved, with the row's id and fields as its user data."""
        self._adopt(doc)
        for key in self._all_keys:
            if self._retokenizes:  # which leaves the groups on the wrong words
                tidy(doc, spans_key=key)
            mark_as_predicted(doc, key)  # again, as what later components did is no correction
        doc.user_data.pop(MARK, None)  # an input's, which is of other spans
        for name, value in {"id": row.id, **self.fields_of(row)}.items():
            try:
                srsly.msgpack_loads(srsly.msgpack_dumps(value), use_list=False)
            except (ValueError, OverflowError):  # a number beyond 64 bits, or half an emoji
                value = as_text(value)
            doc.user_data[name] = value
        return doc

    def for_tool(self, row: InputRow, doc: Doc) -> NestedDoc:
        doc_id = row.id if isinstance(row.id, int | float) else as_text(row.id)
        tokens = [(token.idx, token.idx + len(token)) for token in doc]
        return replace(self._result(row, doc), id=doc_id, tokens=tokens)

    def _result(self, row: InputRow, doc: Doc) -> NestedDoc:
        """Mentions come by start, longest first, and then in the order of the model's labels."""
        found = mentions(self._adopt(doc), spans_key=self._key)
        found.sort(key=lambda m: (m.start_char, -m.end_char, self._ranks.get(m.label, -1)))
        index = {mention_key(mention): i for i, mention in enumerate(found)}
        result = NestedDoc(row.id, doc.text, [], meta=self.fields_of(row))
        for m in found:
            extents = tuple((part.start_char, part.end_char) for part in m.fragments)
            details = Details(m.kb_id, m.attributes, score=m.score, kb_score=m.kb_score)
            result.mentions.append(RawMention(m.label, extents, details=details))
            result.parents.append(index[mention_key(m.parent)] if m.parent else None)
        result.has_relations = self._kinds.relations
        for relation in relations(doc, spans_key=self._key) if result.has_relations else []:
            head = result.mentions[index[mention_key(relation.head)]].details
            tail = result.mentions[index[mention_key(relation.tail)]].details
            head.links.append(RawRelation(relation.label, tail, score=relation.score))
        return result

    def fields_of(self, row: InputRow) -> dict[str, Any]:
        return self._renamed(row.fields)

    def _renamed(self, fields: dict[str, Any]) -> dict[str, Any]:
        """A kept field makes way for one of the format's own."""
        own = ("id", MARK, *_RESERVED.get(self._format, ()))
        return {f"input_{name}" if name in own else name: value for name, value in fields.items()}
