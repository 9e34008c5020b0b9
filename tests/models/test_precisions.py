import sys

import pytest
import spacy
import torch

from spacy_shact.models.runtime.precision import convert

from ..encoders import save_encoder
from ..examples import NESTED, assert_learned, blank, examples_of, fit, scored
from .batches import batch_of

TEXT = "the mayor of Leeds met her father 's cook ."


def load(folder, precision):
    return spacy.load(folder, config={"components.shact_spans.precision": precision})


@pytest.mark.parametrize("precision", ["int8", "bf16"])
def test_the_same_spans_with_other_arithmetic(any_folder, precision, monkeypatch):
    monkeypatch.setattr(
        "spacy_shact.models.runtime.precision.cpu_has_bf16", lambda: True
    )  # emulated where need be
    exact, rough = (scored(load(any_folder, name)(TEXT)) for name in ("fp32", precision))
    assert rough == pytest.approx(exact, abs=0.03)
    assert rough != exact


@pytest.mark.parametrize("family", ["bert", "distilbert", "modernbert", "mpnet", "deberta-v2"])
def test_int8_states_are_near_fp32_and_the_same_to_the_bit_in_any_batch(tmp_path, family):
    nlp = blank(save_encoder(tmp_path, family), {"classifier": {"n_layers": 0}})
    nlp.initialize(lambda: examples_of(nlp, NESTED))
    network, batch = batch_of(nlp, ["Ada left .", TEXT, "x y z 1 2 3 ! ? " * 9])
    rough = convert(network, "int8").encoder
    with torch.inference_mode():
        alone, together = rough(batch_of(nlp, ["Ada left ."])[1], 1), rough(batch, 1)
        exact = network.encoder(batch, 1)
    assert torch.equal(alone.layers[-1], together.layers[-1][:5])
    assert not torch.equal(together.layers[-1], exact.layers[-1])
    torch.testing.assert_close(vars(together), vars(exact), atol=0.03, rtol=0)


def test_int8_on_several_threads_equals_one(saved):
    nlp, texts = load(saved(), "int8"), ["Ada left Leeds . " * i for i in range(20)]
    in_turn = [scored(doc) for doc in nlp.pipe(texts)]
    torch.set_num_threads(2)
    try:
        for doc, expected in zip(nlp.pipe(texts), in_turn, strict=True):
            assert scored(doc) == pytest.approx(expected, abs=1e-5)
    finally:
        torch.set_num_threads(1)


def test_without_its_instructions_bf16_is_fp32(saved, monkeypatch):
    monkeypatch.setattr("spacy_shact.models.runtime.precision.cpu_has_bf16", lambda: False)
    with pytest.warns(UserWarning, match="no bf16 instructions"):
        assert scored(load(saved(), "bf16")(TEXT)) == scored(load(saved(), "fp32")(TEXT))


def test_mixed_precision_trains_on_a_cpu_only_where_it_is_fast(encoder, monkeypatch):
    losses = {}
    for is_fast, is_mixed in [(False, False), (False, True), (True, True)]:
        monkeypatch.setattr(
            "spacy_shact.models.runtime.precision.cpu_has_bf16", lambda is_fast=is_fast: is_fast
        )
        nlp = blank(encoder, {"mixed_precision": is_mixed})
        examples = examples_of(nlp, NESTED[:1])
        losses[is_fast, is_mixed] = fit(nlp, examples, steps=2).update(examples)
    assert losses[False, False] == losses[False, True] != losses[True, True]
    assert_learned(fit(nlp, examples), examples)


def test_fp16_on_cpu_is_refused(saved):
    with pytest.raises(ValueError, match="'int8' on CPU"):
        load(saved(), "fp16")("Ada left.")


def test_int8_without_onnx_runtime_is_refused(saved, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ValueError, match="'int8' needs ONNX Runtime"):
        load(saved(), "int8")("Ada left.")
