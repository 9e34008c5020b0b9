"""A doubtful span follows the same words elsewhere in its Doc."""

import re

import numpy
import pytest
import spacy
import srsly
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import DocBin, Span
from spacy.training import Example

from spacy_shact import render
from spacy_shact.batching.arrays import Candidates
from spacy_shact.evaluation.analyzed_doc import AnalyzedDoc
from spacy_shact.pipeline.whole_doc.repeats import follow_repeats
from spacy_shact.training.calibrate import calibrate_pipe
from spacy_shact.viz.terminal import outline

from ...examples import script
from ..terms.lexicons import in_words, marked

LABELS = ("PER", "LOC")


def followed(text, scores):
    """Every span is a candidate. scores: by start, end and label. RETURNS the new ones."""
    plain, _ = in_words(text)
    spans = numpy.array(numpy.triu_indices(len(plain.words) + 1, 1)).T
    table = numpy.array([[scores.get((*span, label), 0.0) for label in LABELS] for span in spans])
    follow_repeats(plain, Candidates(spans, table, ~table.any(axis=1), None))
    return {(*spans[row], LABELS[n]): table[row, n] for row, n in numpy.argwhere(table)}


def near(scores):
    return pytest.approx(scores, abs=0.01)


@pytest.mark.parametrize("text", ["Jordan met Jordan", "JORDAN met Jordan"])
def test_a_doubtful_label_follows_a_sure_one(text):
    after = followed(text, {(0, 1, "PER"): 0.3, (0, 1, "LOC"): 0.6, (2, 3, "PER"): 1.0})
    assert after == near({(0, 1, "PER"): 0.77, (0, 1, "LOC"): 0.44, (2, 3, "PER"): 1.0})


def test_a_word_keeps_two_meanings_of_which_the_network_is_sure():
    scores = {(i, i + 1, "LOC"): 0.99 for i in range(9)} | {(9, 10, "PER"): 0.99}
    assert followed("Washington " * 10, scores) == near(scores)


def test_a_doubtful_span_falls_where_its_words_are_mostly_no_mention():
    assert followed("Will " * 10, {(0, 1, "PER"): 0.5}) == near({(0, 1, "PER"): 0.26})


def test_words_in_another_case_are_other_words():
    scores = {(0, 1, "LOC"): 0.5}
    assert followed("Turkey sells turkey and turkey", scores) == scores


def test_words_inside_a_longer_mention_neither_vote_nor_follow():
    scores = {(0, 2, "LOC"): 1.0, (1, 2, "LOC"): 0.2, (3, 4, "LOC"): 0.7}
    assert followed("New York and York", scores) == near(scores)


@given(st.lists(st.tuples(st.sampled_from("ab"), st.floats(0, 1), st.floats(0, 1)), max_size=8))
def test_scores_stay_probabilities_and_no_new_span_gets_one(words):
    scores = {
        (i, i + n, "PER"): word[n] for i, word in enumerate(words[:-1]) for n in (1, 2) if word[n]
    }
    after = followed("c " + " ".join(word[0] for word in words), scores)
    assert set(after) <= set(scores) and all(0 <= score <= 1 for score in after.values())


def test_a_doc_without_candidates():
    found = Candidates(numpy.zeros((0, 2), int), numpy.zeros((0, 2)), numpy.zeros(0, bool), None)
    follow_repeats(in_words("")[0], found)
    assert found.scores.shape == (0, 2)


TEXT = "Ada left . ADA rained ."


@pytest.fixture
def unsure_of_capitals(nlp, monkeypatch):
    nlp.add_pipe("sentencizer", first=True)
    script(monkeypatch, nlp.get_pipe("shact_spans"), "PER", {"Ada": 0.99, "ADA": 0.1})
    return nlp


def texts(doc):
    return [span.text for span in doc.spans["shact"]]


def test_repeats_reach_other_sentences_but_no_other_doc(unsure_of_capitals):
    docs = unsure_of_capitals.pipe([TEXT, "ADA rained ."])
    assert list(map(texts, docs)) == [["Ada", "ADA"], []]


def test_a_picture_shows_both_scores_where_the_rest_of_the_doc_decided(unsure_of_capitals):
    nlp = unsure_of_capitals
    nlp.get_pipe("shact_spans").calibrate(None)
    (doc,) = DocBin().from_bytes(DocBin(docs=[nlp(TEXT)]).to_bytes()).get_docs(nlp.vocab)
    for drawn in render(doc), "\n".join(outline(AnalyzedDoc(doc, "shact"))):
        assert re.findall(r"PER [\d.]+, alone [\d.]+", drawn) == ["PER 0.69, alone 0.10"]
    assert "alone" not in render(nlp("Ada left . Ada rained ."))


def test_a_miss_that_the_rest_of_the_doc_caused_shows_both_scores(nlp, monkeypatch):
    nlp.add_pipe("sentencizer", first=True)
    script(monkeypatch, nlp.get_pipe("shact_spans"), "PER", {"Ada": 0.6})
    nlp.get_pipe("shact_spans").calibrate(None)
    doc = nlp("Ada left . ADA rained . ADA snowed .")
    assert "PER 0.41, alone 0.60" in render(doc)
    assert "gold PER: rejected (0.41, alone 0.60)" in render(doc, gold=[Span(doc, 0, 1, "PER")])


def test_the_dev_set_has_a_veto_which_is_saved_and_can_be_lifted(unsure_of_capitals, tmp_path):
    nlp, pipe = unsure_of_capitals, unsure_of_capitals.get_pipe("shact_spans")

    def calibrated(gold):
        calibrate_pipe(nlp, pipe, [Example(nlp.make_doc(TEXT), marked(gold, nlp))] * 9)
        nlp.to_disk(tmp_path)
        return texts(spacy.load(tmp_path)(TEXT))

    assert calibrated("[Ada]PER left . ADA rained .") == ["Ada"]
    assert calibrated("[Ada]PER left . [ADA]PER rained .") == ["Ada", "ADA"]


def test_a_pipeline_of_an_earlier_format_predicts_as_it_did(unsure_of_capitals, tmp_path):
    unsure_of_capitals.to_disk(tmp_path)
    cfg = srsly.read_json(path := tmp_path / "shact_spans" / "cfg")
    del cfg["repeats"]
    srsly.write_json(path, cfg | {"format_version": 2})
    assert texts(spacy.load(tmp_path)(TEXT)) == ["Ada"]
