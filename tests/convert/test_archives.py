"""Packed input, and input past the limits."""

import gzip
import io
import json
import tarfile
import zipfile

import pytest
from spacy.tokens import DocBin

from spacy_shact.convert.converter import annotated_texts
from spacy_shact.formats.base import limits
from spacy_shact.spans.nesting import nesting_depths

from ..formats.reading import NLP, read, read_folder, save, spans_of

BRAT = {"c/a.txt": "Ada left", "c/a.ann": "T1\tPER 0 3\tAda"}


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred(files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(f"./{name}")
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content.encode()))
    return data.getvalue()


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_an_archive_is_read_as_a_folder(tmp_path, pack):
    (doc,), _ = read(tmp_path, {"export": pack({**BRAT, "__MACOSX/c/._a.ann": "\0"})})
    assert spans_of([doc]) == [("Ada", "PER")] and doc.user_data["id"] == "c/a"
    assert [path.name for path in tmp_path.iterdir()] == ["export"]


def test_gzipped_files(tmp_path):
    files = {f"{name}.gz": gzip.compress(content.encode()) for name, content in BRAT.items()}
    assert spans_of(read(tmp_path, files)[0]) == [("Ada", "PER")]
    assert spans_of(read_folder(tmp_path, files)[0]) == [("Ada", "PER")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped(BRAT)[:-30], "cannot be unpacked"),
        (gzip.compress(b"Ada B-PER")[:-5], "cannot be unpacked"),
        (zipped({"[Content_Types].xml": ""}), "Save the table as CSV"),
        (zipped({"a.zip": zipped({"b.zip": zipped(BRAT)})}), "2 deep"),
        (zipped({"a": " " * 6000, "b": " " * 6000}), "unpacks to more"),
        (gzip.compress(b" " * 20_000), "unpacks to more"),
        ("[" * 100_000 + '{"a', "nested more than 100"),
        ('{"text": "a", "label": [], "x": ' + "[" * 100 + "]" * 100 + "}", "nested more than 100"),
        ([{"text": "a", "label": [[0, 1, "x" * 201]]}], "limit is 200"),
        ([{"text": "a", "label": [[0, 1, f"L{i}"] for i in range(11)]}], "11 labels"),
        ([{"text": "a" * 9, "label": [[0, 1, "X"]] * 2001}], "2,001 spans"),
        ([{"text": "a" * 9, "label": [[0, 9, "X"]] * 1001}], "1,001 times over"),
    ],
    ids=range(12),
)
def test_what_is_damaged_or_past_a_limit_is_refused(tmp_path, monkeypatch, content, message):
    for name, value in {"UNPACKED_BYTES": 10_000, "LABELS": 10, "SPANS": 2000}.items():
        monkeypatch.setattr(limits, name, value)
    with pytest.raises(ValueError, match=message):
        read(tmp_path, {"a.json": content})


def test_a_spacy_file_is_packed_too(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    with pytest.raises(ValueError, match="unpacks to more"):
        read(tmp_path, {"a.spacy": DocBin(docs=[NLP("a " * 100)]).to_bytes()})


def test_brackets_in_strings_and_long_runs_are_just_text(tmp_path):
    text = '[{"\\' * 5000 + "\n" * 30_000 + "Ada"
    (doc,), _ = read(tmp_path, {"a.json": [{"text": text, "label": [[50_000, 50_003, "PER"]]}]})
    assert doc.text == text and spans_of([doc]) == [("Ada", "PER")]


def test_nesting_depths_equal_a_plain_count():
    spans = [(start, end) for start in range(6) for end in range(start + 1, 7) if start * end % 4]
    plain = {(s, e): sum(a <= s and e <= b for a, b in spans) - 1 for s, e in spans}
    assert nesting_depths(spans) == plain


def test_annotated_texts_need_no_flags(tmp_path):
    files = {
        "a.jsonl": [{"text": "No", "answer": "reject"}, {"text": "Yes", "answer": "accept"}],
        "b.jsonl": [{"tokens": ["Ada"], "ner_tags": [1]}],
        "c.json": json.dumps([{"data": {"text": "Not yet"}}]),
    }
    save(tmp_path, files)
    assert list(annotated_texts([tmp_path])) == ["No", "Yes", "Ada "]


def test_files_without_any_annotation_give_all_their_texts(tmp_path):
    files = {
        "a.json": [{"data": {"text": "Task"}, "predictions": []}],
        "b.jsonl": [{"text": "Row"}],
        "c.spacy": DocBin(docs=[NLP("Doc")]).to_bytes(),
        "d.txt": "Some prose",
    }
    save(tmp_path, files)
    assert list(annotated_texts([tmp_path])) == ["Task", "Row", "Doc", "Some prose"]
    save(tmp_path, {"e.txt": "Ada B-PER\nleft O\nit\n"})
    with pytest.raises(ValueError, match="e.txt:3"):
        list(annotated_texts([tmp_path / "e.txt"]))
