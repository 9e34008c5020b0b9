import json
from xml.etree import ElementTree

import pytest
import spacy

import spacy_shact
from spacy_shact.active_learning.passages import Cutter
from spacy_shact.bulk.rows import InputRow

PARAGRAPHS = [f"Ada left Leeds on day {x}x. Dr. Bo saw {x}x and {x}s there." for x in "abcdefgh"]
LONG = "\n\n".join(PARAGRAPHS)


@pytest.fixture
def rules():
    nlp = spacy.blank("en")
    patterns = [{"label": 'A&"B', "pattern": "Ada"}, {"label": "RARE", "pattern": "unseen"}]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    return nlp


def cut(text, max_words):
    return [row.text for row in Cutter("en", max_words).passages(InputRow("a", 1, "a", text))]


def test_a_cut_is_at_a_paragraph_or_else_a_sentence_or_else_a_word():
    assert cut(LONG, 20) == PARAGRAPHS
    assert cut(PARAGRAPHS[0], 9) == ["Ada left Leeds on day ax.", "Dr. Bo saw ax and as there."]
    assert cut("<p>a b c</p>\n<p>d e <b>f</b></p>", 4) == ["<p>a b c</p>", "<p>d e <b>f</b></p>"]
    assert cut(LONG, 0) == cut(LONG, 500) == [LONG]
    assert cut("a b c d e f g h i", 4) == ["a b c d", "e f g h", "i"]


@pytest.mark.parametrize("name", ["jsonl", "parquet", "doccano", "label-studio", "brat"])
def test_passages_have_their_place_and_are_not_chosen_twice(rules, tmp_path, name):
    texts, seen = [{"id": "long", "text": LONG}, {"id": "short", "text": "It rained."}], {}
    for round_ in ("first", "second"):
        options = {"output": tmp_path / f"{round_}.{name}", "format": name, "max_words": 20}
        docs = spacy_shact.suggest(rules, texts, 5, exclude=[*tmp_path.glob("first*")], **options)
        assert not seen.keys() & {doc.text for doc in docs}
        seen |= {doc.text: doc.user_data for doc in docs}
    assert seen.keys() == {*PARAGRAPHS, "It rained."}
    for text in PARAGRAPHS:
        start, end = seen[text]["source_start"], seen[text]["source_end"]
        assert LONG[start:end] == text and seen[text]["id"] == f"long#{start}-{end}"


def test_label_studio_gets_its_whole_config_beside_the_tasks(rules, exported, tmp_path):
    spacy_shact.suggest(rules, ["Ada left."], output=tmp_path / "a.json", format="label-studio")
    view = ElementTree.parse(tmp_path / "a.labeling-config.xml").getroot()
    assert [label.get("value") for label in view.iter("Label")] == ['A&"B', "RARE"]
    assert [tag.tag for tag in view] == ["Labels", "Text"]

    text = "Ada met the mayor of Leeds"
    spacy_shact.apply(exported.source, [text], tmp_path / "out", format="label-studio")
    view = ElementTree.parse(tmp_path / "out" / "labeling-config.xml").getroot()
    (task,) = json.loads((tmp_path / "out" / "part-000000.json").read_text())
    results = task["predictions"][0]["result"]
    assert {x["from_name"] for x in results if "from_name" in x} <= {
        x.get("name") for x in view.iter()
    }
    relations = {label for x in results for label in x.get("labels", [])}
    assert relations and relations <= {x.get("value") for x in view.iter("Relation")}
    assert [*view.iter("TextArea")] and [*view.iter("Choice")]
    assert spacy_shact.read(tmp_path / "out", unfinished=True)[0].text == text
