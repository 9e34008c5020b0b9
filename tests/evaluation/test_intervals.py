import numpy
import pytest
from scipy.stats import binomtest, bootstrap

from spacy_shact.evaluation.intervals import f_interval, f_score, middle_95, resample


def test_a_difference_has_the_interval_of_scipys_paired_bootstrap():
    rng = numpy.random.default_rng(1)
    gold = rng.integers(1, 30, 60)
    ease = rng.uniform(0.3, 0.9, 60)  # shared by both, so that pairing matters
    a, b = rng.binomial(gold, ease + 0.05), rng.binomial(gold, ease)
    counts = numpy.stack([a, 0 * a + 2, gold - a, b, rng.integers(0, 5, 60), gold - b], axis=1)

    def f(right, false, missed):
        p, r = right.sum() / (right + false).sum(), right.sum() / (right + missed).sum()
        return 2 * p * r / (p + r)

    expected = bootstrap(
        tuple(counts.T),
        lambda *columns: f(*columns[:3]) - f(*columns[3:]),
        paired=True,
        method="percentile",
        n_resamples=4000,
        rng=rng,
    ).confidence_interval
    (draws,) = resample([dict(enumerate(counts))], 60)
    assert middle_95(draws @ (1, -1)) == pytest.approx(expected, abs=4e-3)


@pytest.mark.parametrize("counts", [[[16, 0, 0]], [[1, 0, 0]] * 16, [[14, 2, 2]], [[0, 3, 3]]])
def test_with_no_spread_to_see_the_interval_is_wilsons(counts):
    right, *errors = numpy.sum(counts, axis=0)
    shares = binomtest(right, right + sum(errors)).proportion_ci(method="wilson")
    expected = [2 * share / (1 + share) for share in shares]
    assert f_interval(numpy.array(counts)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("n_docs, n_spans", [(8, 2), (4, 100), (10, 30), (100, 5)])
def test_the_interval_holds_the_true_f_where_documents_differ(n_docs, n_spans):
    rng = numpy.random.default_rng(0)

    def sample(n):
        sizes = rng.geometric(1 / n_spans, n)
        right = rng.binomial(sizes, rng.beta(6, 2, n))
        return numpy.stack([right, rng.binomial(sizes - right, 0.7), sizes - right], axis=1)

    truth = f_score(sample(100_000).sum(axis=0))
    bounds = [f_interval(sample(n_docs)) for _ in range(600)]
    assert 0.92 < numpy.mean([low <= truth <= high for low, high in bounds]) < 0.99
