import json
from xml.etree import ElementTree

import pytest
import spacy
import srsly
from spacy.cli.evaluate import evaluate as spacy_evaluate
from spacy.tokens import DocBin, Span

from spacy_shact import ShactError, evaluate

from ..examples import NESTED, annotated

WRONG = ["[Ada]ORG [left Leeds]LOC .", "Ada [saw Rome and]PER then [it]PER rained ."]


def save_gold(path, texts, key="shact"):
    DocBin(docs=[annotated(spacy.blank("en").vocab, t, key) for t in texts]).to_disk(path)
    return path


def save_rules(path, patterns, **keys):
    """keys: by name, the span key of each ruler, or None for doc.ents."""
    nlp = spacy.blank("en")
    for name, key in keys.items():
        ruler = nlp.add_pipe(
            "span_ruler", name, config={"spans_key": key, "annotate_ents": not key}
        )
        ruler.add_patterns([{"label": label, "pattern": text} for text, label in patterns.items()])
    nlp.to_disk(path)
    return path


def test_explain_to_terminal_svg_and_html(shact, any_folder, tmp_path):
    assert "Ada Byron  [PER " in shact("explain", any_folder, "Ada Byron left Leeds .")
    for name in ["tree.svg", "tree.html"] * 2:
        shact("explain", any_folder, "Ada left <name>", "-o", tmp_path / name)
    assert "Ada" in ElementTree.parse(tmp_path / "tree.svg").getroot().itertext()
    html = (tmp_path / "tree.html").read_text(encoding="utf-8")
    assert "<svg" in html and "<name>" not in html


def test_evaluate_agrees_with_spacy_and_its_parts_add_up(shact, any_folder, tmp_path):
    data = save_gold(tmp_path / "gold.spacy", NESTED + WRONG)
    shact(
        "evaluate", any_folder, data, "--json", tmp_path / "out.json", "--html", tmp_path / "r.html"
    )
    ours, theirs = srsly.read_json(tmp_path / "out.json"), spacy_evaluate(str(any_folder), data)
    for name in ("p", "r", "f", "tree_recall"):
        assert ours.get(f"spans_shact_{name}") == pytest.approx(theirs[f"spans_shact_{name}"])
    counts = ours["counts"]
    assert 0 < ours["spans_shact_r"] == pytest.approx(counts["correct"] / counts["gold"])
    assert ours["spans_shact_p"] == pytest.approx(
        counts["correct"] / (counts["correct"] + counts["false"])
    )
    for kind in ("missed", "false"):
        assert sum(cause[kind] for cause in ours["causes"].values()) == counts[kind] > 0
    for table in ("by_label", "by_length", "by_depth"):
        assert sum(row["gold"] for row in ours[table].values()) == counts["gold"]
    assert [ours["by_depth"]["1"][name] for name in ("r", "gold")] == [1, 2]
    assert ours["confusion"]["ORG"]["PER"] == 1
    has_tree = theirs["spans_shact_tree_recall"] is not None
    assert ("tree recall" in (tmp_path / "r.html").read_text(encoding="utf-8")) == has_tree
    for setting, best in [("threshold", "best_thresholds"), ("temperature", "best_temperature")]:
        tuned = {f"components.shact_spans.{setting}": ours[best]}
        assert spacy.load(any_folder, config=tuned)("Ada left Leeds .").ents


def test_python_gives_the_commands_figures_and_changes_nothing(shact, saved, tmp_path):
    data = save_gold(tmp_path / "gold.spacy", NESTED + WRONG)
    said = shact("evaluate", saved(), data, "--json", output := tmp_path / "out.json")
    nlp = spacy.load(saved(), config={"components.shact_spans.set_candidates": False})
    docs = [
        *DocBin().from_disk(data).get_docs(spacy.vocab.Vocab()),
        annotated(nlp.vocab, "[\u200b]X"),
    ]
    pipe = nlp.get_pipe("shact_spans")
    before = pipe.to_bytes(exclude=["vocab"]), [doc.to_bytes() for doc in docs]
    report = evaluate(nlp, iter(docs))
    assert json.loads(json.dumps(report.scores)) == json.loads(output.read_bytes())
    assert said.startswith(str(report))
    assert before == (pipe.to_bytes(exclude=["vocab"]), [doc.to_bytes() for doc in docs])
    assert list(nlp("Ada left .").spans) == ["shact"]
    for arguments, message in [
        ((nlp, [3]), "annotated Docs"),
        ((nlp, []), "is empty"),
        ((docs, nlp), "The order is"),
    ]:
        with pytest.raises(ShactError, match=message):
            evaluate(*arguments)


