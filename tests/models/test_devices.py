"""The GPU's paths, on a pretend device. `test_gpu.py` needs a real one."""

import sys
from unittest.mock import patch

import pytest
import spacy
import spacy_transformers  # noqa: F401  (before Thinc's functions are replaced in it)
import thinc.util
import torch
from spacy.cli import app
from spacy.cli.train import train

from spacy_shact.models.runtime.thinc_model import SpanModel

from ..encoders import save_encoder
from ..examples import NESTED, blank, examples_of
from ..released import ARCHIVES, TEXT, results, unpack

if sys.platform != "linux" or not hasattr(torch.utils.backend_registration, "_DummyBackendModule"):
    pytest.skip("needs fork, and torch's backends in Python", allow_module_level=True)

from .pretend_device import NAME, WAITS, pretending, run_in_child

MODEL = "components.shact_spans.model"
LABEL_LAYERS = ("labels.weight", "begins.weight")  # which start at zero


class Killed(BaseException):
    pass


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    return unpack(ARCHIVES[0], tmp_path_factory.mktemp("released"))


def weights(folder):
    nlp = spacy.load(folder)
    return dict(nlp.get_pipe("shact_spans").model.network.named_parameters()), results(nlp(TEXT))


def train_with_a_break(config, folder, settings, shares_arrays):
    finish_update = SpanModel.finish_update

    def die_in_the_third(model, optimizer):
        assert model.device.type == NAME
        if optimizer.nr_update[model.id, "updates"] == 2:
            raise Killed
        finish_update(model, optimizer)

    with pretending(shares_arrays):
        with patch.object(SpanModel, "finish_update", die_in_the_third), pytest.raises(Killed):
            train(config, folder, overrides=settings)
        app(["shact", "resume", str(folder), "--gpu-id", "-1"], standalone_mode=False)
        return results(spacy.load(folder / "model-last")(TEXT))


@pytest.mark.parametrize("preset", ["cpu", "gpu", "paper", "shared", "hitrans"])
def test_each_preset_trains_resumes_saves_and_predicts_as_on_the_cpu(
    preset, shact, corpus, tmp_path
):
    still = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    encoder = save_encoder(tmp_path / "encoder", num_hidden_layers=1, **still)
    config = tmp_path / "config.cfg"
    shact("init", preset, "--encoder", encoder, "-o", config)
    settings = {
        "paths.train": str(corpus(NESTED[:2])),
        "paths.dev": str(corpus(NESTED[2:3], "dev")),
        "training.max_steps": 4,
        "training.eval_frequency": 4,
        "training.dropout": 0.0,  # each device draws in its own way
        "training.optimizer.eps": 1e-4,  # or Adam would take full steps on rounding errors
        "training.before_update.checkpoint_seconds": 0,
        f"{MODEL}.mixed_precision": False,
        **({f"{MODEL}.schedule.warmup_steps": 1} if preset == "paper" else {}),
        **({f"{MODEL}.depth": 2, f"{MODEL}.width": 16} if preset == "hitrans" else {}),
    }
    train(config, tmp_path / "host", overrides=settings)
    expected, on_host = weights(tmp_path / "host" / "model-last")
    assert any(weight.any() for name, weight in expected.items() if name.endswith(LABEL_LAYERS))
    for shares_arrays in (True, False):
        folder = tmp_path / str(shares_arrays)
        on_device = run_in_child(train_with_a_break, config, folder, settings, shares_arrays)
        torch.testing.assert_close(weights(folder / "model-last")[0], expected, atol=2e-5, rtol=0)
        assert on_device == pytest.approx(on_host, abs=1e-3)


def count_waits(folder):
    with pretending(shares_arrays=True):
        nlp = spacy.load(folder)
        nlp.get_pipe("shact_spans").model.network.classifier.margin = 0.5
        nlp(TEXT)
        predicting = WAITS.copy()
        nlp.update(examples_of(nlp, NESTED), sgd=nlp.resume_training())
    return predicting, WAITS - predicting


def test_a_pass_seldom_waits_for_the_device(released):
    predicting, training = run_in_child(count_waits, released / "preset-cpu")
    assert (predicting.total(), training.total()) == (2, 3), (predicting, training)


def predict_and_update(folder, texts):
    with pretending(shares_arrays=False):
        nlp = spacy.load(folder)
        # As in a worker thread: Thinc's device is set per thread.
        with patch.object(thinc.util, "get_torch_default_device", lambda: torch.device("cpu")):
            found = [results(doc) for doc in nlp.pipe(texts)]
        nlp.update(examples_of(nlp, NESTED), sgd=nlp.resume_training())
    return found


@pytest.mark.parametrize("name", ["discontinuous", "other-parts", "preset-shared"])
def test_trained_pipelines_predict_as_on_the_cpu_in_any_thread(released, name):
    texts = [TEXT, "renal or hepatic failure"]
    expected = [results(doc) for doc in spacy.load(released / name).pipe(texts)]
    found = run_in_child(predict_and_update, released / name, texts)
    assert found == [pytest.approx(facts, abs=1e-3) for facts in expected]


def move_to_the_host(folder):
    with pretending(shares_arrays=True):
        model = spacy.load(folder).get_pipe("shact_spans").model
        model.network._frozen_after_warmup()
        model.to_cpu()
        return {name: w.device.type for name, w in model.network.kept_weights().items()}


def test_the_papers_frozen_copy_moves_with_the_model(released):
    places = run_in_child(move_to_the_host, released / "preset-paper")
    assert len(places) > 1 and set(places.values()) == {"cpu"}


def train_with_frozen_layers(encoder):
    with pretending(shares_arrays=False):
        nlp = blank(encoder, {"encoder": {"frozen_layers": 1}})
        nlp.initialize(lambda: examples_of(nlp, NESTED))
        with torch.no_grad():  # as in the paper's warm-up
            return nlp.update(examples_of(nlp, NESTED), drop=0.1, sgd=False)["shact_spans"]


def test_attention_has_dropout_where_nothing_needs_a_gradient(encoder):
    assert run_in_child(train_with_frozen_layers, encoder) > 0
