"""Whose spans are kept when the component runs, and whose count as gold."""

import pytest
import spacy
from spacy.language import Language
from spacy.tokens import Doc, DocBin, Span, SpanGroup
from spacy.training import Example

from spacy_shact import mentions, read, relations, tidy
from spacy_shact.pipeline.annotate import annotate
from spacy_shact.pipeline.decode import Prediction
from spacy_shact.spans.details import RelationKey
from spacy_shact.spans.discontinuous import MentionKey
from spacy_shact.spans.gold import gold_of
from spacy_shact.spans.provenance import is_predicted, mark_as_gold
from spacy_shact.text.words import Words

TEXT = "Ada left Leeds ."
ADA, LEEDS = MentionKey((0, 1), "PER"), MentionKey((2, 3), "LOC")
SPLIT, STOP = MentionKey((0, 1, 2, 3), "TRIP"), MentionKey((3, 4), "END")
RICH = {
    "accepted": {ADA: 0.9, LEEDS: 0.6, SPLIT: 0.7},
    "kb_ids": {LEEDS: "Q1"},
    "kb_scores": {LEEDS: 0.75},
    "attributes": {ADA: {"famous": True}},
    "relations": {RelationKey(ADA, LEEDS, "left"): 0.8},
    "paths": {},
}
PLAIN = {"accepted": {LEEDS: 0.8, STOP: 0.5}}


def run(doc, name, results, overwrite=True):
    found = Prediction(Words.of(doc), None, None, None, None, **results)
    annotate(doc, "shact", name, found, overwrite=overwrite, set_ents=True)
    return doc


def facts(doc):
    rows = [(m.text, m.label, m.score, m.kb_id, m.kb_score, m.attributes) for m in mentions(doc)]
    return rows, [(r.head.text, r.label, r.tail.text, r.score) for r in relations(doc)]


def texts(doc):
    return [mention.text for mention in mentions(doc)]


def through_docbin(doc):
    return next(DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()).get_docs(spacy.vocab.Vocab()))


def ruler_on(nlp, pattern, **options):
    config = {"spans_key": "shact", "overwrite": False}
    nlp.add_pipe("span_ruler", config=config, **options).add_patterns([pattern])
    return nlp


@pytest.fixture
def doc():
    return spacy.blank("en")(TEXT)


@pytest.mark.parametrize("order", [1, -1])
def test_two_models_share_a_key_and_each_replaces_only_its_own(doc, order):
    both = (
        [
            ("Ada ... Leeds", "TRIP", 0.7, None, None, {}),
            ("Ada", "PER", 0.9, None, None, {"famous": True}),
            ("Leeds", "LOC", 0.8, "Q1", 0.75, {}),
            (".", "END", 0.5, None, None, {}),
        ],
        [("Ada", "left", "Leeds", 0.8)],
    )
    for _ in range(2):
        for name, results in [("rich", RICH), ("plain", PLAIN)][::order]:
            run(doc, name, results)
        doc = through_docbin(doc)
        assert facts(doc) == both and is_predicted(doc, "shact")
        assert sorted(doc.spans["shact"].attrs["scores"]) == [0.5, 0.8, 0.9]
    run(doc, "rich", {"accepted": {}})
    assert facts(doc) == ([("Leeds", "LOC", 0.8, None, None, {}), both[0][-1]], [])


def test_a_sourced_second_model_keeps_the_results_of_the_first(nlp, saved):
    first = texts(nlp(TEXT))
    second = nlp.add_pipe("shact_spans", source=spacy.load(saved()), name="second")
    second.threshold, second.set_candidates = 1.0, False
    doc = nlp(TEXT)
    assert texts(doc) == first == ["Ada", "Leeds"] and "shact_candidates" in doc.spans


@Language.component("mark_last_word")
def mark_last_word(doc):
    doc.spans["shact"] = [Span(doc, len(doc) - 1, len(doc), "END")]
    return doc


@pytest.mark.parametrize("shares_vocab", [True, False])
@pytest.mark.parametrize("writer", ["ruler", "function"])
def test_spans_from_before_stay_in_any_pipeline_and_with_any_user_data(nlp, shares_vocab, writer):
    other = spacy.blank("en", vocab=nlp.vocab if shares_vocab else True)
    if writer == "ruler":
        ruler_on(other, {"label": "END", "pattern": "."})
    else:
        other.add_pipe("mark_last_word")
    other.add_pipe("shact_spans", source=nlp)
    doc = other.make_doc(TEXT)
    doc.user_data["id"] = 7
    assert texts(other(doc)) == ["Ada", "Leeds", "."]


def test_recorded_gold_is_replaced_and_what_a_ruler_appends_to_it_is_not(nlp):
    (gold,) = read([{"text": TEXT, "spans": [[4, 8, "VERB"], [15, 16, "END"]]}])
    gold = Doc(nlp.vocab).from_bytes(through_docbin(gold).to_bytes())
    assert texts(nlp(gold.copy())) == ["Ada", "Leeds"]
    ruler_on(nlp, {"label": "END", "pattern": "."}, first=True)
    assert texts(nlp(gold.copy())) == ["Ada", "Leeds", "."]
    nlp.get_pipe("shact_spans").overwrite = False
    assert texts(nlp(gold.copy())) == ["Ada", "left", "Leeds", "."]


