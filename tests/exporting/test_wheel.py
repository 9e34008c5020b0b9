"""An exported pipeline beside its source, and beside spacy-shact, in one process."""

import ast
import base64
import hashlib
import importlib
import pickle
import re
import shutil
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distribution, requires

import pytest
import spacy

import spacy_shact
from spacy_shact import ShactError
from spacy_shact.exported.model import ExportedModel
from spacy_shact.exporting import pipeline
from spacy_shact.exporting.check import SAMPLE_TEXTS, compare, predicted_numbers
from spacy_shact.exporting.graphs import write_model
from spacy_shact.exporting.pipeline import export

from ..encoders import WORDS, save_encoder
from ..examples import NESTED, blank, examples_of, fit
from ..models.test_learning import part
from ..pipeline.test_details import GOLD, examples
from ..released import ARCHIVES, results, unpack

TEXTS = [*GOLD, "", " \n", "Ada", "Leeds", "Ada met the cook in Rome. No renal failure, wax"]


def facts(doc, package=spacy_shact):
    found = results(doc)
    for m in package.mentions(doc):
        found[f"{m.fragments[0].start} {m.text} {m.label} {m.kb_id} {m.attributes}"] = m.score
    for r in package.relations(doc):
        ends = [(m.fragments[0].start, m.text, m.label) for m in (r.head, r.tail)]
        found[f"{ends} {r.label}"] = r.score
    found["trees"] = len(package.trees(package.tidy(doc)))
    return found


def test_it_gives_all_that_its_source_gives(exported):
    package = importlib.import_module("en_rich")
    texts = [*TEXTS, " and ".join([*GOLD, *WORDS])]  # longer than a window
    expected = [facts(doc) for doc in exported.source.pipe(texts)]
    docs = list(exported.nlp.pipe(texts))
    assert [facts(doc, package) for doc in docs] == [pytest.approx(e, abs=1e-4) for e in expected]
    assert [facts(exported.nlp(text)) for text in TEXTS] == [
        pytest.approx(e, abs=1e-4) for e in expected[:-1]
    ]
    mentions = [mention for doc in docs for mention in package.mentions(doc)]
    assert any(len(m.fragments) > 1 for m in mentions) and any(m.attributes for m in mentions)
    assert any(m.kb_id == "Q39121" for m in mentions) and package.relations(docs[0])
    assert ("Rome", "CITY") in [(ent.text, ent.label_) for ent in docs[-2].ents]
    assert docs[-2][-1].text == "x"


def test_threads_processes_and_saved_copies_give_the_same(exported, tmp_path, monkeypatch):
    nlp = exported.nlp
    expected = [pytest.approx(facts(doc), abs=1e-5) for doc in nlp.pipe(TEXTS)]
    with ThreadPoolExecutor(3) as pool:
        assert list(map(facts, pool.map(nlp, TEXTS))) == expected
    assert list(map(facts, nlp.pipe(TEXTS, n_process=2, batch_size=3))) == expected
    assert list(map(facts, pickle.loads(pickle.dumps(nlp)).pipe(TEXTS))) == expected
    nlp.to_disk(tmp_path)
    monkeypatch.setattr("en_rich._shact.exported.model._PASS_PIECES", 8)
    copy = spacy.load(tmp_path, config={"components.shact_spans.model.n_threads": 2})
    assert list(map(facts, copy.pipe(TEXTS))) == expected
    (tmp_path / "shact_spans" / "model").write_text("of another export")
    with pytest.raises(ValueError, match="saved with another export"):
        spacy.load(tmp_path)


def test_it_imports_only_what_it_requires(exported):
    required = {re.match(r"\w+", line)[0] for line in requires("en_rich")}
    assert required == {"spacy", "onnxruntime", "tokenizers", "regex"}
    known = required | sys.stdlib_module_names | {"numpy", "srsly", "thinc"}  # with spaCy
    for file in (exported.site / "en_rich").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf8"))):
            if isinstance(node, ast.Import):
                assert {alias.name.split(".")[0] for alias in node.names} <= known, file
            elif isinstance(node, ast.ImportFrom) and not node.level:
                assert node.module.split(".")[0] in known, file
    config = (exported.site / "en_rich" / "pipeline" / "config.cfg").read_text("utf8")
    assert not re.search(r'(factory|@\w+) = "(shact_|spacy-shact)', config)


