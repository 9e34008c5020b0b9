"""Results have the gold's shape, and other components' spans stay."""

import pickle

import pytest
import spacy
from spacy.language import Language
from spacy.tokens import Span

from spacy_shact import mentions
from spacy_shact.spans.discontinuous import have_overlaps
from spacy_shact.spans.mentions import mention_key
from spacy_shact.spans.provenance import mark_as_gold

from ..examples import NESTED, blank, examples_of, fit, found

FLAT = ["[Ada Byron]PER left [Leeds]LOC .", "[Ada]PER read the [New York Times]ORG ."]


def overlaps(nlp):
    return have_overlaps(map(mention_key, mentions(nlp("Ada Byron read the New York Times ."))))


def test_flat_gold_gives_flat_results_until_some_gold_overlaps(encoder, tmp_path):
    nlp = blank(encoder, threshold=0.0)
    fit(nlp, examples_of(nlp, FLAT), steps=3).to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    doc = nlp("Ada Byron left Leeds .")
    assert list(doc.spans["shact"]) == list(doc.ents) != [] and not overlaps(nlp)
    nlp.update(examples_of(nlp, NESTED[:1]), sgd=nlp.resume_training())
    assert overlaps(nlp)


@Language.component("marks_the_last_token")
def marks_the_last_token(doc):
    doc.spans["shact"] = [Span(doc, len(doc) - 1, len(doc), "END")]
    return doc


def with_gold(nlp):
    doc = nlp.make_doc("Ada left Leeds .")
    doc.spans["shact"] = [Span(doc, 1, 2, "GOLD")]
    mark_as_gold(doc, "shact")
    return doc


OURS = {("Ada", "PER"), ("Leeds", "LOC")}


def test_the_gold_that_a_doc_brings_is_replaced_unless_asked(nlp):
    nlp.add_pipe("sentencizer", first=True)
    nlp.add_pipe("span_ruler", first=True).add_patterns([{"label": "END", "pattern": "."}])
    assert found(nlp(with_gold(nlp))) == OURS
    copy = pickle.loads(pickle.dumps(nlp))
    assert found(copy(with_gold(copy))) == OURS
    nlp.get_pipe("shact_spans").overwrite = False
    assert found(nlp(with_gold(nlp))) == {*OURS, ("left", "GOLD")}


@pytest.mark.parametrize("is_sourced", [False, True])
def test_the_spans_of_a_component_before_ours_are_kept(nlp, is_sourced):
    if is_sourced:
        trained, nlp = nlp, spacy.blank("en")
        nlp.add_pipe("shact_spans", source=trained)
    nlp.add_pipe("marks_the_last_token", first=True)
    doc = nlp("Ada left Leeds .")
    assert found(doc) == {*OURS, (".", "END")}
    pipe = nlp.get_pipe("shact_spans")
    pipe.threshold = {"PER": 1.0}
    assert found(pipe(doc)) == {("Leeds", "LOC"), (".", "END")}
