import pytest
import spacy
from spacy.tokens import DocBin

from spacy_shact.spans.mentions import Relation, mentions, relations, write_mentions
from spacy_shact.training.corpus import build_corpus_v1

from ..examples import annotated
from ..formats.reading import NLP, spans_of


def examples_from(tmp_path, doc, **options):
    DocBin(docs=[doc]).to_disk(tmp_path / "a.spacy")
    return list(build_corpus_v1(path=str(tmp_path), **options)(NLP))


def test_splitting_keeps_every_group_and_never_cuts_a_span(tmp_path):
    doc = annotated(NLP.vocab, "[Ada]PER left . [St . [Louis]PER ]LOC is far . It rained . Hi .")
    doc.spans["shact"].attrs["annotated_labels"] = ["PER", "LOC"]
    doc.spans["shact"][0] = spacy.tokens.Span(doc, 0, 1, "PER", kb_id="Q7259")
    doc.ents = [doc.spans["shact"][0]]
    parts = [example.reference for example in examples_from(tmp_path, doc, max_length=5)]
    assert [part.text for part in parts] == [
        "Ada left . ",
        "St . Louis is far . ",
        "It rained . Hi . ",
    ]
    assert spans_of(parts) == spans_of([doc])
    assert all(part.spans["shact"].attrs == doc.spans["shact"].attrs for part in parts)
    assert parts[0].spans["shact"][0].kb_id_ == "Q7259"
    assert [len(part.ents) for part in parts] == [1, 0, 0]


def test_the_files_own_tokens_and_sentences(tmp_path):
    words, starts = ["IL", "-", "2", ".", "Binds"], [True, False, True, False, False]
    doc = spacy.tokens.Doc(NLP.vocab, words, [False, False, True, True, False], sent_starts=starts)
    (fresh,) = examples_from(tmp_path, doc)
    assert fresh.predicted[0].text == "IL-2" and not fresh.predicted.has_annotation("SENT_START")
    (given,) = examples_from(tmp_path, doc, gold_tokens=True, gold_sentences=True)
    sentences = spacy.pipeline.Sentencizer()(given.predicted).sents
    assert [[token.text for token in sentence] for sentence in sentences] == [words[:2], words[2:]]


def test_a_text_past_spacys_length_limit_can_be_scored(tmp_path):
    nlp = spacy.blank("en")
    nlp.max_length = 5
    DocBin(docs=[annotated(nlp.vocab, "[Ada]PER left .")]).to_disk(tmp_path / "a.spacy")
    assert nlp.evaluate(build_corpus_v1(path=str(tmp_path))(nlp))["token_acc"] == 1


def test_splitting_keeps_ids_attributes_and_relations(tmp_path, caplog):
    doc = annotated(NLP.vocab, "It rained . [Ada]PER left [Leeds]LOC . So did [Byron]PER .")
    ada, leeds, byron = found = mentions(doc)
    ada.kb_id, byron.attributes = "Q7259", {"negated": True}
    links = [Relation(ada, leeds, "left"), Relation(byron, leeds, "left")]
    write_mentions(doc, "shact", found, links)
    parts = [example.reference for example in examples_from(tmp_path, doc, max_length=4)]
    assert [[(m.text, m.kb_id, m.attributes) for m in mentions(part)] for part in parts] == [
        [],
        [("Ada", "Q7259", {}), ("Leeds", None, {})],
        [("Byron", None, {"negated": True})],
    ]
    linked = [[(r.head.text, r.tail.text) for r in relations(part)] for part in parts]
    assert linked == [[], [("Ada", "Leeds")], []]
    assert "1 relations" in caplog.text


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(ValueError, match="no .spacy file"):
        list(build_corpus_v1(path=str(tmp_path / "missing.spacy"))(NLP))
