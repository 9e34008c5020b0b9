import gc
import os
from functools import partial
from pathlib import Path

import pytest
import spacy
import torch
from filelock import FileLock
from hypothesis import settings
from spacy.cli import app
from spacy.cli.train import train
from spacy.lang.en import English
from spacy.tokens import DocBin
from typer.testing import CliRunner

import spacy_shact.cli  # noqa: F401
from spacy_shact.atomic import replacing_folder
from spacy_shact.quick_msgpack import quick_msgpack

from .encoders import save_encoder
from .examples import ARCHITECTURES, NESTED, annotated, blank, examples_of, fit
from .exporting.fixtures import exported  # noqa: F401

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)  # tiny models only lose time to threads


@pytest.fixture(scope="session", autouse=True)
def _as_in_our_commands():
    with quick_msgpack():
        yield


# A fifth of the tests' time would go into building English tokenizers, and most of that into
# their thousand contractions. A test that needs those takes the fixture `whole_english`.
ALL_EXCEPTIONS = English.Defaults.tokenizer_exceptions
English.Defaults.tokenizer_exceptions = {
    word: tokens for word, tokens in ALL_EXCEPTIONS.items() if len(tokens) == 1 or word == "don't"
}


@pytest.fixture
def whole_english(monkeypatch):
    monkeypatch.setattr(English.Defaults, "tokenizer_exceptions", ALL_EXCEPTIONS)


def pytest_make_parametrize_id(val, argname):
    """Packed bytes hold the time, and parallel workers must give a test the same name."""
    return argname if isinstance(val, bytes) else None


def pytest_collection_modifyitems(items):
    """The longest file starts first, or one worker would still be at it when the other is done."""
    items.sort(key=lambda item: item.path.name != "test_pairs.py")


def pytest_collection_finish():
    gc.freeze()  # or every full collection walks all that torch and spaCy have imported
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def built_once(tmp_path_factory):
    """RETURNS a function that fills a named folder, unless any worker of this run has.

    SHACT_FIXTURES names a place that keeps the folders between runs.
    """
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    shared = Path(os.environ.get("SHACT_FIXTURES", shared / "fixtures"))
    shared.mkdir(exist_ok=True)

    def get(name, fill):
        with FileLock(shared / f"{name}.lock"):
            if not (shared / name).exists():
                with replacing_folder(shared / name) as draft:
                    fill(draft)
        return shared / name

    return get


@pytest.fixture(scope="session")
def encoder(built_once):
    return str(built_once("encoder", save_encoder))


@pytest.fixture(scope="session")
def saved(encoder, built_once):
    """By architecture, the folder of a pipeline that knows NESTED by heart."""

    def train(architecture, folder):
        nlp = blank(encoder, ARCHITECTURES[architecture], threshold={})
        # A random encoder generalises to nothing, so it also sees names in other places.
        texts = [
            *NESTED,
            " ".join([NESTED[i] for i in (2, 1, 3, 4, 2)]),
            "€ [Ada]PER left xxxxxxxxxxxx [Ada]PER left 1,1 and [Ada]PER left [Leeds]LOC",
        ]
        fit(nlp, examples_of(nlp, texts), steps=150).to_disk(folder)

    return lambda architecture="shact": built_once(architecture, partial(train, architecture))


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
def corpora(whole_english):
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
