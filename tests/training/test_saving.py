import shutil
from pathlib import Path

import numpy
import pytest
import spacy
from spacy.cli.train import train as spacy_train
from spacy.util import registry

from spacy_shact import train
from spacy_shact.training.saving import save_pipeline

from ..examples import annotated, found

GOLD = [f"[Quixley]PER left [Leeds]LOC in a zorblat {i} ." for i in range(6)]
FEW = {"training.max_steps": 2}


def leaks(folder):
    """Which files hold a word of the corpus, or a path to its folder."""
    canaries = b"quixley", b"zorblat", b"canary"
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert files
    return [f.name for f in files if any(c in f.read_bytes().lower() for c in canaries)]


@pytest.fixture
def private(tmp_path, encoder, corpus):
    """A folder with a corpus, a term list and an encoder."""
    (folder := tmp_path / "canary").mkdir()
    shutil.copytree(encoder, folder / "encoder")
    corpus(GOLD).rename(folder / "train.spacy")
    (folder / "terms.csv").write_text("term,label\nLeeds,LOC\n")
    return folder


@pytest.mark.parametrize("preset", ["cpu", "shared", "hitrans"])
def test_spacy_train_saves_no_word_or_path(shact, private, tmp_path, preset):
    data, config = private / "train.spacy", private / "config.cfg"
    flags = "--encoder", private / "encoder", "--terms", private / "terms.csv", "--train", data
    shact("init", preset, *flags, "-o", config)
    overrides = {**FEW, "corpora.dev.path": str(data)}
    spacy_train(config, tmp_path / "out", overrides=overrides)
    shutil.rmtree(private)
    assert leaks(tmp_path / "out") == []
    assert spacy.load(tmp_path / "out" / "model-best")("Ada left .").spans["shact"] is not None


def test_nor_does_fine_tuning_keep_those_of_an_old_pipeline(trained, private, tmp_path):
    old = spacy.load(trained)
    old("Quixley has a zorblat")
    old.config["paths"]["train"] = "canary/old.spacy"
    old.to_disk(private / "old")
    assert leaks(private / "old")
    docs = [annotated(old.vocab, text) for text in GOLD]
    raw = [f"Quixley saw Leeds and Ada {i}" for i in range(4)]
    options = {"from_model": private / "old", "teacher": private / "old", "raw": raw}
    train(docs, overrides=FEW, **options).to_disk(tmp_path / "tuned")
    assert leaks(tmp_path / "tuned") == []


@registry.readers("test.needs_a_path.v1")
def needs_a_path(path: Path):
    return lambda nlp: []


def test_what_other_components_need_is_kept(nlp, tmp_path):
    nlp.vocab.set_vector("engine", numpy.ones(3, "f"))
    nlp.add_pipe("span_ruler").add_patterns([{"label": "TOOL", "pattern": "loom", "id": "Q1"}])
    tagger = nlp.add_pipe("tagger")
    tagger.add_label("MY_TAG")
    tagger.initialize(lambda: [spacy.training.Example.from_dict(nlp.make_doc("a"), {})])
    nlp.config["paths"]["train"] = "canary.spacy"
    nlp.config["corpora"]["train"] = {"@readers": "test.needs_a_path.v1", "path": "${paths.train}"}
    before = found(nlp("Ada left Leeds with a zorblat"))
    save_pipeline(nlp, tmp_path)
    assert leaks(tmp_path) == [] and nlp.config["paths"]["train"] == "canary.spacy"
    loaded = spacy.load(tmp_path)
    assert loaded.vocab.strings[next(iter(loaded.vocab.vectors))] == "engine"
    doc = loaded("Ada left Leeds with a zorblat")
    assert found(doc) == before and doc[0].tag_ == "MY_TAG"
    doc = loaded("a loom")
    assert [(span.label_, span.id_) for span in doc.spans["ruler"]] == [("TOOL", "Q1")]
