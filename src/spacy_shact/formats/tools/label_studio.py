"""Label Studio's JSON, and its JSON-MIN and CSV, which have one flat row for each annotation.

We write tasks with predictions, for the tags of `label_studio_config`.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

from ..base.document import DISPUTED, Authorship, Document
from ..base.export import ExportDoc
from ..base.input_file import BrokenFile
from ..base.mention import Details, RawMention, is_id_name, relate
from ..base.offset_units import matches_quote, resolve_offsets
from ..base.options import Options
from ..base.suggestions import ANY_SPANS, MARK, has_relations
from ..records import text_and_offsets
from ..records.json_reader import write_records
from ..records.record import Record, each
from ..records.span_fields import choose_gold_fields, parse_span, read_spans, span_fields
from .label_studio_config import ID_TAG, LABELS_TAG, TEXT_TAG, choices_of

RESERVED = ("text", "source_id")  # the fields that we write
POOR_EXPORT = "export that holds no ids, attributes or relations (Label Studio's JSON does)"
_OUR_MODEL = "spacy-shact"
_OF_A_ROW = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time")
BOOKKEEPING = (
    *(*_OF_A_ROW, "was_cancelled", "agreement", "predictions", "drafts", "project", "inner_id"),
    *("file_upload", "updated_by", "total_annotations", "cancelled_annotations", "allow_skip"),
    *("total_predictions", "comment_count", "unresolved_comment_count", "comment_authors"),
    *("last_comment_updated_at", "is_labeled", "overlap", "state", "storage_filename"),
)
_ADDRESS = re.compile(
    r"/data/(upload|local-files)/|/storage-data/|/tasks/\d+/|upload/\d+/"
    r"|[\w+-]{2,20}://(\S+|.{0,300}\.txt)$|\S+\.txt$"
)


@dataclass
class _Submission:
    """What one annotator made of one task."""

    record: Record
    data: dict[str, Any]  # the task's imported fields
    annotator: str
    is_final: bool = False
    is_suggestion: bool = False  # our prediction, in a task that has no annotation
    regions: dict[str | None, list[RawMention]] = field(default_factory=dict)  # by their Text tag

    def take(self, name: str) -> Any:
        """RETURNS an imported field. A task has them under "data", and a row among its own."""
        self.record.take(f"data.{name}", name)
        return self.data.get(name)


def signature(fields: dict[str, Any]) -> str | None:
    if isinstance(fields.get("data"), dict) and not isinstance(fields.get("text"), str):
        return "data"
    is_row = "annotation_id" in fields and ("annotator" in fields or "tokens" not in fields)
    return "annotation_id" if is_row else None


def read(records: list[Record], options: Options) -> list[Document]:
    tasks = [record for record in records if signature(record.fields) == "data"]
    rows = [record for record in records if signature(record.fields) != "data"]
    if not tasks and not any("annotation_id" in record.fields for record in rows):
        return text_and_offsets.read(rows, options)
    keys = choose_gold_fields(rows, options, _result_keys(rows)) if rows else []
    annotations = each(tasks, lambda task: _read_task(task, options))
    annotations += each(rows, lambda row: _read_row(row, keys, options))
    if rows:
        options.log.note(POOR_EXPORT, rows[0].source.place)
    for row in (row for row in rows if has_relations(str(row.fields.get(MARK)))):
        options.log.skip("suggested relations, which this export does not hold", row.place)
    shown = _shown_fields(annotations, options)
    documents = [d for annotation in annotations for d in _documents(annotation, shown, options)]
    if documents and all(_ADDRESS.match(document.text) for document in documents):
        _check_address(documents[0], is_alone=True)
    return resolve_offsets(documents, options)


def _read_task(task: Record, options: Options) -> Iterator[_Submission]:
    fields, log = task.fields, options.log
    tags = [key for key in options.source_keys if key != "predictions"]
    if "predictions" in options.source_keys:
        given = fields.get("predictions") or []
    else:
        given = task.take("annotations", "completions") or []
    predictions = [p for p in fields.get("predictions") or [] if isinstance(p, dict)]
    is_suggestion = not given
    if is_suggestion:
        given = [p for p in predictions if p.get("model_version") == _OUR_MODEL][:1]
    given = [item for item in given if not (item.get("was_cancelled") or item.get("skipped"))]
    if not given:
        hint = " (--source-key predictions reads a model's spans)" if predictions else ""
        log.skip(f"text that nobody annotated{hint}", task.place)
    for number, item in enumerate(given, start=1):
        user = item.get("completed_by", item.get("model_version", f"number {number}"))
        user = user.get("email", user.get("id")) if isinstance(user, dict) else user
        is_final = bool(item.get("ground_truth"))
        annotation = _Submission(task, fields["data"], str(user), is_final, is_suggestion)
        _read_results(item["result"] or [], tags, annotation, options)
        yield annotation


def _read_results(
    results: list[Any], tags: list[str], annotation: _Submission, options: Options
) -> None:
    """The results of one region share its id: its labels, and its choices and text areas."""
    record, log = annotation.record, options.log
    place = record.place
    named: dict[Any, Details] = {}
    others = []
    for result in results:
        name = str(result.get("from_name"))
        is_id = is_id_name(name) and name not in tags and result.get("id") in named
        mentions = None if is_id else _read_region(result.get("value") or {}, record, options)
        if result.get("meta"):
            log.not_read("region field", ["meta"], place)
        if mentions is None:
            others.append(result)
        elif tags and name not in tags:
            log.lose("result of a tag that --source-key leaves out", place, repr(name))
        elif mentions:
            annotation.regions.setdefault(result.get("to_name"), []).extend(mentions)
            named.setdefault(result.get("id", object()), mentions[0].details)
    for result in others:
        kind, name = str(result.get("type")), str(result.get("from_name"))
        if kind == "relation":
            ends = result.get("from_id"), result.get("to_id")
            ways = {"left": [ends[::-1]], "bi": [ends, ends[::-1]]}
            labels = result.get("labels") or [None]
            for (head, tail), label in product(ways.get(result.get("direction"), [ends]), labels):
                relate(named, head, tail, label, place, log)
        elif result.get("id") in named and (kind != "textarea" or is_id_name(name)):
            given = result["value"].get("text" if kind == "textarea" else kind)
            values = given if isinstance(given, list) else [given]
            leaves = (v[-1] if isinstance(v, list) else v for v in values if v is not None)
            named[result["id"]].set_field(name, "|".join(sorted(map(str, leaves))))
        else:
            log.lose("result that is not a span", place, kind)


def _read_region(value: Any, record: Record, options: Options) -> list[RawMention] | None:
    """RETURNS None for what is no span of text, such as a relation or a choice."""
    if "startOffset" in value:
        raise BrokenFile(
            record.place,
            "the span was made in a HyperText or Paragraphs tag, whose offsets do not count the "
            "task's text. Annotate with a Text tag.",
        )
    if "start" not in value or not value.keys() & {"labels", "taxonomy"}:
        return None
    if "labels" not in value:
        value = {**value, "labels": [path[-1] for path in value["taxonomy"]], "taxonomy": None}
    if not value["labels"]:
        options.log.lose("span without a label", record.place)
        return []
    return parse_span(value, record)


def _result_keys(rows: list[Record]) -> list[str] | None:
    """A row has the imported fields, then its id, then one key for each Labels tag."""
    keys, imported = [], []
    for key, record in span_fields(rows).items():
        items, names = record.fields[key], list(record.fields)
        if any(_is_region(item) for item in items):
            keys.append(key)
            if "id" in names and names != sorted(names) and names.index(key) < names.index("id"):
                imported.append(key)
    if not keys and not any("lead_time" in row.fields for row in rows):
        return None  # a script has rewritten the rows
    return [key for key in keys if key not in imported] or keys


def _is_region(item: Any) -> bool:
    return isinstance(item, dict) and bool(item.keys() & {"labels", "taxonomy", "startOffset"})


def _read_row(row: Record, keys: list[str], options: Options) -> Iterator[_Submission]:
    fields = row.fields
    if fields.get("annotation_id") in (None, "") or fields.get("was_cancelled") is True:
        options.log.skip("text that nobody annotated", row.place)
        return
    data = {key: value for key, value in fields.items() if key not in _OF_A_ROW}
    annotator = fields.get("annotator") or fields["annotation_id"]
    annotation = _Submission(row, data, str(annotator))
    for key in keys:  # a row leaves the key out where the annotator found nothing
        for item in read_spans(row, [key]) or []:
            if _is_region(item):
                mentions = _read_region(item, row, options)
            elif isinstance(item, dict) and item.keys() & {"choices", "rating", "number"}:
                mentions = None
            else:
                mentions = parse_span(item, row)
            if mentions is None:
                options.log.lose("result that is not a span", row.place, key)
            elif mentions:
                annotation.regions.setdefault(key, []).extend(mentions)
    yield annotation


def _shown_fields(annotations: list[_Submission], options: Options) -> dict[str | None, str]:
    """RETURNS for each tag the field that it showed. An export names the tag, not the field."""
    votes: dict[str | None, Counter[str]] = {}
    texts: Counter[str] = Counter()
    for annotation in annotations:
        strings = {k: v for k, v in annotation.data.items() if isinstance(v, str)}
        texts.update(strings.keys() - {"source_id", MARK})
        longest = sorted(strings.items(), key=lambda item: -len(item[1]))[:50]
        for tag, mentions in annotation.regions.items():
            tally = votes.setdefault(tag, Counter())
            for mention in mentions[:10]:
                if quote := mention.quote:
                    for name, text in longest:
                        is_there = matches_quote(text, mention.fragments, quote)
                        tally[name] += 2 * is_there + (quote in text)
    shown = {}
    for tag, tally in (votes or {None: Counter()}).items():
        most = max(tally.values(), default=0)
        best = [key for key in texts if tally[key] == most]
        named = [key for key in (tag, "text") if key in best]
        key = options.text_key or next(iter(named or best), None)
        is_clear = options.text_key or named or len(best) == 1
        if annotations and (key not in texts or not (is_clear or _are_copies(best, annotations))):
            raise BrokenFile(
                annotations[0].record.place,
                f"the text could be any of {sorted(best if len(best) > 1 else texts)[:10]}. Name "
                "its field with --text-key.",
            )
        if not options.text_key or not most or tally[options.text_key] == most or len(votes) < 2:
            shown[tag] = str(key)
    return shown


def _are_copies(keys: list[str], annotations: list[_Submission]) -> bool:
    return all(a.data.get(key) == a.data.get(keys[0]) for a in annotations for key in keys)


def _documents(
    annotation: _Submission, shown: dict[str | None, str], options: Options
) -> Iterator[Document]:
    """A task that shows two texts gives two documents."""
    record, data = annotation.record, annotation.data
    by_field: dict[str, list[RawMention]] = {key: [] for key in shown.values()}
    for tag, mentions in annotation.regions.items():
        if tag in shown:
            by_field[shown[tag]] += mentions
        else:
            options.log.lose("spans of a text that --text-key leaves out", record.place, str(tag))
    for key, mentions in by_field.items():
        name = key if key in data else "$undefined$"  # the name for an uploaded text file's lines
        text = annotation.take(name)
        if not isinstance(text, str):
            raise BrokenFile(record.place, f"the task has no text under {key!r}. See --text-key.")
        id = record.id(annotation.take("source_id"), annotation.take("id"))
        document = Document(text, mentions, record.place, id, mark=data.get(MARK))
        if annotation.is_suggestion:
            document.is_confirmed = document.was_in_tool = False
            # Nobody can edit a prediction in Label Studio, whose exports have this key.
            if "annotations" in record.fields or not document.mark:
                document.mark = ANY_SPANS
        project = record.source.place
        is_final = annotation.is_final or DISPUTED in data
        work = Authorship(text, f"annotator {annotation.annotator}", project, is_final)
        _check_address(document, is_alone=False)
        yield replace(document, provenance=work)


def _check_address(document: Document, *, is_alone: bool) -> None:
    """A text that is only a link is fine among others, and where its spans quote it."""
    text, mentions = document.text, document.mentions
    if not _ADDRESS.match(text) or not (mentions or is_alone):
        return
    if not mentions or not all(m.quote and m.quote in text for m in mentions):
        raise BrokenFile(
            document.place,
            f"the task holds the address of its text, {text[:80]!r}, and not the text. Nothing "
            "is downloaded. Put each file's text in the place of its address.",
        )


def write(texts: Iterable[ExportDoc], path: Path) -> None:
    write_records(path, map(_task, texts), as_array=True)


def _task(text: ExportDoc) -> dict[str, Any]:
    data = {"text": text.text, "source_id": text.id, **text.meta, MARK: text.mark}
    return {"data": data, "predictions": [prediction(text)]}


def prediction(text: ExportDoc) -> dict[str, Any]:
    """text: with only what Label Studio holds."""
    found: dict[str, Any] = {"model_version": _OUR_MODEL, "result": list(_results(text))}
    if scores := [m.details.score for m in text.mentions if m.details.score is not None]:
        found["score"] = sum(scores) / len(scores)
    return found


def _results(text: ExportDoc) -> Iterator[dict[str, Any]]:
    for i, mention in enumerate(text.mentions):
        details = mention.details
        yield _result(text, i, LABELS_TAG, "labels", {"labels": [mention.label]}, details.score)
        if details.kb_id:
            yield _result(text, i, ID_TAG, "textarea", {"text": [details.kb_id]}, details.kb_score)
        for name, value in details.attributes.items():
            yield _result(text, i, name, "choices", {"choices": choices_of(value)})
    for head, tail, relation in text.relations():
        ends = {"from_id": f"span{head + 1}", "to_id": f"span{tail + 1}"}
        yield {**ends, "type": "relation", "direction": "right", "labels": [relation.label]}


def _result(
    text: ExportDoc, index: int, tag: str, kind: str, value: dict, score: float | None = None
) -> dict[str, Any]:
    """What one tag says of the mention at `index`."""
    start, end = text.mentions[index].fragments[0]
    result = {"id": f"span{index + 1}", "from_name": tag, "to_name": TEXT_TAG, "type": kind}
    region = {"start": start, "end": end, "text": text.text[start:end]}
    return {**result, "value": region | value} | ({} if score is None else {"score": score})
