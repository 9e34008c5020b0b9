import pytest
from spacy.tokens import DocBin, Span

from ..examples import annotated
from .reading import NLP, details_of, discontinuous_of, read, spans_of

SPANS = [("Bank of Leeds", "ORG"), ("Leeds", "LOC")]


def test_docbin_with_gold_under_another_key(tmp_path):
    doc = annotated(NLP.vocab, "[Bank of [Leeds]LOC ]ORG", key="sc")
    doc.spans["sc"].attrs["annotated_labels"] = ["LOC", "ORG"]
    docs, _ = read(tmp_path, {"a.spacy": DocBin(docs=[doc]).to_bytes()})
    assert spans_of(docs) == SPANS
    assert docs[0].spans["shact"].attrs["annotated_labels"] == ["LOC", "ORG"]
    doc.spans["other"] = list(doc.spans["sc"])
    files = {"a.spacy": DocBin(docs=[doc]).to_bytes()}
    with pytest.raises(ValueError, match=r"\['other', 'sc'\]. Name one with --source-key"):
        read(tmp_path, files)
    assert spans_of(read(tmp_path, files, source_key="sc")[0]) == SPANS
    with pytest.raises(ValueError, match="not a .spacy file"):
        read(tmp_path, {"a.spacy": "text"})


def test_tokens_have_their_lexical_attributes(tmp_path):
    doc = annotated(NLP.vocab, "[Leeds]LOC won 2 .")
    (copy,), _ = read(tmp_path, {"a.spacy": DocBin(docs=[doc]).to_bytes()})
    flags = ["LOWER", "NORM", "IS_ALPHA", "IS_DIGIT", "IS_PUNCT"]
    assert copy.to_array(flags).tolist() == doc.to_array(flags).tolist()
    assert copy[0].lower_ == "leeds"


def test_gaps_ids_and_entities_follow_the_gold(tmp_path):
    doc = NLP("renal or hepatic failure")
    doc.spans["sc"] = doc.ents = [Span(doc, 2, 4, "Old")]
    doc.spans["sc_fragments"] = [Span(doc, i, i + 1, "Old", span_id=9) for i in (0, 3)]
    doc.user_data.update(id="n1", year=1999)
    data = DocBin(docs=[doc], store_user_data=True).to_bytes()
    (copy,), _ = read(tmp_path, {"a.spacy": data}, labels="Old=New")
    assert (
        discontinuous_of(copy) == [("renal ... failure", "New")] and copy.user_data == doc.user_data
    )
    assert (
        spans_of([copy]) == [(e.text, e.label_) for e in copy.ents] == [("hepatic failure", "New")]
    )


def test_a_teachers_scores_stay_with_their_spans(tmp_path):
    doc = NLP("Bank of Leeds")
    doc.spans["shact"] = [Span(doc, 2, 3, "LOC"), Span(doc, 0, 1, "X"), Span(doc, 0, 3, "ORG")]
    doc.spans["shact"].attrs["targets"] = [0.25, 0.5, 0.75]
    files = {"a.spacy": DocBin(docs=[doc]).to_bytes()}
    with pytest.raises(ValueError, match="a model's output"):
        read(tmp_path, files)
    (copy,), _ = read(tmp_path, files, labels="LOC,ORG", unfinished=True)
    assert spans_of([copy]) == SPANS and copy.spans["shact"].attrs["targets"] == [0.75, 0.25]


def test_details_follow_renamed_labels_and_another_key(tmp_path):
    spans = [
        {"start": 0, "end": 3, "label": "PER", "kb_id": "Q1", "attributes": {"sure": True}},
        {"start": 9, "end": 14, "label": "GPE"},
    ]
    links = [{"head": 0, "tail": 1, "label": "left"}]
    record = {"text": "Ada left Leeds", "spans": spans, "relations": links}
    docs, _ = read(tmp_path, {"a.jsonl": [record]}, spans_key="sc")
    (doc,), _ = read(tmp_path, {"a.spacy": DocBin(docs=docs).to_bytes()}, labels="*=Name")
    assert details_of(doc) == ({"Ada": "Q1"}, {"Ada": {"sure": True}}, [("Ada", "left", "Leeds")])
    assert spans_of([doc]) == [("Ada", "Name"), ("Leeds", "Name")]


def test_a_docbin_without_the_strings_of_its_norms_can_be_saved_again(tmp_path):
    doc = annotated(NLP.vocab, "[Bank of [Leeds]LOC ]ORG")
    doc[0].norm_ = "a norm that no language has"
    docbin = DocBin(docs=[doc])
    docbin.strings -= {token.norm_ for token in doc} - {"of"}
    docs, _ = read(tmp_path, {"a.spacy": docbin.to_bytes()})
    assert spans_of(DocBin(docs=docs).get_docs(NLP.vocab)) == SPANS
