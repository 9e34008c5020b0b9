"""project.yml, and the layout of the repository. .ci/run runs the workflow `all`."""

import gzip
import runpy
import shlex
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest
from weasel.util import load_project_config

from ..convert.test_archives import zipped
from ..formats.reading import save
from .pages import ROOT

COLUMNS = "".join(f"Ada B-PER\nleft{i} O\n\n" for i in range(12))
BRAT = {
    f"NCT{i}_inc.{kind}": content
    for i in range(10)
    for kind, content in [("txt", f"Ada left {i}"), ("ann", "T1\tPerson 0 3\tAda")]
}
CORPORA = {
    "genia": {
        f"{split}.jsonl.gz": gzip.compress(b'{"doc": 1, "tokens": ["Ada"], "spans": [[0, 1, "X"]]}')
        for split in ("train", "dev", "test")
    },
    "conll2003": dict.fromkeys(["eng.train", "eng.testa", "eng.testb"], COLUMNS),
    "conll2000": dict.fromkeys(["train.txt", "test.txt"], COLUMNS),
    "germeval": {f"germ.{split}.iob2": COLUMNS for split in ("train", "dev", "test")},
    "litbank": {f"brat/{name}": content for name, content in BRAT.items()},
    "chia": {"chia_without_scope.zip": zipped(BRAT)},
}


@pytest.mark.parametrize("system", ["posix", "windows"])
@pytest.mark.parametrize("workflow", CORPORA)
def test_each_corpus_workflow_converts_its_folder(workflow, system, tmp_path, monkeypatch):
    save(tmp_path / "Ada's data", CORPORA[workflow])
    shutil.copy(ROOT / "project.yml", tmp_path)
    monkeypatch.chdir(tmp_path)
    project = load_project_config(tmp_path, overrides={"vars.folder": "Ada's data"})
    commands = {command["name"]: command for command in project["commands"]}
    convert = commands[project["workflows"][workflow][0]]
    (line,) = convert["script"]
    monkeypatch.setattr(sys, "argv", shlex.split(line, posix=system == "posix")[1:])  # as weasel
    runpy.run_path(str(ROOT / sys.argv[0]), run_name="__main__")
    assert [Path(output).is_file() for output in convert["outputs"]] == [True] * 3


def test_other_commands_of_the_project_are_split_alike_on_windows():
    project = load_project_config(ROOT, overrides={"vars.folder": "FOLDER"})
    for line in (line for command in project["commands"] for line in command["script"]):
        line = line.replace('"FOLDER"', "FOLDER")  # the scripts that get it strip its quotes
        assert shlex.split(line) == shlex.split(line, posix=False)


def test_no_folder_of_code_or_docs_has_more_than_16_files():
    files = [
        file
        for top in ["src/spacy_shact", "tests", "benchmarks", "docs", "pretraining", "scripts"]
        for file in (ROOT / top).rglob("*")
        if file.suffix in (".py", ".md")
    ]
    counts = Counter(file.parent.relative_to(ROOT).as_posix() for file in files)
    assert {folder: count for folder, count in counts.items() if count > 16} == {}
