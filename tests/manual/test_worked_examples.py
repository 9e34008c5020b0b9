"""The README, the tutorial, the worked examples and the notebook, as a reader runs them.

They run on the default encoder, with few updates. That is a download, so they are only run if
SHACT_DOWNLOADS is set.
"""

import os
import re
import shlex

import pytest

import spacy_shact

from .pages import PAGES, ROOT, blocks, run_shell, write_users_files

pytestmark = pytest.mark.skipif("SHACT_DOWNLOADS" not in os.environ, reason="needs SHACT_DOWNLOADS")
FEW_UPDATES = {"training.max_steps": 4, "corpora.dev.limit": 1}
TRAIN_BRIEFLY = f"""
import functools, spacy_shact
spacy_shact.train = functools.partial(spacy_shact.train, overrides={FEW_UPDATES})
"""


def worked_examples():
    for page in PAGES:
        text = page.read_text("utf8")
        if page.name in ("README.md", "tutorial.md"):
            # The README's first example is of the model that `project run all` leaves.
            yield pytest.param(text[text.index("```bash") :], id=page.name)
        for section in re.split(r"^(?=## )", text, flags=re.MULTILINE):
            if re.match(r"## .*worked example", section, flags=re.IGNORECASE):
                yield pytest.param(section, id=page.name)


@pytest.mark.parametrize("text", list(worked_examples()))
def test_a_worked_example_runs(text, tmp_path, monkeypatch, capsys, whole_english):
    write_users_files(tmp_path)
    monkeypatch.chdir(tmp_path)
    flags = [word for key, value in FEW_UPDATES.items() for word in (f"--{key}", str(value))]
    monkeypatch.setenv("SPACY_CONFIG_OVERRIDES", shlex.join(flags))
    monkeypatch.setattr(spacy_shact, "train", spacy_shact.train)  # to have it put back
    exec(TRAIN_BRIEFLY, {})
    names, variables = {"spacy_shact": spacy_shact}, ""
    for language, code in blocks(text, "bash", "python"):
        if language == "python":
            exec(code, names)
        else:
            run_shell(variables + code)
            variables += "".join(re.findall(r"^[A-Z_]+=.*\n", code, flags=re.MULTILINE))
    assert list(tmp_path.rglob("model-best/config.cfg"))
    printed = {" ".join(line.split()) for line in capsys.readouterr().out.splitlines()}
    for _, shown in blocks(text, "text"):
        lines = {" ".join(line.split()) for line in shown.splitlines()}
        assert lines - {"..."} - printed == set()


def test_the_notebook_runs(tmp_path):
    import nbformat
    from nbclient import NotebookClient

    (tmp_path / "assets").symlink_to(ROOT / "assets")
    (tmp_path / "docs").mkdir()
    notebook = nbformat.read(ROOT / "docs" / "annotation-loop.ipynb", as_version=4)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(TRAIN_BRIEFLY))
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path / "docs"}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("F1" in output.get("data", {}).get("text/html", "") for output in outputs)
