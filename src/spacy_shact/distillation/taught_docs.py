"""A teacher's labels on a Doc, as training reads them, and a file of such Docs."""

from pathlib import Path

import srsly
from spacy.tokens import Doc, DocBin

from ..atomic import replacing
from ..spans.annotation import Annotation
from ..spans.char_spans import TokenOffsets
from ..spans.mentions import Mention, Relation, write_mentions
from ..text.letters import Letters


def write_taught(doc: Doc, spans_key: str, found: Annotation) -> None:
    """found: in letters, with a score for each near miss."""
    letters, tokens, written = Letters(doc.text), TokenOffsets(doc), {}
    for key in dict.fromkeys([*found.mentions, *found.scores]):
        if key.label and key.start < key.end:
            spans = [doc[slice(*tokens.touched(*pair))] for pair in letters.to_chars(key.cuts)]
            values = (found.attributes or {}).get(key, {})
            written[key] = Mention(key.label, None, spans, found.kb_ids.get(key), values)
    links = [
        Relation(written[head], written[tail], label)
        for head, tail, label in found.relations or []
        if head in written and tail in written
    ]
    attrs: dict = {"targets": [found.scores.get(key, 1.0) for key in written if key.is_continuous]}
    if found.is_noisy:
        attrs["is_noisy"] = True
    if found.annotated_labels is not None:
        attrs["annotated_labels"] = sorted(found.annotated_labels)
    write_mentions(
        doc,
        spans_key,
        list(written.values()),
        None if found.relations is None else links,
        has_fragments=found.knows_discontinuous,
        has_attributes=found.attributes is not None,
        attrs=attrs,
    )


def write_docs(path: Path, docs: list[Doc]) -> None:
    """Of their user data, which may hold any object, only the ids are written."""
    docbin = DocBin(docs=docs)
    ids = ({"id": str(doc.user_data["id"])} if "id" in doc.user_data else {} for doc in docs)
    docbin.store_user_data, docbin.user_data = True, [*map(srsly.msgpack_dumps, ids)]
    with replacing(path) as draft:
        docbin.to_disk(draft)
