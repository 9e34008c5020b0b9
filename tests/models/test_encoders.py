import json
import shutil
import warnings
from pathlib import Path

import numpy
import pytest
import sentencepiece
import spacy
import torch
from huggingface_hub.utils import GatedRepoError
from transformers import AutoConfig, AutoModelForMaskedLM, AutoModelForPreTraining

from spacy_shact import ShactError
from spacy_shact.batching.routing import place_markers
from spacy_shact.models.encoders.loading import EncoderSettings
from spacy_shact.models.shact.classifiers.marker_attention import run_markers

from ..encoders import SIZES, SPECIALS, save_encoder
from ..examples import NESTED, assert_learned, blank, examples_of, fit
from .batches import batch_of

FAMILIES = ["bert", "roberta", "xlm-roberta", "distilbert", "modernbert"]
FAMILIES += ["electra", "longformer", "mpnet"]
TEXTS = ["The mayor of Leeds met her father's cook in Rome, and then it rained.", "Ada left."]


def initialized(folder, **model):
    nlp = blank(folder, model)
    nlp.initialize(lambda: examples_of(nlp, NESTED))
    return nlp


def test_text_states_equal_the_plain_models(family_nlp):
    network, batch = batch_of(family_nlp, TEXTS)
    windows = batch.windows
    plain = network.encoder.model(
        windows.pad(batch.piece_ids), windows.mask.long(), output_hidden_states=True
    )
    expected = [*plain.hidden_states[:-1], plain.last_hidden_state]
    for ours, theirs in zip(network.encoder(batch).layers, expected, strict=True):
        torch.testing.assert_close(ours, windows.unpad(theirs), atol=1e-5, rtol=1e-5)


@pytest.fixture(scope="module", params=FAMILIES)
def family_nlp(request, tmp_path_factory):
    encoder = save_encoder(tmp_path_factory.mktemp("family"), request.param)
    return initialized(encoder)


def test_a_marker_pairs_states_do_not_depend_on_the_other_pairs(family_nlp):
    network, batch = batch_of(family_nlp, TEXTS)
    encoded = network.encoder(batch, network.classifier.n_memory_layers)
    spans = numpy.array([[0, 4], [0, 16], [3, 4], [5, 9], [16, 18], [17, 18]])
    briefings = torch.randn(len(spans), 2 * network.encoder.width)

    def states(rows):
        markers = place_markers(batch.layout, spans, numpy.array(rows))
        return run_markers(network.encoder, encoded, markers, briefings[rows])

    alone = torch.cat([states([row]) for row in range(len(spans))])
    torch.testing.assert_close(states([*range(len(spans))]), alone, atol=1e-4, rtol=1e-4)
    assert len(alone[:, 0].unique()) == len(spans)


def test_each_family_reads_its_longest_window_and_is_saved(family_nlp, tmp_path):
    network, _ = batch_of(family_nlp, TEXTS)
    _, batch = batch_of(family_nlp, ["word " * network.encoder.capacity])
    assert network.encoder(batch).layers[-1].shape[0] == network.encoder.capacity + 2 >= 508
    family_nlp.to_disk(tmp_path)
    before, after = (
        nlp(TEXTS[0]).spans["shact_candidates"].attrs for nlp in (family_nlp, spacy.load(tmp_path))
    )
    assert before == after


def test_longformer_reads_no_padding(tmp_path):
    nlp = initialized(save_encoder(tmp_path, "longformer", attention_window=512))
    n_rows = []
    layer = nlp.get_pipe("shact_spans").model.network.encoder.model.encoder.layer[0].output
    layer.register_forward_hook(lambda _, __, output: n_rows.append(output[..., 0].numel()))
    nlp("Ada left")
    assert n_rows[0] == 4


def test_a_cased_checkpoint_with_no_model_type_and_only_a_vocabulary(tmp_path):
    """As BioBERT v1.1 is published."""
    sizes = {**SIZES, "vocab_size": 8, "intermediate_size": 64, "type_vocab_size": 2}
    model = AutoModelForPreTraining.from_config(AutoConfig.for_model("bert", **sizes))
    torch.save(model.state_dict(), tmp_path / "pytorch_model.bin")
    (tmp_path / "config.json").write_text(json.dumps(sizes))
    (tmp_path / "vocab.txt").write_text("\n".join([*SPECIALS, "[MASK]", "ada", "Ada", "left"]))
    ours = initialized(str(tmp_path)).get_pipe("shact_spans").model
    assert ours.split(["Ada", "ada", "left"]).ids.tolist() == [6, 5, 7]
    torch.testing.assert_close(ours.network.encoder.model.state_dict(), model.bert.state_dict())


