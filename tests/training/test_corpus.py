import pytest
import spacy
from spacy.tokens import DocBin

from spacy_shact.batching.preprocess import NEIGHBOURS
from spacy_shact.spans.mentions import Relation, mentions, relations, write_mentions
from spacy_shact.training.corpus import build_corpus_v1, make_examples

from ..examples import annotated, blank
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


def test_reading_a_text_past_spacys_length_limit_leaves_the_limit(tmp_path):
    nlp = spacy.blank("en")
    nlp.max_length = 5
    DocBin(docs=[annotated(nlp.vocab, "[Ada]PER left .")]).to_disk(tmp_path / "a.spacy")
    (example,) = build_corpus_v1(path=str(tmp_path))(nlp)
    assert (len(example), nlp.max_length) == (3, 5)


@pytest.mark.parametrize("context", [0, 8])
def test_only_a_model_with_context_is_given_a_parts_neighbours(encoder, context):
    nlp = blank(encoder, {"context": context})
    first, _ = make_examples(nlp, annotated(nlp.vocab, "[Ada]PER left . It rained ."), 3)
    assert first.predicted.user_data.get(NEIGHBOURS) == (("", "It rained .") if context else None)


def test_a_dev_text_is_left_out_wherever_it_stands(corpus, caplog):
    own = "[Ada]PER wrote the first program for the engine of her friend ."
    dev = "[Byron]PER left [Rome]LOC in the spring , and never came back to it ."
    longer = "It rained . On the next morning the whole company set out for the coast ."
    texts = [f"{own} {dev} Thanks .", longer.removeprefix("It rained . "), "Thanks . So it ended ."]
    held_out = corpus([dev.replace(" ,", ","), longer, "Thanks ."], "dev")
    read = build_corpus_v1(path=str(corpus(texts)), held_out=str(held_out), max_length=8)
    assert [example.text[:9] for example in read(NLP)] == ["Ada wrote", "Thanks . ", "Thanks . "]
    assert "2 documents" in caplog.text


def test_a_models_output_is_not_read_as_gold(nlp, tmp_path, caplog):
    predicted, corrected = nlp.pipe(["Ada left Leeds . It rained .", "Ada saw Rome ."])
    corrected.spans["shact"] = [corrected.char_span(0, 3, "ORG")]
    read = build_corpus_v1(path=str(path := tmp_path / "a.spacy"), max_length=4)
    DocBin(docs=[predicted, corrected]).to_disk(path)
    assert [example.text for example in read(nlp)] == [corrected.text]
    assert "1 Docs" in caplog.text
    DocBin(docs=[predicted]).to_disk(path)
    with pytest.raises(ValueError, match="no gold"):
        list(read(nlp))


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
