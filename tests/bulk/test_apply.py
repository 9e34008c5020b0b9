import json
from hashlib import sha256

import pyarrow
import pyarrow.parquet
import pytest
import spacy
from spacy.tokens import Doc, DocBin, Span

from spacy_shact import mentions
from spacy_shact.bulk.job import SUFFIXES
from spacy_shact.bulk.worker import Worker
from spacy_shact.pipeline.component import ShactSpans

from ..examples import found
from .shards import TEXTS, assert_equals_pipe, read_docs, read_rows, write_rows


def test_a_folder_of_every_kind_of_input(shact, any_folder, any_nlp, tmp_path):
    source = tmp_path / "in"
    source.mkdir()
    (source / "a.txt").write_bytes("\ufeffAda left\r\nLeeds .".encode())
    lines = "".join(json.dumps({"text": text}) + "\r\n\r\n" for text in TEXTS)
    (source / "b.jsonl").write_bytes(f"\ufeff{lines}".encode())
    table = pyarrow.table({"id": range(8), "text": TEXTS * 2})
    pyarrow.parquet.write_table(table, source / "c.parquet", row_group_size=5)
    DocBin(docs=map(any_nlp.make_doc, TEXTS)).to_disk(source / "d.spacy")
    (source / "e.pdf").touch()
    assert "e.pdf" in shact("apply", any_folder, source, "-o", source / "out", "--shard-size", 3)
    rows = read_rows(source / "out")
    jsonl_ids, docbin_ids = (
        (f"b.jsonl:{i}" for i in (1, 3, 5, 7)),
        (f"d.spacy:{i + 1}" for i in range(4)),
    )
    assert [row["id"] for row in rows] == ["a.txt", *jsonl_ids, *range(8), *docbin_ids]
    assert_equals_pipe(rows, any_nlp, ["Ada left\r\nLeeds .", *TEXTS * 4])


def test_parquet_and_spacy_output(shact, saved, nlp, tmp_path):
    texts = write_rows(tmp_path / "in.jsonl", 6)
    for name in ("parquet", "spacy"):
        shact("apply", saved(), tmp_path / "in.jsonl", "-o", tmp_path / name, "--format", name)
    assert_equals_pipe(pyarrow.parquet.read_table(tmp_path / "parquet").to_pylist(), nlp, texts)
    docbin = DocBin().from_disk(tmp_path / "spacy" / "part-000000.spacy")
    docs = list(docbin.get_docs(spacy.blank("en").vocab))
    assert [(doc.user_data["id"], doc.text) for doc in docs] == list(enumerate(texts))
    assert [len(docs[0].spans[key]) for key in ("shact", "shact_candidates")] == [2, 7]


def test_bad_rows_are_set_aside_and_the_status_says_so_every_time(shact, saved, tmp_path):
    good = b'{"key": "k", "body": "Ada left Leeds ."}'
    bad = [b"{oops", b"[1]", b'{"key": 1}', b'{"key": 2, "body": null}', b'{"body": "a"}', b"\xff"]
    (tmp_path / "in.jsonl").write_bytes(
        b"\n".join([good, *bad, b'{"key": 3, "body": "\\ud83d"}', good])
    )
    arguments = ["apply", saved(), tmp_path / "in.jsonl", "-o", tmp_path / "out", "--id-key", "key"]
    for _ in range(2):
        assert "7 bad rows" in shact(*arguments, "--text-key", "body", status=3)
        assert [len(row["spans"]) for row in read_rows(tmp_path / "out")] == [2, 2]
        errors = read_rows(tmp_path / "out", "errors.jsonl")
        assert [(e["file"], e["line"]) for e in errors] == [("in.jsonl", i) for i in range(2, 9)]
        assert len({error["cause"] for error in errors}) == 7


def test_other_results_are_never_mixed_in_or_overwritten(shact, saved, tmp_path):
    source, output = tmp_path / "in.jsonl", tmp_path / "out"
    write_rows(source, 4)
    assert "['id', 'text'] with --text-key" in shact(
        "apply", saved(), source, "-o", output, "--text-key", "x", status=1
    )
    shact("apply", saved(), source, "-o", output)
    before = read_rows(output)
    assert "another model" in shact("apply", saved("hitrans"), source, "-o", output, status=1)
    assert "another --format" in shact(
        "apply", saved(), source, "-o", output, "--format", "spacy", status=1
    )
    write_rows(source, 5)
    assert "another input" in shact("apply", saved(), source, "-o", output, status=1)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "notes").touch()
    assert "not an empty folder" in shact(
        "apply", saved(), source, "-o", tmp_path / "mine", status=1
    )
    assert read_rows(output) == before


