import pytest
import spacy
import torch
from spacy.util import load_config_from_str, load_model_from_config
from transformers import PreTrainedModel

from spacy_shact.pipeline.load import load_any_pipeline

from ..examples import NESTED, examples_of, fit, scored

TEXT = "Ada left Leeds ."


@pytest.fixture
def shared(shact, encoder):
    config = load_config_from_str(shact("init", "shared", "--encoder", encoder))
    config["components"]["shact_spans"]["threshold"] = 0.0
    nlp = load_model_from_config(config, auto_fill=True)
    nlp.initialize(lambda: examples_of(nlp, NESTED))
    return nlp


@pytest.mark.parametrize("is_loaded", [False, True])
def test_the_transformer_gets_the_gradient_of_every_layer(shared, tmp_path, is_loaded):
    shared.to_disk(tmp_path)
    nlp = spacy.load(tmp_path) if is_loaded else shared
    with torch.no_grad():  # the tree reads only the embeddings, and the classifier nothing yet
        nlp.get_pipe("shact_spans").model.network.projection.mix[1:] = 0
    nlp.update(examples_of(nlp, NESTED), sgd=False)
    transformer = nlp.get_pipe("transformer").model.transformer
    assert not transformer.encoder.layer[-1].output.dense.weight.grad.any()
    assert transformer.embeddings.LayerNorm.weight.grad.any()


@pytest.mark.parametrize("path", ["model.tok2vec", "model.encoder"])
def test_replace_listeners_gives_a_component_that_stands_alone(shared, tmp_path, path):
    before = scored(fit(shared, examples_of(shared, NESTED), steps=3)(TEXT))
    shared.replace_listeners("transformer", "shact_spans", [path])
    shared.remove_pipe("transformer")
    shared.to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    assert before and scored(nlp(TEXT)) == pytest.approx(before, abs=1e-5)
    transformer = nlp.get_pipe("shact_spans").model.layers[0].layers[0].transformer
    weight = transformer.embeddings.LayerNorm.weight.detach().clone()
    nlp.update(examples_of(nlp, NESTED), sgd=nlp.resume_training())
    assert not torch.equal(transformer.embeddings.LayerNorm.weight, weight)


@pytest.mark.parametrize("kind", ["nlp", "shared"])
def test_a_copy_predicts_the_same_and_has_weights_of_its_own(request, kind):
    nlp = request.getfixturevalue(kind)
    model = nlp.get_pipe("shact_spans").model
    copy = model.copy()

    def scores(model):
        return model.predict([nlp.make_doc(TEXT)])[0].distances.tolist()

    before = scores(model)
    fit(nlp, examples_of(nlp, NESTED), steps=3, optimizer=nlp.resume_training())
    assert scores(copy) == before != scores(model)


def test_a_gradient_that_the_transformer_cannot_take_is_refused(shared):
    transformer, pipe = shared.get_pipe("transformer"), shared.get_pipe("shact_spans")
    examples = examples_of(shared, NESTED)
    transformer.update(examples)
    transformer.model.begin_update([shared.make_doc("Ada")])
    with pytest.raises(ValueError, match="cannot get their gradient"):
        pipe.update(examples)


def test_a_command_never_asks_to_run_a_saved_transformers_code(shared, tmp_path, capsys):
    config = shared.get_pipe("transformer").model.transformer.config
    settings = config.to_dict() | {"model_type": "mine", "auto_map": {"AutoConfig": "mine.Config"}}
    config.to_dict = lambda: settings
    shared.to_disk(tmp_path)
    with pytest.raises(ValueError, match="custom code"):
        load_any_pipeline(tmp_path, gpu_id=-1)
    assert "y/N" not in capsys.readouterr().out


def test_the_transformer_never_switches_to_training_with_kernels_from_the_hub(request, monkeypatch):
    seen, train = [], PreTrainedModel.train

    def watched(model, mode=True):
        seen.append(mode and getattr(model, "use_kernels", False))
        return train(model, mode)

    monkeypatch.setattr(PreTrainedModel, "train", watched)
    request.getfixturevalue("shared")
    assert seen and not any(seen)
