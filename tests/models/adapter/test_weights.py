import os

import pytest
import spacy
import torch

from pretraining.extract import write_adapter
from pretraining.low_rank import train_in_low_rank
from spacy_shact.constants import DEFAULT_ENCODER
from spacy_shact.models.adapter import weights

from ...encoders import save_encoder
from ...examples import ARCHITECTURES, NESTED, blank, examples_of, fit


def network_of(nlp):
    return nlp.get_pipe("shact_spans").model.network


def started(nlp):
    nlp.initialize(lambda: examples_of(nlp, NESTED[1:2]))
    return network_of(nlp).state_dict()


def is_same(first, second, prefix=""):
    names = [name for name in first if name.startswith(prefix)]
    return bool(names) and all(torch.equal(first[name], second[name]) for name in names)


@pytest.fixture
def adapt(encoder, tmp_path, monkeypatch):
    """Pretrain an adapter, and put it in the shipped ones' place. RETURNS the trained pipeline."""

    def adapt():
        started(nlp := blank(encoder, {"adapter": False}))
        fingerprint = weights.encoder_fingerprint(network := network_of(nlp))
        train_in_low_rank(network.encoder.model, 4, torch.float32)
        fit(nlp, examples_of(nlp, NESTED[1:2]), steps=3, optimizer=nlp.create_optimizer())
        monkeypatch.setattr(weights, "FOLDER", tmp_path)
        write_adapter(network, tmp_path / "a.safetensors", encoder="tiny", fingerprint=fingerprint)
        return nlp

    return adapt


def test_a_new_model_gets_all_weights_but_the_labels(adapt, encoder):
    name, base = "encoder.model.encoder.layer.0.output.dense", started(blank(encoder))
    trained = network_of(adapt())
    new, layer = started(blank(encoder)), trained.get_submodule(name)
    change, learned = new[f"{name}.weight"] - base[f"{name}.weight"], layer.left.T @ layer.right
    assert learned.any() and torch.dist(change, learned * layer.scale) < change.norm() / 50
    for name, weight in trained.state_dict().items():
        if name.endswith("labels.weight"):
            assert weight.any() and not new[name].any()
        elif not name.startswith("encoder.model.") and not name.endswith("labels.bias"):
            assert torch.allclose(new[name], weight, atol=weight.abs().max() / 200)


def test_a_pipeline_credits_the_corpora_once(adapt, encoder):
    assert "sources" not in adapt().meta
    started(nlp := blank(encoder))
    started(nlp)
    assert [x["name"] for x in nlp.meta["sources"]] == [
        "MultiCoNER 2",
        "GUM",
        "MedMentions",
        "Snips",
    ]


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
    (tmp_path / "a.safetensors").write_bytes(b"not read again")
    assert is_same(expected, network_of(spacy.load(tmp_path / "saved")).state_dict())


@pytest.mark.parametrize("name", ["small", "base"])
def test_the_shipped_adapters_are_small(name):
    assert (weights.FOLDER / f"{name}.safetensors").stat().st_size < 5_000_000


@pytest.mark.skipif("SHACT_DOWNLOADS" not in os.environ, reason="needs the default encoder")
def test_the_shipped_adapter_fits_the_default_model():
    adapted, plain = (started(blank(DEFAULT_ENCODER, {"adapter": on})) for on in (True, False))
    for prefix in ("encoder.model.", "encoder.cases.", "projection.", "classifier."):
        assert not is_same(adapted, plain, prefix)