def test_pip_finds_every_file_in_its_record(exported):
    files = {str(file): file for file in distribution("en_rich").files}
    with zipfile.ZipFile(exported.wheel) as wheel:
        assert sorted(files) == sorted(wheel.namelist())
        for name in (name for name in files if not name.endswith("RECORD")):
            digest = base64.urlsafe_b64decode(files[name].hash.value + "=")
            assert digest == hashlib.sha256(wheel.read(name)).digest()


def test_it_refuses_to_train_and_to_change_its_precision(exported):
    nlp = spacy.load("en_rich")
    for train in (lambda: nlp.update(examples(nlp)), lambda: nlp.initialize(lambda: examples(nlp))):
        with pytest.raises(ValueError, match="only predicts"):
            train()
    with pytest.raises(ValueError, match="exported in fp32, and cannot run in int8"):
        spacy.load("en_rich", config={"components.shact_spans.precision": "int8"})("Ada")


def test_an_export_that_disagrees_with_its_source_is_refused(exported):
    nlp = spacy.load(exported.folder)
    pipe, docs = nlp.get_pipe("shact_spans"), list(nlp.pipe(SAMPLE_TEXTS))
    pipe.model.network.projection.score.bias.data += 0.01
    with pytest.raises(ShactError, match="does not agree with its source"):
        compare(predicted_numbers(pipe, docs), exported.nlp.get_pipe("shact_spans"), docs)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "model"),
    [
        ("modernbert", {"@architectures": "spacy-shact.Shact.v1", "context": 8}),
        ("mpnet", {"projection": part("Projection"), "output": part("Softmax")}),
    ],
)
def test_other_encoders_and_parts_agree(family, model, tmp_path):
    encoder = save_encoder(tmp_path / "encoder", family, num_hidden_layers=2)
    nlp = blank(encoder, model)
    nlp.add_pipe("shact_sentencizer", first=True)
    pipe = fit(nlp, examples_of(nlp, NESTED), steps=20).get_pipe("shact_spans")
    pipe.model.network.classifier.margin = 0.5
    docs = list(nlp.pipe([*TEXTS, *SAMPLE_TEXTS]))
    write_model(pipe.model, tmp_path / "graphs", "fp32")
    expected = predicted_numbers(pipe, docs)
    pipe.model = ExportedModel(tmp_path / "graphs")
    difference = compare(expected, pipe, docs)
    assert difference.n_numbers > 100 and difference.largest < 1e-4


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("preset-hitrans", "a HiTRANS model"),
        ("preset-shared", "a shared transformer"),
        ("preset-paper", "once for each candidate"),
    ],
)
def test_what_cannot_be_exported_is_refused(name, cause, tmp_path):
    with pytest.raises(ShactError, match=f"cannot be exported: .*{cause}.*spacy package"):
        export(unpack(ARCHIVES[0], tmp_path) / name, tmp_path / "out", name="x")
    assert not (tmp_path / "out").exists()


def test_bad_arguments_are_refused_before_any_work(exported, tmp_path, monkeypatch):
    source = str(exported.folder)
    (tmp_path / "en_mine-0.0.0-py3-none-any.whl").write_text("somebody's own")
    for model, name, version, cause in [
        (source, "My model", None, "cannot be part of a package's name"),
        (source, "x", "latest", "'latest' is no version"),
        (source, "mine", None, "exists, and is not"),
        (exported.wheel, "x", None, "not its export"),
        (exported.nlp, "x", None, "not its export"),
    ]:
        with pytest.raises(ShactError, match=cause):
            export(model, tmp_path, name=name, version=version)
    shutil.copy(exported.wheel, tmp_path)
    monkeypatch.setattr(pipeline, "write_model", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):  # an earlier export may be replaced
        export(source, tmp_path, name="rich")
    assert (tmp_path / exported.wheel.name).read_bytes() == exported.wheel.read_bytes()
