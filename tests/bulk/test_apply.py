import json
import os

import pyarrow.parquet
import pytest
import spacy
from spacy.tokens import Doc, DocBin, Span

import spacy_shact
from spacy_shact import mentions
from spacy_shact.bulk.shard_writer import SUFFIXES
from spacy_shact.bulk.worker import Worker
from spacy_shact.errors import ShactError

from ..examples import found
from .shards import (
    TEXTS,
    assert_equals_pipe,
    read_csv,
    read_docs,
    read_rows,
    save_texts,
    write_rows,
)


def test_results_are_those_of_the_pipeline(shact, any_folder, any_nlp, tmp_path):
    """Shards run across files, and the output may lie within the input."""
    texts = TEXTS * 3
    for suffix in ("jsonl", "parquet", "spacy"):
        save_texts(tmp_path / f"in.{suffix}", TEXTS)
    (tmp_path / "notes.pdf").write_bytes(b"%PDF\0")
    for n_before in (0, 4):
        said = shact("apply", any_folder, tmp_path, "-o", tmp_path / "out", "--shard-size", 3)
        assert "notes.pdf" in said and f"{n_before} were there already" in said
        assert_equals_pipe(read_rows(tmp_path / "out"), any_nlp, texts)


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
    (tmp_path / "mine" / "notes").write_text("mine")
    for path in (tmp_path / "mine", tmp_path / "mine" / "notes"):
        assert "exists" in shact("apply", saved(), source, "-o", path, status=1)
    assert "also an input" in shact("apply", saved(), source, "-o", source, status=1)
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


@pytest.mark.parametrize("suffix, n_texts", [("jsonl", 5), ("json", 0), ("spacy", 12)])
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
    assert "3 were there already" in shact(*arguments)
    assert_equals_pipe(read_rows(tmp_path / "out"), nlp, TEXTS * 2)


def test_docs_stay_whole(shact, saved, tmp_path):
    vocab, docs = spacy.blank("en").vocab, []
    for i in range(9):
        doc = Doc(vocab, ["Ada", f"w{i}"], lemmas=["a", f"l{i}"], morphs=[f"N={i}", ""])
        doc.spans["theirs"] = [Span(doc, 0, 2, f"L{i}", kb_id=f"Q{i}", span_id=f"T{i}")]
        doc.user_data["id"], doc.cats = i, {"c": i}
        docs.append(doc if i else Doc(vocab, user_data={"id": 0}))
    DocBin(docs=docs, store_user_data=True).to_disk(tmp_path / "in.spacy")
    flags = ["--shard-size", 4, "--format", "spacy"]
    shact("apply", saved(), tmp_path / "in.spacy", "-o", tmp_path / "out", *flags)
    assert not (tmp_path / "out" / ".shact" / "staging").exists()

    def facts(doc):
        spans = [(s.text, s.label_, s.kb_id_, s.id_) for s in doc.spans.get("theirs", [])]
        return [(t.text, t.lemma_, str(t.morph)) for t in doc], spans, doc.cats, doc.user_data

    assert [facts(doc) for doc in read_docs(tmp_path / "out")] == [facts(doc) for doc in docs]


KEPT_IDS = [2**80, -0.5, True, {"a": [1, None]}, [1, "é"], "\ud83d", "a\\\udc00", "../\x1b[2J"]


@pytest.mark.parametrize("name", SUFFIXES)
def test_an_odd_id_is_kept_or_makes_one_bad_row(name, shact, saved, tmp_path):
    changed = ["[" * 600 + "]" * 600, "9" * 5000]
    ids = [*map(json.dumps, KEPT_IDS), *changed, "NaN", "-Infinity", "1e999"]
    (tmp_path / "in.jsonl").write_text(
        "".join(f'{{"id": {i}, "text": "Ada left Leeds ."}}\n' for i in ids)
    )
    out = tmp_path / "out"
    said = shact("apply", saved(), tmp_path / "in.jsonl", "-o", out, "--format", name, status=3)
    assert [error["line"] for error in read_rows(out, "errors.jsonl")] == [11, 12, 13]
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
    elif name in ("csv", "entities"):
        assert {row["id"] for row in read_csv(out)} >= {str(2**80), "\\ud83d"}
    elif name == "pubtator":
        assert (out / "part-000000.pubtator").read_text().count("|t|") == 10
    else:
        assert len(read_rows(out)) == 10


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


def test_python_gives_what_the_command_does(shact, saved, nlp, tmp_path):
    texts = write_rows(source := tmp_path / "in.jsonl", 5)
    shact("apply", saved(), source, "-o", tmp_path / "command", "--shard-size", 2)
    records = [{"id": i, "text": text} for i, text in enumerate(texts)]
    environment = dict(os.environ)
    for i, (model, given) in enumerate(
        [(saved(), source), (nlp, str(source)), (nlp, texts), (str(saved()), records)]
    ):
        for n_before in (0, 3):
            summary = spacy_shact.apply(model, given, tmp_path / str(i), shard_size=2)
            assert (summary.n_before, summary.errors) == (n_before, {})
        assert summary.files == sorted((tmp_path / str(i)).glob("part-*"))
        assert read_rows(tmp_path / str(i)) == read_rows(tmp_path / "command")
    assert nlp.get_pipe("shact_spans").set_candidates and os.environ == environment


def test_python_warns_of_bad_rows_and_refuses_what_cannot_work(nlp, tmp_path):
    with pytest.warns(UserWarning, match="1 bad rows"):
        summary = spacy_shact.apply(nlp, ["Ada", float("nan")], tmp_path / "out")
    assert summary.errors == {"row": 1}
    for texts, options, message in [
        (["Leeds"], {}, "another input"),
        (["Ada"], {"n_process": 2}, "pass the path"),
        (["Ada"], {"format": "xml"}, "'format'"),
        ("Ada left Leeds.", {}, "does not exist"),
    ]:
        with pytest.raises(ShactError, match=message):
            spacy_shact.apply(nlp, texts, tmp_path / "out", **options)


def test_the_text_of_any_input_can_be_kept(nlp, tmp_path):
    (tmp_path / "a.txt").write_text(text := TEXTS[0])
    inputs = [tmp_path / "a.txt", [text], [nlp.make_doc(text)], [{"body": text}]]
    for i, (texts, key) in enumerate(zip(inputs, ["text"] * 3 + ["body"], strict=True)):
        spacy_shact.apply(nlp, texts, tmp_path / str(i), keep="text", text_key=key)
        assert [row["text"] for row in read_rows(tmp_path / str(i))] == [text]
