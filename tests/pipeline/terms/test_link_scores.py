import numpy
import pytest

from spacy_shact.pipeline.terms.link_scores import best_id, fit_weights


def test_the_fit_finds_the_chances_that_made_the_data():
    chance, true, examples = numpy.random.default_rng(0), {"a": 2.0, "b": -1.0}, []
    for _ in range(3000):
        values = chance.normal(size=(chance.integers(1, 4), 2))
        odds = numpy.append(numpy.exp(values @ list(true.values())), 1)
        candidates = {str(n): dict(zip(true, row, strict=True)) for n, row in enumerate(values)}
        examples.append((candidates, str(chance.choice(len(odds), p=odds / odds.sum()))))
    assert fit_weights(examples, {"c": 5.0}) == pytest.approx({**true, "c": 5.0}, abs=0.15)


def test_candidates_share_their_chance_with_each_other_and_with_none():
    weights = {"a": numpy.log(3)}
    assert best_id({"x": {}, "y": {"a": 1}}, weights) == ("y", pytest.approx(3 / 5))
    assert best_id({}, weights) == ("", 0)
