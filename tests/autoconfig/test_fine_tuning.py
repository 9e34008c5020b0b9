import pytest
import spacy
import srsly
from thinc.api import Config

from ..examples import NESTED, examples_of, found, scored
from ..released import restore
from ..released.test_released import FILES

VANS = [
    "Ada saw [a van]VEH .",
    "[a van]VEH left Leeds .",
    "the mayor of Leeds saw [a van]VEH .",
] * 4
ALL = {("Ada", "PER"), ("a van", "VEH")}


def test_the_first_scores_are_the_old_models(shact, saved, corpus, run, tmp_path):
    data = corpus(NESTED)
    shact(
        "init",
        "cpu",
        "--from",
        saved(),
        "--train",
        data,
        "--dev",
        data,
        "-o",
        tmp_path / "config.cfg",
    )
    # With no later evaluation, model-best is the first one's.
    first = spacy.load(run(2, every=9) / "model-best")
    first.get_pipe("shact_spans").calibrate(None)
    assert scored(first("Ada left Leeds .")) == scored(spacy.load(saved())("Ada left Leeds ."))


@pytest.mark.parametrize("way", ["init", "source"])
def test_a_new_label_is_learned_and_the_unmarked_ones_stay(
    shact, saved, corpus, run, tmp_path, way
):
    data, path = corpus(VANS), tmp_path / "config.cfg"
    if way == "init":
        said = shact("init", "cpu", "--from", saved(), "--train", data, "--dev", data, "-o", path)
        assert "New labels: VEH" in said and "never marks LOC, ORG, PER" in said
    else:
        config = Config().from_str(shact("init", "cpu"), interpolate=False)
        config["components"]["shact_spans"] = {"source": str(saved())}
        config["paths"].update(train=str(data), dev=str(data))
        config.to_disk(path, interpolate=False)
    best = run(150) / "model-best"
    nlp = spacy.load(best)
    assert found(nlp("Ada saw a van .")) == ALL
    assert found(nlp("Ada left Leeds .")) == {("Ada", "PER"), ("Leeds", "LOC")}
    assert srsly.read_json(best / "meta.json")["performance"]["shact_f"] == 1


@pytest.mark.parametrize(
    ("last", "texts", "expected"),
    [
        (0.002, VANS, 0.0005),
        (0.0005, VANS, 0.0005),
        (0.0005, NESTED, 0.002),
        (0.001, NESTED, 0.001),
    ],
)
def test_only_a_corpus_of_new_labels_lowers_the_rate(
    shact, nlp, corpus, tmp_path, last, texts, expected
):
    nlp.config["training"]["optimizer"]["learn_rate"] = last
    nlp.to_disk(model := tmp_path / "last")
    shact("init", "cpu", "--from", model, "--train", corpus(texts), "-o", tmp_path / "c.cfg")
    optimizer = Config().from_disk(tmp_path / "c.cfg")["training"]["optimizer"]
    assert optimizer["learn_rate"]["peak"] == expected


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


@pytest.mark.parametrize("file", [f for f in FILES if "preset" in f.stem], ids=lambda f: f.stem)
def test_released_pipelines_go_on(shact, corpus, run, tmp_path, file):
    folder = restore(srsly.read_json(file), tmp_path / "training" / "model-best")
    blank = spacy.blank("en")
    blank.tokenizer.to_disk(folder / "tokenizer")
    blank.vocab.to_disk(folder / "vocab")
    data = corpus(VANS[:2])
    shact(
        "init",
        "cpu",
        "--from",
        folder,
        "--train",
        data,
        "--dev",
        data,
        "-o",
        tmp_path / "config.cfg",
    )
    nlp = spacy.load(run(2, **{"training.batcher.size": 10}) / "model-last")
    assert nlp.get_pipe("shact_spans").labels == ("LOC", "ORG", "PER", "VEH")
    assert nlp.pipe_names == spacy.load(folder).pipe_names


def test_the_advised_output_is_not_the_old_models_folder(shact, nlp, corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "training").mkdir()
    nlp.to_disk("training/model-best")
    said = shact(
        "init", "cpu", "--from", "training/model-best", "--train", corpus(VANS), "-o", "c.cfg"
    )
    assert "-o training-next" in said
