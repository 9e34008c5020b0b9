"""The default classifier's parts, each beside a slow twin."""

from itertools import combinations

import numpy
from hypothesis import given
from hypothesis import strategies as st

from spacy_shact.batching.layout import Rows
from spacy_shact.batching.routing import find_relatives
from spacy_shact.models.shact.classifiers import packed_markers
from spacy_shact.models.shact.schedule import ClassWeights

SPANS = [*combinations(range(5), 2), *combinations(range(4, 8), 2)]
some_spans = st.sets(st.sampled_from(SPANS), min_size=1).map(sorted)


def is_inside(span, other):
    return span != other and other[0] <= span[0] and span[1] <= other[1]


@given(some_spans)
def test_relatives_are_the_likeliest_of_each_kind(spans):
    scores = numpy.random.default_rng(0).permutation(len(spans)) + 1.0
    others, found = find_relatives(Rows.of([4, 3]), numpy.array(spans), scores)
    assert (scores[others] == found)[found > 0].all()
    for span, row in zip(spans, found.tolist(), strict=True):
        kinds = [
            [is_inside(span, other) and other[0] == span[0] for other in spans],
            [is_inside(span, other) and other[0] < span[0] for other in spans],
            [is_inside(other, span) for other in spans],
        ]
        assert row == [max(scores[kind].tolist(), default=0) for kind in kinds]


def test_rare_labels_weigh_more():
    truth = numpy.array([[1.0, 0]] * 15 + [[0, 1]])
    common, rare = ClassWeights().update(truth)
    assert rare > 1.4 * common


def test_only_undecided_candidates_go_through_the_markers(nlp, monkeypatch):
    sent, run_markers = [], packed_markers.run_markers
    monkeypatch.setattr(
        packed_markers, "run_markers", lambda *a: sent.append(len(a[2].rows)) or run_markers(*a)
    )
    classifier = nlp.get_pipe("shact_spans").model.network.classifier
    nlp("Ada left Leeds .")
    assert not sent
    classifier.margin = 0.5
    assert [len(nlp("Ada left Leeds .").spans["shact_candidates"].attrs["scored"])] == sent
