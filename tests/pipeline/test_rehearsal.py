from collections import Counter

import numpy
from spacy.util import fix_random_seed

from spacy_shact.batching.preprocess import open_docs, read_words
from spacy_shact.pipeline.rehearsal import Rehearsal, scramble
from spacy_shact.spans.gold import gold_of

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


def test_what_the_new_texts_never_show_is_kept_too(any_nlp):
    texts = [example.reference.text for example in examples_of(any_nlp, NESTED)]
    before = [found(doc) for doc in any_nlp.pipe(texts)]
    examples = examples_of(any_nlp, ["it [rained]EVENT and then it [rained]EVENT ."])
    any_nlp.get_pipe("shact_spans").adapt(examples)
    fix_random_seed(0)
    fit(any_nlp, examples, steps=100, optimizer=any_nlp.resume_training())
    assert found(any_nlp(examples[0].reference.text)) == {("rained", "EVENT")}
    lost = [old - found(doc) for old, doc in zip(before, any_nlp.pipe(texts), strict=True)]
    assert sum(map(len, lost)) <= 1 < 10 < sum(map(len, before))


def test_only_a_model_that_has_moved_is_pulled_back(any_nlp):
    pipe, examples = any_nlp.get_pipe("shact_spans"), examples_of(any_nlp, ["it rained a lot ."])
    rehearsal = Rehearsal(pipe.model, pipe.schema, [], is_flat=False)
    golds = [gold_of(example.reference, "shact", "spans") for example in examples]
    doc = examples[0].predicted
    with open_docs([doc], [read_words(doc, pipe.model)], pipe.model) as prepared:
        prepared[0].gold = golds[0].in_words(prepared[0].words)
        parameters, n_strings = dict(pipe.model.network.named_parameters()), len(pipe.vocab.strings)
        rehearsal.rehearse(pipe.model, prepared, pipe.vocab)
        assert max(p.grad.abs().max() for p in parameters.values() if p.grad is not None) < 1e-5
        bias = next(p for name, p in parameters.items() if name.endswith(("ls.bias", "ns.bias")))
        bias.data += 2
        rehearsal.rehearse(pipe.model, prepared, pipe.vocab)
    assert (bias.grad > 1e-3).all()
    assert len(pipe.vocab.strings) == n_strings


def test_a_label_that_a_loop_marks_late_is_no_longer_kept(nlp):
    pipe = nlp.get_pipe("shact_spans")
    nlp.update(examples_of(nlp, ["[Ada]PER left ."]))
    assert pipe.unjudged_labels([]) == {"LOC", "ORG"}
    nlp.update(examples_of(nlp, NESTED))
    assert not pipe.is_rehearsing


def test_made_up_text_has_the_length_of_its_source_and_mostly_frequent_words():
    numpy.random.seed(0)
    vocabulary = [f"w{rank}" for rank in range(1000)]
    texts = [scramble(["real"] * 10, vocabulary) for _ in range(300)]
    counts = Counter(word for text in texts for word in text)
    assert {len(text) for text in texts} == {10} and ["real"] * 10 in texts
    assert counts["w0"] > counts["w9"] > counts["w999"] and len(counts) > 500
    assert set(scramble(["a", "b"], [])) <= {"a", "b"}
