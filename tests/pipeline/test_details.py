"""Attributes and relations, from gold to results, and through fine-tuning."""

from types import SimpleNamespace

import numpy
import pytest
import spacy
from spacy.tokens import Doc, DocBin, Span
from spacy.training import Example

from spacy_shact import Mention, Relation, ShactError, mentions, relations, tidy
from spacy_shact.batching.schema import Schema
from spacy_shact.pipeline.decode import Decoder
from spacy_shact.spans.details import copy_details
from spacy_shact.spans.discontinuous import MentionKey
from spacy_shact.spans.mentions import write_mentions

from ..examples import ARCHITECTURES, bare, blank, fit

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


def part_of(nlp, labels=None, attributes=None, links=None, is_continuous=False):
    """The gold, less all but these labels, attributes and relations. None stands for all."""
    parts = []
    for example in examples(nlp):
        whole, doc = example.reference, bare(example.reference)
        kept = {
            place(m): Mention(
                m.label,
                None,
                [doc[span.start : span.end] for span in m.fragments],
                attributes={k: v for k, v in m.attributes.items() if k in (attributes or [k])},
            )
            for m in mentions(whole)
            if m.label in (labels or [m.label]) and not (is_continuous and len(m.fragments) > 1)
        }
        pairs = [
            Relation(kept[place(r.head)], kept[place(r.tail)], r.label)
            for r in relations(whole)
            if r.label in (links or [r.label]) and {place(r.head), place(r.tail)} <= kept.keys()
        ]
        write_mentions(doc, "shact", list(kept.values()), pairs, has_attributes=True)
        parts.append(Example(bare(doc), doc))
    return parts


def place(mention):
    return mention.label, *((span.start, span.end) for span in mention.fragments)


PARTS = {
    "spans": lambda nlp: examples(nlp, with_details=False),
    "one label": lambda nlp: part_of(nlp, labels=["PER"]),
    "one label without details": lambda nlp: part_of(nlp, labels=["LOC"]),
    "one attribute": lambda nlp: part_of(nlp, attributes=["rank"]),
    "one relation": lambda nlp: part_of(nlp, links=["met"]),
    "continuous": lambda nlp: part_of(nlp, is_continuous=True),
}


@pytest.mark.parametrize("part", PARTS)
def test_fine_tuning_on_a_part_of_the_schema_keeps_the_rest(folder, part):
    nlp = spacy.load(folder)
    before = [listed(doc) for doc in nlp.pipe(GOLD)]
    (pipe := nlp.get_pipe("shact_spans")).adapt(corpus := PARTS[part](nlp))
    fit(nlp, corpus, steps=15, optimizer=nlp.resume_training())
    assert pipe.is_rehearsing
    assert [listed(doc) for doc in nlp.pipe(GOLD)] == before


def test_hitrans_is_fine_tuned_on_any_part_of_its_schema(encoder):
    nlp = blank(encoder, ARCHITECTURES["hitrans"])
    pipe = fit(nlp, examples(nlp), steps=2).get_pipe("shact_spans")
    schema = pipe.schema
    for part in PARTS.values():
        pipe.adapt(corpus := part(nlp))
        fit(nlp, corpus, steps=2, optimizer=nlp.resume_training())
        assert pipe.is_rehearsing and pipe.schema == schema
    assert all(weights.isfinite().all() for weights in pipe.model.network.parameters())


def test_an_update_refuses_what_the_model_has_no_room_for_until_it_is_adapted(encoder):
    nlp = blank(encoder)
    pipe = fit(nlp, part_of(nlp, attributes=["rank"], links=["met"]), 1).get_pipe("shact_spans")
    before = nlp.to_bytes()
    with pytest.raises(ShactError, match=r"negated = True on COND, 'has' from PER to COND.*adapt"):
        nlp.update(examples(nlp))
    assert nlp.to_bytes() == before
    pipe.adapt(examples(nlp))
    assert nlp.update(examples(nlp))["shact_spans"] > 0
    assert list(pipe.schema.relation_labels) == ["met", "has", "in"]


def test_a_stream_may_show_its_relations_late(shact, encoder, run, tmp_path):
    vocab, path = spacy.blank("en").vocab, tmp_path / "train.spacy"
    plain = [Doc(vocab, ["rain"]) for _ in range(110)]
    for doc in plain:
        doc.spans["shact"] = [Span(doc, 0, 1, "SKY")]
    DocBin(docs=[*plain, *(reference(vocab, text) for text in GOLD)]).to_disk(path)
    DocBin(docs=[reference(vocab, text) for text in GOLD][:1]).to_disk(tmp_path / "dev.spacy")
    shact("init", "cpu", "--encoder", encoder, "-o", tmp_path / "config.cfg")
    paths = {"paths.train": str(path), "paths.dev": str(tmp_path / "dev.spacy")}
    nlp = spacy.load(run(2, **paths, **{"training.max_epochs": -1}) / "model-last")
    assert list(nlp.get_pipe("shact_spans").schema.relation_labels) == ["has"]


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
