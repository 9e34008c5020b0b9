"""How much a difference in F owes to the choice of documents: the paired bootstrap.

The documents are drawn again with replacement, and both pipelines are scored on each draw.
Spans are not drawn one by one, because the errors within a document go together.
"""

import numpy

N_DRAWS = 2000
_MAX_CELLS = 4_000_000  # of one block of draws


def f_scores(counts: numpy.ndarray) -> numpy.ndarray:
    """counts (..., 5): gold, then right and found of the first, and of the second.

    RETURNS (..., 2): the F of each pipeline.
    """
    return 2 * counts[..., 1::2] / numpy.maximum(counts[..., :1] + counts[..., 2::2], 1)


def intervals(groups: list[dict[int, list[int]]], n_docs: int) -> list[tuple[float, float]]:
    """groups: for each, the counts of `f_scores` by document, where they are not all zero.

    RETURNS for each group the 95% interval of the first F less the second.
    """
    rng = numpy.random.default_rng(0)
    tables = [(list(g), numpy.array(list(g.values()), float).reshape(-1, 5)) for g in groups]
    differences = numpy.zeros((len(groups), N_DRAWS))
    step = max(1, _MAX_CELLS // n_docs)
    for first in range(0, N_DRAWS, step):
        size = min(step, N_DRAWS - first)
        times_drawn = rng.multinomial(n_docs, numpy.full(n_docs, 1 / n_docs), size)  # (size, docs)
        for row, (docs, counts) in zip(differences, tables, strict=True):
            row[first : first + size] = f_scores(times_drawn[:, docs] @ counts) @ (1, -1)
    low, high = numpy.quantile(differences, [0.025, 0.975], axis=1).tolist()
    return list(zip(low, high, strict=True))
