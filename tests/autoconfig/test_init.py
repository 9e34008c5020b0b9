import os
from dataclasses import replace
from typing import get_args

import pytest
import spacy
from spacy.cli.debug_config import debug_config
from spacy.vocab import Vocab
from thinc.api import Config

from spacy_shact.autoconfig import presets
from spacy_shact.autoconfig.init import InitOptions
from spacy_shact.autoconfig.init import init as make_plan
from spacy_shact.errors import ShactError
from spacy_shact.training.corpus import read_docs

from ..encoders import save_encoder
from ..examples import NESTED


@pytest.fixture
def init(shact, encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def init(*flags, status=0):
        said = shact("init", "--encoder", encoder, "-o", "config.cfg", *flags, status=status)
        return " ".join(said.split())

    return init


def trained_on(path, **overrides):
    config = spacy.util.load_config(path, overrides, interpolate=True)
    (corpus,) = spacy.util.resolve_dot_names(config, ["corpora.train"])
    return {example.text for example in corpus(spacy.blank("en"))}


def texts_of(path):
    return {doc.text for doc in read_docs(path, spacy.blank("en").vocab)}


def test_a_dev_text_is_left_out_of_training_and_counted(init, corpus, caplog):
    data, dev = corpus(NESTED), corpus(NESTED[1:3], "dev")
    assert "2 of those are in the dev set" in init("--train", data, "--dev", dev)
    assert trained_on("config.cfg") == texts_of(data) - texts_of(dev)
    assert "2 documents" in caplog.text
    assert trained_on("config.cfg", **{"corpora.train.held_out": None}) == texts_of(data)
    assert "none is left" in init("--train", data, "--dev", data, status=1)
    with pytest.raises(ShactError, match="none is left"):
        trained_on("config.cfg", **{"paths.dev": str(data)})


def test_without_a_dev_set_one_is_held_out(init, corpus, tmp_path):
    data = corpus(NESTED)
    assert "--paths" not in init("--train", data)
    dev = texts_of(tmp_path / "config-data" / "dev.spacy")
    assert dev and trained_on("config.cfg") == texts_of(data) - dev


def test_a_dev_text_inside_a_longer_one_and_a_dev_set_of_one_are_named(init, corpus):
    passage = "[Byron]PER left [Rome]LOC in the spring , and never came back to it ."
    data = corpus([f"[Ada]PER left . {passage}", *NESTED])
    said = init("--train", data, "--dev", corpus([passage], "dev"))
    assert "1 training documents have a dev text inside them" in said
    assert "Warning: The dev set is one document" in said
    assert "one document" not in init("--train", data, "--dev-share", 0.5, "--split-by", "order")


def test_only_an_unedited_config_is_replaced_unasked(init, shact, corpus, tmp_path):
    init()
    init("--lang", "de")
    config = tmp_path / "config.cfg"
    config.write_text(edited := config.read_text().replace("dropout = 0.1", "dropout = 0.2"))
    data = corpus(NESTED)
    assert "--force" in init("--train", data, status=1)
    assert config.read_text() == edited and not (tmp_path / "config-data").exists()
    init("--force")
    assert config.read_text() != edited
    before = data.read_bytes()
    shact("init", "--train", data, "-Fo", data, status=1)
    shact("init", "-Fo", data, status=1)
    assert data.read_bytes() == before


def test_a_users_folder_of_the_same_name_is_left_alone(init, corpus, tmp_path):
    (tmp_path / "config-data").mkdir()
    (own := tmp_path / "config-data" / "dev.spacy").write_text("mine")
    assert "config-data" in init("--train", corpus(NESTED), "--force", status=1)
    assert own.read_text() == "mine"


def test_neither_a_models_config_nor_a_corpus_folder_is_written_to(shact, init, corpus, tmp_path):
    spacy.blank("en").to_disk(model := tmp_path / "model")
    before = (model / "config.cfg").read_bytes()
    shact("init", "-Fo", model / "config.cfg", status=1)
    assert (model / "config.cfg").read_bytes() == before
    assert "outside that folder" in init("--train", corpus(NESTED).parent, status=1)


def test_the_printed_command_names_a_free_folder_and_the_gpu(init, tmp_path, monkeypatch):
    assert "-o training --paths" in init()
    (tmp_path / "training" / "model-best").mkdir(parents=True)
    (tmp_path / "training-2").mkdir()
    (tmp_path / "training-2" / "checkpoint.safetensors").touch()
    assert "--gpu-id 99 cannot be used" in init("--gpu-id", 99, status=1)
    monkeypatch.setattr(spacy, "require_gpu", lambda _: True)
    said = init("--gpu-id", 1)
    assert "-o training-3 " in said and said.endswith("--gpu-id 1")


@pytest.mark.parametrize(("preset", "peak"), [("cpu", 0.002), ("hitrans", 0.0006)])
@pytest.mark.parametrize(("flags", "rate"), [([], 3e-4), (["--optimize", "accuracy"], 7e-5)])
def test_an_encoder_has_its_own_rate_in_any_preset(shact, preset, peak, flags, rate):
    config = Config().from_str(shact("init", preset, *flags), interpolate=False)
    share = config["components"]["shact_spans"]["model"]["encoder"]["lr_scale"]
    assert config["training"]["optimizer"]["learn_rate"]["peak"] == peak
    assert share * peak == pytest.approx(rate, rel=0.01)


def test_the_encoder_is_fitted_without_a_corpus(shact, tmp_path):
    def model_of(*flags):
        config = Config().from_str(shact("init", *flags), interpolate=False)  # as spaCy reads it
        return config.interpolate()["components"]["shact_spans"]["model"]

    folder = tmp_path / "$large"
    large = model_of("--encoder", save_encoder(folder, hidden_size=1024, num_hidden_layers=1))
    assert (large["encoder"]["name"], large["encoder"]["lr_scale"]) == (str(folder), 0.01)
    unknown = model_of("--encoder", save_encoder(tmp_path / "unknown", family="deberta-v2"))
    assert unknown["classifier"]["n_layers"] == 0
    base = model_of("--optimize", "accuracy")["encoder"]
    assert (base["name"], base["lr_scale"], base["frozen_layers"]) == ("roberta-base", 0.035, 4)
    for flags, name in [
        ([], presets.MULTILINGUAL_ENCODER),
        (["gpu"], "xlm-roberta-base"),
        (["--optimize", "accuracy"], "xlm-roberta-base"),
    ]:
        assert model_of(*flags, "--lang", "de")["encoder"]["name"] == name


@pytest.mark.skipif("SHACT_DOWNLOADS" not in os.environ, reason="needs roberta-base's tokenizer")
@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("[Ada]PER walked home through the rain after the meeting", "roberta-base"),
        ("[lymphocytosis]X follows the dephosphorylation of it", presets.TECHNICAL_ENCODER),
        ("[Przemyslaw Szczepanowski]PER of NKVD-GUGB walked home", "roberta-base"),
    ],
)
def test_accuracy_chooses_the_encoder_for_the_text(corpus, text, name):
    options = InitOptions(optimize="accuracy", train=corpus([text]))
    plan = make_plan(options, timed=False)
    chosen = plan.config["components"]["shact_spans"]["model"]["encoder"]
    assert (chosen["name"], chosen["frozen_layers"]) == (name, 4)
    assert any(f"the encoder is {name}" in reason for reason in plan.reasons)
    docs = list(read_docs(options.train, Vocab()))  # whose tokens have no lexical attributes
    assert presets.accurate_encoder(docs, "en")[0] == name
    named = make_plan(replace(options, encoder=presets.DEFAULT_ENCODER), timed=False).config
    assert named["components"]["shact_spans"]["model"]["encoder"]["name"] == presets.DEFAULT_ENCODER


