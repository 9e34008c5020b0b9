import numpy
import pytest
import spacy
from scipy.special import expit, logit

from spacy_shact.pipeline.calibration import bend, best_temperature, calibration, fit_curve, temper

from ..examples import scored


def test_the_error_weighs_each_bin_by_its_size_and_leaves_out_low_scores():
    outcomes = [(0.05, True), (0.25, True), (0.25, False), (1.0, True), (1.0, True)]
    assert calibration(outcomes)["error"] == pytest.approx(0.125)


@pytest.mark.parametrize("temperature", [0.1, 0.6, 10])
def test_the_ends_and_the_middle_stay(temperature):
    assert temper(numpy.float32([0, 0.5, 1]), temperature).tolist() == [0, 0.5, 1]


@pytest.mark.parametrize(("cure", "current"), [(0.6, 1), (1.5, 1), (1, 0.7), (0.6, 2)])
def test_the_best_temperature_undoes_a_known_distortion(cure, current):
    random = numpy.random.default_rng(0)
    logits = random.normal(0, 2, 50_000)
    outcomes = list(zip(expit(logits * cure), random.random(50_000) < expit(logits), strict=True))
    assert best_temperature(outcomes, current) == pytest.approx(cure * current, rel=0.09)


def test_without_scores_the_temperature_stays():
    assert best_temperature([], 0.8) == 0.8


def test_a_temperature_changes_the_scores_and_not_the_spans(any_folder, tmp_path):
    before = scored(spacy.load(any_folder)("Ada left Leeds ."))
    spacy.load(any_folder, config={"components.shact_spans.temperature": 4}).to_disk(tmp_path)
    expected = {span: expit(logit(score) / 4) for span, score in before.items()}
    assert before and scored(spacy.load(tmp_path)("Ada left Leeds .")) == pytest.approx(expected)


def test_a_curve_mends_timid_scores_and_changes_no_decision():
    chance = numpy.random.default_rng(0)
    truth = chance.uniform(0.001, 0.999, 20_000)
    scores, is_right = temper(truth, 2.0), chance.uniform(size=len(truth)) < truth
    bent = bend(scores, fit_curve(list(zip(scores, is_right, strict=True))))
    assert abs(bent - truth).mean() < 0.02 < 0.08 < abs(scores - truth).mean()
    assert ((bent >= 0.5) == (scores >= 0.5)).all()
    assert fit_curve([]) == [[1, 1], [1, 1]]
