"""Every format, from a pipeline whose results are set by rule."""

import csv
import json

import pyarrow.parquet
import pytest
import srsly
from spacy.tokens import Span

from spacy_shact.pipeline.component import ShactSpans
from spacy_shact.spans.mentions import (
    Mention,
    Relation,
    mention_key,
    mentions,
    relations,
    write_mentions,
)
from spacy_shact.spans.provenance import Claim, write_claims

from .shards import read_csv, read_docs, read_rows

ROWS = [
    {"id": "1", "text": "It rained", "year": None, "label": "x"},
    {"id": "2", "text": "No left knee pain", "year": 1999, "label": "=1+1"},
]
KNEE = {"start": 8, "end": 12, "label": "SITE", "text": "knee", "score": 0.5, "attributes": {}}
PAIN = {
    **{"start": 8, "end": 17, "label": "SIGN", "text": "knee pain", "score": 0.75},
    **{"kb_id": "D1", "kb_score": 0.625, "attributes": {"negated": True, "grade": "mild"}},
}
LEFT_PAIN = {
    "fragments": [{"start": 3, "end": 7}, {"start": 13, "end": 17}],
    **{"label": "SIGN", "text": "left ... pain", "score": 0.25, "attributes": {}},
}


@pytest.fixture
def apply(shact, saved, tmp_path, monkeypatch):
    def set_annotations(self, docs, scores):
        for doc in docs:
            found, links = [], []
            if "knee" in doc.text:
                found = [
                    Mention(
                        "SIGN", 0.75, [Span(doc, 2, 4)], "D1", PAIN["attributes"], kb_score=0.625
                    ),
                    Mention("SITE", 0.5, [Span(doc, 2, 3)]),
                    Mention("SIGN", 0.25, [Span(doc, 1, 2), Span(doc, 3, 4)]),
                ]
                links = [Relation(found[0], found[1], "AT", 0.5)]
            write_mentions(doc, "shact", found, links, has_fragments=True, has_attributes=True)
            claims = {mention_key(m): Claim(m.score, m.kb_id or "", m.kb_score) for m in found}
            write_claims(doc, "shact", {self.name: claims})

    def apply(name, rows=ROWS):
        srsly.write_jsonl(tmp_path / "in.jsonl", rows)
        flags = ["-o", tmp_path / "out", "--format", name, "--shard-size", 1]
        return shact("apply", model, tmp_path / "in.jsonl", *flags, "--keep", "year,label")

    model = saved()
    monkeypatch.setattr(ShactSpans, "set_annotations", set_annotations)
    monkeypatch.setattr(ShactSpans, "attribute_names", ["grade", "negated"])
    return apply


def test_jsonl(apply, tmp_path):
    apply("jsonl")
    rows = read_rows(tmp_path / "out")
    assert len({row.pop("suggested") for row in rows}) == 2
    assert rows == [
        {"id": "1", "year": None, "label": "x", "spans": [], "with_gaps": [], "relations": []},
        {
            **{"id": "2", "year": 1999, "label": "=1+1"},
            **{"spans": [PAIN, KNEE], "with_gaps": [LEFT_PAIN]},
            "relations": [{"head": PAIN, "tail": KNEE, "label": "AT", "score": 0.5}],
        },
    ]


def test_parquet_shards_have_one_schema(apply, tmp_path):
    apply("parquet")
    first, second = map(pyarrow.parquet.read_table, sorted((tmp_path / "out").glob("part-*")))
    assert first.schema == second.schema
    (row,) = second.to_pylist(maps_as_pydicts="strict")
    assert row["year"] == 1999 and row["with_gaps"] == [
        {**LEFT_PAIN, "kb_id": None, "kb_score": None}
    ]
    assert row["spans"][0] == {**PAIN, "attributes": {"negated": "true", "grade": "mild"}}
    (link,) = row["relations"]
    assert (link["head"]["kb_id"], link["label"], link["tail"]["text"]) == ("D1", "AT", "knee")


