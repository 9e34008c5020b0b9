"""Our commands on an exported pipeline, however it is named."""

import gc
import subprocess
import sys
from pathlib import Path

import pytest
import srsly

import spacy_shact
from spacy_shact import ShactError
from spacy_shact.exporting import pipeline
from spacy_shact.exporting.check import Difference
from spacy_shact.pipeline.load import find_pipe, is_exported, load_pipeline

from ..released import results

TEXT = "Ada met the mayor of Leeds"


def load(model, **options):
    nlp = load_pipeline(model, gpu_id=-1, **options)
    return nlp, find_pipe(nlp, None)


def test_an_export_is_named_by_its_package_its_wheel_or_its_folder(exported):
    package = exported.site / "en_rich"
    expected = pytest.approx(results(exported.source(TEXT)), abs=1e-4)
    for model in ("en_rich", exported.wheel, str(package), package / "pipeline"):
        nlp, pipe = load(model)
        assert is_exported(nlp) and pipe is nlp.get_pipe("shact_spans")
        assert results(nlp(TEXT)) == expected
    assert not is_exported(exported.source)


def test_a_wheel_is_unpacked_only_while_it_is_used(exported):
    nlp = load(exported.wheel)[0]
    folder = Path(nlp.config["components"]["shact_spans"]["model"]["folder"])
    assert folder.is_dir()
    del nlp
    gc.collect()
    assert not folder.exists()


def test_another_precision_and_a_broken_wheel_are_refused(exported, tmp_path):
    for model in ("en_rich", exported.wheel):
        with pytest.raises(ShactError, match="exported in fp32, and cannot run in int8"):
            load(model, precision="int8")
    (cut := tmp_path / exported.wheel.name).write_bytes(exported.wheel.read_bytes()[:5000])
    with pytest.raises(ShactError, match="not a whole wheel"):
        load(cut)


def test_the_command_calls_the_function_and_says_what_it_wrote(exported, shact, monkeypatch):
    done = pipeline.Export("en_x", exported.wheel, {"spans": Difference(9, 0.2, 0.01)}, "Terms.")
    calls = []
    monkeypatch.setattr(pipeline, "export", lambda *_, **options: calls.append(options) or done)
    output = shact("export", "m", "-o", "w", "--name", "x", "--precision", "int8", "--version", "2")
    assert calls == [{"name": "x", "precision": "int8", "version": "2"}]
    assert 'spacy.load("en_x")' in output and "Terms." in output and "at most 0.2" in output


def test_no_script_in_the_working_folder_runs(exported, tmp_path):
    """It is refused only after all imports, and after loading the pipeline."""
    for name in ("build", "setup", "kernels", "onnx", "onnxruntime", "tokenizers", "regex"):
        (tmp_path / f"{name}.py").write_text(f"open('{name}.ran', 'w')")
    command = [sys.executable, "-m", "spacy", "shact", "export", exported.folder, "-o", "."]
    done = subprocess.run(
        [*command, "--name", "x", "--version", "next"], cwd=tmp_path, capture_output=True, text=True
    )
    assert "'next' is no version" in done.stderr + done.stdout
    assert not list(tmp_path.glob("*.ran"))


def test_apply_and_suggest_take_an_export(exported, shact, tmp_path):
    texts = ["Ada left Leeds .", "no renal or hepatic failure in Rome"]
    srsly.write_jsonl(source := tmp_path / "in.jsonl", [{"text": text} for text in texts])
    marks = []
    for i, model in enumerate([exported.folder, exported.wheel, "en_rich", exported.nlp]):
        (part,) = spacy_shact.apply(model, source, tmp_path / str(i)).files
        marks.append([row["suggested"] for row in srsly.read_jsonl(part)])
    assert marks[1:] == marks[:1] * 3  # a digest of the spans, ids, attributes and relations
    shact("suggest", exported.wheel, source, "-o", tmp_path / "next.jsonl")
    rows = srsly.read_jsonl(tmp_path / "next.jsonl")
    assert sorted(row["suggested"] for row in rows) == sorted(marks[0])
    with pytest.raises(ShactError, match="--unfinished"):
        spacy_shact.read(spacy_shact.suggest(exported.nlp, texts))
