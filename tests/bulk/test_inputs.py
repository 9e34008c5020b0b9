import gzip
import json
import zipfile
from datetime import date

import pyarrow.parquet
import pytest
import spacy

from spacy_shact.bulk.inputs import Collection, read_texts
from spacy_shact.errors import ShactError
from spacy_shact.formats.base.input_file import InputFile

RECORDS = [{"id": "a", "text": "Zoë left ."}, {"id": "b", "text": "It rained ."}]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
PUBTATOR = "a|t|Zoë\na|a|left .\na\t0\t3\tZoë\tPER\tQ1\n\nb|t|It\nb|a|rained .\n"
WORDS = [{"id": r["id"], "tokens": r["text"].split(), "ner_tags": ["O"] * 3} for r in RECORDS]
FILES = {
    "a.jsonl": LINES.encode(),
    "crlf.JSONL": ("\ufeff" + LINES.replace("\n", "\r\n\r\n")).encode(),
    "a.jsonl.gz": gzip.compress(LINES.encode()),
    "lines.json": LINES.encode(),
    "array.json": json.dumps(RECORDS, indent=1).encode(),
    "array.jsonl": json.dumps(RECORDS).encode(),
    "tasks.json": json.dumps([{"data": record} for record in RECORDS]).encode(),
    "words.jsonl": "\n".join(map(json.dumps, WORDS)).encode(),
    "table.csv": "id,text\na,Zoë left .\nb,It rained .\n".encode(),
    "corpus.txt": PUBTATOR.encode(),
    "corpus.pubtator.gz": gzip.compress(PUBTATOR.encode()),
}


def read(path, **options):
    return [(row.id, row.fault or row.text.strip()) for row in Collection(path, **options).rows()]


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_same_documents(name, tmp_path):
    (tmp_path / name).write_bytes(FILES[name])
    assert read(tmp_path / name) == read(tmp_path) == [("a", "Zoë left ."), ("b", "It rained .")]


def test_a_folder_gives_each_text_once(tmp_path):
    (tmp_path / "brat").mkdir()
    (tmp_path / "brat" / "x.txt").write_text("Ada left")
    (tmp_path / "brat" / "x.ann").write_text("T1\tPER 0 3\tAda\n")
    (tmp_path / "dataset_info.json").write_text('{"name": "letters"}')
    (tmp_path / "latin.txt").write_bytes(b"Zo\xeb")
    (tmp_path / "rows.jsonl").write_text('[1]\n\n{"text": "Hi"}\n')
    with zipfile.ZipFile(tmp_path / "zipped.zip", "w") as archive:
        archive.writestr("y.txt", "It rained")
    collection = Collection(tmp_path)
    assert [(row.id, row.text, bool(row.fault)) for row in collection.rows()] == [
        ("brat/x.txt", "Ada left", False),
        ("latin.txt", "", True),
        (None, "", True),
        ("rows.jsonl:3", "Hi", False),
        ("y.txt", "It rained", False),
    ]
    assert collection.not_read == ["dataset_info.json"]
    with pytest.raises(ShactError, match=r"latin\.txt: .*--encoding"):
        list(read_texts(tmp_path))


@pytest.mark.parametrize(
    "name, data, message",
    [
        ("a.jsonl", LINES.encode("utf-16"), "--encoding"),
        ("a.jsonl.gz", gzip.compress(LINES.encode())[:-9], "cannot be unpacked"),
        ("a.json", json.dumps(RECORDS, indent=1).encode()[:-9], "not valid JSON"),
        ("a.jsonl", b'{"body": "Hi"}', r"\['body'\] with --text-key"),
        ("a.parquet", b"PAR1", "not a whole Parquet file"),
    ],
)
def test_a_file_that_cannot_be_read_is_named(name, data, message, tmp_path):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(ShactError, match=f"{name}.*{message}"):
        read(tmp_path / name)


def test_jsonl_in_another_encoding(tmp_path):
    (tmp_path / "a.jsonl").write_bytes(LINES.encode("utf-16"))
    assert list(read_texts(tmp_path, encoding="utf-16")) == ["Zoë left .", "It rained ."]


def test_kept_fields(tmp_path):
    records = [
        {"text": "a", "day": date(1999, 1, 2), "meta": {"n": 1.5}},
        {"text": "b", "day": None, "meta": {"n": float("nan")}},
    ]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), tmp_path / "a.parquet")
    assert [row.fields for row in Collection(tmp_path, keep=["day", "meta.n"]).rows()] == [
        {"day": "1999-01-02", "meta.n": 1.5},
        {"day": None, "meta.n": None},
    ]
    for options, flag in [({"keep": ["yaer"]}, "--keep"), ({"id_key": "yaer"}, "--id-key")]:
        with pytest.raises(ShactError, match=rf"'yaer'.*\['text', 'day', 'meta'\] with {flag}"):
            read(tmp_path, **options)


def test_pages_are_read_as_they_are(tmp_path):
    pages = {"README.md": "# Ada", "a.HTML": "<p>Ada\r\nleft</p>", "b.xml": "<TEI>Ada</TEI>"}
    for name, text in pages.items():
        (tmp_path / name).write_bytes(text.encode())
    assert read(tmp_path) == list(pages.items())
    (tmp_path / "a.HTML").unlink()
    (tmp_path / "c.jsonl").write_text(LINES, "utf-8")  # which a README describes
    assert [id for id, _ in read(tmp_path)] == ["b.xml", "a", "b"]


def test_texts_in_memory():
    texts = ["One", {"text": "Two", "id": "b"}, spacy.blank("xx")("Three"), {"text": float("nan")}]
    assert read(texts) == [
        (0, "One"),
        ("b", "Two"),
        (2, "Three"),
        (3, "'text' is None, and not text"),
    ]


def test_jsonl_is_not_held_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(InputFile, "data", None)
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(b'{"text": \n' + LINES.encode()))
    assert [text[:22] for _, text in read(tmp_path)] == [
        *("this is not valid JSON", "Zoë left .", "It rained ."),
    ]
