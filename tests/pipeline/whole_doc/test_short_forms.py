"""An abbreviation follows its long form."""

import numpy
import pytest
import spacy
from spacy.training import Example

from spacy_shact.batching.arrays import Candidates
from spacy_shact.pipeline.whole_doc.short_forms import follow_long_forms
from spacy_shact.training.calibrate import calibrate_pipe

from ...examples import blank, found, script
from ..terms.lexicons import in_words, marked

LABELS = ("ORG", "LOC")
DEFINED = "Ada read the New York Times (NYT) . NYT rained ."


def followed(text, scores):
    """Every span is a candidate. RETURNS the new scores by first word, text and label."""
    plain, _ = in_words(text)
    spans = numpy.array(numpy.triu_indices(len(plain.words) + 1, 1)).T
    texts = [plain.between(*span) for span in spans]
    before = numpy.array([[scores.get((text, label), 0.0) for label in LABELS] for text in texts])
    candidates = Candidates(spans, before.copy(), ~before.any(axis=1), None)
    follow_long_forms(plain, candidates)
    assert not candidates.scores[candidates.pruned].any()
    return {
        (spans[row, 0], texts[row], LABELS[n]): round(candidates.scores[row, n], 2)
        for row, n in numpy.argwhere(candidates.scores != before)
    }


def test_every_use_takes_the_long_forms_label_and_not_that_of_a_span_in_or_around_it():
    text = "BoE said that the head of the Bank of England (BoE) left"
    scores = {
        ("Bank of England", "ORG"): 0.6,
        ("England", "LOC"): 0.99,
        ("the head of the Bank of England", "LOC"): 0.99,
    }
    assert followed(text, scores) == {(0, "BoE", "ORG"): 0.48, (11, "BoE", "ORG"): 0.48}


def test_the_short_form_of_what_is_no_mention_is_lowered_unless_the_network_is_sure():
    text, scores = "gross domestic product (GDP), says IMF", {("IMF", "ORG"): 0.6}
    assert followed(text, scores | {("GDP", "ORG"): 0.5}) == {(4, "GDP", "ORG"): 0.25}
    assert followed(text, scores | {("GDP", "ORG"): 0.9}) == {(4, "GDP", "ORG"): 0.81}


def test_a_mention_that_holds_its_own_abbreviation_gets_no_second_one_inside():
    scores = {("Red Cross (RC)", "ORG"): 1.0}
    assert followed("Red Cross (RC) and RC", scores) == {(6, "RC", "ORG"): 0.8}


def examples(nlp, texts):
    return [Example(nlp.make_doc(doc.text), doc) for doc in (marked(text, nlp) for text in texts)]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["[Rome]LOC"], "followed"),
        (["[Red Cross]ORG ([RC]ORG)", "[Blue Cross]ORG ([BC]ORG)"], "followed"),
        (["[Red Cross]ORG (RC)", "[Blue Cross]ORG (BC)"], "unmarked"),
        (["[Red Cross]ORG ([RC]LOC)", "[Blue Cross]ORG ([BC]LOC)"], "unmarked"),
    ],
)
def test_the_gold_decides_and_a_corpus_without_abbreviations_keeps_that(encoder, texts, expected):
    nlp = blank(encoder)
    nlp.initialize(lambda: examples(nlp, texts))
    (pipe := nlp.get_pipe("shact_spans")).adapt(examples(nlp, ["[Hull]LOC"]))
    assert pipe.cfg["abbreviations"] == expected


@pytest.fixture
def sure_of_long_forms(nlp, monkeypatch):
    nlp.add_pipe("sentencizer", first=True)
    script(monkeypatch, nlp.get_pipe("shact_spans"), "ORG", {"New York Times": 0.9})
    return nlp


def test_a_definition_reaches_other_sentences_but_no_other_doc(sure_of_long_forms):
    defined, other = sure_of_long_forms.pipe([DEFINED, "NYT rained ."])
    assert [span.text for span in defined.spans["shact"]] == ["New York Times", "NYT", "NYT"]
    assert not found(other)


def test_the_dev_set_has_a_veto_which_is_saved_and_can_be_lifted(sure_of_long_forms, tmp_path):
    nlp, pipe = sure_of_long_forms, sure_of_long_forms.get_pipe("shact_spans")
    calibrate_pipe(nlp, pipe, examples(nlp, ["the [New York Times]ORG (NYT) . NYT rained ."] * 9))
    nlp.to_disk(tmp_path)
    assert found(spacy.load(tmp_path)(DEFINED)) == {("New York Times", "ORG")}
    right = "the [New York Times]ORG ([NYT]ORG) . [NYT]ORG rained ."
    calibrate_pipe(nlp, pipe, examples(nlp, [right] * 9))
    assert found(nlp(DEFINED)) == {("New York Times", "ORG"), ("NYT", "ORG")}
