import pytest

from ..viz.drawn import drawn, flat, judge, marked

SCORES = {(0, 2, "A"): 0.95, (0, 2, "B"): 0.2, (2, 3, "A"): 0.3, (3, 4, "B"): 0.7, (4, 5, "A"): 0.6}
A, B, C, D = [(i, i + 1, "X") for i in range(4)]


def causes(section):
    return {(error["text"], error["kind"]): error["cause"] for error in section["errors"]}


def test_each_error_has_its_one_cause():
    doc = drawn(list("abcdef"), [0.25, 0.5, 1.5, 1.0, 0.75], SCORES)  # ((a b) c) (d (e f))
    scores = judge((doc, [(1, 3, "C"), (4, 6, "A"), (2, 3, "A"), (3, 4, "A")])).scores
    assert causes(scores) == {
        ("b c", "missed"): "not in the tree",
        ("e f", "missed"): "pruned",
        ("c", "missed"): "rejected",
        ("d", "missed"): "wrong label",
        ("d", "false"): "wrong label",
        ("e", "false"): "wrong boundary",
        ("a b", "false"): "spurious",
    }
    assert [error["text"] for error in scores["errors"] if error["confident"]] == ["a b", "d"]


def test_a_flat_model_loses_a_span_to_an_overlap_at_every_threshold():
    scores = {(0, 2, "A"): 0.9, (0, 1, "A"): 0.7, (1, 2, "B"): 0.3, (2, 3, "A"): 0.8}
    doc = drawn(list("abc"), [0.1, 0.2], scores, is_flat=True)
    scores = judge((doc, [(0, 1, "A"), (1, 2, "B"), (2, 3, "A")]), is_flat=True).scores
    assert causes(scores) == {
        ("a b", "false"): "wrong boundary",
        ("a", "missed"): "lost to an overlap",
        ("b", "missed"): "rejected",
    }
    low = [point["f"] for point in scores["threshold_curve"] if point["threshold"] <= 0.8]
    assert low == pytest.approx([scores["spans_shact_f"]] * 40)


def test_what_other_components_add_and_remove_counts():
    doc = drawn(list("abcd"), [0.1, 0.2, 0.3], {A: 0.9, B: 0.9, C: 0.1})
    scores = judge((marked(doc, [A, C, D], score=1.0), [A, B, C])).scores
    assert causes(scores) == {("b", "missed"): "removed", ("d", "false"): "spurious"}
    assert scores["f"] == pytest.approx(scores["spans_shact_f"]) == 2 / 3
    assert not any(error["confident"] for error in scores["errors"])


def test_discontinuous_mentions_are_scored_apart():
    paths = {
        (0, 1, 2, 3): {"A": 0.9},
        (0, 1, 3, 4): {"A": 0.3},
        (0, 1, 4, 5): {"B": 0.8},
        (0, 1, 5): {},
        (1, 2): {},
        (1, 3, 6, 7): {"A": 0.7},
        (5, 6, 7, 8): {"B": 0.6},
    }
    words, gaps = list("abcdefgh"), [0.1 * i for i in range(1, 8)]
    doc = drawn(words, gaps, {(0, 2, "C"): 0.9, (2, 3, "A"): 0.9}, paths=paths)
    cuts = [(0, 1, 2, 3), (0, 1, 3, 4), (0, 1, 4, 5), (0, 1, 5, 6), (1, 2, 3, 4), (2, 3, 6, 7)]
    gold = [(0, 2, "C"), *((*mention, "A") for mention in cuts)]
    report = judge((doc, gold))
    scores = report.scores
    assert causes(scores["gaps"]) == {
        ("a ... d", "missed"): "rejected",
        ("a ... e", "missed"): "wrong label",
        ("a ... e", "false"): "wrong label",
        ("a ... f", "missed"): "fragment not found",
        ("b ... d", "missed"): "not linked",
        ("c ... g", "missed"): "fragment not found",
        ("b c ... g", "false"): "wrong boundary",
        ("f ... h", "false"): "spurious",
    }
    assert causes(scores) == {("c", "false"): "wrong boundary"}
    for key, name, p, r in ("gaps", "gaps", 1 / 4, 1 / 6), ("all_mentions", "all", 2 / 6, 2 / 7):
        assert (scores[key]["p"], scores[key]["r"]) == pytest.approx((p, r))
        assert [scores[f"spans_shact_{name}_{m}"] for m in "pr"] == pytest.approx([p, r])
    assert (scores["p"], scores["r"]) == (0.5, 1)
    assert "<mark>b</mark> c <mark>d</mark>" in report.to_html()

    scores = judge((drawn(words, gaps, {(0, 2, "C"): 0.9}), gold)).scores
    assert scores["gaps"]["causes"] == {"not learned": {"missed": 6, "false": 0}}


