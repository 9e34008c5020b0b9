from itertools import combinations, pairwise

import numpy
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from spacy_shact.batching.arrays import TargetArrays
from spacy_shact.batching.layout import Rows
from spacy_shact.models.shact.schedule import spread_truth

from ..examples import NESTED, assert_learned, blank, examples_of, fit, scored
from .batches import batch_of


@given(st.lists(st.integers(1, 5), min_size=1, max_size=3), st.data())
def test_a_near_miss_is_one_word_off_and_in_the_same_segment(lengths, data):
    edges = [0, *torch.tensor(lengths).cumsum(0).tolist()]
    spans = [span for a, z in pairwise(edges) for span in combinations(range(a, z + 1), 2)]
    gold = data.draw(st.sets(st.tuples(st.sampled_from(spans), st.integers(0, 1))).map(sorted))
    targets = TargetArrays(
        numpy.array([span for span, _ in gold], dtype=int).reshape(-1, 2),
        numpy.array([label for _, label in gold], dtype=int),
        numpy.ones(len(gold)),
        numpy.ones((len(lengths), 2), dtype=bool),
        numpy.zeros(edges[-1], dtype=bool),
        *[None] * 4,
    )
    expected = [
        [
            any(abs(start - s) + abs(end - e) == 1 for (s, e), has in gold if has == label) / 4
            for label in (0, 1)
        ]
        for start, end in spans
    ]
    assert spread_truth(numpy.array(spans), targets, Rows.of(lengths)).tolist() == expected


def test_smoothing_keeps_the_spans_and_caps_their_scores(encoder):
    schedule = {"smoothing": 0.2, "emphasis": False}
    nlp = blank(encoder, {"schedule": schedule})
    examples = examples_of(nlp, NESTED)
    assert_learned(fit(nlp, examples, steps=150), examples)
    assert list(scored(nlp("Ada left Leeds .")).values()) == pytest.approx([0.8, 0.8], abs=0.08)


def test_masking_hides_its_share_of_pieces_in_training_only(encoder):
    nlp = blank(encoder, {"encoder": {"masking": 0.25}})
    nlp.initialize(lambda: examples_of(nlp, NESTED))
    network, batch = batch_of(nlp, ["the mayor left " * 100] * 4)
    plain = network.encoder.piece_vectors(batch)
    assert torch.equal(network.encoder.piece_vectors(batch), plain)
    masked = network.train().encoder.piece_vectors(batch)
    batch.piece_ids = batch.piece_ids * 0
    unknown = network.eval().encoder.piece_vectors(batch)
    is_hidden = (masked != plain).any(dim=1)
    assert float(is_hidden.float().mean()) == pytest.approx(0.25, abs=0.04)
    assert torch.equal(masked[is_hidden], unknown[is_hidden])
