import json

import pytest
import spacy
import srsly
from spacy.tokens import DocBin

import spacy_shact
from spacy_shact.active_learning.output import FORMATS
from spacy_shact.bulk.inputs import read_texts
from spacy_shact.bulk.shard_writer import SUFFIXES
from spacy_shact.errors import ShactError

from ..examples import found

TEXTS = [
    "Ada left Leeds .",
    "ADA  left\nLeeds.",
    " ",
    "😀 Byron saw the cook of York and her mayor",
    "it rained .",
    "Ada saw Rome and then it rained .",
]


@pytest.fixture
def suggest(shact, saved, tmp_path):
    srsly.write_jsonl(tmp_path / "in.jsonl", [{"id": i, "text": t} for i, t in enumerate(TEXTS)])
    return lambda *flags, **options: shact(
        "suggest", saved(), tmp_path / "in.jsonl", *flags, **options
    )


def test_each_text_comes_once_with_its_spans_and_a_reason(suggest, nlp, tmp_path):
    said = suggest("-n", 10, "-o", tmp_path / "next.jsonl")
    rows = list(srsly.read_jsonl(tmp_path / "next.jsonl"))
    assert sorted(row["id"] for row in rows) == [0, 3, 4, 5]
    assert "1 x duplicate" in said and "1 x empty" in said and "Wrote 4 of 4 texts" in said
    for row in rows:
        assert row["text"] == TEXTS[row["id"]] and row["why"] in said
        assert {(s["text"], s["label"]) for s in row["spans"]} == found(nlp(row["text"]))
    suggest("-n", 2, "-o", tmp_path / "next.jsonl")
    assert [r["id"] for r in srsly.read_jsonl(tmp_path / "next.jsonl")] == [
        row["id"] for row in rows[:2]
    ]
    assert "Wrote 3 of 3 texts" in suggest("--sample", 3, "-o", tmp_path / "next.jsonl")


def test_python_chooses_as_the_command_does(suggest, nlp, tmp_path):
    done = [spacy.blank("en")("It  rained.")]
    DocBin(docs=done).to_disk(tmp_path / "done.spacy")
    suggest("-n", 2, "-o", tmp_path / "next.jsonl", "--exclude", tmp_path / "done.spacy")
    rows = list(srsly.read_jsonl(tmp_path / "next.jsonl"))
    pool = [spacy.blank("en")(text) for text in TEXTS]
    nlp.get_pipe("shact_spans").set_candidates = False
    for texts, exclude in [
        (iter(TEXTS), done),
        (pool, ["it rained ."]),
        (str(tmp_path / "in.jsonl"), [str(tmp_path / "done.spacy")]),
    ]:
        docs = spacy_shact.suggest(nlp, texts, n=2, exclude=exclude)
        chosen = [(doc.user_data["id"], doc.text, doc.user_data["why"]) for doc in docs]
        assert chosen == [(row["id"], row["text"], row["why"]) for row in rows]
        assert [found(doc) for doc in docs] == [found(nlp(doc.text)) for doc in docs]
    assert not any(doc.spans or doc.user_data for doc in pool)
    assert not nlp.get_pipe("shact_spans").set_candidates


def test_python_names_what_is_no_text(nlp):
    with pytest.warns(UserWarning, match=r"1 bad rows, such as texts\[0\]: "):
        assert [doc.text for doc in spacy_shact.suggest(nlp, [float("nan"), "Ada left"])] == [
            "Ada left"
        ]
    for exclude in ("train", ["train.spcy"]):
        with pytest.raises(ShactError, match="does not exist"):
            spacy_shact.suggest(nlp, TEXTS, exclude=exclude)


