import numpy
import pytest
import spacy
import torch

import spacy_shact
from spacy_shact.models.hitrans.embeddings import BiLstm

from ..examples import ARCHITECTURES, NESTED, assert_learned, blank, examples_of, fit, scored

HITRANS = ARCHITECTURES["hitrans"]


def test_nested_crossing_and_longer_than_depth_spans_are_learned(encoder):
    nlp = blank(encoder, HITRANS)
    long = "[the mayor of [New York]LOC and her cook]PER [Ada Byron of Leeds]PER left"
    examples = examples_of(nlp, [long, "[New York]LOC Times", "Hi"])
    reference = examples[1].reference
    reference.spans["shact"].append(spacy.tokens.Span(reference, 1, 3, "ORG"))
    assert_learned(fit(nlp, examples, steps=150), examples)
    assert len(nlp("New York Times").ents) == 1


@pytest.mark.parametrize(
    "ablated", ["characters", "word_vectors", "language_model", "attention", "top_down"]
)
def test_each_part_can_be_switched_off(encoder, ablated):
    nlp = blank(encoder, {**HITRANS, ablated: False})
    examples = examples_of(nlp, NESTED[1:2])
    assert_learned(fit(nlp, examples), examples)


def test_static_vectors_are_read_where_the_pipeline_has_them(encoder, tmp_path):
    nlp = blank(encoder, {**HITRANS, "characters": False, "language_model": False})
    for word, vector in zip(["ada", "leeds", "york", "left"], [0, 1, 1, 2], strict=True):
        nlp.vocab.set_vector(word, numpy.eye(3, dtype="f")[vector])
    fit(nlp, examples_of(nlp, ["[Ada]PER left [Leeds]LOC"])).to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    assert set(scored(nlp("Ada left York"))) == {(0, 1, "PER"), (2, 3, "LOC")}
    nlp.vocab.vectors = spacy.vectors.Vectors(shape=(1, 5))
    with pytest.raises(ValueError, match="static vectors of width 3"):
        nlp("Ada")


def test_the_architecture_alone_is_a_whole_model_config():
    model = {"@architectures": "spacy-shact.Hitrans.v2"}
    pipe = spacy.blank("en").add_pipe("shact_spans", config={"model": model})
    assert "MiniLM" in pipe.model.source.name


def test_there_is_a_picture_but_no_tree(saved):
    nlp = spacy.load(saved("hitrans"))
    doc = nlp("Ada Byron left Leeds .")
    assert ">L2<" in spacy_shact.render(doc)
    with pytest.raises(ValueError, match="has no tree"):
        spacy_shact.trees(doc)
    assert nlp.evaluate(examples_of(nlp, NESTED))["spans_shact_tree_recall"] is None


def test_bilstm_equals_torchs_on_each_row_alone():
    ours, theirs = BiLstm(3, 4), torch.nn.LSTM(3, 2, bidirectional=True)
    reverse = {f"{name}_reverse": p for name, p in ours.backwards.state_dict().items()}
    theirs.load_state_dict({**ours.forwards.state_dict(), **reverse})
    lengths = [3, 0, 1, 7, 2, 7, 4, 5, 1]
    flat = torch.randn(sum(lengths), 3)
    expected = torch.cat([theirs(row)[0] for row in flat.split(lengths) if len(row)])
    torch.testing.assert_close(ours(flat, numpy.array(lengths)), expected)
