import pickle
import shutil
import subprocess
import sys

import pytest
import spacy
import srsly
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from spacy_shact import render

from ..examples import NESTED, blank, examples_of, fit, scored

SENTENCE = "the mayor of Leeds met her father 's cook ."


@pytest.mark.parametrize("store_user_data", [False, True])
def test_docs_survive_docbin_and_bytes(any_nlp, store_user_data):
    docs = list(any_nlp.pipe([SENTENCE, "", "it rained ."]))
    data = DocBin(docs=docs, store_user_data=store_user_data).to_bytes()
    from_bin = list(DocBin().from_bytes(data).get_docs(Vocab()))
    exclude = [] if store_user_data else ["user_data"]
    from_bytes = [Doc(Vocab()).from_bytes(doc.to_bytes(exclude=exclude)) for doc in docs]
    for doc, copy in zip(docs * 2, from_bin + from_bytes, strict=True):
        assert scored(copy) == scored(doc)
        assert len(copy.spans["shact_candidates"]) == len(doc.spans["shact_candidates"])
        assert render(copy) == render(doc)


def test_bytes_pickle_and_sourcing_keep_the_scores(any_nlp):
    from_bytes = spacy.util.load_model_from_config(any_nlp.config).from_bytes(any_nlp.to_bytes())
    sourced = spacy.blank("en")
    sourced.add_pipe("shact_spans", source=any_nlp)
    expected = scored(any_nlp(SENTENCE))
    for copy in (from_bytes, pickle.loads(pickle.dumps(any_nlp)), sourced):
        assert scored(copy(SENTENCE)) == expected


def test_a_fresh_process_needs_no_import_no_network_and_no_encoder(encoder, tmp_path, monkeypatch):
    nlp = blank(shutil.copytree(encoder, tmp_path / "encoder").as_posix())
    fit(nlp, examples_of(nlp, NESTED[:1])).to_disk(tmp_path / "model")
    shutil.rmtree(tmp_path / "encoder")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "empty"))
    script = (
        "import spacy; spacy.blank('en').add_pipe('shact_spans');"
        f"print(spacy.load('model')({SENTENCE!r}).spans['shact'].attrs['scores'])"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    assert srsly.json_loads(output) == pytest.approx(list(scored(nlp(SENTENCE)).values()))
    assert len(srsly.json_loads(output)) == 4


def test_a_pipeline_can_be_saved_before_it_has_weights(encoder, tmp_path):
    nlp = blank(encoder)
    nlp.get_pipe("shact_spans").add_label("PER")
    nlp.to_disk(tmp_path)
    assert spacy.load(tmp_path).get_pipe("shact_spans").labels == ("PER",)


def test_a_newer_format_is_refused(nlp, tmp_path):
    pipe = nlp.get_pipe("shact_spans")
    assert pipe.cfg["format_version"] == 4
    pipe.cfg["format_version"] = 99
    nlp.to_disk(tmp_path)
    with pytest.raises(ValueError, match="format 99.*Upgrade"):
        spacy.load(tmp_path)
    with pytest.raises(ValueError, match="format 99.*Upgrade"):
        pipe.from_bytes(pipe.to_bytes())


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2] + bytes(4096) + data[len(data) // 2 + 4096 :],
        lambda data: data[: len(data) // 2],
        lambda data: bytes(len(data)),
        lambda data: b"",
    ],
    ids=["zeros in the middle", "cut short", "all zeros", "empty"],
)
def test_damaged_weights_are_refused_by_name(saved, tmp_path, damage):
    weights = shutil.copytree(saved(), tmp_path / "copy") / "shact_spans" / "model"
    weights.write_bytes(damage(weights.read_bytes()))
    with pytest.raises(ValueError, match="model of 'shact_spans' in '.*copy.*' is damaged"):
        spacy.load(tmp_path / "copy")


def test_weights_that_do_not_fit_the_config_are_refused(saved):
    with pytest.raises(ValueError, match="do not fit the model in the config"):
        spacy.load(saved(), config={"components.shact_spans.model.classifier.width": 8})
