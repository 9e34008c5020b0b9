"""An exported pipeline beside its source and the floor.

    python -m benchmarks.speed.exported training/model-best corpus/test.spacy

The model must be on the default encoder. The floor is spaCy, ONNX Runtime and tokenizers with
that encoder alone.
"""

import importlib
import json
import subprocess
import sys
import zipfile
from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import spacy
from huggingface_hub import hf_hub_download
from spacy.language import Language
from spacy.tokens import DocBin

from spacy_shact import mentions
from spacy_shact.constants import DEFAULT_ENCODER
from spacy_shact.exporting.pipeline import export_pipeline

from ..meters import keep
from ..places import WORK
from ..texts import Sentence
from . import bare
from .peers import gliner
from .race import Contender, race, race_one_by_one, time_pipe

_FOLDER = WORK / "exported"
_PYTHON = _FOLDER / "environment" / "bin" / "python"
_BARE_FILES = {"fp32": "model.onnx", "int8": "model_quantized.onnx"}
_OURS = "import spacy; spacy.load(sys.argv[1])(text)"
_FLOOR = """
import numpy, onnxruntime, spacy, tokenizers
words = [token.text for token in spacy.blank("en")(text)]
tokenizer = tokenizers.Tokenizer.from_file(sys.argv[2])
tokenizer.no_padding()
ids = numpy.array([tokenizer.encode(words, is_pretokenized=True).ids])
session = onnxruntime.InferenceSession(sys.argv[1])
session.run(None, {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0})
"""
_METER = """
import sys, time
text = "The mayor of Leeds met her father's cook in Rome."
{}
memory = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print([time.process_time(), int(memory.split()[1]) >> 10])
"""


def _wheel(model: str, precision: str) -> Path:
    wheel = _FOLDER / f"en_{precision}-1-py3-none-any.whl"
    if not wheel.exists():
        export_pipeline(model, _FOLDER, precision, precision=precision, version="1")
    return wheel


def _load(model: str, precision: str) -> Language:
    zipfile.ZipFile(_wheel(model, precision)).extractall(_FOLDER / "site")
    sys.path.append(str(_FOLDER / "site"))
    importlib.invalidate_caches()
    return spacy.load(f"en_{precision}")


def size(model: str, corpus: str) -> dict[str, Any]:
    """In MB. The environment has the fp32 wheel and all that pip brings for it, pip included."""
    subprocess.run([sys.executable, "-m", "venv", "--clear", _PYTHON.parents[1]], check=True)
    install: list[Any] = [_PYTHON, "-m", "pip", "install", "--quiet"]
    subprocess.run([*install, _wheel(model, "fp32")], check=True)
    files = [file for file in _PYTHON.parents[1].rglob("*") if not file.is_symlink()]
    figures = {"environment": sum(file.stat().st_size for file in files if file.is_file())}
    subprocess.run([*install, _wheel(model, "int8")], check=True)
    figures |= {f"wheel_{name}": _wheel(model, name).stat().st_size for name in _BARE_FILES}
    return {name: round(n_bytes / 1e6, 1) for name, n_bytes in figures.items()}


def first_answer(model: str, corpus: str) -> dict[str, Any]:
    """A new process's CPU time and peak memory. After `size`, which makes the environment."""
    floor = [
        bare.onnx_file(_BARE_FILES["fp32"]),
        hf_hub_download(DEFAULT_ENCODER, "tokenizer.json"),
    ]
    runs: dict[str, list[Any]] = {
        "floor": [_PYTHON, "-I", "-c", _METER.format(_FLOOR), *floor],
        **{n: [_PYTHON, "-I", "-c", _METER.format(_OURS), f"en_{n}"] for n in _BARE_FILES},
        "torch": [sys.executable, "-c", _METER.format(_OURS), model],
    }
    figures = {}
    for name, command in runs.items():
        rows = [
            json.loads(subprocess.check_output(command)) for _ in range(1 if name == "torch" else 3)
        ]
        seconds, mib = map(median, zip(*rows, strict=True))
        figures[name] = {"cpu_seconds": round(seconds, 2), "peak_mib": mib}
    return figures


def _sentences(nlp: Language, corpus: str) -> list[Sentence]:
    docs = map(nlp.get_pipe("sentencizer"), DocBin().from_disk(corpus).get_docs(nlp.vocab))
    sentences = ([t.text for t in s if not t.is_space] for doc in docs for s in doc.sents)
    return list(filter(None, sentences))


def speed(model: str, corpus: str) -> dict[str, Any]:
    pipelines = {name: _load(model, name) for name in _BARE_FILES}
    ours = {name: partial(time_pipe, nlp) for name, nlp in pipelines.items()}
    sentences = _sentences(pipelines["fp32"], corpus)[:512]
    figures = {"one_sentence": race_one_by_one({"plain": bare.in_torch(), **ours}, sentences)}
    for name, file in _BARE_FILES.items():
        contenders: dict[str, Contender] = {"bare": bare.in_onnx_runtime(file), "ours": ours[name]}
        figures[name] = race(contenders, sentences, pipelines[name].batch_size)
    return figures


def peers(model: str, corpus: str) -> dict[str, Any]:
    """GLiNER considers spans of up to 12 words, which is its default."""
    nlp = _load(model, "fp32")
    peer = gliner(nlp.pipe_labels["shact_spans"], 12, _FOLDER / "gliner")
    return race({"fp32": partial(time_pipe, nlp), "gliner": peer}, _sentences(nlp, corpus)[::6])


def accuracy(model: str, corpus: str) -> dict[str, Any]:
    docs = list(DocBin().from_disk(corpus).get_docs(spacy.blank("en").vocab))
    pipelines = {"torch": spacy.load(model), **{name: _load(model, name) for name in _BARE_FILES}}
    figures: dict[str, Any] = {}
    scores = {}
    for name, nlp in pipelines.items():
        scores[name] = {
            (i, m.fragments[0].start_char, m.fragments[0].end_char, m.label): m.score or 0.0
            for i, doc in enumerate(nlp.pipe(doc.text for doc in docs))
            for m in mentions(doc)
        }
        gold = {
            (i, span.start_char, span.end_char, span.label_)
            for i, doc in enumerate(docs)
            for span in doc.spans["shact"]
        }
        found, source = scores[name], scores["torch"]
        figures[name] = {
            "f": round(200 * len(gold & found.keys()) / (len(gold) + len(found)), 2),
            "spans": len(found),
            "spans_that_differ": len(found.keys() ^ source.keys()),
            "largest_difference": max(abs(found[k] - source[k]) for k in found.keys() & source),
        }
    return figures


if __name__ == "__main__":
    parts = {part.__name__: part for part in (size, first_answer, speed, accuracy, peers)}
    parser = ArgumentParser(description="Measure the exports of a pipeline. It needs Linux.")
    parser.add_argument("model")
    parser.add_argument("corpus", help="a .spacy file of test documents")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    for part in arguments.only:
        keep("speed/exported", part, parts[part](arguments.model, arguments.corpus))
