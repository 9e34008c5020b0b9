"""What can be checked of every page with no download."""

import re
import runpy
import shlex
from functools import partial

import pytest
import spacy
from spacy.cli import app
from typer.main import get_command

import spacy_shact

from ..examples import NESTED
from .pages import PAGES, ROOT, blocks, write_users_files

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if blocks(p.read_text("utf8"), "python") and p.name != "tutorial.md"],
    ids=lambda page: page.name,
)
def test_python_examples_run(page, saved, encoder, corpus, tmp_path, monkeypatch, capsys):
    nlp = spacy.load(saved())
    nlp.add_pipe("shact_sentencizer", name="sentencizer", first=True)  # as in the presets
    (tmp_path / "training").mkdir()
    nlp.to_disk(tmp_path / "training" / "model-best")
    write_users_files(tmp_path)
    corpus(NESTED[:4], "train")
    corpus(NESTED[4:], "dev")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(spacy_shact, "train", partial(train_briefly, spacy_shact.train, encoder))
    names = {"spacy": spacy, "spacy_shact": spacy_shact, "nlp": nlp, "doc": nlp("Ada left Leeds .")}
    for _, code in blocks(page.read_text("utf8"), "python"):
        capsys.readouterr()
        exec(code, names)
        printed = capsys.readouterr().out.strip()
        if re.search(r"^print\(", code, re.MULTILINE):
            assert printed not in ("", "[]", "{}", "None"), code


def train_briefly(train, encoder, *arguments, **options):
    if not options.get("from_model"):
        options["encoder"] = encoder
    options["overrides"] = {**options.get("overrides", {}), "training.max_steps": 2}
    return train(*arguments, **options)


def anchors(page):
    text = re.sub(r"^```.*?^```", "", page.read_text("utf8"), flags=re.DOTALL | re.MULTILINE)
    headings = re.findall(r"^#+ (.*)", text, flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    broken = []
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf8")):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{file}#{anchor}")
    assert broken == []


def test_the_readme_links_to_every_page():
    readme = PAGES[0].read_text("utf8")
    paths = [page.relative_to(ROOT).as_posix() for page in PAGES[1:]]
    assert [path for path in paths if f"]({path}" not in readme] == []


def test_the_commands_that_pages_show_have_those_flags():
    commands = get_command(app).commands["shact"].commands
    unknown = []
    for page in PAGES:
        text = page.read_text("utf8").replace("\\\n", " ")
        for name, rest in re.findall(r"python -m spacy shact ([a-z-]+) ([^`|\n]*)", text):
            known = {flag for p in commands[name].params for flag in p.opts + p.secondary_opts}
            flags = {w.split("=")[0] for w in shlex.split(rest, comments=True) if w[:2] == "--"}
            unknown += [(page.name, name, flag) for flag in flags - known - {"--help"}]
    assert unknown == []


def test_the_page_of_commands_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "command_reference.py"))
    assert script["PAGE"].read_text("utf8") == script["page"](), (
        "Run `python scripts/command_reference.py`."
    )


def test_the_page_of_the_python_api_has_every_public_name():
    """tests/test_api.py compares the signatures."""
    text = (ROOT / "docs" / "reference" / "python.md").read_text("utf8")
    code = " ".join(re.findall(r"`([^`\n]+)`", text))
    assert set(spacy_shact.__all__) - set(re.findall(r"\w+", code)) == set()
