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


def _effective_docs(sizes: numpy.ndarray) -> float:
    """RETURNS how many documents of equal size these are worth, and at least two."""
    return max(sizes.sum() ** 2 / max((sizes**2.0).sum(), 1), 2)


def _t_quantile(sizes: numpy.ndarray) -> float:
    return _T_SERIES(1 / (_effective_docs(sizes) - 1))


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
        slack = max(slack, _t_quantile(sizes) ** 2 * variance / (share * (1 - share)))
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


def difference_interval(counts: numpy.ndarray, draws: numpy.ndarray) -> list[float]:
    """counts (n_docs, 6), draws (N_DRAWS, 2): of two pipelines. RETURNS the first's F less the
    second's, from low to high.

    The middle 95% of the draws would be too narrow on few documents, so their spread is widened
    by Student's t. It is also no less than a sign test allows for so few differing spans.
    """
    totals, sizes = counts.sum(axis=0).reshape(2, 3), counts.sum(axis=1)
    difference, n_docs = f_score(totals) @ (1, -1), _effective_docs(sizes)
    by_docs = _t_quantile(sizes) * (draws @ (1, -1)).std() * (n_docs / (n_docs - 1)) ** 0.5
    n_differing = numpy.abs(counts[:, :2] - counts[:, 3:5]).sum()
    by_spans = _T_SERIES(0) * abs(difference) / max(n_differing, 1) ** 0.5
    return (difference + max(by_docs, by_spans) * numpy.array([-1, 1])).clip(-1, 1).tolist()
