"""Concept ids, attributes and relations, as each format holds them."""

import pytest

from .reading import details_of, logged, read, read_folder, spans_of

TEXT = "Ada left Leeds"
ADA, LEEDS = {"start": 0, "end": 3, "label": "PER"}, {"start": 9, "end": 14, "label": "LOC"}
LEFT = [("Ada", "left", "Leeds")]
ENTITIES = [
    {"id": 7, "label": "LOC", "start_offset": 9, "end_offset": 14},
    {"id": 0, "label": "PER", "start_offset": 0, "end_offset": 3},
]
DOCCANO = {"id": 1, "text": TEXT, "entities": ENTITIES}
DOCCANO |= {"relations": [{"id": 1, "from_id": 0, "to_id": 7, "type": "left"}], "Comments": []}
PRODIGY = {"text": TEXT, "spans": [ADA, LEEDS], "answer": "accept", "_view_id": "relations"}
PRODIGY["relations"] = [
    {"head": 0, "child": 2, "head_span": ADA, "child_span": LEEDS, "label": "left"},
    {"head": 1, "child": 0, "head_span": {"start": 4, "end": 8}, "child_span": ADA, "label": "by"},
]


@pytest.mark.parametrize(
    "record",
    [
        DOCCANO,
        PRODIGY,
        {
            "sentences": [["So", "."], TEXT.split()],
            "ner": [[], [[2, 2, "PER"], [4, 4, "LOC"]]],
            "relations": [[], [[2, 2, 4, 4, "left"]]],
        },
        {
            "tokens": TEXT.split(),
            "entities": [{**LEEDS, "start": 2, "end": 3}, {**ADA, "end": 1}],
            "relations": [{"type": "left", "head": 1, "tail": 0}],
        },
    ],
    ids=["doccano", "prodigy", "dygie", "spert"],
)
def test_relations_in_json(tmp_path, record):
    (doc,), log = read(tmp_path, {"a.jsonl": [record]})
    assert details_of(doc) == ({}, {}, LEFT)
    assert len(logged(log.skipped, "no span")) == (record is PRODIGY)


def test_relations_that_doccano_only_passed_through_are_no_gold(tmp_path):
    record = {**DOCCANO, "relations": [{"from_id": 0, "to_id": 1, "type": "left"}]}
    del record["Comments"]
    record |= {"label": [[0, 3, "PER"], [4, 8, "ACT"]], "Comments": []}
    assert details_of(read(tmp_path, {"a.jsonl": [record]})[0][0]) == ({}, {}, [])


def test_label_studios_regions_and_relations(tmp_path):
    def result(id, name, kind, span, **value):
        place = {"start": span["start"], "end": span["end"]}
        return {
            "id": id,
            "from_name": name,
            "to_name": "text",
            "type": kind,
            "value": place | value,
        }

    results = [
        {"from_id": "b", "to_id": "a", "type": "relation", "direction": "left", "labels": ["left"]},
        {"from_id": "b", "to_id": "a", "type": "relation", "direction": "right"},
        result("a", "label", "labels", ADA, labels=["PER"]),
        result("a", "role", "choices", ADA, choices=["poet", "heir"]),
        result("a", "comment", "textarea", ADA, text=["Unsure"]),
        result("b", "label", "labels", LEEDS, labels=["LOC"]),
        result("b", "wikidata_id", "textarea", LEEDS, text=["Q2"]),
    ]
    task = {"data": {"text": TEXT}, "annotations": [{"result": results}]}
    (doc,), log = read(tmp_path, {"a.json": [task]})
    links = [*LEFT, ("Leeds", "related", "Ada")]
    assert details_of(doc) == ({"Leeds": "Q2"}, {"Ada": {"role": "heir|poet"}}, links)
    assert len(logged(log.skipped, "not a span")) == 1


def test_pubtator(tmp_path):
    lines = ["1|t|Ada left", "1|a|Leeds", "1\t0\t3\tAda\tPER\t-1", "1\t9\t14\tLeeds\tLOC\t D1|D2"]
    (doc,), log = read(tmp_path, {"a.txt": "\n".join([*lines, "1\tCID\tD1\tD2", "1\tA B\tnote"])})
    assert details_of(doc) == ({"Leeds": "D1|D2"}, {}, [])
    assert len(logged(log.skipped, "between concepts")) == 2


@pytest.mark.parametrize("layer", [None, "webanno.custom.Name"])
def test_bioc_as_pubtator_and_as_inception_write_it(tmp_path, layer):
    pytest.importorskip("bioc")

    def annotation(id, span, **infons):
        infons |= {"type": layer, "value": span["label"]} if layer else {"type": span["label"]}
        place = {"offset": span["start"], "length": span["end"] - span["start"]}
        return {"id": id, "infons": infons, "locations": [place]}

    spans = [annotation("1", ADA, sure="true"), annotation("2", LEEDS, MESH="D1", annotator="a")]
    nodes = [{"refid": "2", "role": "target"}, {"refid": "1", "role": "source"}]
    document = {"id": "d", "passages": [{"offset": 0, "text": TEXT, "annotations": spans}]}
    document["relations"] = [{"id": "R", "infons": {"type": "left"}, "nodes": nodes}]
    (doc,), _ = read(tmp_path, {"a.json": [{"documents": [document]}]})
    assert spans_of([doc]) == [("Ada", "PER"), ("Leeds", "LOC")]
    assert details_of(doc) == ({"Leeds": "D1"}, {"Ada": {"sure": True}}, LEFT)


def test_i2b2(tmp_path):
    tags = [
        '<NAME id="P0" start="1" end="4" text="Ada" TYPE="PER" polarity="NEG" comment="" />',
        '<LOC id="P1" spans="10~15" text="Leeds" />',
        '<TLINK id="L0" fromID="P0" toID="P1" type="left" />',
    ]
    xml = (
        f"<?xml version='1.0'?><a><TEXT><![CDATA[\n{TEXT}]]></TEXT><TAGS>{''.join(tags)}</TAGS></a>"
    )
    (doc,), _ = read(tmp_path, {"a.xml": xml})
    assert spans_of([doc]) == [("Ada", "PER"), ("Leeds", "LOC")]
    assert details_of(doc) == ({}, {"Ada": {"polarity": "NEG"}}, LEFT)


def test_a_later_pass_adds_its_relations_and_other_exports_stay_silent_on_them(tmp_path):
    spans_only = {"text": TEXT, "spans": [ADA, LEEDS]}
    files = {
        "a.jsonl": [spans_only, {"text": "Bob", "spans": [ADA]}],
        "b.jsonl": [PRODIGY, {"text": "Eve", "spans": [ADA], "answer": "accept"}],
    }
    (both, unknown, without), _ = read_folder(tmp_path, files)
    assert details_of(both)[2] == LEFT
    assert "shact_relations" in without.spans and "shact_relations" not in unknown.spans


def test_free_text_is_no_attribute(tmp_path):
    spans = [{**ADA, "attributes": {"note": f"n{i}", "sure": "yes"}} for i in range(51)]
    records = [{"text": f"Ada {i}", "spans": [span]} for i, span in enumerate(spans)]
    docs, log = read(tmp_path, {"a.jsonl": records})
    assert details_of(docs[0])[1] == {"Ada": {"sure": "yes"}} and logged(log.skipped, "50 values")
