"""What nobody has annotated is no negative example, and what nobody has reviewed is no gold."""

import json
import random

import pytest

from spacy_shact.convert.converter import finished_documents
from spacy_shact.convert.unfinished import Unfinished
from spacy_shact.formats.base.export import ExportDoc
from spacy_shact.formats.base.mention import RawMention
from spacy_shact.formats.base.suggestions import MARK, mark
from spacy_shact.formats.writers import WRITERS, write

from ..formats.reading import convert, logged, read, read_folder, save, spans_of

ADA = [0, 3, "PER"]
SUGGESTED = [ExportDoc(i, f"Ada {i}", [RawMention("PER", ((0, 3),))]) for i in range(12)]


def export(pattern):
    """pattern: x for a text with a span, and . for one without."""
    return [
        {"id": i, "text": f"Ada {i}", "label": [ADA] * (sign == "x"), "Comments": []}
        for i, sign in enumerate(pattern)
    ]


@pytest.mark.parametrize(
    ("pattern", "n_finished"),
    [("x.x" * 10 + "." * 20, 30), ("x" * 10 + "." * 4, 10), ("xx.x" * 5 + "." * 30 + "x" * 20, 40)],
)
def test_a_run_of_blanks_stops_it_until_empty_is_given(tmp_path, pattern, n_finished):
    files = {"a.jsonl": export(pattern)}
    with pytest.raises(Unfinished, match="--empty trim"):
        read(tmp_path, files)
    with pytest.raises(Unfinished):
        finished_documents([tmp_path])
    for empty, n in {"trim": n_finished, "skip": pattern.count("x"), "keep": len(pattern)}.items():
        assert len(read(tmp_path, files, empty=empty)[0]) == n
        assert len(finished_documents([tmp_path], empty=empty)) == n


def test_so_does_an_export_that_was_annotated_in_random_order(tmp_path):
    pattern = random.Random(0).choices("x.", [1, 4], k=100) + ["x"]
    with pytest.raises(Unfinished, match="--empty skip"):
        read(tmp_path, {"a.jsonl": export(pattern)})


@pytest.mark.parametrize("pattern", ["x..x.x.x" * 10, "x" * 95 + "." * 5, "xx..", "."])
def test_scattered_blanks_are_negative_examples(tmp_path, pattern):
    assert len(read(tmp_path, {"a.jsonl": export(pattern)})[0]) == len(pattern)


def test_users_who_share_the_work_finish_it_together(tmp_path):
    files = {"ann.jsonl": export("x" * 10 + "." * 10), "bob.jsonl": export("." * 10 + "x" * 10)}
    assert len(spans_of(read_folder(tmp_path, files)[0])) == 20


def test_brats_files_are_judged_in_the_order_that_brat_lists_them(tmp_path):
    files = {f"{i}.txt": f"Ada {i}" for i in range(1, 21)}
    files |= {f"{i}.ann": "T1\tPER 0 3\tAda" * (i < 14) for i in range(1, 21)}
    with pytest.raises(Unfinished, match="14.ann"):
        read_folder(tmp_path, files)


def test_labels_that_are_left_out_do_not_make_it_look_unfinished(tmp_path):
    records = [{**record, "label": [[0, 3, "X"]]} for record in export("." * 20)]
    records[0]["label"] = [ADA]
    assert len(read(tmp_path, {"a.jsonl": records}, labels="PER")[0]) == 20


@pytest.mark.parametrize("tool", WRITERS)
def test_an_untouched_suggestion_is_never_gold(tmp_path, tool):
    write(tool, SUGGESTED, tmp_path / f"round{WRITERS[tool].suffix}")
    with pytest.raises(ValueError, match="found no annotated document"):
        convert(tmp_path, empty="keep")
    assert finished_documents([tmp_path]) == []


def suggestions(tmp_path, tool):
    write(tool, SUGGESTED, tmp_path / "round.jsonl")
    return [json.loads(line) for line in (tmp_path / "round.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(
    ("tool", "key", "sign"),
    [("doccano", "label", {"Comments": []}), ("prodigy", "spans", {"answer": "accept"})],
)
def test_the_corrected_export_wins_over_the_file_beside_it(tmp_path, tool, key, sign):
    deleted, accepted, *_ = suggestions(tmp_path, tool)
    done = [{**deleted, key: [], **sign}, {**accepted, **sign}]
    docs, _ = read_folder(tmp_path, {"round-done.jsonl": done})
    assert [spans_of([doc]) for doc in docs] == [[], [("Ada", "PER")]]


def test_suggestions_that_doccano_exports_unopened_stop_it(tmp_path):
    done = [{**record, "Comments": []} for record in suggestions(tmp_path, "doccano")]
    for record in done[:6]:
        record["label"] = [[0, 3, "ORG"]]
    with pytest.raises(Unfinished, match="unchanged suggestions"):
        read(tmp_path, {"done.jsonl": done})
    assert spans_of(read(tmp_path, {"done.jsonl": done}, empty="trim")[0]) == [("Ada", "ORG")] * 6


def test_in_brat_only_an_edit_shows_that_a_person_was_there(tmp_path):
    write("brat", SUGGESTED, tmp_path)
    edits = {"0.ann": "", "1.ann": "T1\tPER 0 3\tAda\nA1\tSure T1"}
    docs, converter = read_folder(tmp_path, edits)
    assert [spans_of([doc]) for doc in docs] == [[], [("Ada", "PER")]]
    assert len(logged(converter.log.skipped, "--unfinished")) == 10
    assert len(read_folder(tmp_path, edits, unfinished=True)[0]) == 12


def test_a_row_is_gold_once_a_script_has_changed_it(tmp_path):
    text, parts = "left and right lung", [{"start": 0, "end": 4}, {"start": 15, "end": 19}]
    spans = [RawMention("X", ((0, 4), (15, 19)))]
    row = {"text": text, MARK: mark(text, spans), "spans": []}
    row["with_gaps"] = [{"fragments": parts, "label": "X", "text": "left ... lung"}]
    edited = {**row, "id": "edited", "spans": [{"start": 9, "end": 19, "label": "X"}]}
    (doc,), _ = read(tmp_path, {"a.jsonl": [row, edited]})
    assert doc.user_data["id"] == "edited" and len(doc.spans["shact_fragments"]) == 2


def test_finished_documents_need_no_flags(tmp_path):
    files = {
        "a.jsonl": [{"text": "No", "answer": "reject"}, {"text": "Yes", "answer": "accept"}],
        "b.jsonl": [{"tokens": ["Ada"], "ner_tags": [1]}],
        "c.json": json.dumps([{"data": {"text": "Not yet"}}]),
    }
    save(tmp_path, files)
    assert [document.text for document in finished_documents([tmp_path])] == ["No", "Yes", "Ada "]
