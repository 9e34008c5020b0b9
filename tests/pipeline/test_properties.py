"""Seeded property tests over arbitrary text, tokenisations and sentence marks."""

from itertools import combinations, pairwise

import numpy
import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import Doc
from spacy.vocab import Vocab

from spacy_shact import render, trees
from spacy_shact.batching.preprocess import PreparedDoc
from spacy_shact.batching.segments import inference_segments, training_segments
from spacy_shact.batching.wordpieces import Pieces
from spacy_shact.spans.annotation import Annotation
from spacy_shact.spans.discontinuous import MentionKey
from spacy_shact.text.words import Words

from ..encoders import WORDS
from ..examples import ARCHITECTURES, scored

WORD = st.one_of(
    st.sampled_from([*WORDS, "Ada", "Leeds", ".", " ", "\n\n", "a b", "<b>", "</b>"]),
    st.text(min_size=1, max_size=30),
)
TOKENS = st.lists(st.tuples(WORD, st.booleans(), st.sampled_from([None] * 6 + [True])), max_size=60)


@pytest.fixture(scope="module", params=[(a, c) for a in ARCHITECTURES for c in (0, 3)], ids=str)
def small_windows(request, saved):
    architecture, context = request.param
    model = {"context": context, "encoder": {"max_pieces": 24}}
    overrides = {"components": {"shact_spans": {"threshold": 0.02, "model": model}}}
    return spacy.load(saved(architecture), config=overrides)


def make_doc(nlp, tokens):
    words, spaces, starts = ([token[i] for token in tokens] for i in range(3))
    return Doc(nlp.vocab, words, spaces, sent_starts=starts)


@settings(max_examples=20)
@given(st.lists(TOKENS, min_size=1, max_size=3))
def test_any_doc(small_windows, batch):
    nlp = small_windows
    for tokens, doc in zip(batch, nlp.pipe(make_doc(nlp, t) for t in batch), strict=True):
        spans = list(doc.spans["shact"])
        assert len(set(spans)) == len(spans)
        words = Words.of(doc).tokens.tolist()
        assert not any(doc[i].text.isspace() for i in words)
        assert all(span.start in words and span.end - 1 in words for span in spans)
        assert all(a.end <= b.start for a, b in pairwise(doc.ents))
        assert set(doc.ents) <= set(spans)
        assert scored(doc) == pytest.approx(scored(nlp(make_doc(nlp, tokens))), abs=1e-4)
        assert render(doc).startswith("<svg")
        if nlp.get_pipe("shact_spans").model.network.has_tree:
            leaves = [leaf for root in trees(doc) for leaf in checked_leaves(root)]
            assert leaves == words
            assert not any(a.start < b.start < a.end < b.end for a, b in combinations(spans, 2))


def checked_leaves(node):
    if not node.children:
        assert len(node.span) == 1
        return [node.span.start]
    left, right = node.children
    assert node.span.start == left.span.start < left.span.end <= right.span.start
    assert right.span.end == node.span.end
    return checked_leaves(left) + checked_leaves(right)


@given(st.lists(st.tuples(st.integers(1, 5), st.booleans()), min_size=1, max_size=60), st.data())
def test_segments_fit_and_spare_every_span_that_fits(items, data):
    """items: the lengths of a row of spans, and whether each is gold."""
    edges = numpy.cumsum([0, *(length for length, _ in items)])
    n_words = int(edges[-1])
    spans = [
        (a, b, "X") for (a, b), (_, is_gold) in zip(pairwise(edges), items, strict=True) if is_gold
    ]
    texts = data.draw(
        st.lists(st.sampled_from(["a", "A", "."]), min_size=n_words, max_size=n_words)
    )
    words = Words.of(Doc(Vocab(), texts))
    offsets, covered = 2 * numpy.arange(n_words + 1), numpy.zeros(n_words + 1)
    for start, end, _ in spans:
        covered[start + 1 : end] = 0.6
    widths = 2 * numpy.random.default_rng(0).random(n_words + 1)
    gold = Annotation([MentionKey((a, b), label) for a, b, label in spans], numpy.zeros(n_words))
    doc = PreparedDoc(words, Pieces(None, None, offsets), gold)
    for cuts in (
        training_segments(doc, 10),
        inference_segments(doc, 10, lambda start, end: (widths, covered)),
    ):
        assert (cuts[0], cuts[-1]) == (0, n_words)
        assert all(0 < b - a <= 5 for a, b in pairwise(cuts))
        assert not covered[cuts].any()
