import pytest

from ..examples import NESTED, examples_of, fit, found


def test_labels_that_the_new_corpus_never_marks_are_kept_round_after_round(nlp):
    pipe, text = nlp.get_pipe("shact_spans"), "Ada left Leeds in a van and it rained ."
    fit(nlp, examples_of(nlp, [*NESTED, "[Ada]PER left [Leeds]LOC in a van and it rained ."]), 20,
        nlp.resume_training())  # fmt: skip
    expected = {("Ada", "PER"), ("Leeds", "LOC")}
    assert found(nlp(text)) == expected and not pipe.is_rehearsing
    for words, label in [("Ada", "PER"), ("van", "VEH"), ("rained", "EVENT")]:
        examples = examples_of(nlp, [text.replace(words, f"[{words}]{label}")])
        pipe.adapt(examples)
        fit(nlp, examples, steps=40, optimizer=nlp.resume_training())
        expected.add((words, label))
        assert found(nlp(text)) == expected


def test_a_label_that_annotators_looked_for_is_unlearned(nlp):
    examples = examples_of(nlp, ["[Ada]PER left Leeds ."])
    examples[0].reference.spans["shact"].attrs["annotated_labels"] = ["PER", "LOC"]
    fit(nlp, examples, steps=40, optimizer=nlp.resume_training())
    assert found(nlp("Ada left Leeds .")) == {("Ada", "PER")}


def weights_of(nlp):
    network = nlp.get_pipe("shact_spans").model.network
    return {name: parameter.detach().clone() for name, parameter in network.named_parameters()}


@pytest.mark.parametrize(
    ("text", "kept_rows", "is_shared_kept"),
    [("[Ada]PER left .", [0, 1], True), ("[Ada]PER left [Leeds]LOC .", [1], False)],
)
def test_the_weights_behind_unmarked_labels_do_not_move(nlp, text, kept_rows, is_shared_kept):
    assert nlp.get_pipe("shact_spans").labels == ("LOC", "ORG", "PER")
    before = weights_of(nlp)
    fit(nlp, examples_of(nlp, [text]), steps=3, optimizer=nlp.resume_training())
    after = weights_of(nlp)
    moved = {name for name in before if not before[name].equal(after[name])}
    rows = {name for name in before if ".labels." in name}
    assert moved & rows and (moved <= rows) == is_shared_kept
    assert all(before[name][kept_rows].equal(after[name][kept_rows]) for name in rows)
