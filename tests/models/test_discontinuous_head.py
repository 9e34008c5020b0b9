import numpy
import torch

from spacy_shact.batching.arrays import BatchArrays
from spacy_shact.constants import MAX_FRAGMENTS, REACH
from spacy_shact.models.base.batch import Batch
from spacy_shact.models.heads.discontinuous import DiscontinuousHead


def eager_finder():
    """One that would follow nearly every path."""
    torch.manual_seed(0)
    finder = DiscontinuousHead(8).eval()
    finder.labels.resize(2, 2)
    torch.nn.init.normal_(finder.labels.weight, std=0.1)
    torch.nn.init.zeros_(finder.opening[-1].bias)
    for step in finder.steps:
        torch.nn.init.constant_(step.verdict.bias, 2.0)
    return finder


@torch.no_grad()
def walk(finder, states, lengths):
    words, lengths = numpy.arange(len(states)), numpy.array(lengths)
    arrays = BatchArrays(words, words, lengths, lengths, words, words, [])
    batch = Batch.from_arrays(arrays, states.device)
    paths = finder.predict(states, batch)
    return {tuple(c[c >= 0].tolist()): s for c, s in zip(paths.cuts, paths.scores, strict=True)}


def test_the_paths_are_linear_in_the_length_and_well_formed():
    paths = walk(eager_finder(), torch.randn(200, 8), [200])
    assert 4 * 200 < len(paths) <= 2 * MAX_FRAGMENTS * 200
    for cuts, scores in paths.items():
        steps = numpy.diff(cuts)
        assert (steps >= 1).all() and (steps <= REACH).all() and cuts[-1] <= 200
        assert scores.any() == (len(cuts) % 2 == 0 and len(cuts) > 2)


def test_a_batch_equals_its_segments_alone():
    finder, lengths = eager_finder(), [7, 1, 2, 12]
    states = torch.randn(sum(lengths), 8)
    alone, first = {}, 0
    for part in states.split(lengths):
        for cuts, scores in walk(finder, part, [len(part)]).items():
            alone[tuple(cut + first for cut in cuts)] = scores
        first += len(part)
    together = walk(finder, states, lengths)
    assert together.keys() == alone.keys()
    assert all(numpy.allclose(together[cuts], alone[cuts], atol=1e-5) for cuts in alone)
