import os

import pytest
import spacy
import torch

from pretraining.extract import write_adapter
from spacy_shact.constants import DEFAULT_ENCODER
from spacy_shact.models.adapter import weights

from ...encoders import save_encoder
from ...examples import ARCHITECTURES, NESTED, blank, examples_of


def network_of(nlp):
    return nlp.get_pipe("shact_spans").model.network


def started(nlp):
    nlp.initialize(lambda: examples_of(nlp, NESTED[1:2]))
    return network_of(nlp).state_dict()


def is_same(first, second, prefix=""):
    names = [name for name in first if name.startswith(prefix)]
    return bool(names) and all(torch.equal(first[name], second[name]) for name in names)


@pytest.fixture
def adapt(nlp, encoder, tmp_path, monkeypatch):
    """Put an adapter of the trained `nlp` in the shipped one's place."""

    def adapt(rank=32):
        started(untrained := blank(encoder, {"adapter": False}))
        monkeypatch.setattr(weights, "PATH", tmp_path / "adapter")
        write_adapter(network_of(nlp), network_of(untrained), weights.PATH, rank=rank)

    return adapt


def test_a_new_model_gets_all_weights_but_the_labels(adapt, nlp, encoder):
    adapt()
    new, trained = started(blank(encoder)), network_of(nlp).state_dict()
    for name in new:
        if name.endswith("labels.weight"):
            assert new[name].shape[0] == 2 and not new[name].any()
        elif not name.endswith("labels.bias"):
            assert torch.allclose(new[name], trained[name], atol=trained[name].abs().max() / 200)


def test_a_matrix_changes_by_the_best_approximation_of_that_rank(adapt, nlp, encoder):
    name, base = "encoder.model.encoder.layer.0.output.dense.weight", started(blank(encoder))
    adapt(rank=4)
    whole = network_of(nlp).state_dict()[name] - base[name]
    lost = whole - (started(blank(encoder))[name] - base[name])
    assert torch.isclose(lost.norm(), torch.linalg.svdvals(whole)[4:].norm(), rtol=0.01)


@pytest.mark.parametrize(
    "model",
    [{"adapter": False}, {"@architectures": "spacy-shact.Shact.v1"}, ARCHITECTURES["hitrans"]],
)
def test_these_models_start_without_it(adapt, encoder, model):
    before = started(blank(encoder, model))
    adapt()
    assert is_same(before, started(blank(encoder, model)))


def test_another_language_starts_without_it(adapt, encoder):
    before = started(blank(encoder))
    adapt()
    german = spacy.blank("de")
    german.add_pipe("shact_spans", config={"model": {"encoder": {"name": encoder}}})
    assert is_same(before, started(german), "encoder.")


def test_other_weights_of_the_same_shape_start_without_it(adapt, tmp_path):
    other = save_encoder(tmp_path / "other", initializer_range=0.03)
    before = started(blank(other))
    adapt()
    assert is_same(before, started(blank(other)))


def test_a_head_of_another_size_starts_afresh_beside_the_rest(adapt, encoder):
    model = {"classifier": {"@misc": "spacy-shact.PackedMarkers.v2", "width": 16}}
    before = started(blank(encoder, model))
    adapt()
    after, default = started(blank(encoder, model)), started(blank(encoder))
    assert is_same(after, before, "classifier.") and not is_same(after, before, "encoder.")
    assert is_same(after, default, "encoder.") and is_same(after, default, "projection.")


def test_a_saved_pipeline_holds_its_whole_weights(adapt, encoder, tmp_path):
    adapt()
    expected = started(nlp := blank(encoder))
    nlp.to_disk(tmp_path / "saved")
    weights.PATH.write_bytes(b"not read again")
    assert is_same(expected, network_of(spacy.load(tmp_path / "saved")).state_dict())


def test_the_shipped_adapter_is_small():
    assert weights.PATH.stat().st_size < 5_000_000


@pytest.mark.skipif("SHACT_DOWNLOADS" not in os.environ, reason="needs the default encoder")
def test_the_shipped_adapter_fits_the_default_model():
    adapted, plain = (started(blank(DEFAULT_ENCODER, {"adapter": on})) for on in (True, False))
    for prefix in ("encoder.model.", "encoder.cases.", "projection.", "classifier."):
        assert not is_same(adapted, plain, prefix)