def test_a_second_run_on_one_folder_is_refused(shact, saved, tmp_path, monkeypatch):
    write_rows(tmp_path / "in.jsonl", 4)
    arguments = ["apply", saved(), tmp_path / "in.jsonl", "-o", tmp_path / "out"]
    run, said = Worker.run, []

    def run_with_a_rival(self, shard):
        said.append(shact(*arguments, status=1))
        return run(self, shard)

    monkeypatch.setattr(Worker, "run", run_with_a_rival)
    shact(*arguments)
    assert len(said) == 1 and "Another run is writing" in said[0]
    assert len(read_rows(tmp_path / "out")) == 4


def save_texts(path, texts):
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.table({"text": texts}), path)
    elif path.suffix == ".spacy":
        DocBin(docs=map(spacy.blank("en"), texts)).to_disk(path)
    elif path.suffix == ".json":
        path.write_text(json.dumps([{"text": text} for text in texts], indent=1))
    else:
        path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))


@pytest.mark.parametrize(
    "suffix, n_texts", [("jsonl", 5), ("jsonl", 12), ("json", 0), ("parquet", 5), ("spacy", 5)]
)
def test_input_that_changes_is_noticed(suffix, n_texts, shact, saved, nlp, tmp_path, monkeypatch):
    source, run = tmp_path / f"in.{suffix}", Worker.run
    save_texts(source, TEXTS * 2)
    original = source.read_bytes()
    arguments = ["apply", saved(), source, "-o", tmp_path / "out", "--shard-size", 3]

    def run_and_change(self, shard):
        outcome = run(self, shard)
        save_texts(source, TEXTS[:1] * n_texts) if n_texts else source.unlink(missing_ok=True)
        return outcome

    with monkeypatch.context() as patch:
        patch.setattr(Worker, "run", run_and_change)
        assert "changed during the run" in shact(*arguments, status=1)
    source.write_bytes(original)
    assert "1 were there already" in shact(*arguments)
    assert_equals_pipe(read_rows(tmp_path / "out"), nlp, TEXTS * 2)


def test_a_docbin_is_read_once_and_its_docs_stay_whole(shact, saved, tmp_path, monkeypatch):
    vocab, docs = spacy.blank("en").vocab, []
    for i in range(9):
        doc = Doc(vocab, ["Ada", f"w{i}"], lemmas=["a", f"l{i}"], morphs=[f"N={i}", ""])
        doc.spans["theirs"] = [Span(doc, 0, 2, f"L{i}", kb_id=f"Q{i}", span_id=f"T{i}")]
        doc.user_data["id"], doc.cats = i, {"c": i}
        docs.append(doc if i else Doc(vocab, user_data={"id": 0}))
    DocBin(docs=docs, store_user_data=True).to_disk(tmp_path / "in.spacy")
    from_bytes, sizes = DocBin.from_bytes, []

    def counted(self, data):
        sizes.append((len(from_bytes(self, data)), "w8" in self.strings))
        return self

    monkeypatch.setattr(DocBin, "from_bytes", counted)
    flags = ["--shard-size", 4, "--format", "spacy"]
    shact("apply", saved(), tmp_path / "in.spacy", "-o", tmp_path / "out", *flags)
    assert sizes == [(9, True), (4, False), (4, False), (1, True)]
    assert not (tmp_path / "out" / ".shact" / "slices").exists()

    def facts(doc):
        spans = [(s.text, s.label_, s.kb_id_, s.id_) for s in doc.spans.get("theirs", [])]
        return [(t.text, t.lemma_, str(t.morph)) for t in doc], spans, doc.cats, doc.user_data

    assert [facts(doc) for doc in read_docs(tmp_path / "out")] == [facts(doc) for doc in docs]


