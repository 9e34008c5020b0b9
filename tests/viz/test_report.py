import random

import pytest
from spacy.cli.evaluate import evaluate
from spacy.tokens import DocBin
from spacy.training import Example

from spacy_shact import render
from spacy_shact.evaluation.analyzed_doc import Case
from spacy_shact.evaluation.metrics import analyse
from spacy_shact.pipeline.scorer import score_spans
from spacy_shact.spans.gold import read_gold
from spacy_shact.viz import html_report
from spacy_shact.viz.terminal import outline

from ..examples import NESTED, annotated
from ..pipeline.test_discontinuous import example
from .drawn import drawn


def judge(*pairs):
    """pairs: a Doc and its gold, as (start, end, label) or (start, end, start, end, label)."""
    cases, examples = [], []
    for doc, gold in pairs:
        marked = [(span[:-1], span[-1]) for span in gold]
        reference = example(doc.vocab, doc.text, marked).reference
        reference.user_data["id"] = f"<file {len(cases)}>"
        examples.append(Example(doc, reference))
        cases.append(Case.of(doc, "shact"))
        cases[-1].compare(read_gold(examples[-1], cases[-1].words, "shact", "spans"))
    return cases, {**score_spans(examples, spans_key="shact"), **analyse(cases)}


def flat(scores):
    n_words = max(end for _, end, _ in scores)
    return drawn(["w"] * n_words, [0.1 * i for i in range(1, n_words)], scores)


def test_a_span_has_one_depth_as_gold_and_as_a_prediction():
    doc = flat({(0, 1, "A"): 0.9, (1, 2, "A"): 0.9, (3, 4, "A"): 0.9, (0, 4, "B"): 0.9})
    _, figures = judge((doc, [(0, 2, "B"), (0, 1, "A"), (3, 4, "A")]))
    assert figures["by_depth"] == {
        "0": {"p": 0.5, "r": 0.5, "f": 0.5, "gold": 2},
        "1": {"p": 0.5, "r": 1.0, "f": pytest.approx(2 / 3), "gold": 1},
    }


def test_a_rare_label_weighs_as_much_in_the_mean_and_gets_no_advice():
    scores = {(i, i + 1, "PER"): 0.4 if i < 10 else 0.9 for i in range(50)}
    scores |= {(i, i + 1, "ORG"): 0.03 for i in range(50, 62)}
    cases, figures = judge((flat(scores), list(scores)))
    assert figures["spans_shact_macro_f"] == pytest.approx((8 / 9 + 0) / 2)
    assert figures["best_thresholds"] == {"PER": 0.4}
    page = html_report.report_page(cases, figures, "shact", "")
    for text in (page, "\n".join(html_report.advice(figures))):
        assert "from fewer than 50 gold spans: ORG." in text and "0.4}" in text
    assert "<b>44.4</b>mean F over labels" in page

    cases, figures = judge((flat({(1, 2, "ORG"): 0.3}), [(1, 2, "ORG")]))
    assert (figures["best_thresholds"], figures["best_temperature"]) == ({}, 1)
    assert " = " not in "".join(html_report.advice(figures))


def test_a_report_on_a_thousand_labels_is_small():
    rng, pairs = random.Random(0), []
    for first in range(0, 1000, 20):
        gold = [(i, i + 1, f"LABEL_{first + i}") for i in range(20)]
        scores = {span: rng.random() for span in gold}
        pairs.append((flat(scores | {(0, 1, "LABEL_7"): 0.9}), gold))
    cases, figures = judge(*pairs)
    page = html_report.report_page(cases, figures, "shact", "")
    assert len(figures["by_label"]) == 1000 and len(page.encode()) < 1_500_000
    assert page.count('<details class="error"') == len(figures["errors"])
    assert '<td class="left">LABEL_7</td>' in page


