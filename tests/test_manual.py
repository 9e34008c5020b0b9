"""The manual's Python examples, and the project's commands."""

import gzip
import re
import shlex
import shutil
from pathlib import Path

import pytest
import spacy
from weasel.util import load_project_config

from .convert.test_archives import zipped
from .formats.reading import save

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, saved, tmp_path, monkeypatch):
    shutil.copytree(saved(), tmp_path / "training" / "model-best")
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    names = {"spacy": spacy, "doc": spacy.load(saved())("Ada left Leeds .")}
    for block in re.findall(r"```python\n(.*?)```", text, flags=re.DOTALL):
        exec(block, names)
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = (page.parent / file if file else page).read_text(encoding="utf-8")
        assert not anchor or re.search(f"^#+ {anchor.replace('-', '.')}$", target, re.I | re.M)


@pytest.mark.parametrize("workflow", CORPORA)
def test_each_corpus_workflow_converts_its_folder(workflow, shact, tmp_path, monkeypatch):
    save(tmp_path / "my data", CORPORA[workflow])
    shutil.copy(ROOT / "project.yml", tmp_path)
    monkeypatch.chdir(tmp_path)
    project = load_project_config(tmp_path, overrides={"vars.folder": "my data"})
    commands = {command["name"]: command for command in project["commands"]}
    convert = commands[project["workflows"][workflow][0]]
    for line in convert["script"]:
        shact(*shlex.split(line.removeprefix("python -m spacy shact ")))
    assert [Path(output).is_file() for output in convert["outputs"]] == [True] * 3
