"""Small collections, and what `apply` makes of them."""

import csv
import json

import pyarrow.parquet
import pytest
import spacy
from spacy.tokens import DocBin

TEXTS = ["Ada left Leeds .", "", "😀 the mayor of Leeds met her father 's cook .", "it rained ."]


def write_rows(path, n_rows, repeat=1):
    rows = [{"id": i, "text": (TEXTS[i % 4] + " ") * repeat} for i in range(n_rows)]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return [row["text"] for row in rows]


def save_texts(path, texts):
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.table({"text": texts}), path)
    elif path.suffix == ".spacy":
        DocBin(docs=map(spacy.blank("en"), texts)).to_disk(path)
    elif path.suffix == ".json":
        path.write_text(json.dumps([{"text": text} for text in texts], indent=1))
    else:
        path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))


def read_csv(folder):
    rows = []
    for path in sorted(folder.glob("part-*.csv")):
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows += csv.DictReader(file)
    return rows


def read_rows(folder, pattern="part-*.jsonl"):
    return [
        json.loads(line, parse_constant=pytest.fail)
        for f in sorted(folder.glob(pattern))
        for line in f.read_bytes().splitlines()
    ]


def assert_equals_pipe(rows, nlp, texts):
    for row, doc in zip(rows, nlp.pipe(texts), strict=True):
        group = doc.spans["shact"]
        assert [span.pop("score") for span in row["spans"]] == pytest.approx(
            group.attrs["scores"], abs=1e-4
        )
        expected = [(s.start_char, s.end_char, s.label_, s.text) for s in group]
        assert [tuple(span.values())[:4] for span in row["spans"]] == expected


def read_docs(folder):
    vocab, files = spacy.blank("en").vocab, sorted(folder.glob("part-*.spacy"))
    return [doc for file in files for doc in DocBin().from_disk(file).get_docs(vocab)]