def test_a_report_says_what_it_has_no_room_for(monkeypatch):
    monkeypatch.setattr(html_report, "_ROW_BYTES", 3000)
    scores = {(i, i + 1, "A"): 0.9 for i in range(40)}
    cases, figures = judge((flat(scores | {(40, 41, "RARE"): 0.9}), []))
    page = html_report.report_page(cases, figures, "shact", "")
    assert f"has {page.count('<details')} of the 41 errors" in page
    assert '<details class="error" data-label="RARE"' in page


def test_an_error_names_its_source():
    cases, figures = judge(
        (flat({(0, 2, "A"): 0.9}), [(0, 2, "A")]), (flat({(0, 2, "A"): 0.9}), [])
    )
    assert [error["id"] for error in figures["errors"]] == ["<file 1>"]
    assert "<cite>&lt;file 1&gt;</cite>" in html_report.report_page(cases, figures, "shact", "")


def test_mentions_with_gaps_are_scored_apart_and_each_error_has_a_cause():
    trails = {
        (0, 1, 2, 3): {"A": 0.9},
        (0, 1, 3, 4): {"A": 0.3},
        (0, 1, 4, 5): {"B": 0.8},
        (0, 1, 5): {},
        (1, 2): {},
        (1, 3, 6, 7): {"A": 0.7},
        (5, 6, 7, 8): {"B": 0.6},
    }
    words, gaps = list("abcdefgh"), [0.1 * i for i in range(1, 8)]
    doc = drawn(words, gaps, {(0, 2, "C"): 0.9, (2, 3, "A"): 0.9}, trails=trails)
    cuts = [(0, 1, 2, 3), (0, 1, 3, 4), (0, 1, 4, 5), (0, 1, 5, 6), (1, 2, 3, 4), (2, 3, 6, 7)]
    gold = [(0, 2, "C"), *((*mention, "A") for mention in cuts)]
    cases, figures = judge((doc, gold))
    assert {(e["text"], e["kind"]): e["cause"] for e in figures["gaps"]["errors"]} == {
        ("a ... d", "missed"): "rejected",
        ("a ... e", "missed"): "wrong label",
        ("a ... e", "false"): "wrong label",
        ("a ... f", "missed"): "fragment not found",
        ("b ... d", "missed"): "not linked",
        ("c ... g", "missed"): "fragment not found",
        ("b c ... g", "false"): "wrong boundary",
        ("f ... h", "false"): "spurious",
    }
    assert [(e["text"], e["cause"]) for e in figures["errors"]] == [("c", "wrong boundary")]
    for key, name, p, r in [
        ("gaps", "gaps_", 1 / 4, 1 / 6),
        ("all_mentions", "all_", 2 / 6, 2 / 7),
    ]:
        assert (figures[key]["p"], figures[key]["r"]) == pytest.approx((p, r))
        assert [figures[f"spans_shact_{name}{m}"] for m in "pr"] == pytest.approx([p, r])
    assert (figures["spans_shact_p"], figures["spans_shact_r"]) == (0.5, 1)

    assert "with gaps  a ... c  " in "\n".join(outline(cases[0]))
    svg = render(doc, gold=example(doc.vocab, doc.text, [((1, 2, 3, 4), "A")]).reference)
    assert "gold A: not linked" in svg and svg.count('class="gap"') == 6
    assert "<mark>b</mark> c <mark>d</mark>" in html_report.report_page(cases, figures, "shact", "")

    _, figures = judge((drawn(words, gaps, {(0, 2, "C"): 0.9}), gold))
    assert figures["gaps"]["causes"] == {"not learned": {"missed": 6, "false": 0}}


def test_spacy_evaluate_shows_the_scores_also_after_merging(nlp, tmp_path, capsys):
    DocBin(docs=[annotated(nlp.vocab, text) for text in NESTED]).to_disk(tmp_path / "gold.spacy")
    nlp.add_pipe("merge_entities")
    nlp.to_disk(tmp_path / "model")
    evaluate(tmp_path / "model", tmp_path / "gold.spacy", spans_key="shact", silent=False)
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["SPAN", "F", "100.00"] in rows and ["LOC", "100.00", "100.00", "100.00"] in rows