def test_csv_has_a_row_for_each_mention(apply, tmp_path):
    apply("csv")
    first, second = (f.read_bytes() for f in sorted((tmp_path / "out").glob("part-*")))
    assert first.startswith(b"\xef\xbb\xbf") and second.startswith(first)
    rows = read_csv(tmp_path / "out")
    assert [",".join(line) for line in [rows[0], *(row.values() for row in rows)]] == [
        "id,year,input_label,mention,text,label,score,start,end,fragments,parent,kb_id,kb_score,"
        "attributes.grade,attributes.negated,relations",
        "2,1999,'=1+1,1,left ... pain,SIGN,0.25,3,17,3 7;13 17,,,,,,",
        "2,1999,'=1+1,2,knee pain,SIGN,0.75,8,17,,,D1,0.625,mild,true,AT 3",
        "2,1999,'=1+1,3,knee,SITE,0.5,8,12,,2,,,,,",
    ]


def test_no_cell_of_a_csv_is_a_formula(apply, tmp_path):
    starts = ["=A1", "+1", "-2+3", "@SUM(A1)", "\tx", "\rx", " =1", "\uff1d1"]
    apply("csv", [{"id": s, "text": f"a b {s[-1]}knee c", "year": -5, "label": s} for s in starts])
    rows = [row for row in read_csv(tmp_path / "out") if row["mention"] == "1"]
    assert [(row["id"], row["input_label"], row["year"]) for row in rows] == [
        (f"'{start}", f"'{start}", "-5") for start in starts
    ]


@pytest.mark.parametrize("separator", ";\t")
def test_nor_is_one_where_a_spreadsheet_expects_another_separator(separator, apply, tmp_path):
    notes = ["a;=1+1;b", "a\t@A1", "a\r\n-1+A1", 'a;"=1+1";', "a; ;; +1"]
    apply("csv", [{"id": 1, "text": "a b knee c", "year": 1, "label": note} for note in notes])
    for path in (tmp_path / "out").glob("part-*"):
        with path.open(encoding="utf-8-sig", newline="") as file:
            cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
        assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]
    assert read_csv(tmp_path / "out")[0]["input_label"] == "a;'=1+1;b"


def test_doccano_gets_no_missing_value_and_no_name_of_its_own(shact, saved, tmp_path):
    rows = [{"text": "Ada", "year": 2020, "filename": "a.pdf"}, {"text": "Leeds", "data": 1}]
    srsly.write_jsonl(tmp_path / "in.jsonl", rows)
    flags = ["-o", tmp_path / "out", "--format", "doccano", "--keep", "year,filename,data"]
    shact("apply", saved(), tmp_path / "in.jsonl", *flags)
    kept = [(r["year"], r["input_filename"], r["input_data"]) for r in read_rows(tmp_path / "out")]
    assert kept == [(2020, "a.pdf", ""), ("", "", 1)]


def details(doc):
    found = {m.text: (m.kb_id, m.attributes) for m in mentions(doc)}
    return found, [(r.head.text, r.label, r.tail.text) for r in relations(doc)]


def test_spacy(apply, tmp_path):
    apply("spacy")
    doc = read_docs(tmp_path / "out")[1]
    assert doc.user_data == {"id": "2", "year": 1999, "label": "=1+1"}
    found, links = details(doc)
    assert found["knee pain"] == ("D1", PAIN["attributes"]) and len(links) == 1


@pytest.mark.parametrize(
    "name, lost",
    [
        ("brat", ["2 x field 'year'"]),
        ("label-studio", ["1 x discontinuous mention"]),
        ("doccano", ["1 x discontinuous mention", "1 x concept id", "2 x attribute"]),
        ("prodigy", ["1 x discontinuous mention", "1 x concept id", "2 x attribute"]),
        ("pubtator", ["1 x discontinuous mention", "1 x relation", "2 x attribute"]),
    ],
)
def test_a_tool_gets_what_it_holds_and_the_rest_is_counted(name, lost, apply, shact, tmp_path):
    for _ in range(2):  # the count covers the shards of earlier runs
        said = apply(name)
        assert all(count in said for count in lost)
    (part,) = (tmp_path / "out").glob("part-000001*")
    if name == "label-studio":  # as when the annotator submits each task unchanged
        tasks = json.loads(part.read_bytes())
        part.write_text(json.dumps([{**t, "annotations": t["predictions"]} for t in tasks]))
    shact("convert", part, "--unfinished", "-o", tmp_path / "part-0.spacy")
    found, links = details(*read_docs(tmp_path))
    kb_id, attributes = found["knee pain"]
    assert ("left ... pain" in found) == ("discontinuous" not in said)
    assert kb_id == (None if "concept id" in said else "D1")
    assert attributes == ({} if "x attribute" in said else PAIN["attributes"])
    assert links == ([] if "x relation" in said else [("knee pain", "AT", "knee")])