@pytest.mark.parametrize("gold_key, key", [("shact", "ruler"), ("sc", None), ("ents", "sc")])
def test_a_pipeline_of_rules_alone(shact, tmp_path, gold_key, key):
    text = "[Ada Byron]PER left [Leeds]LOC for [Rome]LOC with [Tom]PER ."
    data = save_gold(tmp_path / "gold.spacy", [text], gold_key)
    rules = save_rules(tmp_path / "rules", {"Ada": "PER", "Leeds": "LOC", "Rome": "PER"}, ruler=key)
    shact("evaluate", rules, data, "--json", tmp_path / "r.json", "--html", tmp_path / "r.html")
    scores = srsly.read_json(tmp_path / "r.json")
    assert scores["f"] == pytest.approx(scores[f"spans_{key or 'ents'}_f"]) == 2 / 7
    assert scores["causes"] == {
        "not found": {"missed": 1, "false": 0},
        "wrong label": {"missed": 1, "false": 1},
        "wrong boundary": {"missed": 1, "false": 1},
    }
    assert "Calibration" not in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_gold_in_html_is_matched_and_quoted_in_place(tmp_path):
    gold = annotated(spacy.blank("en").vocab, "<p> [<b> Ada </b>]PER left <i> [Leeds]ORG </i>")
    start = gold.text.index("Leeds")
    rules = save_rules(tmp_path, {"Ada": "PER", "Leeds": "LOC"}, ruler="ruler")
    report = evaluate(rules, [gold])
    assert report.scores["by_label"]["PER"]["f"] == 1
    assert {(e["text"], e["start_char"], e["cause"]) for e in report.scores["errors"]} == {
        ("Leeds", start, "wrong label")
    }
    assert "<mark>Leeds</mark>" in report.to_html()


def test_gold_inside_a_token_or_under_another_key(nlp):
    gold = spacy.tokens.Doc(nlp.vocab, ["A", "da", "left"], [False, True, False])
    gold.spans["sc"] = [Span(gold, 0, 1, "PER")]
    scores = evaluate(nlp, [gold], gold_key="sc").scores
    (missed,) = [error for error in scores["errors"] if error["kind"] == "missed"]
    assert (missed["text"], missed["end_char"], missed["cause"]) == ("A", 1, "not in the tree")
    assert scores["spans_shact_r"] == 0


def test_nothing_but_an_earlier_report_is_written_over(shact, saved, tmp_path):
    (tmp_path / "gold").mkdir()
    data = save_gold(tmp_path / "gold" / "dev.spacy", NESTED)
    report, page, picture = (tmp_path / name for name in ("r.json", "r.html", "tree.html"))
    for _ in range(2):
        shact("evaluate", saved(), data, "--json", report, "--html", page)
    shact("explain", saved(), "Ada left", "-o", picture)
    (notes := tmp_path / "export.json").write_text('{"text": "Ada", "spans": []}')
    (logo := tmp_path / "logo.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    files = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    new = tmp_path / "new.json"
    for command, *arguments, message in [
        ["evaluate", data, "--json", data, "also an input"],
        ["evaluate", data.parent, "--html", data, "also an input"],
        ["evaluate", data, "--json", notes, "exists"],
        ["evaluate", data, "--json", saved() / "meta.json", "exists"],
        ["evaluate", data, "--json", page, "exists"],
        ["evaluate", data, "--json", new, "--html", picture, "exists"],
        ["evaluate", data, "--json", new, "--html", new, "both name"],
        ["evaluate", data, "--json", new, "--html", tmp_path, "is a folder"],
        ["explain", "Ada left", "-o", page, "exists"],
        ["explain", "Ada left", "-o", logo, "exists"],
    ]:
        assert message in shact(command, saved(), *arguments, status=1)
    assert files == {path: path.read_bytes() for path in tmp_path.rglob("*.*")}


def test_one_line_errors(shact, saved, tmp_path):
    data = save_gold(tmp_path / "gold.spacy", NESTED, key="sc")
    spacy.blank("en").to_disk(tmp_path / "blank")
    for arguments, message in [
        (["evaluate", tmp_path / "none", data], "no pipeline at"),
        (["explain", tmp_path / "blank", "Hi"], "no shact_spans component"),
        (["evaluate", saved(), data], "under 'shact'. Its span keys are ['sc']: name one"),
        (["evaluate", saved(), tmp_path / "none.spacy"], "no .spacy file"),
        (["explain", saved(), "Hi", "-o", tmp_path / "a.png"], ".svg or .html"),
    ]:
        output = shact(*arguments, status=1)
        assert message in output and output.count("\n") == 1


def test_the_gold_may_be_anything_that_read_takes(shact, saved, nlp, tmp_path):
    rows = [{"text": "Ada left Leeds .", "label": [[0, 3, "PERSON"], [9, 14, "LOC"]]}]
    assert evaluate(nlp, rows).scores["f"] == 0.5
    assert evaluate(nlp, rows, labels={"PERSON": "PER", "LOC": "LOC"}).scores["f"] == 1
    srsly.write_jsonl(path := tmp_path / "export.jsonl", rows)
    said = shact(
        "evaluate", saved(), path, "--labels", "PERSON=PER,*", "--json", tmp_path / "r.json"
    )
    assert "Skipped: nothing" in said and srsly.read_json(tmp_path / "r.json")["f"] == 1
    with pytest.raises(TypeError, match="gold_token"):
        evaluate(nlp, rows, gold_token=True)


def test_a_models_own_output_is_not_its_gold(nlp):
    gold, predicted = annotated(nlp.vocab, WRONG[0]), nlp("Ada left Leeds .")
    with pytest.raises(ShactError, match="model's output"):
        evaluate(nlp, [predicted])
    mixed = evaluate(nlp, [gold, predicted])
    assert mixed.scores["counts"] == evaluate(nlp, [gold]).scores["counts"]
    assert "1 Docs that hold a model's output" in str(mixed)
    predicted.spans["sc"] = [Span(predicted, 0, 1, "PER")]
    assert evaluate(nlp, [predicted], gold_key="sc").scores["r"] == 1
