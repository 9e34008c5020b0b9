"""Prodigy's JSONL, as `db-out` writes it: one row for each question that was answered."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from ..base.document import DISPUTED, Authorship, Document
from ..base.export import WHY, ExportDoc
from ..base.offset_units import resolve_offsets
from ..base.options import Options
from ..base.suggestions import ANY_SPANS, MARK
from ..records import text_and_offsets
from ..records.json_reader import write_records
from ..records.record import Record, each
from ..records.span_fields import choose_gold_fields, read_spans

BOOKKEEPING = (
    *("_input_hash", "_task_hash", "_view_id", "view_id", "_session_id", "_annotator_id"),
    *("_timestamp", "_is_binary", "answer", "config", "sessions", "default", "versions"),
    *("meta.pattern", "meta.score", "pattern", "source", "rank", "priority", "input_hash"),
    *("token_start", "token_end", "head", "child", "color", "type", "pages"),
)
_YES_OR_NO = ("ner", "spans")
_SPANS_ONLY = (*_YES_OR_NO, "ner_manual", "spans_manual")
_CONCEPT_ID = re.compile(r"[^\s\d]*\d\S+|[^\s\d]+\d")
_OTHER_TASKS = (
    *("classification", "choice", "text", "text_input", "html", "diff", "compare"),
    *("image", "image_manual", "audio", "audio_manual", "dep"),
)


def signature(fields: dict[str, Any]) -> str | None:
    keys = [key for key in fields if key in ("_input_hash", "_task_hash", "_view_id")]
    if fields.get("answer") in ("accept", "reject", "ignore") and "text" in fields:
        keys.append("answer")
    if not keys and "tokens" in fields and _is_our_task(fields):
        return "meta"
    return max(keys, key=list(fields).index, default=None)


def _is_our_task(fields: dict[str, Any]) -> bool:
    return isinstance(meta := fields.get("meta"), dict) and bool(meta.keys() & {MARK, WHY})


def read(records: list[Record], options: Options) -> list[Document]:
    records = each(records, _pages)
    is_signed = any("_view_id" in record.fields for record in records)
    has_key = is_signed or any("spans" in record.fields for record in records)
    keys = choose_gold_fields(records, options, ["spans"] if has_key else None)
    has_answers = any("answer" in record.fields for record in records)
    documents = each(records, lambda record: _read_record(record, keys, has_answers, options))
    for document in resolve_offsets(documents, options):
        work = document.provenance
        if work and work.rejected is not None and not document.is_confirmed:  # the answer was no
            work.rejected, document.mentions = document.mentions, []
    return documents


def _pages(record: Record) -> list[Record]:
    """The `pages` interface shows several tasks under one answer."""
    pages = record.fields.get("pages") if record.fields.get("_view_id") == "pages" else None
    shared = {key: value for key, value in record.fields.items() if key != "pages"}
    return [
        replace(record, fields={**shared, **page, "_view_id": page.get("view_id")})
        for page in pages or []
    ] or [record]


def _read_record(
    record: Record, keys: list[str], has_answers: bool, options: Options
) -> Iterator[Document]:
    fields, log = record.fields, options.log
    items = read_spans(record, keys)
    is_review = fields.get("_view_id") == "review"
    view = fields.get("view_id") if is_review else fields.get("_view_id")
    answer = fields.get("answer", None if has_answers or items is None else "accept")
    is_question = view in _YES_OR_NO or (view is None and _is_models_guess(items or []))
    if answer is None:
        log.skip("text that nobody annotated", record.place)
        return
    is_linking = view == "choice" and len(items or []) == 1 and _offers_ids(fields)
    if view in _OTHER_TASKS and not is_linking:
        log.lose("answer to a task that is not about spans", record.place, view)
        return
    is_rejection = answer == "reject" and is_question and len(items or []) == 1
    if answer != "accept" and not options.reads_only_texts:
        log.skip(f"record with the answer {answer!r:.20}", record.place)
        if not is_rejection:
            return
    # Prodigy leaves the key out where the annotator found nothing.
    items = [item for item in items or [] if not _is_refused(item)]
    if MARK in record.meta and view in _SPANS_ONLY and fields.get("relations"):
        log.skip("suggested relations, which this interface did not show", record.place)
        record = replace(record, fields={**fields, "relations": []})
    document = text_and_offsets.text_document(record, items, options)
    if is_linking:
        _read_choice(record, document, options)
    if "answer" not in fields and (document.mark or _is_our_task(fields)):
        document.mark, document.is_confirmed = document.mark or ANY_SPANS, False
    annotator = fields.get("_annotator_id") or fields.get("_session_id") or record.source.place
    document.provenance = Authorship(
        document.text, str(annotator), is_final=is_review or DISPUTED in record.meta
    )
    if (is_question or is_linking) and items:
        document.provenance.rejected, document.is_confirmed = [], not is_rejection
    yield document


def _offers_ids(fields: dict[str, Any]) -> bool:
    """Entity linking offers ids such as Q42, where a classification offers words or numbers."""
    ids = (option.get("id") for option in fields.get("options") or [])
    return any(isinstance(id, str) and _CONCEPT_ID.fullmatch(id) for id in ids)


def _read_choice(record: Record, document: Document, options: Options) -> None:
    """Options such as NIL_unsure say that none of the concepts fits."""
    record.take("options")
    ids = [str(id) for id in record.take("accept") or [] if not str(id).startswith("NIL")]
    for mention in document.mentions:
        mention.details.set_id("|".join(ids))
    reason = "choice about one span, read as its concept id (--leave-out ids drops it)"
    options.log.note(reason, document.place, " ".join(ids))


def _is_models_guess(items: list[Any]) -> bool:
    """For rows without a view. Only a model in the loop leaves these keys on a lone span."""
    return len(items) == 1 and isinstance(items[0], dict) and {"score", "source"} <= items[0].keys()


def _is_refused(item: Any) -> bool:
    """Merged yes/no questions keep each answer on its span."""
    return isinstance(item, dict) and item.get("answer", "accept") != "accept"


def write(texts: Iterable[ExportDoc], path: Path) -> None:
    write_records(path, map(_task, texts))


def _task(doc: ExportDoc) -> dict[str, Any]:
    tokens = _tokens(doc)
    first = {token["start"]: token["id"] for token in tokens}
    last = {token["end"]: token["id"] for token in tokens}
    ends = [
        {"start": s, "end": e, "token_start": first[s], "token_end": last[e], "label": m.label}
        for m in doc.mentions
        for s, e in m.fragments
    ]
    spans = [
        end
        | {"text": doc.text[slice(*m.fragments[0])]}
        | ({} if m.details.score is None else {"score": m.details.score})
        for end, m in zip(ends, doc.mentions, strict=True)
    ]
    task = {"text": doc.text, "tokens": tokens, "spans": spans}
    if doc.has_relations:
        task["relations"] = [
            {"head": ends[head]["token_end"], "child": ends[tail]["token_end"]}
            | {"head_span": ends[head], "child_span": ends[tail], "label": relation.label}
            for head, tail, relation in doc.relations()
        ]
    return task | {"meta": {**doc.meta, "id": doc.id, MARK: doc.mark}}


def _tokens(doc: ExportDoc) -> list[dict[str, Any]]:
    """Prodigy refuses a span that does not start and end with a token, so ours go with it."""
    text, spans = doc.text, [mention.fragments[0] for mention in doc.mentions]
    extents = doc.tokens or [match.span() for match in re.finditer(r"\w+|\S", text)]
    edges = {0, len(text), *(edge for extent in [*extents, *spans] for edge in extent)}
    outermost = {i for start, end in spans for i in (start, end - 1)}
    tokens: list[dict[str, Any]] = []
    for start, end in pairwise(sorted(edges)):
        word = text[start:end]
        if word == " " and tokens and not tokens[-1]["ws"] and start not in outermost:
            tokens[-1]["ws"] = True
        else:
            tokens.append(
                {"text": word, "start": start, "end": end, "id": len(tokens), "ws": False}
            )
    return tokens