def test_ids_and_attributes_count_on_the_mentions_that_were_found():
    doc = drawn(list("abcd"), [0.1, 0.2, 0.3], {A: 0.9, B: 0.9, C: 0.9})
    found = {A: {"negated": True, "size": "big"}, B: {"negated": True}}
    gold = {A: {"negated": True, "size": "small"}, C: {"size": "big"}, D: {"negated": True}}
    report = judge(
        (
            marked(doc, [A, B, C], {A: "D1", B: "D9"}, found, score=0.9),
            marked(doc, [A, B, C, D], {A: "D1", B: "D2", C: "D3", D: "D4"}, gold),
        )
    )
    scores = report.scores
    assert causes(scores["ids"]) == {("b", "missed"): "wrong id", ("c", "missed"): "no id"}
    assert scores["ids"]["accuracy"] == pytest.approx(scores["spans_shact_id_acc"]) == 1 / 3
    assert causes(scores["attributes"]) == {
        ("a", "missed"): "wrong value",
        ("a", "false"): "wrong value",
        ("b", "false"): "spurious",
        ("c", "missed"): "no value",
    }
    assert scores["attributes"]["f"] == pytest.approx(scores["spans_shact_attributes_f"]) == 1 / 3
    assert [row["r"] for row in scores["attributes"]["by_label"].values()] == [1, 0]
    assert "Right id: 33.33% of the 3" in str(report) and "found: D9" in report.to_html()


def test_each_wrong_relation_has_its_cause():
    e, f, g = [(i, i + 1, "X") for i in (4, 5, 6)]
    doc = drawn(list("abcdefg"), [1] * 6, dict.fromkeys([A, B, C, D, f, g], 0.9), has_tree=False)
    for token in doc:
        token.is_sent_start = token.i in (0, 6)
    found = [(A, B, "r"), (C, A, "r"), (A, D, "s"), (B, C, "r"), (A, f, "r")]
    gold = [(A, B, "r"), (A, C, "r"), (A, D, "r"), (C, D, "r"), (A, e, "r"), (A, g, "r")]
    mine = marked(doc, [A, B, C, D, f, g], relations=found, score=0.9)
    report = judge((mine, marked(doc, [A, B, C, D, e, g], relations=gold)))
    section = report.scores["relations"]
    assert {(e["text"] + e["tail"]["text"], e["kind"]): e["cause"] for e in section["errors"]} == {
        ("ac", "missed"): "wrong direction",
        ("ca", "false"): "wrong direction",
        ("ad", "missed"): "wrong label",
        ("ad", "false"): "wrong label",
        ("cd", "missed"): "rejected",
        ("bc", "false"): "spurious",
        ("ae", "missed"): "mention missed",
        ("af", "false"): "false mention",
        ("ag", "missed"): "out of reach",
    }
    assert section["f"] == pytest.approx(report.scores["spans_shact_relations_f"]) == 2 / 11
    assert "out of reach: 1 of 6" in str(report) and "<i>c → a</i>" in report.to_html()

    # Gold that was not annotated for relations cannot call one false.
    assert "relations" not in judge((mine, [A, B])).scores
    scores = judge(
        (flat({A: 0.9, B: 0.9}), marked(flat({B: 1}), [A, B], relations=gold[:1]))
    ).scores
    assert scores["relations"]["causes"] == {"not learned": {"missed": 1, "false": 0}}
