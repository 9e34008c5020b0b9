"""Annotations and raw texts, from Python."""

import gzip
import json

import pytest
from spacy.tokens import DocBin

import spacy_shact
from spacy_shact.convert.raw_texts import read_texts

from ..formats.reading import ASSETS, NLP, details_of, save, spans_of, zipped


def test_read_gives_what_convert_writes(shact, tmp_path):
    folder, output = ASSETS / "chia" / "dev", tmp_path / "dev.spacy"
    shact("convert", folder, "-o", output, "--labels", "Drug=Drug,Condition=Illness")
    with pytest.warns(UserWarning, match="span whose label --labels leaves out"):
        docs = spacy_shact.read(str(folder), labels={"Drug": "Drug", "Condition": "Illness"})
    written = list(DocBin().from_disk(output).get_docs(NLP.vocab))
    assert spans_of(docs) == spans_of(written)
    assert [*map(details_of, docs)] == [*map(details_of, written)]


@pytest.mark.filterwarnings("error")
def test_read_takes_several_paths_and_is_silent_if_nothing_is_skipped(tmp_path):
    save(tmp_path, {"a.tsv": "Ada\tB-PER\tB-X", "b.tsv": "Leeds\tB-LOC\tB-X"})
    docs = spacy_shact.read(paths=sorted(tmp_path.iterdir()), columns=[2])
    assert spans_of(docs) == [("Ada", "PER"), ("Leeds", "LOC")]


@pytest.mark.parametrize(
    ("path", "keywords", "message"),
    [
        ("none.jsonl", {}, "does not exist"),
        ([], {}, "is empty"),
        ([7], {}, "type int"),
        (ASSETS, {"format": "word"}, "doccano"),
        (ASSETS, {"empty": "drop"}, "trim"),
    ],
)
def test_read_names_a_mistake(path, keywords, message):
    with pytest.raises(spacy_shact.ShactError, match=message):
        spacy_shact.read(path, **keywords)


@pytest.mark.parametrize(
    ("files", "texts"),
    [
        ({"a.jsonl.gz": gzip.compress(b'{"text": "One"}\n{"text": ""}')}, ["One", ""]),
        ({"a.json": json.dumps([{"data": {"text": "Task"}}])}, ["Task"]),
        ({"a.jsonl": [{"tokens": ["Ada", "left"], "ner_tags": [1, 0]}]}, ["Ada left "]),
        ({"a.jsonl": [{"tokens": ["No", "tags"]}]}, ["No tags "]),
        ({"a.txt": "1|t|A.\n1|a|B.\n1\t0\t1\tA\tX\n\n2|t|C.\n2|a|D."}, ["A. B.", "C. D."]),
        ({"a.txt": "Ada B-PER\nleft O\n\nNo O\n"}, ["Ada left No "]),
        ({"a.txt": "Plan B\nPart I"}, ["Plan B\nPart I"]),
        ({"a.txt": '{"a": "brace"} starts this'}, ['{"a": "brace"} starts this']),
        ({"a.csv": 'year,text\n1999,"One, two"\n'}, ["One, two"]),
        ({"a.csv": 'sep=;\nLetters\nYear; Text\n1999; "One; two"\n'}, ["One; two"]),
        ({"a.csv": "text,tag\nAda,B-PER\nleft,O\n"}, ["Ada left "]),
        ({"a.zip": zipped({"a.txt": "Ada", "a.ann": "", "b.txt": "Lone"})}, ["Ada", "Lone"]),
        ({"a.spacy": DocBin(docs=[NLP("Doc")]).to_bytes(), "b.txt": "Prose"}, ["Doc", "Prose"]),
    ],
)
def test_raw_texts_come_from_whatever_convert_reads(tmp_path, files, texts):
    save(tmp_path, files)
    assert [text.text for text in read_texts(tmp_path)] == texts
