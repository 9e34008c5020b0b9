import pytest
import spacy
from spacy.cli.train import train as spacy_train
from spacy.tokens import DocBin

from spacy_shact.autoconfig.train import train
from spacy_shact.errors import ShactError

from ..examples import NESTED, annotated
from ..training.runs import weights

FEW = {"training.max_steps": 5, "training.batcher.size": 20}


@pytest.fixture
def docs():
    vocab = spacy.blank("en").vocab
    return [annotated(vocab, text) for text in NESTED]


def test_docs_give_the_same_model_as_the_commands(docs, shact, corpus, encoder, tmp_path, capsys):
    shact("init", "--encoder", encoder, "--train", corpus(NESTED), "-o", tmp_path / "c.cfg")
    spacy_train(tmp_path / "c.cfg", tmp_path / "cli", overrides=FEW)
    capsys.readouterr()
    nlp = train(iter(docs), encoder=encoder, overrides=FEW)
    assert "SHACT_F" in (said := capsys.readouterr().out) and "held out" in said
    theirs = spacy.load(tmp_path / "cli" / "model-best")
    assert nlp.get_pipe("shact_spans").to_bytes(exclude=["vocab"]) == theirs.get_pipe(
        "shact_spans"
    ).to_bytes(exclude=["vocab"])


def test_a_pipeline_in_memory_is_fine_tuned_and_left_as_it_was(nlp, docs, tmp_path, capsys):
    before, out = nlp.to_bytes(exclude=["vocab"]), tmp_path / "out"
    for _ in range(2):  # our own output may be written again
        tuned = train(docs[1:], docs[:1], from_model=nlp, output=out, overrides=FEW, verbose=False)
    assert not capsys.readouterr().out
    assert nlp.to_bytes(exclude=["vocab"]) == before != tuned.to_bytes(exclude=["vocab"])
    saved = weights(out / "model-best")
    for source in (tuned, out / "model-best"):
        with pytest.raises(ShactError, match="would delete it"):
            train(docs, from_model=source, output=out)
    assert weights(out / "model-best") == saved


def test_a_teacher_and_texts_in_memory_are_enough(nlp, encoder, tmp_path):
    raw = ["Ada left Leeds .", "Ada saw Rome .", "Ada Byron left Leeds ."]
    train(teacher=nlp, raw=raw, encoder=encoder, output=tmp_path, overrides=FEW, verbose=False)
    assert len(DocBin().from_disk(tmp_path / "config-taught" / "train.spacy")) == 2


def test_the_docs_language_is_the_default(encoder):
    docs = [annotated(spacy.blank("fr").vocab, text) for text in NESTED]
    assert train(docs, encoder=encoder, overrides=FEW, verbose=False).lang == "fr"


def test_what_cannot_be_trained_on_is_refused(docs, encoder):
    for data, message in [
        (None, "nothing to learn"),
        ([], "is empty"),
        (["Ada left"], "holds str"),
        (docs[:1], "only one text"),
        ("none.spacy", "no .spacy file"),
    ]:
        with pytest.raises(ShactError, match=message):
            train(data, encoder=encoder, verbose=False)
