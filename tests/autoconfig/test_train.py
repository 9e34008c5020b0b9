import inspect
import tempfile

import pytest
import spacy
from spacy.cli.train import train as spacy_train
from spacy.tokens import DocBin

from spacy_shact import ShactError, evaluate, train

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
    assert "95% interval" in said and tempfile.gettempdir() not in said.replace(encoder, "")
    theirs = spacy.load(tmp_path / "cli" / "model-best")
    assert nlp.get_pipe("shact_spans").to_bytes(exclude=["vocab"]) == theirs.get_pipe(
        "shact_spans"
    ).to_bytes(exclude=["vocab"])


def test_a_pipeline_in_memory_is_fine_tuned_and_left_as_it_was(nlp, docs, tmp_path, capsys):
    before, out = nlp.to_bytes(exclude=["vocab"]), tmp_path / "out"
    for _ in range(2):  # the second call finds the first's model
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


def test_what_cannot_be_trained_on_is_refused(docs, nlp, encoder):
    for data, message in [
        (None, "nothing to learn"),
        ([], "is empty"),
        ([nlp("Ada left Leeds .")], "nfinished"),
        ([3], "type int"),
        (docs[:1], "only one text"),
        ("none.spacy", "does not exist"),
    ]:
        with pytest.raises(ShactError, match=message):
            train(data, encoder=encoder, verbose=False)


def test_records_and_term_rows_in_memory_are_enough(encoder):
    rows = [
        (f"Ada left Leeds on day {i}", {"entities": [(0, 3, "PERSON"), (9, 14, "LOC")]})
        for i in range(6)
    ]
    terms = iter([{"term": "Leeds", "label": "LOC", "id": "Q39121"}])
    options = {"labels": {"PERSON": "PER", "LOC": "LOC"}, "encoder": encoder, "verbose": False}
    pipe = train(rows, terms=terms, overrides=FEW, **options).get_pipe("shact_spans")
    assert pipe.labels == ("LOC", "PER") and len(pipe.lexicon.terms) == 1
    assert {"labels", "terms", "dev_share"} <= inspect.signature(train).parameters.keys()


def test_docs_in_memory_are_not_read_from_disk(docs, encoder, tmp_path, monkeypatch):
    monkeypatch.delattr(DocBin, "from_disk")
    train(docs, encoder=encoder, output=tmp_path, overrides=FEW, verbose=False)
    assert (tmp_path / "config-data" / "train.spacy").exists()


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("training.max_step", "Did you mean 'training.max_steps'"),
        ("trainig.max_steps", "Did you mean 'training'"),
        ("training.batcher.sise", "training.batcher.size"),
        ("components.shact_spans.treshold", "components.shact_spans.threshold"),
        ("components.shact_spans.model.encoder.lr", "no setting"),
        ("paths.trian", "paths.train"),
        ("training.max_steps.now", "no block"),
        ("max_steps", "no setting"),
        ("training.max_steps", "Set it to a number"),
        ("training.batcher.recase", "cannot be used"),
    ],
)
def test_a_misspelt_override_is_refused(docs, encoder, key, message):
    with pytest.raises(ShactError, match=message):
        train(docs, encoder=encoder, overrides={key: "five"}, verbose=False)


def test_a_setting_that_fine_tuning_would_pass_over_is_refused(docs, saved):
    with pytest.raises(ShactError, match="keeps the settings"):
        train(docs, from_model=saved(), overrides={"components.shact_spans.threshold": 0.3})


def test_gold_in_ents_stays_there_with_its_unannotated_tokens(encoder, tmp_path):
    docs = [annotated(spacy.blank("en").vocab, NESTED[i], "ents") for i in (1, 2, 4)]
    docs[0].set_ents([], missing=[docs[0][-1:]], default="unmodified")
    nlp = train(docs[:2], docs[2:], encoder=encoder, overrides=FEW, output=tmp_path, verbose=False)
    assert evaluate(nlp, docs).scores["counts"]["gold"] == 6
    first, _ = DocBin().from_disk(tmp_path / "config-data/train.spacy").get_docs(nlp.vocab)
    assert not first.spans and first[-1].ent_iob_ == ""