def test_the_relations_of_replaced_gold_go_with_it(doc):
    mark_as_gold(run(doc, "rich", RICH), "shact")
    assert {mention.score for mention in mentions(doc)} == {None}
    run(doc, "plain", {"accepted": {ADA: 0.5, LEEDS: 0.5}})
    assert facts(doc) == (
        [(*m, 0.5, None, None, {}) for m in [("Ada", "PER"), ("Leeds", "LOC")]],
        [],
    )


@pytest.mark.parametrize("place", ["before", "after", "after and tidy"])
def test_a_patterns_id_overrules_the_models(doc, place):
    ruler = ruler_on(
        spacy.blank("en", vocab=doc.vocab), {"label": "LOC", "pattern": "Leeds", "id": "R"}
    )
    doc = run(ruler(doc), "rich", RICH) if place == "before" else ruler(run(doc, "rich", RICH))
    doc = tidy(doc) if "tidy" in place else doc
    assert facts(doc)[0][-1] == ("Leeds", "LOC", 0.6, "R", 1.0, {})
    assert place == "after" or doc.ents[-1].kb_id_ == "R"


def test_a_linkers_id_overrules_the_models_and_has_no_score(doc):
    run(doc, "rich", RICH).ents = [Span(doc, 2, 3, "LOC", kb_id="L")]
    assert facts(doc)[0][-1] == ("Leeds", "LOC", 0.6, "L", None, {})


def set_rows(kind, rows):
    return lambda doc: doc.spans[f"shact_{kind}"].attrs.update(rows=rows)


CORRECTIONS = {
    "added": lambda doc: doc.spans["shact"].append(Span(doc, 1, 2, "VERB")),
    "deleted": lambda doc: doc.spans["shact"].__delitem__(1),
    "label": lambda doc: doc.spans["shact"].__setitem__(0, Span(doc, 0, 1, "ORG")),
    "id": lambda doc: doc.spans["shact"].__setitem__(1, Span(doc, 2, 3, "LOC", kb_id="Q2")),
    "assigned": lambda doc: doc.spans.update(shact=list(doc.spans["shact"])[:1]),
    "fragments": lambda doc: doc.spans.update(shact_fragments=SpanGroup(doc)),
    "attribute": set_rows("attributes", []),
    "reversed": set_rows("relations", [[["LOC", 9, 14], ["PER", 0, 3], "left", 0.8]]),
}


@pytest.mark.parametrize("correction", CORRECTIONS)
def test_results_are_gold_only_once_they_are_corrected(doc, correction):
    doc = through_docbin(run(doc, "rich", RICH))
    assert gold_of(doc, "shact", "spans") is gold_of(doc, "shact", "ents") is None
    CORRECTIONS[correction](doc)
    assert gold_of(doc, "shact", "spans").mentions and not is_predicted(doc, "shact")
    assert is_predicted(doc, "ents") or correction == "assigned"  # the record was in the group
    doc.ents = doc.ents[:1]
    assert gold_of(doc, "shact", "ents").mentions == [((0, 3), "PER")]


def test_rules_and_merged_tokens_are_no_correction(nlp):
    ruler_on(nlp, {"label": "END", "pattern": "."})
    nlp.add_pipe("merge_entities")
    nlp.add_pipe("shact_tidy")
    doc = through_docbin(nlp("the mayor of Leeds met her father 's cook ."))
    assert "." in texts(doc) and is_predicted(doc, "shact") and is_predicted(doc, "ents")


def test_results_do_not_score_against_themselves(nlp):
    scores = nlp.evaluate([Example(nlp.make_doc(TEXT), nlp(TEXT))])
    assert scores["shact_f"] is None and "ents_f" not in scores


def test_joined_results_are_no_gold(nlp):
    doc = Doc.from_docs([nlp(TEXT), nlp(TEXT)])
    assert is_predicted(doc, "shact") and is_predicted(doc, "ents")
    mark_as_gold(doc, "shact")
    assert not is_predicted(doc, "shact") and not is_predicted(doc, "ents")


def test_gold_entities_stay_gold_where_the_model_adds_none(doc):
    doc.ents = [Span(doc, 0, 4, "ALL")]
    assert not is_predicted(run(doc, "rich", RICH), "ents")


def test_scores_follow_sorted_spans_without_candidates(doc):
    group = run(doc, "plain", PLAIN).spans["shact"]
    group[0], group[1] = group[1], group[0]
    assert [(m.text, m.score) for m in mentions(doc)] == [("Leeds", 0.8), (".", 0.5)]


def test_an_entity_rulers_id_overrules_the_models_beside_other_spans(doc):
    doc.ents, doc.spans["shact"] = [Span(doc, 2, 3, "LOC", span_id="R")], []
    assert mentions(run(doc, "rich", RICH))[-1].kb_id == "R"
