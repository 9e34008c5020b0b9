"""The component beside others, and the presets, through `spacy train`."""

import pytest
import spacy
import srsly
from spacy.cli.package import package
from spacy.cli.train import train
from spacy.tokens import DocBin
from spacy.training import Example
from thinc.api import Config

from ..examples import NESTED, annotated, assert_learned, blank, examples_of, fit, found, scored

TEXT = "Ada left Leeds ."


@pytest.fixture
def run_training(shact, encoder, tmp_path):
    def run(preset, settings=None, key="shact", steps=4, edit=lambda config: None, name="out"):
        docs = [annotated(spacy.blank("en").vocab, text, key) for text in NESTED * 5]
        for doc in docs:
            doc.ents = spacy.util.filter_spans(doc.spans[key])
        DocBin(docs=docs).to_disk(tmp_path / "data.spacy")
        config = Config().from_str(shact("init", preset, "--encoder", encoder), interpolate=False)
        edit(config)
        config.to_disk(tmp_path / "config.cfg", interpolate=False)
        overrides = {
            "paths.train": str(tmp_path / "data.spacy"),
            "paths.dev": str(tmp_path / "data.spacy"),
            "corpora.train.held_out": None,
            "training.max_steps": steps,
            "training.max_epochs": 0,
            "training.eval_frequency": steps,
            **(settings or {}),
        }
        train(tmp_path / "config.cfg", tmp_path / name, overrides=overrides)
        return tmp_path / name

    return run


@pytest.mark.parametrize("preset", ["cpu", "gpu", "paper", "shared", "hitrans"])
def test_each_preset_trains_and_resumes(run_training, preset):
    settings = {"components.shact_spans.model.schedule.warmup_steps": 1}
    nlp = spacy.load(run_training(preset, {} if preset == "hitrans" else settings) / "model-last")
    examples = examples_of(nlp, NESTED)
    optimizer = nlp.resume_training()
    losses = [nlp.update(examples, sgd=optimizer)["shact_spans"] for _ in range(6)]
    assert losses[-1] < losses[0]
    if preset != "paper":
        by_label = {"components.shact_spans.threshold": {"PER": 0.9}}
        assert spacy.load(nlp.path, config=by_label).get_pipe("shact_spans").threshold["PER"] == 0.9
    doc = nlp("Ada left Leeds. It rained.")
    assert [sentence.text for sentence in doc.sents] == ["Ada left Leeds.", "It rained."]
    # A tree over n words has 2n - 1 nodes. HiTRANS builds none.
    distances = doc.spans["shact_candidates"].attrs["distances"]
    assert (distances and len(distances)) == (None if preset == "hitrans" else 7 + 5)
    # No tensors stay on the Doc.
    assert doc.user_data == ({("._.", "trf_data", None, None): None} if preset == "shared" else {})
    assert doc.tensor is None or not doc.tensor.size


def test_another_spans_key_needs_no_other_edit_and_packages(run_training, tmp_path):
    settings = {"components.shact_spans.spans_key": "genes", "training.eval_frequency": 40}
    best = run_training("cpu", settings, key="genes", steps=80) / "model-best"
    assert srsly.read_json(best / "meta.json")["performance"]["shact_f"] > 0.8
    assert ("Leeds", "LOC") in found(spacy.load(best)(TEXT), "genes")
    package(best, tmp_path, create_sdist=False, name="genes", version="1.0.0")
    meta = srsly.read_json(tmp_path / "en_genes-1.0.0" / "meta.json")
    assert any(r.replace("_", "-").startswith("spacy-shact") for r in meta["requirements"])


def add_ner(config, tok2vec=None):
    config["nlp"]["pipeline"].insert(-1, "ner")
    config["components"]["ner"] = {
        "factory": "ner",
        "model": {"tok2vec": tok2vec} if tok2vec else {},
    }


