import pytest
import spacy
import srsly
from spacy.tokens import DocBin, Span

from ..examples import NESTED, annotated
from ..viz.drawn import flat, judge, marked, replaying
from .test_evaluate import WRONG, save_gold, save_rules


@pytest.fixture
def against(shact, saved, tmp_path):
    def run(data, second, *flags):
        outputs = ["--json", tmp_path / "out.json", "--html", tmp_path / "out.html"]
        said = shact("evaluate", saved(), data, "--against", second, *outputs, *flags)
        page = (tmp_path / "out.html").read_text(encoding="utf-8")
        return srsly.read_json(tmp_path / "out.json"), said, page

    return run


def test_ids_attributes_and_relations_have_rows_of_their_own():
    a, b = (0, 1, "A"), (1, 2, "A")
    doc, details = flat({a: 0.9, b: 0.9}), ({a: "D1"}, {b: {"negated": True}}, [(a, b, "has")])
    first, second = (
        marked(doc, [a, b], *details, score=0.9),
        marked(doc, [a, b], {a: "D1"}, score=1),
    )
    report = judge(*[(first, marked(doc, [a, b], *details))] * 5, against=replaying([second] * 5))
    comparison = report.scores["against"]
    rows = [comparison[name] for name in ("overall", "ids", "attributes", "relations")]
    assert [row["difference"] for row in rows] == [0, 0, 1, 1]
    assert comparison["relations"]["by_label"]["has"]["interval"][0] > 0
    assert comparison["verdict"].startswith("Spans: These documents do not show")
    assert "Relations: A is better than B, by 100.00 F." in comparison["verdict"]
    assert str(report).count("\n- negated ") == 2


def test_a_pipeline_against_itself(against, saved, tmp_path):
    figures, said, _ = against(save_gold(tmp_path / "gold.spacy", NESTED + WRONG), saved())
    comparison = figures["against"]
    assert comparison["overall"]["interval"] == [0, 0] and comparison["differences"] == []
    assert "do not show that either" in said and "Mean F over labels" in said
    for side in ("first", "second"):
        assert comparison["overall"][side]["f"] == pytest.approx(figures["spans_shact_f"])
        for label, row in figures["by_label"].items():
            for measure in "prf":
                assert comparison["by_label"][label][side][measure] == pytest.approx(row[measure])


@pytest.mark.parametrize("key", ["shact", "sc", None])
def test_against_rules(key, against, tmp_path):
    data = save_gold(tmp_path / "gold.spacy", ["[Ada]PER left [Leeds]LOC ."] * 12)
    rules = save_rules(tmp_path / "rules", {"Ada": "PER", "left": "<b>\x1b[2J"}, ruler=key)
    figures, said, page = against(data, rules)
    comparison = figures["against"]
    assert comparison["second_key"] == (key or "ents")
    assert comparison["overall"]["second"] == {
        "p": 0.5,
        "r": 0.5,
        "f": 0.5,
        "found": 24,
        "gold": 24,
    }
    assert comparison["overall"]["interval"] == pytest.approx([0.3, 0.7], abs=1e-3)
    assert [comparison["by_label"][label]["difference"] for label in ("PER", "LOC")] == [0, 1]
    names = ["text", "start_char", "found_by", "right"]
    assert [[d[name] for name in names] for d in comparison["differences"] if d["doc"] == 0] == [
        ["left", 4, "second", "first"],
        ["Leeds", 9, "first", "first"],
    ]
    assert f"is better than {rules}, by 50.00 F." in said and "\x1b[2J" not in said
    assert "Right, and found only by A: 12" in page and "&lt;b&gt;" in page


def test_other_tokens_and_partial_gold(against, tmp_path):
    nlp = spacy.blank("en")
    docs = [annotated(nlp.vocab, "[Ada Byron]PER left [Leeds]LOC ."), nlp("Leeds has no gold")]
    docs[0].spans["shact"].attrs["annotated_labels"] = ["PER"]
    DocBin(docs=docs[::-1]).to_disk(tmp_path / "gold.spacy")
    nlp.tokenizer.add_special_case("Byron", [{"ORTH": "By"}, {"ORTH": "ron"}])
    patterns = [{"label": "PER", "pattern": "Ada Byron"}, {"label": "ORG", "pattern": "Leeds"}]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    nlp.to_disk(tmp_path / "rules")
    figures, said, _ = against(tmp_path / "gold.spacy", tmp_path / "rules")
    assert figures["against"]["overall"]["second"] == {
        "p": 1,
        "r": 1,
        "f": 1,
        "found": 1,
        "gold": 1,
    }
    assert figures["against"]["overall"]["interval"] is None and "One document" in said


def test_discontinuous_mentions_have_a_row_of_their_own(against, saved, tmp_path):
    doc = annotated(spacy.blank("en").vocab, "[Ada]PER left [Leeds]LOC .")
    doc.spans["shact_fragments"] = [Span(doc, i, i + 1, "PER", span_id="T1") for i in (0, 2)]
    DocBin(docs=[doc, doc]).to_disk(tmp_path / "gold.spacy")
    figures, said, _ = against(tmp_path / "gold.spacy", saved())
    assert [figures["against"][row]["gold"] for row in ("overall", "gaps")] == [4, 2]
    assert "discontinuous" in said


def test_results_that_cannot_be_told_apart_are_refused(against, shact, saved, tmp_path):
    data = save_gold(tmp_path / "gold.spacy", NESTED)
    both = save_rules(tmp_path / "both", {"Ada": "PER"}, one="sc", other="ruler")
    for second, flags, message in [
        (both, [], "['ruler', 'sc']. Name one with --against-key"),
        (both, ["--against-key", "x"], "has no 'x', but ['ruler', 'sc']"),
        (save_rules(tmp_path / "blank", {}), [], "no span group"),
        (tmp_path / "none", [], "no pipeline at"),
    ]:
        assert message in shact("evaluate", saved(), data, "--against", second, *flags, status=1)
    assert against(data, both, "--against-key", "sc")[0]["against"]["second_key"] == "sc"
