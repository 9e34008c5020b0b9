"""The chance that an id is right: a logistic regression over a mention's candidate ids.

    chance(id) = exp(score(id)) / (1 + sum of exp(score) over all candidates)

A score is a weighted sum of features, and the 1 stands for "none of them". So two ids that are
equally good each get less than half.
"""

from collections.abc import Mapping, Sequence

import numpy

Features = dict[str, float]
Weights = Mapping[str, float]

# What holds until the gold shows otherwise: about the weights that NCBI disease's training set
# gives, lowered for near matches. The gold also fits an offset for each label and kind of match.
PRIOR: dict[str, float] = {
    # A candidate is of one of four kinds.
    "gold name": 3.0,
    "listed name": 2.0,
    "near name": 0.5,
    "joined ids": -1.0,
    # Of a gold or a listed name.
    "log of its count": 1.0,
    "acronym": -1.2,
    "listed acronym in another case": -1.0,
    "list may not be of this label": -1.2,
    # Of a near name.
    "share of the mention left over": -5.0,
    "share of the name left over": -6.0,
    "no word left over": 0.5,
    "same words": 1.0,
    "index left over": -1.0,
    "coordination": -1.4,
    "short form has this id": 2.0,
    "concept named in the Doc": 1.0,
    # Of a listed or a near name.
    "concept in the gold": 0.7,
}
DOC_FEATURES = ("short form has this id", "concept named in the Doc")
_SPREAD = 0.75  # the standard deviation of each weight around its prior
_MOST_STEPS, _CONVERGED = 30, 1e-3


def best_id(candidates: Mapping[str, Features], weights: Weights) -> tuple[str, float]:
    """RETURNS the likeliest id and its chance, or an empty id."""
    scores = [
        sum(weights.get(name, 0.0) * value for name, value in features.items())
        for features in candidates.values()
    ]
    if not scores:
        return "", 0.0
    chance = numpy.exp(max(scores) - numpy.logaddexp.reduce([0.0, *scores]))
    return list(candidates)[scores.index(max(scores))], float(chance)


def fit_weights(
    examples: Sequence[tuple[Mapping[str, Features], str]], prior: Weights
) -> dict[str, float]:
    """RETURNS the likeliest weights under a normal prior, by Newton's method.

    examples: a mention's candidates, of which it has at least one, and its right id.
    """
    rows = [features for candidates, _ in examples for features in candidates.values()]
    if not rows:
        return dict(prior)
    names = sorted({name for row in rows for name in row})
    table = numpy.array([[row.get(name, 0.0) for name in names] for row in rows], float)
    is_right = numpy.array([kb_id == right for own, right in examples for kb_id in own])
    sizes = [len(candidates) for candidates, _ in examples]
    firsts = numpy.cumsum([0, *sizes[:-1]])  # each example's first row
    weights = centre = numpy.array([prior.get(name, 0.0) for name in names])
    for _ in range(_MOST_STEPS):
        odds = numpy.exp(table @ weights)
        chances = odds / (1 + numpy.add.reduceat(odds, firsts)).repeat(sizes)
        gradient = table.T @ (is_right - chances) - (weights - centre) / _SPREAD**2
        weighted = table * chances[:, None]
        means = numpy.add.reduceat(weighted, firsts)
        curvature = table.T @ weighted - means.T @ means + numpy.eye(len(names)) / _SPREAD**2
        step = numpy.linalg.solve(curvature, gradient)
        size = numpy.abs(step).max()
        weights = weights + step / max(size, 1)  # a full step can overshoot
        if size < _CONVERGED:
            break
    return {**prior, **dict(zip(names, weights.round(3).tolist(), strict=True))}