def test_a_parquet_row_group_is_decoded_once(shact, saved, tmp_path, monkeypatch):
    save_texts(tmp_path / "in.parquet", TEXTS * 3)
    iter_batches, calls = pyarrow.parquet.ParquetFile.iter_batches, []
    monkeypatch.setattr(
        pyarrow.parquet.ParquetFile,
        "iter_batches",
        lambda *args, **kwargs: calls.append(1) or iter_batches(*args, **kwargs),
    )
    shact("apply", saved(), tmp_path / "in.parquet", "-o", tmp_path / "out", "--shard-size", 2)
    assert len(calls) == 1 and len(read_rows(tmp_path / "out")) == 12


KEPT_IDS = [2**80, -0.5, True, {"a": [1, None]}, [1, "é"], "\ud83d", "a\\\udc00", "../\x1b[2J"]


@pytest.mark.parametrize("name", SUFFIXES)
def test_an_odd_id_is_kept_or_makes_one_bad_row(name, shact, saved, tmp_path):
    as_text = ["[" * 600 + "]" * 600, '{"a": NaN}']
    ids = [*map(json.dumps, KEPT_IDS), *as_text, "NaN", "-Infinity", "1e999", "9" * 5000]
    (tmp_path / "in.jsonl").write_text("".join(f'{{"id": {i}, "text": "Ada"}}\n' for i in ids))
    out = tmp_path / "out"
    said = shact("apply", saved(), tmp_path / "in.jsonl", "-o", out, "--format", name, status=3)
    assert [error["line"] for error in read_rows(out, "errors.jsonl")] == [11, 12, 13, 14]
    assert "\x1b" not in said
    if name == "jsonl":
        assert [row["id"] for row in read_rows(out)][:-2] == KEPT_IDS
    elif name == "parquet":
        found = pyarrow.parquet.read_table(out / "part-000000.parquet")["id"].to_pylist()
        assert [found[i] for i in (0, 3, 5)] == [str(2**80), '{"a": [1, null]}', "\\ud83d"]
    elif name == "spacy":
        found = [doc.user_data["id"] for doc in read_docs(out)]
        assert found[:4] == [str(2**80), -0.5, True, {"a": (1, None)}] and len(found) == 10
    elif name == "brat":
        assert len(list(out.glob("part-000000/*.ann"))) == 10
    elif name == "label-studio":
        assert len(json.loads((out / "part-000000.json").read_bytes())) == 10
    else:
        assert len(read_rows(out)) == 10


@pytest.mark.parametrize("indent", [None, 1])
def test_a_json_array_is_read_or_named(indent, shact, saved, nlp, tmp_path):
    array = json.dumps([{"text": text} for text in TEXTS], indent=indent, ensure_ascii=False)
    for name in ("in.json", "in.jsonl"):
        (tmp_path / name).write_text(array, encoding="utf-8-sig")
    arguments = ["-o", tmp_path / "out", "--shard-size", 3]
    assert "JSON array" in shact("apply", saved(), tmp_path / "in.jsonl", *arguments, status=1)
    shact("apply", saved(), tmp_path / "in.json", *arguments)
    assert read_rows(tmp_path / "out")[3]["id"] == "in.json:4"
    assert_equals_pipe(read_rows(tmp_path / "out"), nlp, TEXTS)


def test_lines_in_a_json_file_and_a_bracket_in_the_first_row(shact, saved, tmp_path):
    for name in ("in.json", "in.jsonl"):
        (tmp_path / name).write_text('[1]\n{"text": "Ada"}\n')
        shact("apply", saved(), tmp_path / name, "-o", tmp_path / f"{name}-out", status=3)
        assert [row["id"] for row in read_rows(tmp_path / f"{name}-out")] == [f"{name}:2"]


@pytest.mark.parametrize("name", ["brat", "doccano", "label-studio", "prodigy"])
def test_convert_reads_what_goes_to_a_tool(name, shact, saved, nlp, tmp_path):
    texts = [TEXTS[0], TEXTS[2], "Ada left\r\nLeeds ."]
    save_texts(tmp_path / "in.jsonl", texts)
    shact("apply", saved(), tmp_path / "in.jsonl", "-o", tmp_path / "out", "--format", name)
    (part,) = (tmp_path / "out").glob("part-*")
    if name == "label-studio":  # as when the annotator submits each task unchanged
        tasks = json.loads(part.read_bytes())
        part.write_text(json.dumps([{**t, "annotations": t["predictions"]} for t in tasks]))
    shact("convert", part, "-o", tmp_path / "part-0.spacy")
    assert {doc.text: found(doc) for doc in read_docs(tmp_path)} == {
        doc.text: found(doc) for doc in nlp.pipe(texts)
    }


