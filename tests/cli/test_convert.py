import re
import subprocess
import sys

import pytest
from spacy.tokens import DocBin
from spacy.vocab import Vocab


def texts_in(path):
    return [doc.text for doc in DocBin().from_disk(path).get_docs(Vocab())]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    for i in range(10):
        (tmp_path / "in" / f"{i}.tsv").write_text(
            f"Bank\tB-ORG\tO\n{i}\tI-ORG\tB-LOC\n\nHi\tO\tO\n"
        )
    (tmp_path / "in" / "README.md").write_text("About")
    return tmp_path / "in"


def test_a_folder_is_split_by_document_and_summed_up(shact, folder, tmp_path):
    train, dev = tmp_path / "out" / "train.spacy", tmp_path / "out" / "dev.spacy"
    arguments = ["convert", folder, "-o", train, "--dev-output", dev, "--dev-share", 0.3]
    arguments += ["--split-by", "order"]
    output = re.sub(" +", " ", shact(*arguments))
    for line in ["Documents 7 3", "Words 21 9", "LOC 7 3", "span 50.0% 50.0%", "README.md"]:
        assert line in output
    first = texts_in(dev)
    assert sorted(texts_in(train) + first) == [f"Bank {i} Hi " for i in range(10)]
    shact(*arguments)
    assert texts_in(dev) == first and "Warning" not in output
    assert "dev set is one document" in shact(*arguments, "--dev-share", 0.1)


def test_a_broken_file_gives_one_line_and_no_output(shact, folder, tmp_path):
    (folder / "9.tsv").write_text("a\tO\nb\tO\nc\n")
    output = shact("convert", folder, "-o", tmp_path / "out.spacy", status=1)
    assert "9.tsv:3: " in output and output.count("\n") == 1
    assert list(tmp_path.iterdir()) == [folder]


def test_key_and_language(shact, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "l\'ami", "label": [[2, 5, "PER"]]}')
    shact(
        "convert",
        tmp_path / "a.jsonl",
        "-o",
        tmp_path / "a.spacy",
        "--lang",
        "fr",
        "--spans-key",
        "sc",
    )
    (doc,) = DocBin().from_disk(tmp_path / "a.spacy").get_docs(Vocab())
    assert [token.text for token in doc] == ["l'", "ami"] and doc.spans["sc"][0].text == "ami"


def test_spacys_help_lists_our_commands_without_heavy_imports():
    command = [sys.executable, "-X", "importtime", "-m", "spacy", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "shact" in result.stdout
    assert not re.search(r"\| +(transformers|ray|onnxruntime|pyarrow)$", result.stderr, re.M)
