from xml.etree import ElementTree

import pytest
from click import unstyle
from spacy.tokens import Doc, Span

from spacy_shact import render, trees
from spacy_shact.evaluation.analyzed_doc import AnalyzedDoc
from spacy_shact.viz.terminal import outline

from .drawn import drawn, marked

SCORES = {(0, 2, "A"): 0.95, (0, 2, "B"): 0.2, (2, 3, "A"): 0.3, (3, 4, "B"): 0.7, (4, 5, "A"): 0.6}


@pytest.fixture
def doc():
    # ((a b) c) (d (e f))
    return drawn(list("abcdef"), [0.25, 0.5, 1.5, 1.0, 0.75], SCORES)


def test_trees(doc):
    (root,) = trees(doc)
    assert (root.span.text, root.distance) == ("a b c d e f", 1.5)
    assert [child.span.text for child in root.children] == ["a b c", "d e f"]
    pair = root.children[0].children[0]
    assert (pair.labels, pair.scores) == ({"A": 0.95}, {"A": 0.95, "B": 0.2})


def test_a_tree_as_deep_as_it_is_long():
    doc = drawn(["a"] * 1200, [1.0] * 1199, {(0, 1, "A"): 1.0})
    assert "distance=1.0" in repr(trees(doc)) and render(doc).count(">a<") == 1200


def test_a_missing_or_newer_record_is_refused(doc):
    with pytest.raises(ValueError, match="no span group 'x_candidates'"):
        trees(doc, spans_key="x")
    with pytest.raises(ValueError, match="Doc.from_docs"):
        trees(Doc.from_docs([doc, doc]))
    newer = doc.copy()
    newer.spans["shact_candidates"].attrs["format_version"] = 2
    with pytest.raises(ValueError, match="Upgrade"):
        trees(newer)


def texts(svg):
    return set(ElementTree.fromstring(svg).itertext())


def test_discontinuous_mentions_are_joined():
    paths = {(0, 1, 2, 3): {"A": 0.9}, (0, 1, 3, 4): {"A": 0.3}, (1, 2): {}}
    doc = drawn(list("abcd"), [0.1, 0.2, 0.3], {(0, 2, "C"): 0.9}, paths=paths)
    svg = render(doc, gold=marked(doc, [(1, 2, 3, 4, "A")]))
    assert "gold A: not linked" in svg and svg.count('class="join"') == 3
    assert "discontinuous  a ... c  " in "\n".join(outline(AnalyzedDoc(doc, "shact")))


def test_ids_attributes_and_relations_are_drawn(doc):
    ab, d, e = (0, 2, "A"), (3, 4, "B"), (4, 5, "A")
    ids, attributes = {ab: "D1", d: "D9"}, {ab: {"negated": True}, e: {"size": "big"}}
    doc = marked(doc, [ab, d, e], ids, attributes, [(ab, d, "has"), (e, d, "has")], score=0.8)
    assert {"A 0.95 · D1 · negated", "has 0.80"} <= texts(render(doc))
    lines = unstyle("\n".join(outline(AnalyzedDoc(doc, "shact")))).splitlines()
    assert "mention  a b  [A]  D1  negated" in lines
    assert "relation  a b  [A]  --has 0.80-->  d  [B]" in lines

    gold = marked(doc, [ab, d, e], {d: "D2"}, {ab: attributes[ab]}, [(ab, d, "has"), (d, e, "has")])
    assert texts(render(doc, gold)) >= {
        "A 0.95 ✓ · D1 · negated",
        "B 0.70 ✓ · D9 ✗ gold D2",
        "A 0.60 ✓ · size=big ✗",
        "has 0.80 ✓",
        "has 0.80 ✗ wrong direction",
        "gold has: wrong direction",
    }
    assert texts(render(gold)) == {*"abcdef", "A · negated", "B · D2", "A", "has"}


def test_a_relation_between_rows_names_its_other_end():
    first, last = (0, 1, "A"), (99, 100, "A")
    doc = drawn(["Ada", *["word"] * 98, "Leeds"], [1] * 99, {first: 0.9, last: 0.9})
    doc = marked(doc, [first, last], relations=[(first, last, "in")], score=0.5)
    assert {"in 0.50, to “Leeds”", "in 0.50, from “Ada”"} <= texts(render(doc))


def test_the_picture_marks_where_the_tree_went_wrong(doc):
    assert "wrong-merge" not in render(doc)
    svg = render(doc, gold=[Span(doc, 1, 3, "C"), Span(doc, 0, 2, "A")])
    assert "wrong-merge" in svg and svg._repr_svg_() == svg
    assert {"gold C: not in the tree", "A 0.95 ✓", "B 0.20", "B 0.70 ✗ spurious"} <= texts(svg)


def test_a_span_draws_only_its_segment(nlp):
    nlp.add_pipe("sentencizer", first=True)
    svg = render(nlp("Ada left Leeds. It rained.")[5:6])
    assert ">rained<" in svg and "Leeds" not in svg


def test_right_to_left_words_run_from_the_right():
    svg = ElementTree.fromstring(render(drawn(["שלום", "עולם"], [1], {(0, 1, "A"): 1.0})))
    x = {element.text: float(element.get("x", 0)) for element in svg.iter()}
    assert x["שלום"] > x["עולם"]
