"""Check an installed export against its source: `compare_export.py SOURCE PACKAGE PYTHON`.

PYTHON is that of an environment which has only the exported wheel and what it requires.
"""

import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy
import spacy

TEXTS = [file.read_text("utf8") for file in sorted(Path("assets/litbank/test").glob("*.txt"))[:2]]


def results(model: str) -> dict[str, float]:
    """After few updates the scores are low, so every span down to 0.1 counts."""
    nlp = spacy.load(model)
    nlp.get_pipe("shact_spans").threshold = 0.1
    found = {}
    for i, doc in enumerate(nlp.pipe(TEXTS)):
        group = doc.spans["shact"]
        for span, score in zip(group, group.attrs["scores"], strict=True):
            found[f"{i} {span.start_char} {span.end_char} {span.label_}"] = float(score)
    return found


def compare(source: str, package: str, python: str) -> None:
    found = json.loads(subprocess.check_output([python, "-I", __file__, package]))
    expected = results(source)
    assert len(expected) >= 20, f"Only {len(expected)} spans to compare"
    keys = sorted(expected.keys() | found.keys())
    # A span that one side lacks must be at the threshold on the other.
    sides = [[side.get(key, 0.1) for key in keys] for side in (found, expected)]
    numpy.testing.assert_allclose(*sides, atol=1e-4)
    print(f"The export agrees with its source on {len(keys)} spans.")


if len(sys.argv) == 2:
    assert not any(find_spec(name) for name in ["torch", "transformers", "spacy_shact"])
    print(json.dumps(results(sys.argv[1])))
else:
    compare(*sys.argv[1:])