def test_a_checkpoint_with_only_a_sentencepiece_model_learns(tmp_path):
    """As DeBERTa-v3 is published."""
    save_encoder(tmp_path, "deberta-v2")
    (tmp_path / "tokenizer.json").unlink()
    (tmp_path / "tokenizer_config.json").write_text('{"do_lower_case": false, "vocab_type": "spm"}')
    with (tmp_path / "spm.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(TEXTS), model_writer=file, vocab_size=60, minloglevel=2,
            hard_vocab_limit=False, pad_id=0, bos_id=1, eos_id=2, unk_id=3,
            pad_piece="[PAD]", bos_piece="[CLS]", eos_piece="[SEP]", unk_piece="[UNK]",
        )  # fmt: skip
    with pytest.raises(ValueError, match=r"'deberta-v2'.*n_layers = 0"):
        initialized(str(tmp_path))
    nlp = blank(str(tmp_path), {"classifier": {"n_layers": 0}})
    examples = examples_of(nlp, NESTED[:1])
    assert_learned(fit(nlp, examples), examples)
    assert nlp.get_pipe("shact_spans").model.split(["Ada", "left"]).n_unknown == 0


def test_no_kernels_are_fetched_from_the_hub(encoder):
    assert not initialized(encoder).get_pipe("shact_spans").model.network.encoder.model.use_kernels


def test_per_candidate_markers_stand_around_their_span(encoder):
    nlp = initialized(encoder, classifier={"@misc": "spacy-shact.PerCandidate.v1"})
    network, batch = batch_of(nlp, ["it rained", "Ada left New York ."])
    classifier = network.classifier
    torch.nn.init.normal_(classifier.labels.weight)
    spans = torch.tensor([[4, 6], [0, 1]])
    stage = classifier(network.encoder, None, batch, spans)[-1]

    pieces = network.encoder.piece_vectors(batch)[4:]  # [CLS] ada left new york . [SEP]
    opening, closing = classifier.markers.split(1)
    marked = torch.cat([pieces[:3], opening, pieces[3:5], closing, pieces[5:]])
    states = network.encoder.model(inputs_embeds=marked[None]).last_hidden_state[0]
    hidden = torch.nn.functional.gelu(classifier.hidden(states[[3, 6]].flatten()))
    torch.testing.assert_close(stage.logits[stage.rows == 0][0], classifier.labels(hidden))


def test_a_half_precision_checkpoint_trains_on_cpu(tmp_path):
    nlp = blank(save_encoder(tmp_path, dtype=torch.float16))
    examples = examples_of(nlp, NESTED[:1])
    assert_learned(fit(nlp, examples), examples)


def test_special_pieces_in_a_text_are_text(nlp):
    assert 3 not in nlp.get_pipe("shact_spans").model.split(["[SEP]"]).ids


@pytest.mark.parametrize("family", ["t5", "bart", "xlnet"])
def test_what_is_no_plain_encoder_is_refused(tmp_path, family):
    AutoConfig.for_model(family).save_pretrained(tmp_path)
    with pytest.raises(ValueError, match=rf"'{family}' model, which is not a plain encoder"):
        initialized(str(tmp_path))


def test_only_weights_that_matter_are_reported_missing(tmp_path):
    folder = save_encoder(tmp_path)
    config = AutoConfig.from_pretrained(folder)
    AutoModelForMaskedLM.from_config(config).save_pretrained(folder)  # a head, and no pooler
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "The encoder")
        initialized(folder)
    config.num_hidden_layers += 1
    config.save_pretrained(folder)
    with pytest.warns(UserWarning, match="lacks 16 of its weights, such as 'encoder.layer.2"):
        initialized(folder)


def test_frozen_layers_stay_and_the_others_learn(encoder):
    nlp = initialized(encoder, encoder={"frozen_layers": 1})
    layers = nlp.get_pipe("shact_spans").model.network.encoder.model.encoder.layer
    nlp.update(examples_of(nlp, NESTED), sgd=False)
    assert [layer.output.dense.weight.grad is None for layer in layers] == [True, False]
    with pytest.raises(ValueError, match="frozen_layers is 3, for a 2-layer"):
        initialized(encoder, encoder={"frozen_layers": 3})


