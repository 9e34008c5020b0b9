"""What the input holds and no reader takes is named."""

import pytest
from spacy.tokens import DocBin, Span

import spacy_shact

from ..examples import annotated
from .reading import NLP, convert, details_of, logged, read, read_folder

TEXT = "Ada left Leeds"
ADA, LEEDS = {"start": 0, "end": 3, "label": "PER"}, {"start": 9, "end": 14, "label": "LOC"}


def unread(data):
    return {f"{kind} {name}": n for (kind, name), (n, _) in convert(data).log.unread.items()}


def test_fields_of_records_spans_and_relations():
    spans = [{**ADA, "span_text": "Ada", "secret": "yes", "note": ""}, {**LEEDS, "secret": "no"}]
    relation = {"head": 0, "tail": 1, "type": "left", "evidence": [0]}
    record = {"text": TEXT, "spans": spans, "relations": [relation], "court": "High", "tags": []}
    record["meta"] = {"id": "d1", "year": 0}
    assert unread([record]) == {
        "record field court": 1,
        "record field meta.year": 1,
        "span field secret": 2,
        "relation field evidence": 1,
    }
    with pytest.warns(UserWarning, match="2 x span field 'secret', first at records:1") as caught:
        spacy_shact.read([record])
    assert "Skipped: nothing" not in str(caught[0].message)


@pytest.mark.parametrize(
    ("record", "names"),
    [
        ({"text": TEXT, "content": "Other", "spans": [ADA]}, ["record field content"]),
        ({"text": TEXT, "spans": [{**ADA, "type": "Poet"}]}, ["span field type"]),
        ({"text": TEXT, "spans": [{**ADA, "cui": "C1", "mesh": "D1"}]}, ["span field mesh"]),
        ({"text": TEXT, "spans": [{**ADA, "score": 0.5}]}, ["span field score"]),
        ({"text": TEXT, "spans": [[0, 3, "PER", "Q1"]]}, ["span field item 4"]),
        ({"tokens": ["Ada"], "ner_tags": ["B-PER"], "pos_tags": [3]}, ["record field pos_tags"]),
        ({"tokens": ["Ada"], "text": "Bob", "spans": [[0, 1, "PER"]]}, ["record field text"]),
        ({"text": TEXT, "spans": {"sc": [ADA], "old": []}, "_": {"x": 1}}, ["record field _"]),
    ],
    ids=range(8),
)
def test_a_usual_name_counts_only_if_it_was_taken(record, names):
    assert list(unread([record])) == names


@pytest.mark.parametrize("key", ["id", "doc_id", "document_id"])
def test_a_documents_id(key):
    conversion = convert([{"text": TEXT, "spans": [ADA], key: "d1"}])
    assert conversion.docs[0].user_data["id"] == "d1" and conversion.log.is_complete


def test_extensions_and_other_groups_of_a_doc():
    doc = annotated(NLP.vocab, "[Ada]PER left [Leeds]LOC")
    doc.spans["verbs"], doc.ents = [Span(doc, 1, 2, "V")], [doc.spans["shact"][0]]
    doc.user_data |= {("._.", "negated", 0, 3): True, ("._.", "court", None, None): "High"}
    doc.user_data[("._.", "rel", None, None)] = {(0, 2): {"left": 0.7}}  # a model's scores
    assert list(unread([doc])) == [
        *("extension span._.negated", "extension doc._.court", "extension doc._.rel"),
        "span group verbs",
    ]


def test_the_relations_of_spacys_rel_component(tmp_path):
    doc = annotated(NLP.vocab, "[Ada Byron]PER left [Leeds]LOC")
    doc.user_data[("._.", "rel", None, None)] = {(0, 3): {"left": 1.0}, (3, 0): {"left": 0.0}}
    data = DocBin(docs=[doc], store_user_data=True).to_bytes()
    (copy,), log = read(tmp_path, {"a.spacy": data})
    assert details_of(copy)[2] == [("Ada Byron", "left", "Leeds")] and log.is_complete
    without = convert([doc], leave_out="relations").docs
    assert not details_of(convert(without).docs[0])[2]


def test_the_ids_that_the_kept_version_lacks(tmp_path):
    poorer, richer = [{**ADA, "kb_id": "Q1"}, LEEDS], [ADA, {**LEEDS, "kb_id": "Q2"}]
    files = {f"{i}.jsonl": [{"text": TEXT, "spans": s}] for i, s in enumerate([poorer, richer])}
    (doc,), conversion = read_folder(tmp_path, files)
    (entry,) = logged(conversion.log.skipped, "concept id")
    assert details_of(doc)[0] == {"Ada": "Q1"} and entry.endswith("'Leeds' LOC Q2")


def test_a_correction_in_an_export_without_ids_keeps_them(tmp_path):
    work = {"text": TEXT, "answer": "accept", "_annotator_id": "eve"}
    files = {
        "a.jsonl": [{**work, "spans": [{**ADA, "kb_id": "Q1"}, {**LEEDS, "start": 4}]}],
        "b.jsonl": [{**work, "spans": [ADA, LEEDS]}],
    }
    (doc,), _ = read_folder(tmp_path, files)
    assert details_of(doc)[0] == {"Ada": "Q1"}
