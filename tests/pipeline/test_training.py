import pytest
import spacy
import torch
from spacy.tokens import DocBin, Span
from spacy.training import Example

from spacy_shact.models.runtime.threads import Load
from spacy_shact.pipeline import update
from spacy_shact.spans.candidates import read_record
from spacy_shact.training.corpus import Corpus

from ..examples import (
    ARCHITECTURES,
    NESTED,
    annotated,
    assert_learned,
    bare,
    blank,
    examples_of,
    fit,
    found,
    scored,
)


def gradients(nlp, examples):
    pipe = nlp.get_pipe("shact_spans")
    pipe.model.network.zero_grad()
    pipe.update(examples)
    return {name: p.grad for name, p in pipe.model.network.named_parameters() if p.grad is not None}


def test_overfitting_returns_every_nested_span_and_flat_ents(any_nlp):
    examples = examples_of(any_nlp, NESTED)
    assert_learned(any_nlp, examples)
    doc = any_nlp(bare(examples[0].reference))
    assert len(doc.ents) == 2
    assert set(doc.ents) <= set(doc.spans["shact"])


def test_two_labels_on_one_span_and_ents_takes_the_higher(any_nlp):
    doc = any_nlp("Ada saw Rome and then it rained .")
    scores = {label: score for (start, _, label), score in scored(doc).items() if start == 2}
    assert set(scores) == {"LOC", "ORG"}
    assert scores[doc[2].ent_type_] == max(scores.values())


def test_gold_only_in_ents_trains_and_the_choice_is_saved(encoder, tmp_path):
    nlp = blank(encoder)
    examples = examples_of(nlp, NESTED[1:3], key="ents")
    fit(nlp, examples).to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    examples[0].reference.spans["other"] = []
    scores = nlp.evaluate(examples)
    assert (scores["shact_f"], scores["ents_f"], scores["spans_shact_tree_recall"]) == (1, 1, 1)


def test_tokens_with_missing_entity_annotation_are_not_scored(saved):
    nlp = spacy.load(saved(), config={"components.shact_spans.gold_source": "ents"})
    example = Example.from_dict(
        nlp.make_doc("Ada left Leeds ."), {"entities": ["U-PER", "O", "-", "O"]}
    )
    assert nlp.evaluate([example])["shact_p"] == 1


def test_labels_added_by_hand_leave_the_gold_source_open(encoder):
    nlp = blank(encoder)
    for label in ("PER", "LOC"):
        nlp.get_pipe("shact_spans").add_label(label)
    optimizer = nlp.initialize()
    examples = examples_of(nlp, NESTED[1:2])
    assert_learned(fit(nlp, examples, optimizer=optimizer), examples)


def test_a_span_of_130_tokens_is_learned(encoder):
    nlp = blank(encoder)
    examples = examples_of(nlp, [f"it rained [the {'word ' * 128} cook]PER and left ."])
    assert_learned(fit(nlp, examples, steps=150), examples)


def test_a_doc_without_the_key_is_ignored_and_an_empty_group_is_a_negative(any_nlp):
    (unannotated,) = examples_of(any_nlp, ["Ada left Leeds ."], key=None)
    (negative,) = examples_of(any_nlp, ["Ada left Leeds ."])
    assert gradients(any_nlp, [unannotated]) == {}
    assert any_nlp.update([unannotated]) == {"shact_spans": 0}
    good = examples_of(any_nlp, NESTED[:1])
    assert any_nlp.evaluate([*good, unannotated])["shact_p"] == 1
    assert any_nlp.evaluate([*good, negative])["shact_p"] == pytest.approx(4 / 6)
    assert any_nlp.evaluate([unannotated])["shact_f"] is None
    any_nlp.get_pipe("shact_spans").adapt(examples_of(any_nlp, NESTED))
    assert any_nlp.update([negative])["shact_spans"] > 1


def test_labels_that_a_doc_was_not_annotated_for_add_no_loss_and_no_score(any_nlp):
    (example,) = examples_of(any_nlp, ["[Ada]PER left Leeds ."])
    example.reference.ents = list(example.reference.spans["shact"])
    assert any_nlp.evaluate([example])["shact_p"] == 0.5
    example.reference.spans["shact"].attrs["annotated_labels"] = ["PER"]
    scores = any_nlp.evaluate([example])
    assert (scores["shact_f"], scores["ents_f"]) == (1, 1)
    assert list(scores["spans_shact_per_type"]) == ["PER"]
    any_nlp.get_pipe("shact_spans").adapt(examples_of(any_nlp, NESTED))
    labels = any_nlp.get_pipe("shact_spans").labels
    biases = [
        g
        for name, g in gradients(any_nlp, [example]).items()
        if name.endswith(("labels.bias", "begins.bias"))
    ]
    assert {tuple((bias != 0).tolist()) for bias in biases} == {tuple(x == "PER" for x in labels)}


def test_add_label_changes_no_old_score_and_the_label_is_learned(any_nlp, tmp_path):
    optimizer = any_nlp.resume_training()
    any_nlp.update(examples_of(any_nlp, NESTED), sgd=optimizer)
    before = scored(any_nlp("Ada left Leeds ."))
    examples = examples_of(any_nlp, [*NESTED, "[Ada]PER saw [a van]VEH ."])
    with pytest.raises(ValueError, match=r"\['VEH'\].*add_label"):
        any_nlp.update(examples)
    assert any_nlp.get_pipe("shact_spans").add_label("VEH") == 1
    assert scored(any_nlp("Ada left Leeds .")) == pytest.approx(before, abs=1e-6)
    fit(any_nlp, examples, optimizer=optimizer).to_disk(tmp_path)
    assert_learned(spacy.load(tmp_path), examples)


