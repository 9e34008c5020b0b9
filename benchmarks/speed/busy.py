"""Training beside busy processes: `python -m benchmarks.speed.busy MODEL TRAIN.spacy`.

Run it with no OMP_ variable set.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from itertools import islice
from unittest.mock import patch

import spacy
from spacy.tokens import DocBin
from spacy.training import Example

from spacy_shact.models.runtime import threads

from ..meters import keep

_SECONDS = 8
_WATCHING = threads._LOAD.n_free_cores
_WAYS = {"as_it_chooses": _WATCHING, "one_thread": lambda: 1, "all_threads": lambda: 1024}


def measure(model: str, corpus: str) -> dict[str, dict[str, float]]:
    """RETURNS updates a second, each of 16 sentences."""
    nlp = spacy.load(model)
    doc = nlp.get_pipe("sentencizer")(next(DocBin().from_disk(corpus).get_docs(nlp.vocab)))
    parts = [sentence.as_doc() for sentence in islice(doc.sents, 16)]
    batch, optimizer = [Example(part.copy(), part) for part in parts], nlp.create_optimizer()
    optimizer.learn_rate = 0.0

    def rate(way: Callable[[], int]) -> float:
        started, n_updates = time.perf_counter(), 0
        with patch.object(threads._LOAD, "n_free_cores", way):
            while time.perf_counter() < started + _SECONDS:
                nlp.update(batch, drop=0.1, sgd=optimizer)
                n_updates += 1
        return round(n_updates / (time.perf_counter() - started), 2)

    for _ in range(3):
        nlp.update(batch, drop=0.1, sgd=optimizer)
    figures = {}
    for n_busy in (0, 2, 4):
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
