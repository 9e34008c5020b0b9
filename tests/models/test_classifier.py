"""The default classifier's parts, each beside a slow twin."""

from itertools import combinations

import torch
from hypothesis import given
from hypothesis import strategies as st

from spacy_shact.models.base.batch import Batch
from spacy_shact.models.base.ragged import Ragged
from spacy_shact.models.shact.classifiers import packed_markers
from spacy_shact.models.shact.emphasis import Emphasis

SPANS = [*combinations(range(5), 2), *combinations(range(4, 8), 2)]
BATCH = Batch(None, None, None, Ragged(torch.tensor([4, 3])), None, None, ["word"] * 7)
some_spans = st.sets(st.sampled_from(SPANS), min_size=1).map(sorted)


def is_inside(span, other):
    return span != other and other[0] <= span[0] and span[1] <= other[1]


@given(some_spans)
def test_relatives_are_the_likeliest_of_each_kind(spans):
    scores = torch.randperm(len(spans)) + 1.0
    found = packed_markers.relatives(BATCH, torch.tensor(spans), torch.ones(len(spans), 1), scores)
    for span, row in zip(spans, found.tolist(), strict=True):
        kinds = [
            [is_inside(span, other) and other[0] == span[0] for other in spans],
            [is_inside(span, other) and other[0] < span[0] for other in spans],
            [is_inside(other, span) for other in spans],
        ]
        assert row == [max(scores[kind].tolist(), default=0) for kind in kinds]


def test_rare_labels_weigh_more():
    truth = torch.tensor([[1.0, 0]] * 15 + [[0, 1]])
    common, rare = Emphasis().weights(truth)
    assert rare > 1.4 * common


def test_only_undecided_candidates_go_through_the_markers(nlp, monkeypatch):
    sent, run_markers = [], packed_markers.run_markers
    monkeypatch.setattr(
        packed_markers, "run_markers", lambda *a: sent.append(len(a[3])) or run_markers(*a)
    )
    classifier = nlp.get_pipe("shact_spans").model.network.classifier
    nlp("Ada left Leeds .")
    assert not sent
    classifier.margin = 0.5
    assert [len(nlp("Ada left Leeds .").spans["shact_candidates"].attrs["scored"])] == sent
