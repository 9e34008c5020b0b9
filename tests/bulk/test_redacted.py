"""`--format redacted` and `--format entities`."""

import json
import stat

import pytest
import srsly
from spacy.language import Language

import spacy_shact
from spacy_shact import ShactError
from spacy_shact.bulk.worker import Worker

from .shards import read_csv, read_rows

TEXTS = [
    "Ada Byron left Leeds .",
    "Ada left Leeds .",
    "it rained .",
    "Ada saw Rome and then it rained .",
]
SECRETS = (b"Ada", b"Byron", b"Leeds", b"Rome")


@pytest.fixture
def source(tmp_path):
    rows = ({"id": i, "text": text, "year": 2020, "copy": [text]} for i, text in enumerate(TEXTS))
    srsly.write_jsonl(tmp_path / "in.jsonl", rows)
    return tmp_path / "in.jsonl"


def assert_no_secret_in(folder):
    files = [file for file in folder.rglob("*") if file.is_file()]
    assert files and not [f for f in files if any(name in f.read_bytes() for name in SECRETS)]


def test_the_command_redacts_as_the_function_does(shact, saved, nlp, source, tmp_path):
    out = tmp_path / "out"
    shact("apply", saved(), source, "-o", out, "--format", "redacted", "--keep", "year")
    texts = [spacy_shact.redact(doc).text for doc in nlp.pipe(TEXTS)]
    assert read_rows(out) == [{"id": i, "year": 2020, "text": x} for i, x in enumerate(texts)]
    assert texts[0] == "[PER_1] left [LOC_1] ."
    assert_no_secret_in(out)
    assert {path.name for path in tmp_path.iterdir()} == {"in.jsonl", "out"}


def test_labels_and_a_threshold_choose_what_is_masked(nlp, tmp_path):
    def first(name, **options):
        spacy_shact.apply(nlp, TEXTS, tmp_path / name, **{"format": "redacted", **options})
        return read_rows(tmp_path / name)[0]

    assert first("a", labels="LOC")["text"] == "Ada Byron left [LOC_1] ."
    assert first("b", threshold=1.0)["text"] == TEXTS[0]
    assert first("c", threshold=1.0, format="jsonl")["spans"] == []
    assert nlp.get_pipe("shact_spans").threshold == {}
    with pytest.raises(ShactError, match="'PLACE'"):
        first("d", labels=["PLACE"])
    with pytest.raises(ShactError, match="another --threshold"):
        first("b", threshold=0.1)


@Language.component("fails_with_the_text")
def fails_with_the_text(doc):
    if "Rome" in doc.text:
        raise RuntimeError(f"cannot read {doc.text}")
    return doc


def test_no_file_has_the_text_at_any_time(nlp, source, tmp_path, monkeypatch):
    """What a kill would leave is what is there while a shard runs."""
    with source.open("a") as file:
        file.write('{"id": 7, "text": ["Ada Byron"]}\n"Ada left Leeds"\n{"text": "Ada Byron\n')
    out, run, staged = tmp_path / "out", Worker.run, []

    def watched(worker, shard):
        staged.extend((out / ".shact" / "staging").iterdir())
        assert_no_secret_in(out)
        return run(worker, shard)

    monkeypatch.setattr(Worker, "run", watched)
    nlp.add_pipe("fails_with_the_text")
    with pytest.warns(UserWarning):
        spacy_shact.apply(nlp, source, out, format="redacted", shard_size=2)
    assert staged and [row["id"] for row in read_rows(out)] == [0, 1, 2]
    assert [row["line"] for row in read_rows(out, "errors.jsonl")] == [4, 5, 6, 7]
    assert_no_secret_in(out)


@pytest.mark.parametrize("flags", [{"keep": "text"}, {"keep": "copy"}, {"id_key": "text"}])
def test_the_text_cannot_be_carried_along(nlp, source, tmp_path, flags):
    with pytest.raises(ShactError, match="holds the original text"):
        spacy_shact.apply(nlp, source, tmp_path / "out", format="redacted", **flags)
    assert not read_rows(tmp_path / "out")


def test_the_table_is_private_whole_after_a_resume_and_never_in_the_output(nlp, source, tmp_path):
    out, table = tmp_path / "out", tmp_path / "keys" / "table.jsonl"

    def run(table=table, out=out):
        spacy_shact.apply(nlp, source, out, format="redacted", replacements=table, shard_size=2)
        return sorted(map(json.loads, table.read_text().splitlines()), key=lambda row: row["id"])

    rows = run()
    assert [(x["placeholder"], x["text"]) for x in rows[0]["replacements"]] == [
        ("[PER_1]", "Ada Byron"),
        ("[LOC_1]", "Leeds"),
    ]
    assert stat.S_IMODE(table.stat().st_mode) == 0o600 and [*table.parent.iterdir()] == [table]
    assert run() == rows and len(rows) == len(TEXTS)
    (out / "part-000000.jsonl").unlink()
    assert run() == rows
    assert_no_secret_in(out)
    for wrong, folder, says in [
        (out / "t.jsonl", out, "another"),
        (table, tmp_path / "b", "exists"),
    ]:
        with pytest.raises(ShactError, match=says):
            run(wrong, folder)
    with pytest.raises(ShactError, match="cannot lie in the output"):
        run(tmp_path / "c" / "t.jsonl", tmp_path / "c")


def test_entities_are_a_row_each(nlp, tmp_path):
    texts = [{"id": "=1", "text": "Ada Byron left Leeds . Ada left Leeds .", "name": "x"}]
    nlp.add_pipe("shact_sentencizer", first=True)
    spacy_shact.apply(nlp, texts, tmp_path, format="entities", keep="name")
    rows = read_csv(tmp_path)
    assert all(0.5 < float(row.pop("score")) <= 1 for row in rows)
    assert [list(row.values()) for row in rows] == [
        ["'=1", "x", "1", "Ada Byron", "PER", "", "2", "Ada Byron | Ada", "0 9;23 26"],
        ["'=1", "x", "2", "Leeds", "LOC", "", "2", "Leeds", "15 20;32 37"],
    ]
