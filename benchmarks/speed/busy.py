"""Training beside busy processes: `python -m benchmarks.speed.busy MODEL TRAIN.spacy`.

Run it with no OMP_ variable set.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from unittest.mock import patch

import spacy
from spacy.tokens import DocBin, Span
from spacy.training import Example

from spacy_shact.models.runtime import threads

from ..meters import keep

_SECONDS = 5
_WATCHING = threads._LOAD.n_free_cores
_WAYS = {"as_it_chooses": _WATCHING, "one_thread": lambda: 1, "all_threads": lambda: 1024}


def measure(model: str, corpus: str) -> dict[str, dict[str, float]]:
    """RETURNS updates a second, on one batch of about 400 words."""
    nlp = spacy.load(model)
    whole = next(DocBin().from_disk(corpus).get_docs(nlp.vocab))
    doc = whole[:400].as_doc()
    doc.spans["shact"] = [
        Span(doc, span.start, span.end, span.label)
        for span in whole.spans["shact"]
        if span.end <= 400
    ]
    batch = [Example(nlp.get_pipe("sentencizer")(nlp.make_doc(doc.text)), doc)]
    optimizer = nlp.create_optimizer()

    def rate(way: Callable[[], int]) -> float:
        started, n_updates = time.perf_counter(), 0
        with patch.object(threads._LOAD, "n_free_cores", way):
            while time.perf_counter() < started + _SECONDS:
                nlp.update(batch, drop=0.1, sgd=optimizer)
                n_updates += 1
        return round(n_updates / (time.perf_counter() - started), 2)

    for _ in range(3):
        assert nlp.update(batch, drop=0.1, sgd=optimizer)["shact_spans"] > 0
    figures = {}
    for n_busy in (0, 2):
        loop = [sys.executable, "-S", "-c", "while True: pass"]
        others = [subprocess.Popen(loop) for _ in range(n_busy)]
        try:
            figures[f"beside_{n_busy}"] = {name: rate(way) for name, way in _WAYS.items()}
        finally:
            for other in others:
                other.kill()
    return figures


if __name__ == "__main__":
    keep("speed", "busy", measure(*sys.argv[1:]))
