"""Attributes and relations, from gold to results, and through fine-tuning."""

from types import SimpleNamespace

import numpy
import pytest
import spacy
from spacy.tokens import Doc, DocBin
from spacy.training import Example

from spacy_shact import Mention, Relation, ShactError, mentions, relations, tidy
from spacy_shact.batching.schema import Schema
from spacy_shact.pipeline.decode import Decoder
from spacy_shact.spans.details import copy_details
from spacy_shact.spans.discontinuous import MentionKey
from spacy_shact.spans.mentions import write_mentions

from ..examples import bare, blank, fit

# By text: mentions as cuts, label and attributes; relations as two rows of those and a label.
GOLD = {
    "Ada met the mayor of Leeds": (
        [((0, 1), "PER", {}), ((2, 6), "PER", {"rank": "high"}), ((5, 6), "LOC", {})],
        [(0, 1, "met"), (1, 2, "in")],
    ),
    "no renal or hepatic failure in Ada": (
        [((1, 2, 4, 5), "COND", {"negated": True}), ((3, 5), "COND", {"negated": True}),
         ((6, 7), "PER", {})],
        [(2, 0, "has"), (2, 1, "has")],
    ),
    "the cook saw hepatic failure": (
        [((0, 2), "PER", {"rank": "low"}), ((3, 5), "COND", {})],
        [],
    ),
}  # fmt: skip


def reference(vocab, text, with_details=True):
    doc = Doc(vocab, text.split())
    rows, links = GOLD[text]
    found = [
        Mention(
            label,
            None,
            [doc[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=True)],
            attributes=values if with_details else {},
        )
        for cuts, label, values in rows
        if with_details or len(cuts) == 2
    ]
    links = [Relation(found[h], found[t], label) for h, t, label in links] if with_details else None
    write_mentions(doc, "shact", found, links, has_attributes=with_details)
    return doc


def examples(nlp, with_details=True):
    docs = [reference(nlp.vocab, text, with_details) for text in GOLD]
    return [Example(bare(doc), doc) for doc in docs]


def listed(doc):
    return (
        [(m.text, m.label, m.attributes) for m in mentions(doc)],
        [(r.head.text, r.label, r.tail.text) for r in relations(doc)],
    )


@pytest.fixture(scope="module")
def folder(encoder, tmp_path_factory):
    nlp = blank(encoder)
    fit(nlp, examples(nlp), steps=100).to_disk(folder := tmp_path_factory.mktemp("details"))
    return folder


def test_they_are_learned_saved_and_scored(folder):
    nlp = spacy.load(folder)
    docs = list(nlp.pipe(GOLD))
    again = DocBin().from_bytes(DocBin(docs=docs).to_bytes()).get_docs(spacy.blank("en").vocab)
    for text, doc, saved in zip(GOLD, docs, again, strict=True):
        assert listed(doc) == listed(saved) == listed(reference(nlp.vocab, text))
        alone = [r.score for r in relations(nlp(text))]
        assert [r.score for r in relations(doc)] == pytest.approx(alone, abs=1e-4)
    row = relations(docs[0])[0].to_dict()
    assert (row["head_text"], row["label"], row["tail_start_char"]) == ("Ada", "met", 8)
    scores = nlp.evaluate(examples(nlp))
    assert (scores["shact_attributes_f"], scores["shact_relations_f"]) == (1, 1)
    assert nlp.evaluate(examples(nlp, False))["shact_relations_f"] is None
    assert listed(nlp("")) == ([], [])


def test_a_wrong_direction_or_value_is_an_error(folder):
    nlp = spacy.load(folder)
    (example, *_) = examples(nlp)
    rows = example.reference.spans["shact_relations"].attrs["rows"]
    rows[0][:2] = rows[0][1::-1]
    example.reference.spans["shact_attributes"].attrs["rows"][0][1] = {"rank": "low"}
    scores = nlp.evaluate([example])
    assert (scores["spans_shact_relations_p"], scores["spans_shact_attributes_r"]) == (0.5, 0)


def test_only_what_the_gold_allows_for_a_label_is_given_and_only_within_a_sentence(folder):
    nlp = spacy.load(folder)
    nlp.add_pipe("sentencizer", first=True)
    head = nlp.get_pipe("shact_spans").model.network.details
    head.attributes.bias.data += 100
    head.relations.bias.data += 100
    doc = nlp(" . ".join(GOLD))
    assert {(m.label, *m.attributes) for m in mentions(doc)} == {
        ("PER", "rank"), ("COND", "negated"), ("LOC",)
    }  # fmt: skip
    assert {(r.head.label, r.label, r.tail.label) for r in relations(doc)} == {
        ("PER", "met", "PER"), ("PER", "in", "LOC"), ("PER", "has", "COND")
    }  # fmt: skip
    assert all(r.head.fragments[0].sent == r.tail.fragments[0].sent for r in relations(doc))


def test_fine_tuning_on_spans_alone_keeps_the_other_kinds(folder):
    nlp = spacy.load(folder)
    before = [listed(doc) for doc in nlp.pipe(GOLD)]
    fit(nlp, examples(nlp, with_details=False), steps=40, optimizer=nlp.resume_training())
    assert nlp.get_pipe("shact_spans").is_rehearsing
    assert [listed(doc) for doc in nlp.pipe(GOLD)] == before


def test_they_outlast_merged_tokens_and_follow_a_part_of_their_doc():
    doc = reference(spacy.blank("en").vocab, "Ada met the mayor of Leeds")
    before = listed(doc)
    part = Doc(doc.vocab, "the mayor of Leeds".split())  # noqa: SIM905
    write_mentions(
        part, "shact", [Mention("PER", None, [part[:]]), Mention("LOC", None, [part[3:]])]
    )
    copy_details(doc, part, len("Ada met "))
    assert listed(part) == (before[0][1:], before[1][1:])
    with pytest.raises(ShactError, match="from_docs"):
        relations(Doc.from_docs([doc, doc]))
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[2:6])
    assert listed(doc) == listed(tidy(doc)) == before


def test_a_model_without_them_has_no_head_and_writes_no_group(nlp):
    assert nlp.get_pipe("shact_spans").model.network.details is None
    assert set(nlp("Ada left Leeds .").spans) == {"shact", "shact_candidates"}


@pytest.mark.parametrize(
    ("logit", "score", "n_relations"), [(0.5, 0.9, 1), (0.5, 0.6, 0), (3, 0.6, 1), (-0.1, 1, 0)]
)
def test_a_doubtful_relation_needs_sure_mentions(logit, score, n_relations):
    model = SimpleNamespace(describe=lambda *_: (numpy.zeros((2, 0)), numpy.array([[logit]])))
    decoder = Decoder(Schema(("PER", "LOC"), (), (("PER", "in", "LOC"),)), {})
    scores = {MentionKey((0, 1), "PER"): score, MentionKey((2, 3), "LOC"): score}
    assert len(decoder.describe(model, None, scores, numpy.array([3]))[1]) == n_relations
