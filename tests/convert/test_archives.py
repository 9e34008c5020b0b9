"""Packed input, and input past the limits."""

import gzip
import io
import tarfile

import pytest
from spacy.tokens import DocBin

from spacy_shact.convert import label_map
from spacy_shact.formats.base import document, input_file
from spacy_shact.spans.nesting import nesting_depths

from ..formats.reading import NLP, read, read_folder, save, spans_of, zipped

BRAT = {"c/a.txt": "Ada left", "c/a.ann": "T1\tPER 0 3\tAda"}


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
        ("[" * 100_000 + '{"a', "nested too deep"),
        ([{"text": "a", "label": [[0, 1, "x" * 201]]}], "limit is 200"),
        ([{"text": "a", "label": [[0, 1, f"L{i}"] for i in range(11)]}], "11 labels"),
        ([{"text": "a" * 9, "label": [[0, 1, "X"]] * 2001}], "2,001 spans"),
        ([{"text": "a" * 9, "label": [[0, 9, "X"]] * 1001}], "1,001 times over"),
    ],
    ids=range(11),
)
def test_what_is_damaged_or_past_a_limit_is_refused(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(input_file, "MAX_UNPACKED_BYTES", 10_000)
    monkeypatch.setattr(label_map, "MAX_LABELS", 10)
    monkeypatch.setattr(document, "MAX_SPANS", 2000)
    with pytest.raises(ValueError, match=message):
        read(tmp_path, {"a.json": content})


def test_a_spacy_file_is_packed_too(tmp_path, monkeypatch):
    monkeypatch.setattr(input_file, "MAX_UNPACKED_BYTES", 1000)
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


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_two_members_of_one_name_are_both_read(tmp_path):
    data = zipped([("a.tsv", "Ada\tB-PER"), ("a.tsv", "Leeds\tB-LOC")])
    assert sorted(spans_of(read(tmp_path, {"a.zip": data})[0])) == [
        ("Ada", "PER"),
        ("Leeds", "LOC"),
    ]


def test_linked_folders_are_read_once(tmp_path):
    save(tmp_path, {"elsewhere/b.tsv": "Leeds\tB-LOC"})
    files = {"a.tsv": "Ada\tB-PER"}
    save(tmp_path / "in", files)
    for name, target in {"more": "elsewhere", "more-again": "elsewhere", "circle": "in"}.items():
        (tmp_path / "in" / name).symlink_to(tmp_path / target)
    docs, _ = read_folder(tmp_path / "in", files)
    assert [doc.user_data["id"] for doc in docs] == ["a.tsv", "more/b.tsv"]
