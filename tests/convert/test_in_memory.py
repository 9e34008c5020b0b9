"""Records and Docs in memory give what the same data gives from a file."""

import json

import numpy
import pytest
from spacy.tokens import DocBin
from spacy.training import Example

import spacy_shact
from spacy_shact import ShactError
from spacy_shact.convert.read import to_docs
from spacy_shact.formats.base.options import ReadOptions

from ..examples import annotated
from ..formats.reading import NLP, convert, details_of, logged, spans_of

TEXT, SPANS = "Ada left Leeds", [("Ada", "PER"), ("Leeds", "LOC")]
GOLD = [(0, 3, "PER"), (9, 14, "LOC")]
RECORD = {
    "text": TEXT,
    "spans": [dict(zip(["start", "end", "label"], x, strict=True)) for x in GOLD],
}
PAIR = (TEXT, {"entities": GOLD})
DOC = annotated(NLP.vocab, "[Ada]PER left [Leeds]LOC", key="sc")


@pytest.mark.parametrize(
    "data",
    [
        [RECORD],
        RECORD,
        iter([RECORD]),
        [PAIR],
        PAIR,
        [(TEXT, GOLD)],
        [(TEXT, {"spans": {"sc": GOLD}})],
        [(TEXT, {"words": TEXT.split(), "entities": ["U-PER", "O", "U-LOC"]})],
        [{"text": TEXT, "spans": {"start": [0, 9], "end": [3, 14], "label": ["PER", "LOC"]}}],
        [{"text": numpy.str_(TEXT), "ents": [(numpy.int64(s), e / 1, x) for s, e, x in GOLD]}],
        [{"tokens": numpy.array(TEXT.split()), "tags": numpy.array(["B-PER", "O", "B-LOC"])}],
        [{"text": TEXT, "spans": str(RECORD["spans"])}],
        [DOC],
        DOC,
        DocBin(docs=[DOC]),
        [Example(NLP(DOC.text), DOC)],
        [DOC.to_json()],
    ],
    ids=range(17),
)
def test_each_form_gives_the_same_gold(data):
    conversion = convert(data)
    assert spans_of(conversion.docs) == SPANS and conversion.log.is_complete


def test_a_dataframe_with_missing_values():
    pandas = pytest.importorskip("pandas")
    linked = [{**RECORD["spans"][0], "kb_id": 7.0}, {**RECORD["spans"][1], "kb_id": numpy.nan}]
    rows = [{"id": "a", "text": TEXT, "spans": numpy.array(linked)}, {"id": "b", "text": "Later"}]
    conversion = convert(pandas.DataFrame(rows).assign(features=pandas.NA).set_index("id"))
    (doc,) = conversion.docs
    assert spans_of([doc]) == SPANS and details_of(doc)[0] == {"Ada": "7"}
    assert doc.user_data["id"] == "a" and not conversion.log.unread
    assert logged(conversion.log.skipped, "nobody annotated") == ["records:2"]


@pytest.mark.parametrize(
    "record", [RECORD, {"tokens": TEXT.split(), "ner_tags": ["B-PER", "O", "B-LOC"]}]
)
def test_a_row_without_a_text_is_skipped_and_named(record):
    pandas = pytest.importorskip("pandas")
    conversion = convert(
        pandas.DataFrame([{**record, "id": 7}, {**record, "text": None, "tokens": None}])
    )
    assert spans_of(conversion.docs) == SPANS and str(conversion.docs[0].user_data["id"]) == "7"
    assert logged(conversion.log.skipped, "text is missing") == ["records:2"]


def test_a_dataset_names_its_classes(tmp_path):
    datasets = pytest.importorskip("datasets")
    tags = datasets.Sequence(datasets.ClassLabel(names=["O", "B-PER", "B-LOC"]))
    dataset = datasets.Dataset.from_list([{"tokens": TEXT.split(), "ner_tags": [1, 0, 2]}])
    dataset = dataset.cast_column("ner_tags", tags)
    dataset.to_parquet(tmp_path / "a.parquet")
    for data in (dataset, dataset.with_format("torch"), dataset.to_iterable_dataset(), tmp_path):
        assert spans_of(convert(data).docs) == SPANS
    assert spans_of(convert(dataset, tag_names="O,B-X,B-Y").docs) == [("Ada", "X"), ("Leeds", "Y")]
    with pytest.raises(ShactError, match=r"splits \['train'\].*data\['train'\]"):
        convert(datasets.DatasetDict(train=dataset))


@pytest.mark.parametrize(
    "record",
    [
        {"body": TEXT, "spans": GOLD},
        {"text": TEXT, "first": 0, "last": 3, "kind": "PER"},
        {"text": TEXT, "spans": [{"label": "PER"}]},
        {"tokens": ["Ada"], "upos": ["PROPN"]},
    ],
)
def test_a_refusal_shows_the_keys_and_a_record_that_is_read(record):
    with pytest.raises(ShactError, match="records:1: ") as refusal:
        convert([record])
    message = str(refusal.value)
    assert all(repr(key) in message for key in record)
    plain = json.JSONDecoder().raw_decode(message.partition("each record to ")[2])[0]
    assert spans_of(convert([plain]).docs) == SPANS[:1]


def test_given_docs_are_not_changed():
    before = DOC.to_bytes()
    assert spans_of(spacy_shact.read([DOC], labels="*=Name")) == [
        ("Ada", "Name"),
        ("Leeds", "Name"),
    ]
    assert DOC.to_bytes() == before
    kept = to_docs([DOC], ReadOptions(), nlp=NLP, keeps_key=True)
    assert kept.spans_key == "sc" and list(kept.docs[0].spans) == ["sc"]


FORMS = {
    "docs": lambda doc: [doc],
    "docbin": lambda doc: DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()),
    "json": lambda doc: [doc.to_json()],
}


@pytest.mark.parametrize("source_key", [None, "ents"])
@pytest.mark.parametrize("form", FORMS)
def test_a_models_output_is_gold_only_if_the_user_says_so(nlp, form, source_key):
    doc = nlp("Ada Byron left Leeds .")
    assert doc.ents
    with pytest.raises(ShactError, match="--unfinished"):
        convert(FORMS[form](doc), source_key=source_key)
    accepted = convert(FORMS[form](doc), source_key=source_key, unfinished=True).docs
    assert spans_of(accepted) and spans_of(convert(FORMS[form](accepted[0])).docs) == spans_of(
        accepted
    )


def test_a_corrected_doc_is_gold(nlp):
    doc = nlp("Ada Byron left Leeds .")
    doc.spans["shact"].append(doc.char_span(10, 14, "VERB"))
    assert sorted(spans_of(convert([doc]).docs)) == sorted(spans_of([doc]))
