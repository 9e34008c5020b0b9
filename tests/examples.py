"""Examples from bracketed text, and pipelines that know them by heart."""

import re
from itertools import pairwise

import numpy
import spacy
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import fix_random_seed

from spacy_shact.batching.arrays import Candidates

NESTED = [
    "[the mayor of [Leeds]LOC ]PER met [ [her father]PER 's cook]PER .",
    "[Ada Byron]PER left [Leeds]LOC .",
    "[Ada]PER left [Leeds]LOC .",
    "[Ada]PER saw [ [Rome]LOC ]ORG and then it rained .",
    "[Ada]PER read the [New York Times]ORG .",
    "it rained .",
]
ARCHITECTURES = {
    "shact": {},
    "hitrans": {"@architectures": "spacy-shact.Hitrans.v2", "depth": 3, "width": 32, "n_heads": 2},
}


def annotated(vocab, marked, key="shact", spaces=True):
    words, spans, open_at = [], [], []
    for part in re.findall(r"\[|\][A-Z]+|[^\s\[\]]+", marked):
        if part == "[":
            open_at.append(len(words))
        elif part.startswith("]"):
            spans.append((open_at.pop(), len(words), part[1:]))
        else:
            words.append(part)
    doc = Doc(vocab, words, [spaces] * len(words))
    spans = [Span(doc, *span) for span in spans]
    if key == "ents":
        doc.ents = spans
    elif key is not None:
        doc.spans[key] = spans
    return doc


def bare(doc):
    return Doc(doc.vocab, [t.text for t in doc], [bool(t.whitespace_) for t in doc])


def examples_of(nlp, texts, **options):
    references = [annotated(nlp.vocab, text, **options) for text in texts]
    return [Example(bare(reference), reference) for reference in references]


def blank(encoder, model=None, **config):
    fix_random_seed(0)
    nlp = spacy.blank("en")
    model = dict(model or {})
    # Random weights have more to learn than pretrained ones.
    model["encoder"] = {"name": encoder, "lr_scale": 1.0, **model.get("encoder", {})}
    nlp.add_pipe("shact_spans", config={"model": model, **config})
    return nlp


def fit(nlp, examples, steps=100, optimizer=None):
    optimizer = optimizer or nlp.initialize(lambda: examples)
    optimizer.learn_rate = 0.003
    for _ in range(steps):
        nlp.update(examples, sgd=optimizer)
    return nlp


def script(monkeypatch, pipe, label, by_text):
    """Replace the network by one whose candidates have up to three words, with these scores."""

    def find(self, batches, precision):
        for batch in batches:
            edges = pairwise([0, *batch.segment_lengths.cumsum()])
            spans = [
                (start, end)
                for first, last in edges
                for start in range(first, last)
                for end in range(start + 1, min(start + 3, last) + 1)
            ]
            scores = numpy.zeros((len(spans), len(pipe.labels)), "f")
            texts = (" ".join(batch.words[start:end]) for start, end in spans)
            scores[:, pipe.labels.index(label)] = [by_text.get(text, 0) for text in texts]
            yield Candidates(numpy.array(spans), scores, ~scores.any(axis=1), scores[:, 0])

    monkeypatch.setattr(type(pipe.model), "find", find)


def found(doc, key="shact"):
    return {(span.text, span.label_) for span in doc.spans[key]}


def scored(doc, key="shact"):
    group = doc.spans[key]
    pairs = zip(group, group.attrs["scores"], strict=True)
    return {(span.start, span.end, span.label_): score for span, score in pairs}


def assert_learned(nlp, examples, key="shact"):
    for example in examples:
        expected = {(s.start, s.end, s.label_) for s in example.reference.spans[key]}
        assert set(scored(nlp(bare(example.reference)), key)) == expected
