import numpy
import pytest
from scipy.stats import binomtest, bootstrap

from spacy_shact.evaluation.intervals import difference_interval, f_interval, f_score, resample


def test_on_many_documents_a_difference_has_the_interval_of_scipys_bootstrap():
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
    assert difference_interval(counts, draws) == pytest.approx(expected, abs=6e-3)


@pytest.mark.parametrize("n_docs, n_spans", [(2, 200), (3, 2), (5, 50)])
def test_few_documents_seldom_show_a_difference_that_is_not_there(n_docs, n_spans):
    rng, n_shown = numpy.random.default_rng(0), 0
    for _ in range(300):
        sizes = rng.poisson(n_spans, (n_docs, 1)) + 1
        right = rng.binomial(sizes, rng.beta(12, 4, (n_docs, 2)))
        counts = numpy.stack([right, sizes - right, sizes - right], axis=-1).reshape(-1, 6)
        low, high = difference_interval(counts, resample([dict(enumerate(counts))], n_docs)[0])
        n_shown += not low <= 0 <= high
    assert n_shown < 0.08 * 300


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
