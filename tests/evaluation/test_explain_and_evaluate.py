from xml.etree import ElementTree

import pytest
import spacy
import srsly
from spacy.cli.evaluate import evaluate
from spacy.tokens import DocBin

from ..examples import NESTED, annotated

WRONG = ["[Ada]ORG [left Leeds]LOC .", "Ada [saw Rome and]PER then [it]PER rained ."]


def save_gold(path, texts, key="shact"):
    DocBin(docs=[annotated(spacy.blank("en").vocab, t, key) for t in texts]).to_disk(path)
    return path


def test_explain_to_terminal_svg_and_html(shact, any_folder, tmp_path):
    assert "Ada Byron  [PER " in shact("explain", any_folder, "Ada Byron left Leeds .")
    for name in ("tree.svg", "tree.html"):
        shact("explain", any_folder, "Ada left <b>", "-o", tmp_path / name)
    assert "Ada" in ElementTree.parse(tmp_path / "tree.svg").getroot().itertext()
    html = (tmp_path / "tree.html").read_text(encoding="utf-8")
    assert "<svg" in html and "<b>" not in html


def test_evaluate_agrees_with_spacy_and_its_parts_add_up(shact, any_folder, tmp_path):
    data = save_gold(tmp_path / "gold.spacy", NESTED + WRONG)
    shact(
        "evaluate", any_folder, data, "--json", tmp_path / "out.json", "--html", tmp_path / "r.html"
    )
    ours, theirs = srsly.read_json(tmp_path / "out.json"), evaluate(str(any_folder), data)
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


def test_one_line_errors(shact, saved, tmp_path):
    data = save_gold(tmp_path / "gold.spacy", NESTED, key="sc")
    spacy.blank("en").to_disk(tmp_path / "blank")
    for arguments, message in [
        (["evaluate", tmp_path / "none", data], "no pipeline at"),
        (["explain", tmp_path / "blank", "Hi"], "no shact_spans component"),
        (["evaluate", saved(), data], "no gold spans under 'shact'; its span keys are ['sc']"),
        (["evaluate", saved(), tmp_path / "none.spacy"], "no .spacy file"),
        (["explain", saved(), "Hi", "-o", tmp_path / "a.png"], ".svg or .html"),
    ]:
        output = shact(*arguments, status=1)
        assert message in output and output.count("\n") == 1
