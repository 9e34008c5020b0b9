"""An exported pipeline's size, start and results, beside its source and the floor.

The floor is spaCy, ONNX Runtime and tokenizers with the default encoder alone.
"""

import json
import subprocess
import sys
from statistics import median
from typing import Any

from huggingface_hub import hf_hub_download

from spacy_shact import mentions
from spacy_shact.constants import DEFAULT_ENCODER

from ..places import WORK
from .bare import ONNX_FILES, onnx_file
from .subject import Subject

_PYTHON = WORK / "exported" / "environment" / "bin" / "python"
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


def size(subject: Subject) -> dict[str, Any]:
    """In MB. The environment has the fp32 wheel and all that pip brings for it, pip included."""
    subprocess.run([sys.executable, "-m", "venv", "--clear", _PYTHON.parents[1]], check=True)
    install: list[Any] = [_PYTHON, "-m", "pip", "install", "--quiet"]
    subprocess.run([*install, subject.wheel("fp32")], check=True)
    files = [file for file in _PYTHON.parents[1].rglob("*") if not file.is_symlink()]
    figures = {"environment": sum(file.stat().st_size for file in files if file.is_file())}
    subprocess.run([*install, subject.wheel("int8")], check=True)
    figures |= {f"wheel_{name}": subject.wheel(name).stat().st_size for name in ONNX_FILES}
    return {name: round(n_bytes / 1e6, 1) for name, n_bytes in figures.items()}


def first_answer(subject: Subject) -> dict[str, Any]:
    """A new process's CPU time and peak memory. After `size`, which makes the environment."""
    floor = [onnx_file("fp32"), hf_hub_download(DEFAULT_ENCODER, "tokenizer.json")]
    runs: dict[str, list[Any]] = {
        "floor": [_PYTHON, "-I", "-c", _METER.format(_FLOOR), *floor],
        **{n: [_PYTHON, "-I", "-c", _METER.format(_OURS), f"en_{n}"] for n in ONNX_FILES},
        "torch": [sys.executable, "-c", _METER.format(_OURS), subject.model],
    }
    figures = {}
    for name, command in runs.items():
        rows = [
            json.loads(subprocess.check_output(command)) for _ in range(1 if name == "torch" else 3)
        ]
        seconds, mib = map(median, zip(*rows, strict=True))
        figures[name] = {"cpu_seconds": round(seconds, 2), "peak_mib": mib}
    return figures


def accuracy(subject: Subject) -> dict[str, Any]:
    docs = subject.docs("test")
    docs = docs[: subject.scaled(len(docs))]
    pipelines = {
        "torch": subject.load(),
        **{name: subject.load_export(name) for name in ONNX_FILES},
    }
    pipelines["torch-int8"] = subject.load("int8")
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
