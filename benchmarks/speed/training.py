"""Training speed beside another release's, which `pip install --no-deps --target FOLDER` holds.

Run as a script, this file is one side of that race. So it uses only what every release offers.
"""

import json
import os
import random
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path
from typing import Any

_MODEL = "components.shact_spans.model"
# Small updates first, since an untrained model prunes nothing.
_SETTLING_STEPS, _SETTLING_WORDS = 60, 60
_TIMED_WORDS = {"cpu": 9600, "gpu": 2400}  # by preset; `gpu` has the base encoder
_BATCH_WORDS = 800


def race(baseline: Path, data: Path, preset: str) -> dict[str, Any]:
    """Both sides at once, on one core each."""
    ours: dict[str, Any] = {"corpora.train.held_out": None}
    if preset == "gpu":
        ours[f"{_MODEL}.encoder.frozen_layers"] = 4  # as `init cpu` fits it
    theirs = {f"{_MODEL}.classifier.n_layers": 2}
    sides = {
        "baseline": (baseline, theirs),
        "ours": (Path(__file__).parents[2] / "src", ours | theirs),
    }
    processes = {
        name: subprocess.Popen(
            [sys.executable, "-P", __file__, str(data), preset, json.dumps(settings)],
            env={**os.environ, "PYTHONPATH": str(folder), "OMP_NUM_THREADS": "1"},
            stdout=subprocess.PIPE,
        )
        for name, (folder, settings) in sides.items()
    }
    figures = {name: json.loads(process.communicate()[0]) for name, process in processes.items()}
    speeds = [side["words_per_second"] for side in figures.values()]
    return {**figures, "ratio": round(speeds[1] / speeds[0], 2)}


def _measure(data: str, preset: str, settings: dict[str, Any]) -> dict[str, Any]:
    from importlib.resources import files

    from spacy.training import minibatch_by_words
    from spacy.training.initialize import init_nlp
    from spacy.util import load_config_from_str, resolve_dot_names

    text = files("spacy_shact.configs").joinpath(f"{preset}.cfg").read_text("utf-8")
    paths = {"paths.train": data, "paths.dev": data, "corpora.train.limit": 700}
    nlp = init_nlp(load_config_from_str(text, paths | settings))
    (corpus,) = resolve_dot_names(nlp.config.interpolate(), ["corpora.train"])
    examples, optimizer = list(corpus(nlp)), nlp.create_optimizer()
    random.Random(0).shuffle(examples)
    stream = iter(examples)
    for batch in islice(minibatch_by_words(stream, _SETTLING_WORDS), _SETTLING_STEPS):
        nlp.update(batch, drop=0.1, sgd=optimizer)
    n_steps = _TIMED_WORDS[preset] // _BATCH_WORDS
    batches = list(islice(minibatch_by_words(stream, _BATCH_WORDS), n_steps))
    started = time.process_time()
    for batch in batches:
        nlp.update(batch, drop=0.1, sgd=optimizer)
    spent = time.process_time() - started
    docs = list(nlp.pipe(example.text for example in batches[0]))
    n_kept = sum(len(doc.spans["shact_candidates"].attrs["scored"]) for doc in docs)
    return {
        "words_per_second": round(sum(len(e) for batch in batches for e in batch) / spent, 1),
        "unpruned_per_word": round(n_kept / sum(map(len, docs)), 2),
    }


if __name__ == "__main__":
    print(json.dumps(_measure(sys.argv[1], sys.argv[2], json.loads(sys.argv[3]))))
