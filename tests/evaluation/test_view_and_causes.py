from xml.etree import ElementTree

import pytest
from spacy.tokens import Doc, Span

from spacy_shact import render, trees
from spacy_shact.evaluation.analyzed_doc import Case
from spacy_shact.evaluation.metrics import analyse
from spacy_shact.spans.gold import align_gold

from ..viz.drawn import drawn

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


def test_each_error_has_its_one_cause(doc):
    gold = [(1, 3, "C"), (4, 6, "A"), (2, 3, "A"), (3, 4, "A")]
    case = Case.of(doc, "shact")
    case.compare(align_gold([Span(doc, *g) for g in gold], doc, case.words, are_ents=False))
    errors = {(e["text"], e["kind"]): e for e in analyse([case])["errors"]}
    assert {key: error["cause"] for key, error in errors.items()} == {
        ("b c", "missed"): "not in the tree",
        ("e f", "missed"): "pruned",
        ("c", "missed"): "rejected",
        ("d", "missed"): "wrong label",
        ("d", "false"): "wrong label",
        ("e", "false"): "wrong boundary",
        ("a b", "false"): "spurious",
    }
    assert [error["text"] for error in errors.values() if error["confident"]] == ["a b", "d"]


def test_the_picture_marks_where_the_tree_went_wrong(doc):
    assert "wrong-merge" not in render(doc)
    svg = render(doc, gold=[Span(doc, 1, 3, "C"), Span(doc, 0, 2, "A")])
    assert "wrong-merge" in svg and svg._repr_svg_() == svg
    texts = set(ElementTree.fromstring(svg).itertext())
    assert {"gold C: not in the tree", "A 0.95 ✓", "B 0.20", "B 0.70 ✗ spurious"} <= texts


def test_a_span_draws_only_its_segment(nlp):
    nlp.add_pipe("sentencizer", first=True)
    svg = render(nlp("Ada left Leeds. It rained.")[5:6])
    assert ">rained<" in svg and "Leeds" not in svg


def test_right_to_left_words_run_from_the_right():
    svg = ElementTree.fromstring(render(drawn(["שלום", "עולם"], [1], {(0, 1, "A"): 1.0})))
    x = {element.text: float(element.get("x", 0)) for element in svg.iter()}
    assert x["שלום"] > x["עולם"]