@pytest.mark.parametrize("name", FORMATS)
def test_suggestions_are_left_out_next_time_but_are_no_gold(name, suggest, shact, tmp_path):
    first = tmp_path / f"first{SUFFIXES[name]}"
    suggest("-n", 2, "-o", first, "--format", name)
    suggest("-o", tmp_path / "next.jsonl", "--exclude", first)
    rounds = [{t.strip() for t in read_texts(path)} for path in (first, tmp_path / "next.jsonl")]
    assert len(rounds[0]) == 2 and rounds[1] == {TEXTS[i] for i in (0, 3, 4, 5)} - rounds[0]
    shact("convert", first, "-o", tmp_path / "train.spacy", status=1)


def test_only_the_finished_part_of_an_export_is_left_out(suggest, tmp_path):
    texts = [f"Ada saw {a}{b}" for a in "bcdfg" for b in "aeiou"]
    srsly.write_jsonl(tmp_path / "in.jsonl", [{"body": text} for text in texts])
    export = [
        {"id": i, "text": text, "label": [[0, 3, "PER"]] * (i < 10), "Comments": []}
        for i, text in enumerate(texts)
    ]
    srsly.write_jsonl(tmp_path / "export.jsonl", export)
    output = tmp_path / "next.jsonl"
    flags = ["-o", output, "--exclude", tmp_path / "export.jsonl", "--text-key", "body"]
    assert "--empty" in suggest(*flags, status=1)
    suggest(*flags, "--empty", "skip")
    assert sorted(read_texts(output)) == texts[10:]


def test_the_text_key_holds_for_what_is_excluded(suggest, tmp_path):
    srsly.write_jsonl(tmp_path / "in.jsonl", [{"body": "Ada left"}, {"body": "it rained"}])
    srsly.write_jsonl(tmp_path / "done.jsonl", [{"body": "Ada left", "spans": [[0, 3, "PER"]]}])
    output = tmp_path / "next.jsonl"
    suggest("-o", output, "--exclude", tmp_path / "done.jsonl", "--text-key", "body")
    assert list(read_texts(output)) == ["it rained"]


def test_only_an_untouched_suggestion_is_written_over(shact, saved, tmp_path):
    def suggest(output, *flags, status=0):
        return shact("suggest", saved(), pool, "-n", 1, "-o", output, *flags, status=status)

    (pool := tmp_path / "pool").mkdir()
    srsly.write_jsonl(pool / "a.jsonl", [{"text": text} for text in TEXTS])
    for _ in range(2):
        assert "1 x duplicate" in suggest(pool / "next.jsonl", "--format", "doccano")
        suggest(tmp_path / "brat", "--format", "brat")
    (row,) = srsly.read_jsonl(pool / "next.jsonl")
    (pool / "next.jsonl").write_text(json.dumps({**row, "Comments": []}))  # the export
    next((tmp_path / "brat").glob("*.ann")).write_text("T1\tPER 0 2\tit\n")
    (tmp_path / "notes.jsonl").write_text("mine")
    before = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    for flags, message in [
        ([pool / "a.jsonl"], "also an input"),
        ([pool / "next.jsonl"], "also an input"),
        ([tmp_path / "notes.jsonl"], "exists"),
        ([tmp_path / "brat", "--format", "brat"], "exists"),
        ([tmp_path / "brat"], "is no file"),
        ([tmp_path / "a.csv"], "--format"),
        ([tmp_path / "a", "--exclude", tmp_path / "none"], "does not exist"),
        ([tmp_path / "a", "--exclude", pool / "a.jsonl"], "no text left"),
        ([tmp_path / "a", "--text-key", "body"], "with --text-key"),
    ]:
        assert message in suggest(*flags, status=1)
    assert before == {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}


def test_a_bad_row_is_named_and_the_others_are_chosen_from(suggest, tmp_path):
    (tmp_path / "in.jsonl").write_text('{oops\n{"id": "\\u001b[2J", "text": "Ada left"}\n')
    said = suggest("-o", tmp_path / "next.jsonl", status=3)
    assert "in.jsonl:1 this is not valid JSON" in said and "\x1b[2J" not in said
    assert [row["id"] for row in srsly.read_jsonl(tmp_path / "next.jsonl")] == ["\x1b[2J"]
