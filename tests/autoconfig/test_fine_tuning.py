import re

import pytest
import spacy
import srsly
from thinc.api import Config

from spacy_shact.autoconfig.init import InitOptions, init

from ..examples import NESTED, examples_of, found
from ..released import restore
from ..released.test_released import FILES

VANS = [
    "Ada saw [a van]VEH .",
    "[a van]VEH left Leeds .",
    "the mayor of Leeds saw [a van]VEH .",
] * 4
ALL = {("Ada", "PER"), ("a van", "VEH")}


def test_the_first_scores_are_the_old_models(shact, saved, corpus, run, tmp_path, capsys):
    data = ["--train", corpus(["it saw [Leeds]ORG ."]), "--dev", corpus(NESTED, "dev")]
    shact("init", "--from", saved(), *data, "-o", tmp_path / "config.cfg")
    run(1)
    assert re.search(r"^ +0 +0 +\S+ +100.00", capsys.readouterr().out, re.MULTILINE)


@pytest.mark.parametrize("way", ["init", "source"])
def test_a_new_label_is_learned_and_the_unmarked_ones_stay(
    shact, saved, corpus, run, tmp_path, way
):
    data, dev, path = corpus(VANS), corpus(NESTED, "dev"), tmp_path / "config.cfg"
    if way == "init":
        said = shact("init", "cpu", "--from", saved(), "--train", data, "--dev", dev, "-o", path)
        assert "New labels: VEH" in said and "never marks LOC, ORG, PER" in said
    else:
        config = Config().from_str(shact("init", "cpu"), interpolate=False)
        config["components"]["shact_spans"] = {"source": str(saved())}
        config["paths"].update(train=str(data), dev=str(dev))
        config.to_disk(path, interpolate=False)
    best = run(150) / "model-best"
    nlp = spacy.load(best)
    assert found(nlp("Ada saw a van .")) == ALL
    assert found(nlp("Ada left Leeds .")) == {("Ada", "PER"), ("Leeds", "LOC")}


def test_the_rate_is_the_one_that_the_model_was_trained_at(nlp, corpus, tmp_path):
    nlp.config["training"]["optimizer"]["learn_rate"] = 0.0005
    nlp.to_disk(model := tmp_path / "last")
    config = init(InitOptions(from_model=model, train=corpus(VANS)), timed=False).config
    assert config["training"]["optimizer"]["learn_rate"]["peak"] == 0.0005


@pytest.mark.parametrize("is_declared", [False, True])
def test_a_loop_of_ones_own_keeps_the_old_labels_too(nlp, is_declared):
    nlp.get_pipe("shact_spans").add_label("VEH")
    examples, optimizer = examples_of(nlp, VANS[:3]), nlp.resume_training()
    for example in examples if is_declared else []:
        example.reference.spans["shact"].attrs["annotated_labels"] = ["VEH"]
    optimizer.learn_rate = 0.002
    for _ in range(120):
        nlp.update(examples, sgd=optimizer)
    assert found(nlp("Ada saw a van .")) == ALL


@pytest.mark.parametrize("name", ["preset-cpu", "preset-shared", "preset-paper"])
def test_pipelines_of_format_1_are_fine_tuned(shact, corpus, run, tmp_path, name):
    (file,) = [file for file in FILES if file.stem == name]
    folder = restore(srsly.read_json(file), tmp_path / "training" / "model-best")
    blank = spacy.blank("en")
    blank.tokenizer.to_disk(folder / "tokenizer")
    blank.vocab.to_disk(folder / "vocab")
    shact("init", "--from", folder, "--train", corpus(VANS), "-o", tmp_path / "config.cfg")
    nlp = spacy.load(run(2, **{"training.batcher.size": 10}) / "model-last")
    assert nlp.get_pipe("shact_spans").labels == ("LOC", "ORG", "PER", "VEH")
    assert nlp.pipe_names == spacy.load(folder).pipe_names
