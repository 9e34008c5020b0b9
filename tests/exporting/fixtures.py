import importlib
import logging
import sys
import zipfile
from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch

import pytest
import spacy

import spacy_shact

from ..encoders import save_encoder
from ..examples import blank, fit
from ..pipeline.terms.lexicons import term_list
from ..pipeline.test_details import examples


def install(wheel, folder):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)


@contextmanager
def unlogged():
    """pytest listens to every logger, and torch then describes each step of a trace at length."""
    with patch.object(logging.getLogger("torch.__trace"), "handlers", []):
        yield


def train_and_export(folder):
    encoder = save_encoder(folder / "encoder", num_hidden_layers=1)
    # Every candidate that survives goes through the markers, and most count as found.
    model = {"classifier": {"margin": 0.5}, "encoder": {"max_pieces": 48}}
    nlp = blank(encoder, model, threshold=0.2)
    pipe, gold = nlp.get_pipe("shact_spans"), examples(nlp)
    pipe.initialize(lambda: gold, terms=term_list("Leeds/LOC/Q39121", "hepatic failure/COND/D17"))
    fit(nlp, gold, steps=60, optimizer=nlp.create_optimizer())
    nlp.add_pipe("shact_sentencizer", first=True)
    nlp.add_pipe("entity_ruler", first=True).add_patterns([{"label": "CITY", "pattern": "Rome"}])
    nlp.add_pipe("shact_tidy")
    config = nlp.config.copy()
    config["nlp"]["tokenizer"] = {"@tokenizers": "spacy-shact.Tokenizer.v1", "splits": ["x$"]}
    nlp.to_disk(folder / "source")
    config.to_disk(folder / "source" / "config.cfg")
    with unlogged():
        install(
            spacy_shact.export(folder / "source", folder / "wheels", name="rich").wheel,
            folder / "site",
        )


@pytest.fixture(scope="session")
def exported(built_once):
    """A pipeline with every head, terms and other components, and its installed export."""
    folder = built_once("exported", train_and_export)
    sys.path.append(str(folder / "site"))
    importlib.invalidate_caches()
    yield SimpleNamespace(
        source=spacy.load(folder / "source"),
        nlp=spacy.load("en_rich"),
        folder=folder / "source",
        wheel=next(folder.glob("wheels/*.whl")),
        site=folder / "site",
    )
    sys.path.remove(str(folder / "site"))
