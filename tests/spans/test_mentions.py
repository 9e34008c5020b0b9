import json
import pickle

import pytest
import spacy
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from spacy.tokens import Doc, DocBin, Span

from spacy_shact import mentions, render, tidy, trees
from spacy_shact.spans.discontinuous import MentionKey, join
from spacy_shact.spans.gold import results_of
from spacy_shact.spans.nesting import find_holders

from ..viz.drawn import drawn

WORDS = ["the", "mayor", "of", "Leeds", "met", "Ada", "Brell", "today"]
GAPS = [0.4, 0.3, 0.2, 1.5, 1.0, 0.1, 1.2]
SCORES = {(0, 4, "PER"): 0.9, (3, 4, "LOC"): 0.7, (3, 4, "ORG"): 0.6, (5, 7, "PER"): 0.8}
RESULTS = [
    ("the mayor of Leeds", "PER", 0.9),
    ("Leeds", "LOC", 0.7),
    ("Leeds", "ORG", 0.6),
    ("Ada Brell", "PER", 0.8),
]


@pytest.fixture
def doc():
    return drawn(WORDS, GAPS, SCORES)


def results(doc):
    return [(mention.text, mention.label, mention.score) for mention in mentions(doc)]


def nodes(roots):
    return [(n.span.text, n.span.start_char, n.labels, nodes(n.children)) for n in roots]


def through_docbin(doc):
    (other,) = DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()).get_docs(spacy.vocab.Vocab())
    return other


def test_mentions_nest_and_become_rows(doc):
    assert results(doc) == results(through_docbin(doc)) == RESULTS
    mayor, place, organisation, ada = mentions(doc)
    assert mayor.children == [place, organisation] and organisation.parent is mayor
    assert (mayor.parent, ada.parent, place.children) == (None, None, [])
    assert ada.fragments == [Span(doc, 5, 7, "PER")]
    assert json.loads(json.dumps(place.to_dict())) == {
        "text": "Leeds",
        "label": "LOC",
        "score": 0.7,
        "start_char": 13,
        "end_char": 18,
        "fragments": [[13, 18]],
        "depth": 1,
        "parent_text": "the mayor of Leeds",
        "kb_id": None,
        "kb_score": None,
        "attributes": {},
        "parent_label": "PER",
    }


def test_gold_with_gaps_has_mentions_without_scores():
    doc = spacy.blank("en")("renal or hepatic failure")
    doc.spans["shact"] = [Span(doc, 2, 4, "C"), Span(doc, 0, 1, "ORGAN"), Span(doc, 1, 2, "OR")]
    doc.spans["shact"].attrs["annotated_labels"] = {"C"}
    doc.spans["shact_fragments"] = [Span(doc, i, i + 1, "C", span_id=1) for i in (3, 0)]
    assert [(m.text, m.score, m.parent and m.parent.text) for m in mentions(doc)] == [
        ("renal ... failure", None, None),
        ("renal", None, "renal ... failure"),
        ("or", None, None),
        ("hepatic failure", None, None),
    ]
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[2:4])
    assert len(tidy(doc).spans["shact_fragments"]) == 0  # not half a mention
    assert mentions(doc)[0].text == "renal ... failure"


def test_mistakes_are_named(doc):
    with pytest.raises(ValueError, match="no span group 'x'"):
        mentions(doc, spans_key="x")
    with pytest.raises(ValueError, match="takes a Doc"):
        mentions("Ada left")
    doc.spans["shact_fragments"] = [Span(doc, 0, 1, "PER")]
    with pytest.raises(ValueError, match="'the' in .* has no id"):
        mentions(doc)


def test_scores_follow_their_spans_through_edits(doc):
    spans, attrs = list(doc.spans["shact"]), doc.spans["shact"].attrs
    doc.spans["shact"] = spans[::-1]
    doc.spans["shact"].attrs = attrs
    assert results(doc) == RESULTS
    doc.spans["shact"] = [Span(doc, 7, 8, "DATE"), *spans[1:]]
    assert results(doc) == [*RESULTS[1:], ("today", "DATE", 1.0)]
    assert {mention.score for mention in mentions(Doc.from_docs([doc, doc]))} == {None}


@pytest.mark.parametrize("has_record", [True, False])
def test_a_ruler_after_us(doc, has_record):
    if not has_record:
        del doc.spans["shact_candidates"]
    nlp = spacy.blank("en", vocab=doc.vocab)
    ruler = nlp.add_pipe("span_ruler", config={"spans_key": "shact", "overwrite": False})
    ruler.add_patterns(
        [{"label": "LOC", "pattern": "Leeds", "id": "Q1"}, {"label": "DATE", "pattern": "today"}]
    )
    expected = [*RESULTS, ("today", "DATE", 1.0)]
    assert results(nlp(doc)) == expected
    nlp.add_pipe("shact_tidy")
    group = pickle.loads(pickle.dumps(nlp.get_pipe("shact_tidy")))(doc).spans["shact"]
    pairs = zip(group, group.attrs["scores"], strict=True)
    assert [(span.text, span.label_, score) for span, score in pairs] == expected
    assert group[1].id_ == "Q1"