def test_frozen_while_another_trains_and_the_reverse(run_training, saved, caplog, recwarn):
    def source(folder, frozen):
        def edit(config):
            add_ner(config)
            config["components"]["shact_spans"] = {"source": str(folder)}
            if frozen == "ner":
                config["components"]["ner"] = {"source": str(folder)}
            config["training"]["frozen_components"] = [frozen]

        return edit

    trained = saved()
    caplog.clear()
    first = run_training("cpu", edit=source(trained, "shact_spans"), name="first") / "model-last"
    second = run_training("cpu", edit=source(first, "ner"), name="second") / "model-last"
    before, frozen, resumed = map(spacy.load, (saved(), first, second))
    assert scored(frozen(TEXT)) == scored(before(TEXT)) != scored(resumed(TEXT))
    assert resumed.get_pipe("ner").model.to_bytes() == frozen.get_pipe("ner").model.to_bytes()
    assert not [r for r in caplog.records if r.name == "spacy" and r.levelname == "WARNING"]
    assert not [w for w in recwarn if str(w.message).startswith("[W")]


def test_a_shared_transformer_learns_from_both_listeners_or_stays_frozen(run_training):
    listener = {
        "@architectures": "spacy-transformers.TransformerListener.v1",
        "pooling": {"@layers": "reduce_mean.v1"},
    }
    settings = {"training.optimizer.learn_rate": 0.003}
    first = run_training("shared", settings, steps=70, edit=lambda c: add_ner(c, listener))
    nlp = spacy.load(first / "model-last")
    assert_learned(nlp, examples_of(nlp, NESTED[:3]))
    assert [len(doc.spans["shact"]) for doc in nlp.pipe(["", " \n", TEXT])] == [0, 0, 2]
    odd = [*examples_of(nlp, ["", TEXT], key=None), Example.from_dict(nlp.make_doc(" \n"), {})]
    assert spacy.load(first / "model-last").update(odd)["shact_spans"] == 0

    def freeze(config):
        add_ner(config)
        for name in ("transformer", "shact_spans"):
            config["components"][name] = {"source": str(first / "model-last")}
        config["training"]["frozen_components"] = ["transformer", "shact_spans"]

    frozen = spacy.load(run_training("shared", edit=freeze, name="frozen") / "model-last")
    assert scored(frozen(TEXT)) == scored(nlp(TEXT))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"components.transformer.model.transformer_config.output_hidden_states": False},
            "every layer",
        ),
        (
            {"components.shact_spans.model.classifier.n_layers": 2},
            "Pooled",
        ),
    ],
)
def test_a_listener_checks_its_setup(run_training, settings, message):
    with pytest.raises(ValueError, match=message):
        run_training("shared", settings)


def test_beside_a_parser_a_ruler_ner_and_a_second_instance(encoder):
    nlp = blank(encoder)
    config = {"spans_key": "verbs", "set_ents": False, "model": {"encoder": {"name": encoder}}}
    nlp.add_pipe("shact_spans", "verbs", config=config)
    nlp.add_pipe("entity_ruler", first=True)
    nlp.add_pipe("parser", first=True, config={"min_action_freq": 1})
    nlp.add_pipe("ner")
    reference = spacy.tokens.Doc(
        nlp.vocab,
        TEXT.split(),
        heads=[1, 1, 1, 1],
        deps=["nsubj", "ROOT", "obj", "punct"],
        ents=["B-PER", "O", "B-LOC", "O"],
    )
    reference.spans["shact"] = list(reference.ents)
    reference.spans["verbs"] = [spacy.tokens.Span(reference, 1, 3, "VP")]
    examples = [Example(nlp.make_doc(reference.text), reference)]
    with pytest.raises(ValueError, match="spans_shact_f and spans_verbs_f"):
        nlp.initialize(lambda: examples)
    nlp.config["training"]["score_weights"].update(shact_f=None, spans_shact_f=1.0)
    optimizer = nlp.initialize(lambda: examples)
    nlp.get_pipe("entity_ruler").add_patterns([{"label": "PER", "pattern": "Ada"}])
    scores = fit(nlp, examples, steps=80, optimizer=optimizer).evaluate(examples)
    assert [scores[key] for key in ("spans_shact_f", "spans_verbs_f", "ents_f", "dep_uas")] == [
        1
    ] * 4