@pytest.fixture
def folder(encoder, tmp_path):
    return Path(shutil.copytree(encoder, tmp_path / "ward-7-encoder"))


def edit(file, **settings):
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))


@pytest.mark.parametrize("family", ["bert", "roberta", "deberta-v2"])
def test_a_folder_without_tokenizer_files_is_refused(tmp_path, family):
    for file in Path(save_encoder(tmp_path, family)).glob("tokenizer*"):
        file.unlink()
    with pytest.raises(ShactError, match=r"tokenizer.*save_pretrained"):
        EncoderSettings(str(tmp_path)).read_tokenizer()


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json"])
def test_a_git_lfs_pointer_is_named_if_that_file_is_read(folder, name):
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 90868376\n"
    (folder / "pytorch_model.bin").write_text(pointer)
    EncoderSettings(str(folder)).load()
    (folder / name).write_text(pointer)
    with pytest.raises(ShactError, match=f"{name}' is only a Git LFS pointer.*git lfs pull"):
        EncoderSettings(str(folder)).read_config()


def test_weights_that_are_cut_short_are_refused(folder):
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:5000])
    with pytest.raises(ShactError, match=r"(?s)did not load.*whole files"):
        EncoderSettings(str(folder)).load()


@pytest.mark.parametrize(
    ("file", "settings"),
    [
        ("config.json", {"model_type": "mine", "auto_map": {"AutoConfig": "mine.Config"}}),
        ("config.json", {"auto_map": {"AutoModel": "mine.Model"}}),
        ("tokenizer_config.json", {"auto_map": {"AutoTokenizer": [None, "mine.Tokenizer"]}}),
    ],
)
def test_custom_code_is_refused_with_no_prompt(folder, file, settings, capsys):
    (folder / "mine.py").write_text("print('It ran')")
    edit(folder / file, **settings)
    with pytest.raises(ShactError, match=r"custom code.*built into transformers"):
        initialized(str(folder))
    assert not capsys.readouterr().out


def test_a_saved_encoder_runs_no_custom_code_and_names_no_folder(folder):
    settings = EncoderSettings(str(folder))
    saved = settings.load().describe()
    assert folder.name not in json.dumps(saved)
    config = json.loads(saved["config"]) | {"auto_map": {"AutoModel": "mine.Model"}}
    earlier = {**saved, "config": json.dumps(config | {"_name_or_path": str(folder)})}
    restored = settings.restore(earlier)
    assert type(restored.model).__name__ == "BertModel"
    assert folder.name not in json.dumps(restored.describe())
    with pytest.raises(ShactError, match=r"'mine' model.*never run"):
        settings.restore({**saved, "config": json.dumps(config | {"model_type": "mine"})})


def test_a_gated_encoder_asks_to_log_in(monkeypatch):
    gated = GatedRepoError.__new__(GatedRepoError)  # without the response that it would hold

    def refuse(*arguments, **options):
        raise OSError("You are trying to access a gated repo.") from gated

    monkeypatch.setattr("transformers.configuration_utils.cached_file", refuse)
    with pytest.raises(ShactError, match=r"gated.*hf auth login"):
        EncoderSettings("lab/encoder").read_config()


def test_a_revision_pins_the_config_the_tokenizer_and_the_weights(tmp_path, monkeypatch):
    """From a cache of the Hub, in which the branch has moved on to another model."""
    repository, old, new = tmp_path / "models--lab--encoder", "a" * 40, "b" * 40
    save_encoder(repository / "snapshots" / old, num_hidden_layers=1)
    for file in Path(save_encoder(repository / "snapshots" / new)).glob("tokenizer*"):
        file.unlink()
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(new)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert EncoderSettings("lab/encoder").read_config().num_hidden_layers == 2
    encoder = initialized("lab/encoder", encoder={"revision": old}).get_pipe("shact_spans")
    assert encoder.model.network.encoder.n_layers == 1
    assert encoder.model.network.encoder.origin.revision == old
    with pytest.raises(ShactError, match="a folder, which has no revisions"):
        EncoderSettings(str(repository / "snapshots" / old), old).load()
