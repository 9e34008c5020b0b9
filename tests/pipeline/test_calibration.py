import numpy
import pytest
import spacy
from scipy.special import expit, logit

from spacy_shact.pipeline.calibration import bend, calibration, fit_calibration, temper

from ..examples import scored


def simulate(n, scale, shift, seed=0):
    """RETURNS true probabilities, a model's distorted scores, and outcomes drawn from the first."""
    chance = numpy.random.default_rng(seed)
    truth = chance.uniform(0.001, 0.999, n)
    return truth, expit((logit(truth) - shift) / scale), chance.uniform(size=n) < truth


def fit(scores, is_right, n_unseen=0, is_flat=True):
    outcomes = list(zip(scores, is_right, strict=True))
    return fit_calibration(outcomes, int(is_right.sum()) + n_unseen, is_flat)


def f_score(accepted, is_right, n_unseen):
    return 200 * is_right[accepted].sum() / (accepted.sum() + is_right.sum() + n_unseen)


def test_the_error_weighs_each_bin_by_its_size_and_leaves_out_low_scores():
    outcomes = [(0.05, True), (0.25, True), (0.25, False), (1.0, True), (1.0, True)]
    assert calibration(outcomes)["error"] == pytest.approx(0.125)


@pytest.mark.parametrize("temperature", [0.1, 0.6, 10])
def test_a_temperature_keeps_the_ends_and_the_middle(temperature):
    assert temper(numpy.float32([0, 0.5, 1]), temperature).tolist() == [0, 0.5, 1]


def test_a_curve_of_format_2_and_a_temperature_give_what_they_gave_in_a_row():
    bent = bend(expit(numpy.array([-4.0, 0, 9])), [[2, 0.5], [0.5, 0.5]], temperature=2)
    assert logit(bent) == pytest.approx([-2, 0, 0.75])


def test_a_temperature_changes_the_scores_and_not_the_spans(any_folder, tmp_path):
    before = scored(spacy.load(any_folder)("Ada left Leeds ."))
    spacy.load(any_folder, config={"components.shact_spans.temperature": 4}).to_disk(tmp_path)
    expected = {span: expit(logit(score) / 4) for span, score in before.items()}
    assert before and scored(spacy.load(tmp_path)("Ada left Leeds .")) == pytest.approx(expected)


@pytest.mark.parametrize(("scale", "shift"), [(2, 0), (0.5, 0), (1, 1.2), (0.7, -1)])
@pytest.mark.parametrize("n_unseen", [0, 3000])
def test_a_large_dev_set_gives_true_probabilities_and_the_best_threshold(scale, shift, n_unseen):
    truth, scores, is_right = simulate(6000, scale, shift)
    curve, threshold = fit(scores, is_right, n_unseen)
    bent = bend(scores, curve)
    assert abs(bent - truth).mean() < 0.02 < 0.08 < abs(scores - truth).mean()
    assert (numpy.diff(bent[scores.argsort()]) >= 0).all()
    best = max(f_score(truth >= t, is_right, n_unseen) for t in numpy.arange(0.05, 1, 0.05))
    assert f_score(bent >= threshold, is_right, n_unseen) > best - 0.3


def test_a_small_dev_set_does_better_than_trying_thresholds_on_it():
    _, scores, is_right = simulate(20_000, 0.8, 0.3)
    ours, tried = [], []
    for rows in numpy.arange(3000).reshape(-1, 100):
        curve, threshold = fit(scores[rows], is_right[rows])
        ours.append(f_score(bend(scores, curve) >= threshold, is_right, 0))
        chosen = max(scores[rows], key=lambda t: f_score(scores[rows] >= t, is_right[rows], 0))
        tried.append(f_score(scores >= chosen, is_right, 0))
    assert numpy.mean(ours) > numpy.mean(tried) + 0.3 and min(ours) > min(tried)


def test_without_a_dev_set_a_flat_model_accepts_lower_scores_than_a_nested_one():
    scores = numpy.linspace(0, 1, 101)
    fits = (fit_calibration([], 0, is_flat) for is_flat in (True, False))
    flat, nested = (scores[bend(scores, curve) >= threshold].min() for curve, threshold in fits)
    assert 0.2 < flat < nested < 0.5


def test_a_model_that_has_learned_nothing_accepts_none_of_its_guesses():
    scores = numpy.full(2000, 0.02)
    curve, threshold = fit(scores, numpy.arange(2000) < 40, 100)
    assert not (bend(scores, curve) >= threshold).any()
