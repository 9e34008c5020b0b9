"""Discontinuous mentions, from gold to results."""

import pytest
import spacy
from spacy.tokens import Doc, DocBin, Span
from spacy.training import Example

from spacy_shact import ShactError, mentions
from spacy_shact.spans.provenance import mark_as_gold

from ..examples import ARCHITECTURES, bare, blank, fit, scored

GOLD = {
    "renal or hepatic failure .": [((0, 1, 3, 4), "COND"), ((2, 4), "COND")],
    "severe renal , hepatic or heart failure": [
        ((0, 2, 6, 7), "COND"),
        ((0, 1, 3, 4, 6, 7), "COND"),
        ((0, 1, 5, 7), "COND"),
    ],
    "Ada had a scan , then of Leeds": [
        ((0, 1), "PER"),
        ((3, 4, 6, 8), "TEST"),
        ((3, 4, 6, 8), "COND"),
    ],
    "hepatic failure": [((0, 2), "COND")],
    "it rained .": [],
}


def example(vocab, text, gold):
    doc = Doc(vocab, text.split(), [True] * len(text.split()))
    doc.spans["shact"] = [Span(doc, *cuts, label) for cuts, label in gold if len(cuts) == 2]
    fragments = [
        Span(doc, start, end, label, span_id=number)
        for number, (cuts, label) in enumerate(gold, start=1)
        for start, end in zip(cuts[::2], cuts[1::2], strict=True)
        if len(cuts) > 2
    ]
    if fragments:
        doc.spans["shact_fragments"] = fragments
    return Example(bare(doc), doc)


def examples(nlp):
    return [example(nlp.vocab, *item) for item in GOLD.items()]


def listed(doc):
    return {(m.text, m.label): m.score for m in mentions(doc)}


@pytest.fixture(scope="module", params=ARCHITECTURES)
def folder(request, encoder, tmp_path_factory):
    nlp = blank(encoder, {**ARCHITECTURES[request.param], "encoder": {"masking": 0.0}})
    fit(nlp, examples(nlp), steps=120).to_disk(path := tmp_path_factory.mktemp("gaps"))
    return path


def test_shared_words_three_fragments_and_two_labels_are_learned(folder):
    nlp = spacy.load(folder)
    texts = [*GOLD, "", " \n"]
    docs = list(DocBin(docs=nlp.pipe(texts)).get_docs(spacy.vocab.Vocab()))
    for doc, gold in zip(docs, examples(nlp), strict=False):
        assert listed(doc).keys() == listed(gold.reference).keys()
    for doc, text in zip(docs, texts, strict=True):
        assert listed(doc) == pytest.approx(listed(nlp(text)), abs=1e-4)
        assert len(doc.spans["shact_fragments"].attrs["scores"]) == len(
            doc.spans["shact_fragments"]
        )
    assert [span.text for span in docs[0].ents] == ["hepatic failure"]
    assert "severe ... hepatic ... failure" in [m.text for m in mentions(docs[1])]
    assert len(mentions(Doc.from_docs(docs[:2]))) == 5
    scores = nlp.evaluate(examples(nlp))
    assert [scores[f"spans_shact_{name}"] for name in ("f", "gaps_f", "all_f")] == [1, 1, 1]
    assert scores["shact_gaps_f"] == 1


def test_sentences_whitespace_and_thresholds(folder):
    nlp = spacy.load(folder)
    nlp.add_pipe("sentencizer", first=True)
    doc = nlp("it rained . renal  or hepatic\nfailure .")
    assert [(m.text, m.start_char) for m in mentions(doc)] == [
        ("renal ... failure", 12),
        ("hepatic\nfailure", 22),
    ]
    pipe = nlp.get_pipe("shact_spans")
    pipe.overwrite = False
    assert len(nlp(doc).spans["shact_fragments"]) == 2
    pipe.overwrite = True
    pipe.threshold = {"TEST": 0.0}
    labels = {label for text, label in listed(nlp(doc)) if text == "renal ... failure"}
    assert labels == {"COND", "TEST"}
    # A text learned by heart can score exactly 1, which every threshold accepts.
    pipe.model.network.gap_finder.labels.weight.data /= 3
    pipe.threshold = {}
    assert ("renal ... failure", "COND") in listed(nlp(doc))
    pipe.threshold = {"COND": 1.0}
    assert mentions(nlp(doc)) == []


@pytest.mark.filterwarnings("ignore:This device has no bf16")
@pytest.mark.parametrize("precision", ["bf16", "int8"])
def test_other_precisions_find_them(folder, precision):
    nlp = spacy.load(folder, config={"components.shact_spans.precision": precision})
    assert ("renal ... failure", "COND") in listed(nlp("renal or hepatic failure ."))


def test_they_survive_learning_a_label_from_data_that_marks_only_it(folder):
    nlp = spacy.load(folder)
    nlp.get_pipe("shact_spans").add_label("SKY")
    new = [example(nlp.vocab, text, [((1, 2), "SKY")] * ("rain" in text)) for text in GOLD]
    fit(nlp, new, steps=100, optimizer=nlp.resume_training())
    assert ("renal ... failure", "COND") in listed(nlp("renal or hepatic failure ."))
    scores = nlp.evaluate(new)
    assert (scores["spans_shact_all_f"], list(scores["spans_shact_per_type"])) == (1, ["SKY"])


def test_a_model_has_no_part_for_gaps_until_its_gold_has_some(nlp):
    gold = examples(nlp)[0]
    mark_as_gold(gold.reference, "shact")
    doc = nlp(gold.reference.copy())
    assert (
        "shact_fragments" not in doc.spans and "trails" not in doc.spans["shact_candidates"].attrs
    )
    assert b"gap_finder" not in nlp.to_bytes()

    nlp.get_pipe("shact_spans").add_label("COND")
    before = scored(nlp("Ada left Leeds ."))
    with pytest.raises(ShactError, match=r"no room for discontinuous mentions.*adapt"):
        nlp.update([gold])
    nlp.get_pipe("shact_spans").adapt([gold])
    doc = nlp("Ada left Leeds .")
    assert scored(doc) == before and len(doc.spans["shact_fragments"]) == 0
    assert b"gap_finder" in nlp.to_bytes()


def test_what_cannot_be_learned_is_counted(encoder, caplog):
    nlp = blank(encoder, {"@architectures": "spacy-shact.Shact.v1"})
    fit(nlp, examples(nlp), steps=1)
    assert "6 are discontinuous" in caplog.text and "such as 'renal ... failure'" in caplog.text
    scores = nlp.evaluate(examples(nlp))
    assert scores["spans_shact_gaps_r"] == 0 and "shact_fragments" not in nlp("a").spans

    nlp = blank(encoder)
    far = example(nlp.vocab, "a " * 80, [((0, 1, 65, 66), "A"), ((0, 1, 66, 67), "A")])
    inside = example(nlp.vocab, "renal or hepatic failure", [((0, 1, 3, 4), "A")])
    inside = Example(Doc(nlp.vocab, ["renalor", "hepatic", "failure"]), inside.reference)
    fit(nlp, [far, inside], steps=1)
    assert "1 have more than 8 fragments, or a gap or a fragment above 64 words" in caplog.text
    assert (
        "1 start or end inside a token, such as 'renal ... failure' (A) in 'renalor" in caplog.text
    )
