import gc
import os
from functools import cache
from pathlib import Path

import pytest
import spacy
import srsly.msgpack
import torch
from hypothesis import settings
from spacy.cli import app
from spacy.cli.train import train
from spacy.tokens import DocBin
from typer.testing import CliRunner

import spacy_shact.cli  # noqa: F401

from .encoders import save_encoder
from .examples import ARCHITECTURES, NESTED, annotated, blank, examples_of, fit

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)  # tiny models only lose time to threads


for table in (srsly.msgpack.msgpack_encoders, srsly.msgpack.msgpack_decoders):
    table.get_all = cache(table.get_all)  # or each span group that is saved scans all entry points


def pytest_make_parametrize_id(val, argname):
    """Packed bytes hold the time, and parallel workers must give a test the same name."""
    return argname if isinstance(val, bytes) else None


def pytest_collection_finish():
    gc.freeze()  # or every full collection walks all that torch and spaCy have imported


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return save_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def saved(encoder, tmp_path_factory):
    """By architecture, the folder of a pipeline that knows NESTED by heart."""
    folders = {}

    def get(architecture="shact"):
        if architecture not in folders:
            nlp = blank(encoder, ARCHITECTURES[architecture], threshold={})
            # A random encoder generalises to nothing, so it also sees names in other places.
            texts = [
                *NESTED,
                " ".join([NESTED[i] for i in (2, 1, 3, 4, 2)]),
                "€ [Ada]PER left xxxxxxxxxxxx [Ada]PER left 1,1 and [Ada]PER left [Leeds]LOC",
            ]
            fit(nlp, examples_of(nlp, texts), steps=150)
            folders[architecture] = tmp_path_factory.mktemp(architecture)
            nlp.to_disk(folders[architecture])
        return folders[architecture]

    return get


@pytest.fixture
def nlp(saved):
    return spacy.load(saved())


@pytest.fixture(params=ARCHITECTURES)
def any_folder(request, saved):
    return saved(request.param)


@pytest.fixture
def any_nlp(any_folder):
    return spacy.load(any_folder)


@pytest.fixture
def shact():
    """Run `spacy shact ...` in this process."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(app, ["shact", *map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.fixture
def corpora():
    if "SHACT_CORPORA" not in os.environ:
        pytest.skip("SHACT_CORPORA does not name a folder of public corpora")
    return Path(os.environ["SHACT_CORPORA"])


@pytest.fixture
def corpus(tmp_path):
    def write(texts, name="train", key="shact"):
        vocab = spacy.blank("en").vocab
        DocBin(docs=[annotated(vocab, text, key) for text in texts]).to_disk(
            tmp_path / f"{name}.spacy"
        )
        return tmp_path / f"{name}.spacy"

    return write


@pytest.fixture
def run(tmp_path):
    """Run `spacy train` on config.cfg."""

    def run(steps, name="out", every=None, **overrides):
        settings = {"training.max_steps": steps, "training.eval_frequency": every or steps}
        train(tmp_path / "config.cfg", tmp_path / name, overrides={**settings, **overrides})
        return tmp_path / name

    return run
