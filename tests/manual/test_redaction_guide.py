"""The examples of docs/redaction.md that join the model to rules and to Presidio."""

import importlib

import pytest
import spacy

import spacy_shact

from ..exporting.fixtures import install, unlogged
from .pages import ROOT, blocks


@pytest.fixture
def run_example(nlp, tmp_path, monkeypatch):
    """RETURNS a function that runs the block with these words, and returns its variables."""
    (tmp_path / "training").mkdir()
    nlp.to_disk(tmp_path / "training" / "model-best")
    monkeypatch.chdir(tmp_path)

    def run(words):
        page = (ROOT / "docs" / "redaction.md").read_text("utf8")
        (code,) = [code for _, code in blocks(page, "python") if words in code]
        exec(code, names := {"spacy": spacy, "spacy_shact": spacy_shact})
        return names

    return run


def test_a_ruler_and_the_model_redact_from_one_wheel(run_example, tmp_path, monkeypatch):
    with unlogged():
        wheel = spacy_shact.export(run_example("span_ruler")["nlp"], "wheels", name="legal").wheel
    install(wheel, tmp_path / "site")
    monkeypatch.syspath_prepend(tmp_path / "site")
    package = importlib.import_module("en_legal")
    doc = package.load()("Ada left Leeds .\n\n$500 GB29NWBK60161331926819")
    text = package.redact(doc, "PER,AMOUNT,ACCOUNT").text
    assert text.startswith("[PER_1] left Leeds .")
    assert "500" not in text and "NWBK" not in text
    assert {"Ada", "$500"} <= {entity.name for entity in package.entities(doc)}


def test_the_model_is_a_recogniser_in_presidio(run_example):
    text = run_example("presidio")["anonymized"].text
    assert text.startswith("<PERSON> left <LOCATION> .") and "<CREDIT_CARD>" in text
