import json
import random
from itertools import islice

import numpy
import pyarrow.parquet
import pytest
import spacy
import srsly
from spacy.tokens import DocBin

from spacy_shact.active_learning.selection import Chooser, Profile
from spacy_shact.bulk.job import SUFFIXES

from ..examples import found

make_doc = spacy.blank("en")


def profile(marked):
    """A word with a star is in doubt."""
    doubts = numpy.array([word.startswith("*") for word in marked.split()], "float32")
    return Profile.of_words(make_doc(marked.replace("*", "")), doubts)


def order(texts, annotated=()):
    chooser = Chooser()
    for text in annotated:
        chooser.note_annotated(profile(text))
    return [choice.index for choice in chooser.choose([profile(text) for text in texts])]


def test_doubt_counts_for_each_word_to_be_read():
    long = "*Brell " + " ".join(f"{a}{b}" for a in "bcdfg" for b in "aeiou")
    assert order(["it rained all day", long, "*Orrin left the town"]) == [2, 1, 0]


def test_one_doubt_is_not_asked_about_twice():
    texts = ["*Orrin left town", "we met *Orrin", "a letter from old *Brell came"]
    assert order(texts)[:2] == [0, 2]
    assert order(texts, annotated=["Orrin sang", "Orrin slept", "ask Orrin"])[0] == 2


def test_near_copies_come_last():
    letter = "*Orrin *Vale of *Leeds owes the bank {} pounds , and must pay them by the end of {}"
    texts = [letter.format(*fill) for fill in [(5, "May"), (70, "May"), (5, "June")]]
    assert order([*texts, "it rained", "nobody came to see us"])[1:3] == [4, 3]


def test_the_queue_chooses_as_a_search_of_all_texts_would():
    rng = random.Random(0)
    words = [f"{'*' * (i % 3 == 0)}{letter}x" for i, letter in enumerate("abcdefghijklmno")]
    pool = [profile(" ".join(rng.choices(words, k=rng.randint(1, 9)))) for _ in range(40)]
    slow, left, expected = Chooser(), list(range(40)), []
    in_pool = slow._texts_with.copy()
    in_pool.update(word for text in pool for word in text.words.tolist())
    for _ in range(25):
        expected.append(max(left, key=lambda i: slow._value(pool[i], in_pool)))
        left.remove(expected[-1])
        slow.note_annotated(pool[expected[-1]])
    assert [choice.index for choice in islice(Chooser().choose(pool), 25)] == expected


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


def test_the_reason_names_the_greatest_doubt():
    doc = make_doc("Ada left New York")
    doc.spans["shact_candidates"] = []
    doc.spans["shact_candidates"].attrs = {
        **{"format_version": 1, "distances": None, "scored": [0, 1, 2], "labels": ["PER", "LOC"]},
        **{"start_chars": [0, 4, 9], "end_chars": [3, 8, 17]},
        "label_scores": [[0, 0, 0.9, True], [1, 0, 0.3, False], [2, 1, 0.55, True]],
    }
    (choice,) = Chooser().choose([Profile.of_prediction(doc, "shact")])
    assert choice.why == 'Unsure whether "New York" is LOC (0.55), and of 1 more span. 4 new words.'


@pytest.mark.parametrize("name", SUFFIXES)
def test_the_next_round_leaves_out_this_one(name, suggest, tmp_path):
    first = tmp_path / f"first{SUFFIXES[name]}"
    suggest("-n", 2, "-o", first, "--format", name)
    if name == "parquet":
        rows = pyarrow.parquet.read_table(first).to_pylist()
        assert [list(row) for row in rows] == [["id", "text", "why", "spans"]] * 2
        return
    if name == "label-studio":  # as when the annotator submits each task unchanged
        tasks = json.loads(first.read_bytes())
        first.write_text(json.dumps([{**t, "annotations": t["predictions"]} for t in tasks]))
    (tmp_path / "older.conll").write_text("it O\nrained B-EVENT\n. O\n")
    suggest(
        "-o", tmp_path / "next.spacy", "--exclude", first, "--exclude", tmp_path / "older.conll"
    )
    docs = DocBin().from_disk(tmp_path / "next.spacy").get_docs(make_doc.vocab)
    ids = {doc.user_data["id"] for doc in docs}
    assert 0 < len(ids) <= 2 and not ids & {3, 4}


def test_nobodys_work_is_overwritten(suggest, tmp_path):
    suggest("-o", tmp_path / "brat", "--format", "brat")
    for flags, message in [
        (["-o", tmp_path / "brat", "--format", "brat"], "not an empty folder"),
        (["-o", tmp_path / "in.jsonl"], "both read and written"),
        (["-o", tmp_path / "a", "--exclude", tmp_path / "none"], "does not exist"),
        (["-o", tmp_path / "a", "--exclude", tmp_path / "brat"], "no text left"),
        (["-o", tmp_path / "a", "--exclude", tmp_path / "in.jsonl"], "no text left"),
        (["-o", tmp_path / "a", "--text-key", "body"], "with --text-key"),
    ]:
        assert message in suggest(*flags, status=1)


def test_a_bad_row_is_named_and_the_others_are_chosen_from(suggest, tmp_path):
    (tmp_path / "in.jsonl").write_text('{oops\n{"id": "\\u001b[2J", "text": "Ada left"}\n')
    said = suggest("-o", tmp_path / "next.jsonl", status=3)
    assert "in.jsonl:1 the line is not valid JSON" in said and "\x1b[2J" not in said
    assert [row["id"] for row in srsly.read_jsonl(tmp_path / "next.jsonl")] == ["\x1b[2J"]
