import random

import pytest
from spacy.cli.evaluate import evaluate
from spacy.tokens import DocBin

from spacy_shact.viz import html_report

from ..examples import NESTED, annotated
from .drawn import flat, judge


def test_a_span_has_one_depth_as_gold_and_as_a_prediction():
    doc = flat({(0, 1, "A"): 0.9, (1, 2, "A"): 0.9, (3, 4, "A"): 0.9, (0, 4, "B"): 0.9})
    report = judge((doc, [(0, 2, "B"), (0, 1, "A"), (3, 4, "A")]))
    rows = [
        [row[name] for name in ("p", "r", "gold")] for row in report.scores["by_depth"].values()
    ]
    assert rows == [[0.5, 0.5, 2], [0.5, 1, 1]]
    assert "1 deep" in str(report) and "By nesting depth" in report.to_html()


def test_flat_gold_has_no_rows_by_depth():
    report = judge((flat({(0, 1, "A"): 0.9, (0, 2, "A"): 0.9}), [(0, 2, "A")]))
    assert {depth: row["p"] for depth, row in report.scores["by_depth"].items()} == {"0": 0.5}
    assert " deep" not in str(report) and "nesting depth" not in report.to_html()


def test_a_rare_label_weighs_as_much_in_the_mean_and_gets_no_advice():
    scores = {(i, i + 1, "PER"): 0.4 if i < 10 else 0.9 for i in range(50)}
    scores |= {(i, i + 1, "ORG"): 0.03 for i in range(50, 62)}
    report = judge((flat(scores), list(scores)))
    assert report.scores["spans_shact_macro_f"] == pytest.approx((8 / 9 + 0) / 2)
    assert report.scores["best_thresholds"] == {"PER": 0.4}
    assert 'threshold = {"PER": 0.4}' in str(report)
    assert "threshold = 0.02 gives F 100.00" in str(report)
    assert "<b>44.4</b>mean F over labels" in report.to_html()

    report = judge((flat({(1, 2, "ORG"): 0.3}), [(1, 2, "ORG")]))
    assert (report.scores["best_thresholds"], report.scores["best_temperature"]) == ({}, 1)
    assert " = " not in str(report)


def test_a_score_on_sixteen_spans_is_called_rough():
    spans = [(0, 1, "A"), (1, 2, "A")]
    good, bad = (flat(dict.fromkeys([spans[0], (1, 2, label)], 0.9)) for label in "AB")
    report = judge(*[(good, spans)] * 6, *[(bad, spans)] * 2)
    low, high = report.scores["interval"]
    assert report.scores["f"] == 0.875 and 0.5 < low < 0.71 and 0.9 < high < 1
    assert f"F may be anywhere from {100 * low:.0f} to" in str(report)
    assert "rough" not in str(judge(*[(good, spans)] * 90, *[(bad, spans)] * 30))


def test_a_report_on_a_thousand_labels_is_small():
    rng, pairs = random.Random(0), []
    for first in range(0, 1000, 20):
        gold = [(i, i + 1, f"LABEL_{first + i}") for i in range(20)]
        scores = {span: rng.random() for span in gold}
        pairs.append((flat(scores | {(0, 1, "LABEL_7"): 0.9}), gold))
    report = judge(*pairs)
    figures, page = report.scores, report.to_html()
    assert len(figures["by_label"]) == 1000 and len(page.encode()) < 1_500_000
    assert page.count('<details class="error"') == len(figures["errors"])
    assert '<td class="left">LABEL_7</td>' in page


def test_a_report_says_what_it_has_no_room_for(monkeypatch):
    monkeypatch.setattr(html_report, "_ROW_BYTES", 3000)
    scores = {(i, i + 1, "A"): 0.9 for i in range(40)}
    page = judge((flat(scores | {(40, 41, "RARE"): 0.9}), [(0, 1, "A")])).to_html()
    assert f"has {page.count('<details')} of the 40 errors" in page
    assert '<details class="error" data-label="RARE"' in page


def test_an_error_names_its_source():
    doc = flat({(0, 2, "A"): 0.9})
    report = judge((doc, [(0, 2, "A")]), (doc, []))
    assert [error["id"] for error in report.scores["errors"]] == ["<file 1>"]
    assert "<cite>&lt;file 1&gt;</cite>" in report.to_html()


def test_spacy_evaluate_shows_the_scores_also_after_merging(nlp, tmp_path, capsys):
    DocBin(docs=[annotated(nlp.vocab, text) for text in NESTED]).to_disk(tmp_path / "gold.spacy")
    nlp.add_pipe("merge_entities")
    nlp.to_disk(tmp_path / "model")
    evaluate(tmp_path / "model", tmp_path / "gold.spacy", spans_key="shact", silent=False)
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["SPAN", "F", "100.00"] in rows and ["LOC", "100.00", "100.00", "100.00"] in rows