def test_results_are_right_after_a_retokeniser(shact, nlp, tmp_path):
    texts = [TEXTS[2], "Ada Byron left Leeds ."]
    save_texts(tmp_path / "in.jsonl", texts)
    nlp.add_pipe("merge_entities")
    nlp.to_disk(tmp_path / "model")
    nlp.remove_pipe("merge_entities")
    for name in ("jsonl", "spacy"):
        flags = ["-o", tmp_path / name, "--format", name]
        shact("apply", tmp_path / "model", tmp_path / "in.jsonl", *flags)
    assert_equals_pipe(read_rows(tmp_path / "jsonl"), nlp, texts)
    for saved_doc, doc in zip(read_docs(tmp_path / "spacy"), nlp.pipe(texts), strict=True):
        assert {(m.text, m.label) for m in mentions(saved_doc)} == found(doc)


def test_a_folder_of_the_first_release_goes_on(shact, saved, nlp, tmp_path):
    """Its record is written out here. It took a failed allocation for a bad row."""
    source, output = tmp_path / "in.jsonl", tmp_path / "out"
    texts = write_rows(source, 6)

    def digest(root, files):
        parts = [
            f.relative_to(root).as_posix().encode() + sha256(f.read_bytes()).digest() for f in files
        ]
        return sha256(b"".join(parts)).hexdigest()

    facts = {
        "format version": 1,
        "model": digest(saved(), sorted(f for f in saved().rglob("*") if f.is_file())),
        "input": digest(tmp_path, [source]),
        **{"--format": "jsonl", "--text-key": "text", "--id-key": None, "--encoding": "utf-8"},
        **{"--spans-key": None, "--precision": None, "--shard-size": 2},
    }
    error = {"file": "in.jsonl", "line": 3, "id": 2, "cause": "RuntimeError: no memory"}
    (output / ".shact").mkdir(parents=True)
    for name, content in {
        ".shact/run.json": facts,
        ".shact/errors-000001.jsonl": error,
        "errors.jsonl": error,
        "part-000000.jsonl": {"id": "left as it is"},
        "part-000001.jsonl": {"id": 3, "spans": []},
    }.items():
        (output / name).write_text(json.dumps(content) + "\n")
    shact("apply", saved(), source, "-o", output, "--shard-size", 2)
    first, *rows = read_rows(output)
    assert first == {"id": "left as it is"} and not (output / "errors.jsonl").exists()
    assert_equals_pipe(rows, nlp, texts[2:])


def test_mentions_with_gaps_are_written_or_counted(shact, saved, tmp_path, monkeypatch):
    set_annotations = ShactSpans.set_annotations

    def with_gaps(self, docs, scores):
        set_annotations(self, docs, scores)
        for doc in docs:
            parts = [Span(doc, i, i + 1, "PER", span_id="1") for i in (0, 2) if "Ada" in doc.text]
            doc.spans["shact_fragments"] = parts
            doc.spans["shact_fragments"].attrs["scores"] = [0.75] * len(parts)

    def apply(name):
        flags = ["-o", tmp_path / name, "--format", name, "--shard-size", 1]
        return shact("apply", saved(), tmp_path / "in.jsonl", *flags)

    monkeypatch.setattr(ShactSpans, "set_annotations", with_gaps)
    save_texts(tmp_path / "in.jsonl", ["it rained .", "Ada left Leeds ."])
    for name in ("jsonl", "parquet", "brat"):
        apply(name)
    fragments = [{"start": 0, "end": 3}, {"start": 9, "end": 14}]
    mention = {"fragments": fragments, "label": "PER", "text": "Ada ... Leeds", "score": 0.75}
    table = pyarrow.parquet.read_table(tmp_path / "parquet")
    for rows in (read_rows(tmp_path / "jsonl"), table.to_pylist()):
        assert [row["with_gaps"] for row in rows] == [[], [mention]]
    assert "PER 0 3;9 14" in next((tmp_path / "brat").glob("part-000001/*.ann")).read_text()
    for _ in range(2):  # the count covers the shards of earlier runs
        assert "1 x mention with gaps" in apply("doccano")