def test_a_new_label_leaves_the_gentle_pruning_of_the_presets_as_it_was(saved):
    nlp = spacy.load(saved(), config={"components.shact_spans.model.classifier.prune_below": 0.002})

    def pruned():
        return [c.pruned for c in read_record(nlp("Ada left Leeds ."), "shact").candidates]

    before = pruned()
    nlp.get_pipe("shact_spans").add_label("VEH")
    assert any(before) and pruned() == before
    examples = examples_of(nlp, [*NESTED, "[Ada]PER saw [a van]VEH ."])
    assert_learned(fit(nlp, examples, optimizer=nlp.resume_training()), examples)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_two_runs_with_one_seed_are_equal(encoder, architecture, monkeypatch):
    monkeypatch.setattr(Load, "n_free_cores", lambda self: 2)  # the count changes the rounding

    def run():
        nlp = blank(encoder, {**ARCHITECTURES[architecture], "context": 4}, threshold=0.0)
        examples = examples_of(nlp, NESTED * 20)
        nlp.initialize(lambda: examples)
        losses = [nlp.update(examples, drop=0.1)["shact_spans"] for _ in range(13)]
        return losses, nlp("Ada left Leeds .").spans["shact_candidates"].attrs

    torch.set_num_threads(2)
    try:
        assert run() == run()
    finally:
        torch.set_num_threads(1)


@pytest.mark.parametrize(
    ("context", "expected"), [(0, "ada left leeds ."), (2, "rained . ada left leeds . her father")]
)
def test_a_part_trains_with_its_neighbours_as_unlabelled_context(
    encoder, tmp_path, monkeypatch, context, expected
):
    nlp = blank(encoder, {"context": context})
    text = "then it rained . [Ada]PER left [Leeds]LOC . [her father]PER read ."
    DocBin(docs=[annotated(nlp.vocab, text)]).to_disk(tmp_path / "a.spacy")
    examples = list(Corpus(tmp_path, max_length=4)(nlp))
    nlp.initialize(lambda: examples)
    model, batches = nlp.get_pipe("shact_spans").model, []
    monkeypatch.setattr(update, "_SHARE_WITHOUT_CONTEXT", 0)
    monkeypatch.setattr(type(model), "learn", lambda _, given, **__: batches.extend(given) or 0.0)
    nlp.update([examples[1]])
    (batch,) = batches
    assert batch.piece_ids[1:-1].tolist() == model.split(expected.split()).ids.tolist()
    assert batch.words == ["Ada", "left", "Leeds", "."]
    assert batch.first_pieces.tolist() == [1 + context + i for i in range(4)]
    assert batch.targets.spans.tolist() == [[0, 1], [2, 3]]


def test_a_whole_document_trains_in_bounded_passes_like_its_sentences(saved, monkeypatch):
    # Without all that is random, or depends on what else is in a pass.
    monkeypatch.setattr("spacy_shact.models.shact.classifiers.packed_markers._TRAINING_SHARE", 2)
    model = {"mixed_precision": False, "schedule": {"emphasis": False}, "encoder": {"masking": 0}}
    nlp = spacy.load(saved(), config={"components": {"shact_spans": {"model": model}}})
    sentences = NESTED[1:4] * 150
    whole = annotated(nlp.vocab, " ".join(sentences))
    expected = gradients(nlp, examples_of(nlp, sentences))
    sizes, make_batch = [], update.make_batch

    def watched(*arguments):
        batch = make_batch(*arguments)
        sizes.append(len(batch.window_lengths) * batch.window_lengths.max())
        return batch

    monkeypatch.setattr(update, "make_batch", watched)
    unmarked = gradients(nlp, [Example(bare(whole), whole)])
    assert len(sizes) > 1 and 1024 < max(sizes) <= 2048
    torch.testing.assert_close(unmarked, expected, atol=1e-4, rtol=1e-3)


def test_gold_across_a_sentence_mark_joins_the_segments(encoder):
    nlp = blank(encoder)
    (example,) = examples_of(nlp, ["[Ada . Byron]PER left"])
    example.predicted[2].is_sent_start = True
    assert_learned(fit(nlp, [example]), [example])


def test_a_word_that_the_corpus_splits_is_found_in_raw_text(encoder):
    nlp = blank(encoder)
    fit(nlp, examples_of(nlp, ["[ [IL - 2]PROTEIN gene]DNA binds [the cook]PER"]))
    expected = {("IL-2", "PROTEIN"), ("IL-2 gene", "DNA"), ("the cook", "PER")}
    assert found(nlp("IL-2 gene binds the cook")) == expected


def test_gold_inside_a_token_counts_as_missed(nlp):
    reference = annotated(nlp.vocab, "[Ada]PER left Le eds .")
    reference.spans["shact"].append(Span(reference, 2, 3, "LOC"))
    scores = nlp.evaluate([Example(nlp.make_doc("Ada left Leeds ."), reference)])
    assert (scores["shact_r"], scores["spans_shact_tree_recall"]) == (0.5, 0.5)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_tokens_without_spaces(encoder, architecture):
    nlp = blank(encoder, ARCHITECTURES[architecture])
    examples = examples_of(nlp, ["[ [京都]LOC 大学]ORG に 行く 。"], spaces=False)
    doc = fit(nlp, examples)(bare(examples[0].reference))
    assert [doc.text[s.start_char : s.end_char] for s in doc.spans["shact"]] == ["京都大学", "京都"]
