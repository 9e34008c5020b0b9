"""How much an F score owes to the choice of documents: 95% intervals.

Documents are the unit, and spans are not, because the errors within a document go together.
Counts are (..., 3): right, false and missed.
"""

from collections.abc import Mapping

import numpy

N_DRAWS = 2000
_MAX_CELLS = 4_000_000  # of one block of draws
# The 97.5% quantile of Student's t, as a series in 1 / degrees of freedom (Cornish and Fisher).
_T_SERIES = numpy.polynomial.Polynomial([1.96, 2.372, 2.823, 2.556, 1.59])


def f_score(counts: numpy.ndarray) -> numpy.ndarray:
    return 2 * counts[..., 0] / numpy.maximum(counts[..., 0] + counts.sum(-1), 1)


def f_interval(counts: numpy.ndarray) -> list[float]:
    """counts (n_docs, 3). RETURNS the interval of their F.

    F is 2J / (1 + J), where J is the share of right among right, false and missed. J gets
    Wilson's interval, with the number of spans cut to what the spread between documents shows
    them to be worth, as in cluster sampling. A bootstrap would be too narrow where it matters
    most: from ten right spans and no error, it says 100 to 100.
    """
    right, sizes = counts[:, 0], counts.sum(axis=1)
    if not (n_spans := sizes.sum()):
        return [0.0, 1.0]
    share, z = right.sum() / n_spans, _T_SERIES(0)
    slack = z**2 / n_spans
    if len(counts) > 1 and 0 < share < 1:
        # A large document pulls the mean towards itself, and so hides part of its own distance.
        residuals = (right - share * sizes) / numpy.sqrt(1 - sizes / n_spans)
        variance = (residuals**2).sum() / n_spans**2
        n_docs = max(n_spans**2 / (sizes**2.0).sum(), 2)  # as many of equal size are worth
        slack = max(slack, _T_SERIES(1 / (n_docs - 1)) ** 2 * variance / (share * (1 - share)))
    reach = numpy.sqrt(slack * share * (1 - share) + slack**2 / 4)
    bounds = ((share + slack / 2 + numpy.array([-reach, reach])) / (1 + slack)).clip(0, 1)
    return (2 * bounds / (1 + bounds)).tolist()


def resample(rows: list[Mapping[int, numpy.ndarray]], n_docs: int) -> numpy.ndarray:
    """The paired bootstrap: draw the documents with replacement, and score all on each draw.

    rows: for each, by document, the counts of several pipelines side by side.
    RETURNS (n_rows, N_DRAWS, n_pipelines): F scores.
    """
    rng, blocks = numpy.random.default_rng(0), []
    tables = [(list(row), numpy.array(list(row.values()), float)) for row in rows]
    step = max(1, _MAX_CELLS // n_docs)
    for first in range(0, N_DRAWS, step):
        size = min(step, N_DRAWS - first)
        times_drawn = rng.multinomial(n_docs, numpy.full(n_docs, 1 / n_docs), size)  # (size, docs)
        totals = [times_drawn[:, docs] @ counts for docs, counts in tables]
        blocks.append(f_score(numpy.reshape(totals, (len(rows), size, -1, 3))))
    return numpy.concatenate(blocks, axis=1)


def middle_95(draws: numpy.ndarray) -> list[float]:
    return numpy.quantile(draws, [0.025, 0.975]).tolist()
