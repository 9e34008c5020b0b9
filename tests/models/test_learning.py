import pytest
import spacy
import torch

from ..examples import ARCHITECTURES, NESTED, assert_learned, blank, examples_of, fit, scored
from .batches import batch_of


def part(name, **settings):
    return {"@misc": f"spacy-shact.{name}.v{1 + (name == 'Schedule')}", **settings}


PUBLISHED = {
    "projection": part("Projection"),
    "tree_loss": part("RatioLoss"),
    "classifier": part("PerCandidate"),
    "output": part("Softmax"),
    "schedule": part("Schedule", warmup_steps=40, redraw_negatives=False),
}


def weights(nlp):
    network = nlp.get_pipe("shact_spans").model.network
    return {name: p.detach().clone() for name, p in network.named_parameters()}


def changes(before, after):
    return {name: float((after[name] - before[name]).abs().max()) for name in before}


@pytest.mark.parametrize(
    "model",
    [
        PUBLISHED,
        {**PUBLISHED, "tree": part("LinkageTree"), "schedule": part("Schedule")},
        {"projection": part("Projection"), "classifier": part("Pooled")},
        {"output": part("Softmax")},
    ],
    ids=["published", "linkage", "cosine-pooled", "softmax"],
)
def test_each_part_learns_a_nested_example(encoder, model):
    nlp = blank(encoder, model)
    examples = examples_of(nlp, ["[the mayor of [Leeds]LOC ]PER left ."])
    assert_learned(fit(nlp, examples, steps=130), examples)


def test_only_the_projection_learns_in_warm_up_which_goes_on_after_saving(encoder, tmp_path):
    nlp = blank(encoder, {"schedule": part("Schedule", warmup_steps=3)})
    examples = examples_of(nlp, NESTED)
    fit(nlp, examples, steps=2).to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    optimizer = nlp.resume_training()
    moved = []
    for _ in range(2):
        before = weights(nlp)
        nlp.update(examples, sgd=optimizer)
        moved.append({name.split(".")[0] for name, c in changes(before, weights(nlp)).items() if c})
    assert moved == [{"projection"}, {"projection", "encoder", "classifier"}]


@pytest.mark.parametrize(("warmup", "share"), [({}, 1 / 30), ({"encoder_steps": 0}, 1)])
def test_the_encoder_learns_more_slowly_and_warms_up(encoder, warmup, share):
    nlp = blank(encoder, {"encoder": {"lr_scale": 0.05}, "warmup": warmup})
    examples = examples_of(nlp, NESTED)
    nlp.initialize(lambda: examples)
    before = weights(nlp)
    nlp.update(examples)
    moved = changes(before, weights(nlp))
    assert moved["projection.before.weight"] == pytest.approx(0.001, rel=0.05)
    name = "encoder.model.encoder.layer.0.output.dense.weight"
    assert moved[name] == pytest.approx(0.00005 * share, rel=0.05)


def test_fine_tuning_warms_up_as_the_config_says(saved):
    warmup = {"fine_tuning_steps": 4, "label_steps": 2}
    nlp = spacy.load(saved(), config={"components.shact_spans.model.warmup": warmup})
    before = weights(nlp)
    nlp.update(examples_of(nlp, NESTED), sgd=nlp.resume_training())
    moved = changes(before, weights(nlp))
    assert moved["projection.before.weight"] == pytest.approx(0.001 / 4, rel=0.05)
    assert moved["classifier.labels.weight"] == pytest.approx(0.001 / 2, rel=0.05)


def test_averaged_weights_are_used_and_put_back(nlp):
    optimizer = nlp.resume_training()
    optimizer.averages = {}
    fit(nlp, examples_of(nlp, NESTED), steps=20, optimizer=optimizer)
    plain = scored(nlp("Ada left Leeds ."))
    with nlp.use_params(optimizer.averages):
        averaged = scored(nlp("Ada left Leeds ."))
    assert averaged.keys() == plain.keys() and averaged != plain
    assert scored(nlp("Ada left Leeds .")) == plain


@pytest.mark.parametrize("model", [*ARCHITECTURES.values(), PUBLISHED])
def test_the_networks_run_under_autocast(encoder, model):
    """The nearest that a CPU comes to mixed precision on a GPU."""
    nlp = blank(encoder, model)
    network, batch = batch_of(fit(nlp, examples_of(nlp, NESTED), steps=70), ["Ada left Leeds ."])
    with torch.no_grad(), torch.backends.mkldnn.flags(enabled=False):
        exact = network.predict(batch).scores.max()
        with torch.autocast("cpu", torch.bfloat16):
            assert network.predict(batch).scores.max() == pytest.approx(exact, abs=0.1)


PAPER = {**PUBLISHED, "schedule": part("Schedule", warmup_steps=1, redraw_negatives=False)}


def test_the_papers_model_after_warm_up_is_saved_and_a_new_label_changes_nothing(encoder, tmp_path):
    nlp = blank(encoder, PAPER, threshold=0.0)
    examples = examples_of(nlp, NESTED[:3])
    fit(nlp, examples, steps=40).to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    frozen, restored = (
        x.get_pipe("shact_spans").model.network.kept_weights() for x in (nlp, loaded)
    )
    assert any(name.startswith("encoder.") for name in frozen)
    torch.testing.assert_close(restored, frozen)

    before = scored(loaded("Ada left Leeds ."))
    loaded.get_pipe("shact_spans").add_label("VEH")
    loaded.to_disk(tmp_path)
    assert before and scored(spacy.load(tmp_path)("Ada left Leeds .")) == pytest.approx(before)


def test_a_released_config_may_still_leave_out_its_parts():
    model = {"@architectures": "spacy-shact.Shact.v1", "classifier": {"n_layers": 1}}
    parts = spacy.blank("en").add_pipe("shact_spans", config={"model": model}).model.builder
    assert parts.keywords["classifier"].keywords == {
        "width": 256,
        "n_layers": 1,
        "prune_below": 0.02,
    }
