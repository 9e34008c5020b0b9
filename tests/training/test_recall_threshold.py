import numpy
import pytest

from spacy_shact.batching.arrays import Candidates
from spacy_shact.training.calibrate import choose_recall_threshold


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({0.9: 400, 0.06: 40, 0.025: 100}, 0.03),
        ({0.9: 400, 0.06: 40}, 0.01),
        ({0.9: 400, 0.2: 400}, 0.1),  # never above the default
        ({0.9: 40, 0.06: 4}, 0.1),  # too few to tell
    ],
)
def test_it_is_the_lowest_that_masks_few_more_words(counts, expected):
    scores = numpy.repeat(list(counts), list(counts.values()))[:, None]
    spans = numpy.arange(len(scores))[:, None] + [0, 1]
    found = Candidates(spans, scores, numpy.zeros(len(spans), bool), None)
    assert choose_recall_threshold([found], ["PER"], [[1, 1], [1, 1]], 0.5) == expected
