"""Writing Label Studio's tasks, with predictions for the tags of its template for entities."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..base.export import ExportDoc
from ..records.json_reader import write_records

_HOLDS = ("ids", "attributes", "relations", "meta")


def write(texts: Iterable[ExportDoc], path: Path) -> Counter[str]:
    left_out: Counter[str] = Counter()
    tasks = (_task(text.held_by("Label Studio", _HOLDS, left_out)) for text in texts)
    write_records(path, tasks, as_array=True)
    return left_out


def _task(text: ExportDoc) -> dict[str, Any]:
    prediction: dict[str, Any] = {"model_version": "spacy-shact", "result": list(_results(text))}
    if scores := [span.score for span in text.mentions if span.score is not None]:
        prediction["score"] = sum(scores) / len(scores)
    own = {"text": text.text, "source_id": text.id}
    return {"data": own | text.meta | own, "predictions": [prediction]}


def _results(text: ExportDoc) -> Iterator[dict[str, Any]]:
    for i, span in enumerate(text.mentions, start=1):
        start, end = span.fragments[0]
        region = {"start": start, "end": end, "text": text.text[start:end]}
        values: list[tuple[str, str, Any]] = [("label", "labels", {"labels": [span.label]})]
        if span.kb_id:
            values.append(("kb_id", "textarea", {"text": [span.kb_id]}))
        for name, value in span.attributes.items():
            choices = value.split("|") if isinstance(value, str) else ["true"]
            values.append((name, "choices", {"choices": choices}))
        for tag, kind, fields in values:
            result = {"id": f"span{i}", "from_name": tag, "to_name": "text", "type": kind}
            score = {"score": span.score} if kind == "labels" and span.score is not None else {}
            yield {**result, "value": region | fields, **score}
    for relation in text.relations or []:
        ends = {"from_id": f"span{relation.head + 1}", "to_id": f"span{relation.tail + 1}"}
        yield {**ends, "type": "relation", "direction": "right", "labels": [relation.label]}