def test_a_ruler_before_us(nlp):
    text = "Ada left Leeds ."
    alone, pipe = results(nlp(text)), nlp.get_pipe("shact_spans")
    ruler = nlp.add_pipe("span_ruler", first=True, config={"spans_key": "shact"})
    ruler.add_patterns(
        [{"label": "LOC", "pattern": "Leeds", "id": "Q1"}, {"label": "END", "pattern": "."}]
    )
    for doc in (nlp(text), pipe(nlp(text))):
        pairs = zip(doc.spans["shact"], doc.spans["shact"].attrs["scores"], strict=True)
        assert [(s.text, s.label_, score) for s, score in pairs] == [*alone, (".", "END", 1.0)]
        assert results(doc) == [*alone, (".", "END", 1.0)]
        assert doc.spans["shact"][1].id_ == doc.spans["shact"][1].kb_id_ == "Q1"
        assert [span.text for span in doc.ents] == ["Ada", "Leeds"]


@settings(max_examples=40, phases=[Phase.generate])
@given(st.lists(st.tuples(st.integers(0, 20), st.integers(1, 4)), max_size=4), st.booleans())
def test_any_retokenising_keeps_the_results(steps, has_tree):
    doc = drawn(WORDS, GAPS, SCORES, has_tree)
    doc.spans["other"] = [Span(doc, 6, 8, "X"), Span(doc, 5, 7, "Y")]
    doc.spans["other"].attrs["scores"] = [0.25, 0.75]
    rows, picture = [mention.to_dict() for mention in mentions(doc)], render(doc)
    tree = has_tree and nodes(trees(doc))
    for start, length in steps:
        token = doc[start % len(doc)]
        with doc.retokenize() as retokenizer:
            if length > 1 and token.i + 1 < len(doc):
                retokenizer.merge(doc[token.i : token.i + length])
            elif len(token) > 1 and not token.text[1].isspace():
                retokenizer.split(token, [token.text[:1], token.text[1:]], [(token, 0)] * 2)
        if start % 3 == 0:
            tidy(doc)

    def check(doc):
        assert [mention.to_dict() for mention in mentions(doc)] == rows
        assert not has_tree or (nodes(trees(doc)) == tree and render(doc) == picture)
        assert "LOC 0.70" in render(doc[:])

    check(doc)
    assert tidy(doc) is doc and doc.to_json()["text"] == doc.text
    for sound in (doc, doc.copy(), through_docbin(doc)):
        check(sound)
        for key, right in (
            ("shact", RESULTS),
            ("other", [("Brell today", "X", 0.25), ("Ada Brell", "Y", 0.75)]),
        ):
            pairs = zip(sound.spans[key], sound.spans[key].attrs["scores"], strict=True)
            assert {(span.text, span.label_, score) for span, score in pairs} <= set(right)


def test_merge_entities_in_the_pipeline(nlp):
    text = "the mayor of Leeds met her father 's cook ."
    expected = [mention.to_dict() for mention in mentions(nlp(text))]
    nlp.add_pipe("merge_entities")
    assert [mention.to_dict() for mention in mentions(nlp(text))] == expected
    nlp.add_pipe("shact_tidy")
    doc = through_docbin(nlp(text))
    assert len(doc) < 10 and len(expected) == 4
    assert [mention.to_dict() for mention in mentions(doc)] == expected
    assert {(e.text, e.label_) for e in doc.ents} <= {
        (s.text, s.label_) for s in doc.spans["shact"]
    }


@pytest.mark.parametrize("factory, key", [("span_ruler", "ruler"), ("entity_ruler", "ents")])
def test_the_pattern_ids_of_rules_alone_are_scored_as_concept_ids(factory, key):
    nlp = spacy.blank("en")
    nlp.add_pipe(factory).add_patterns([{"label": "LOC", "pattern": "Leeds", "id": "Q1"}])
    assert results_of(nlp("in Leeds"), key).kb_ids == {((2, 7), "LOC"): "Q1"}


@given(st.sets(st.sets(st.integers(0, 7), min_size=1).map(frozenset), max_size=12))
def test_holders_are_the_mentions_with_all_of_its_words(word_sets):
    word_sets = list(word_sets)
    keys = [MentionKey(join((i, i + 1) for i in words), "X") for words in word_sets]
    for words, holders in zip(word_sets, find_holders(keys), strict=True):
        assert sorted(holders) == [i for i, other in enumerate(word_sets) if words <= other]
