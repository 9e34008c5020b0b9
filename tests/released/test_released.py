from pathlib import Path

import pytest
import spacy
import srsly
from spacy.tokens import DocBin

from spacy_shact import render

from ..training import NESTED, examples_of, found, scored
from . import TEXT, restore

FILES = sorted(Path(__file__).parent.glob("*/*.json"))


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}-{file.stem}")
def test_a_released_pipeline_gives_its_released_doc_and_trains_on(file, tmp_path):
    folder = restore(srsly.read_json(file), tmp_path)
    nlp = spacy.load(folder, exclude=["tokenizer", "vocab"])
    (saved,) = DocBin().from_disk(file.with_suffix(".spacy")).get_docs(nlp.vocab)
    doc = nlp(TEXT)
    assert scored(saved) and scored(doc) == pytest.approx(scored(saved), abs=1e-3)
    assert found(doc, "shact_candidates") == found(saved, "shact_candidates")
    assert "Leeds" in render(saved)

    nlp.update(examples_of(nlp, NESTED), sgd=nlp.resume_training())
    assert nlp(TEXT).spans["shact_candidates"].attrs != doc.spans["shact_candidates"].attrs