SHORT, LONG = "[Ada]PER won . ", "[Ada]PER won " + "and won " * 12 + ". "


@pytest.mark.parametrize(
    ("texts", "options", "context"),
    [
        ([SHORT * 20], {}, 32),
        ([SHORT * 20], {"preset": "hitrans"}, 32),
        ([LONG * 20], {}, 32),
        ([SHORT + "So . " * (n % 2) + f"{n} ." for n in range(40)] + [SHORT * 9], {}, 0),
        ([SHORT * 20], {"optimize": "efficiency"}, 0),
        ([SHORT * 20], {"encoder": presets.DEFAULT_ENCODER}, 0),
        ([SHORT * 20], {"preset": "shared"}, 0),
    ],
)
def test_accuracy_gives_a_base_encoder_context_in_documents(corpus, texts, options, context):
    options = {"optimize": "accuracy", "encoder": "roberta-base", **options}
    config = make_plan(InitOptions(train=corpus(texts), **options), timed=False).config
    assert config["components"]["shact_spans"]["model"].get("context", 0) == context


@pytest.mark.parametrize("preset", get_args(presets.Preset))
def test_a_config_is_complete_and_has_the_languages_tokenizer(preset, shact, tmp_path):
    shact("init", preset, "-o", path := tmp_path / "config.cfg", "--lang", "zh")
    debug_config(path, overrides={"paths.train": "train.spacy", "paths.dev": "dev.spacy"})
    nlp = spacy.util.load_model_from_config(Config().from_disk(path), auto_fill=True)
    assert [token.text for token in nlp.make_doc("青石镇")] == list("青石镇")


def test_flags_that_cannot_be_used_are_refused(shact):
    for flags, message in [
        (["--lang", "zz"], "E048"),
        (["--teacher", "model"], "There is no --teacher"),
        (["--raw", "texts.jsonl"], "Nothing labels"),
        (["--from", "model", "--optimize", "accuracy"], "keeps that pipeline's"),
        (["paper", "--from", "model"], "as published"),
    ]:
        assert message in shact("init", *flags, status=1)
