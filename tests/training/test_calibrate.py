from copy import deepcopy

import pytest
import spacy

from spacy_shact.pipeline.calibration import fit_calibration
from spacy_shact.training import calibrate
from spacy_shact.training.calibrate import calibrate_pipe

from ..examples import NESTED, examples_of, found


def calibrated(nlp, texts):
    pipe = nlp.get_pipe("shact_spans")
    calibrate_pipe(nlp, pipe, examples_of(nlp, texts))
    return pipe.cfg["calibration"], pipe.cfg["threshold"]


def test_a_dev_set_that_rejects_the_results_removes_them_also_after_saving(nlp, tmp_path):
    assert found(nlp("Ada left Leeds ."))
    calibrated(nlp, ["Ada [left]PER Leeds ."] * 200)
    nlp.to_disk(tmp_path)
    assert not found(spacy.load(tmp_path)("Ada left Leeds ."))


def test_settings_and_earlier_fits_do_not_shape_the_fit(nlp, saved):
    settings = {"temperature": 3, "threshold": 0.001, "set_candidates": False}
    other = spacy.load(saved(), config={"components": {"shact_spans": settings}})
    calibrated(other, ["Ada [left]PER Leeds ."] * 5)
    assert calibrated(other, NESTED) == calibrated(nlp, NESTED)
    pipe = other.get_pipe("shact_spans")
    assert pipe.temperature == 3 and set(pipe.thresholds.values()) == {0.001}


def test_an_empty_dev_set_gives_the_usual_curve(nlp):
    assert calibrated(nlp, []) == fit_calibration([], 0, is_flat=False)


def test_the_dev_examples_stay_as_they_were(nlp):
    nlp.add_pipe("sentencizer", first=True)
    examples = examples_of(nlp, NESTED)
    before = [example.predicted.to_bytes() for example in examples]
    calibrate_pipe(nlp, nlp.get_pipe("shact_spans"), examples)
    assert [example.predicted.to_bytes() for example in examples] == before


def test_a_large_dev_set_is_sampled_evenly(nlp, monkeypatch):
    right, wrong = "[Ada]PER left [Leeds]LOC .", "[Ada]LOC left [Leeds]PER ."
    expected = calibrated(nlp, [right] * 2 + [wrong] * 2)
    monkeypatch.setattr(calibrate, "_ENOUGH_MENTIONS", 8)
    assert calibrated(nlp, [right] * 10 + [wrong] * 10) == expected


def test_fine_tuning_for_a_new_label_keeps_the_operating_point_of_the_old_ones(nlp):
    before, texts = calibrated(nlp, NESTED), ["Ada [left]VERB Leeds ."]
    nlp.get_pipe("shact_spans").adapt(examples_of(nlp, texts))
    nlp.update(examples_of(nlp, texts), sgd=nlp.resume_training())
    assert calibrated(nlp, texts * 50) == before


def test_the_fit_runs_the_network_once_and_a_failed_one_leaves_the_pipe_as_it_was(nlp, monkeypatch):
    pipe, calls = nlp.get_pipe("shact_spans"), []
    find, before = type(pipe).find_candidates, deepcopy(pipe.cfg)
    monkeypatch.setattr(type(pipe), "find_candidates", lambda *x: calls.append(x) or find(*x))
    monkeypatch.setattr(calibrate, "fit_calibration", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        calibrated(nlp, NESTED)
    assert len(calls) == 1 and pipe.cfg == before
