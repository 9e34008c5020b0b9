"""Writing one shard's results."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from spacy.tokens import Doc, DocBin

from .job import import_parquet

OUTPUT_FORMATS = ["jsonl", "parquet", "spacy"]


def write_results(
    path: Path, output_format: str, results: list[tuple[Any, Doc]], spans_key: str
) -> None:
    """results: each document's id and Doc."""
    if output_format == "spacy":
        for doc_id, doc in results:
            doc.user_data["id"] = doc_id
        DocBin(docs=[doc for _, doc in results], store_user_data=True).to_disk(path)
        return
    rows = [{"id": doc_id, "spans": _spans(doc, spans_key)} for doc_id, doc in results]
    if output_format == "jsonl":
        write_jsonl(path, rows)
    else:
        _write_parquet(path, rows)


def _spans(doc: Doc, spans_key: str) -> list[dict[str, Any]]:
    group = doc.spans[spans_key]
    return [
        {
            "start": s.start_char,
            "end": s.end_char,
            "label": s.label_,
            "text": s.text,
            "score": score,
        }
        for s, score in zip(group, group.attrs["scores"], strict=True)
    ]


def write_jsonl(path: Path, rows: Iterable[dict[str, Any]]) -> None:
    # Half an emoji in an id comes out as the JSON escape that it came in as.
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def _write_parquet(path: Path, rows: list[dict[str, Any]]) -> None:
    parquet = import_parquet()
    import pyarrow

    text, number = pyarrow.string(), pyarrow.int64()
    span = pyarrow.struct(
        {"start": number, "end": number, "label": text, "text": text, "score": pyarrow.float64()}
    )
    # Ids become strings, so that all shards have one schema.
    schema = pyarrow.schema({"id": text, "spans": pyarrow.list_(span)})
    rows = [{**row, "id": str(row["id"]).encode(errors="backslashreplace")} for row in rows]
    parquet.write_table(pyarrow.Table.from_pylist(rows, schema), path)
