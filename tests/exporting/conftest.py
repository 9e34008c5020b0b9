import importlib
import logging
import sys
import zipfile
from types import SimpleNamespace

import pytest
import spacy

from spacy_shact.exporting.pipeline import export_pipeline

from ..encoders import save_encoder
from ..examples import blank, fit
from ..pipeline.terms.lexicons import term_list
from ..pipeline.test_details import examples

# pytest listens to every logger, and torch then describes each step of a trace at length.
logging.getLogger("torch.__trace").disabled = True


def install(wheel, folder):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    sys.path.append(str(folder))
    importlib.invalidate_caches()


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """A pipeline with every head, terms and other components, and its installed export."""
    folder = tmp_path_factory.mktemp("exported")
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
    wheel = export_pipeline(str(folder / "source"), folder / "wheels", "rich").wheel
    install(wheel, folder / "site")
    yield SimpleNamespace(
        source=spacy.load(folder / "source"),
        nlp=spacy.load("en_rich"),
        folder=folder / "source",
        wheel=wheel,
        site=folder / "site",
    )
    sys.path.remove(str(folder / "site"))
