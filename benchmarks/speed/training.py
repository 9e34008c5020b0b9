"""How fast it trains: on one core, and beside busy processes."""

import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from importlib.resources import files
from itertools import cycle, islice
from typing import Any
from unittest.mock import patch

import torch
from spacy.language import Language
from spacy.training import Example, minibatch_by_words
from spacy.training.initialize import init_nlp
from spacy.util import load_config_from_str, resolve_dot_names

from spacy_shact.models.runtime import threads

from .subject import Subject

# Small updates first, since an untrained model prunes nothing.
_SETTLING_STEPS, _SETTLING_WORDS = 60, 60
_BATCH_WORDS = 400
_BUSY_SECONDS = 5


def small_encoder(subject: Subject) -> dict[str, Any]:
    return _on_one_core(subject, "cpu", {}, n_steps=24)


def base_encoder(subject: Subject) -> dict[str, Any]:
    """roberta-base, with its lowest four layers frozen."""
    frozen = {"components.shact_spans.model.encoder.frozen_layers": 4}
    return _on_one_core(subject, "gpu", frozen, n_steps=6)


def _on_one_core(
    subject: Subject, preset: str, settings: dict[str, Any], n_steps: int
) -> dict[str, Any]:
    n_threads = torch.get_num_threads()
    torch.set_num_threads(1)
    nlp = init_nlp(_config(subject, preset, settings))
    stream, optimizer = _examples(nlp, nlp.config), nlp.create_optimizer()
    for batch in islice(
        minibatch_by_words(stream, _SETTLING_WORDS), subject.scaled(_SETTLING_STEPS)
    ):
        nlp.update(batch, drop=0.1, sgd=optimizer)
    batches = list(islice(minibatch_by_words(stream, _BATCH_WORDS), subject.scaled(n_steps)))
    started = time.process_time()
    for batch in batches:
        nlp.update(batch, drop=0.1, sgd=optimizer)
    spent = time.process_time() - started
    torch.set_num_threads(n_threads)
    n_words = sum(len(example) for batch in batches for example in batch)
    return {"threads": 1, "words_per_second": round(n_words / spent)}


def beside_busy_processes(subject: Subject) -> dict[str, Any]:
    """Updates a second, in fine-tuning on one batch. Run it with no OMP_ variable set."""
    nlp = subject.load()
    stream = _examples(nlp, _config(subject, "cpu", {}))
    (batch,) = islice(minibatch_by_words(stream, _BATCH_WORDS), 1)
    optimizer = nlp.create_optimizer()
    load = threads._load()
    ways = {"as_it_chooses": load.n_free_cores, "one_thread": lambda: 1, "all_threads": lambda: 999}

    def rate(way: Callable[[], int]) -> float:
        started, n_updates = time.perf_counter(), 0
        with patch.object(load, "n_free_cores", way):
            while time.perf_counter() < started + _BUSY_SECONDS * subject.share:
                nlp.update(batch, drop=0.1, sgd=optimizer)
                n_updates += 1
        return round(n_updates / (time.perf_counter() - started), 2)

    for _ in range(subject.scaled(3)):
        assert nlp.update(batch, drop=0.1, sgd=optimizer)["shact_spans"] > 0
    figures = {}
    for n_busy in (0, 2):
        loop = [sys.executable, "-S", "-c", "while True: pass"]
        others = [subprocess.Popen(loop) for _ in range(n_busy)]
        try:
            figures[f"beside_{n_busy}"] = {name: rate(way) for name, way in ways.items()}
        finally:
            for other in others:
                other.kill()
    return figures


def _config(subject: Subject, preset: str, settings: dict[str, Any]) -> Any:
    text = files("spacy_shact.configs").joinpath(f"{preset}.cfg").read_text("utf-8")
    train = str(subject.corpus / "train.spacy")
    corpus = {"corpora.train.held_out": None, "corpora.train.limit": subject.scaled(700)}
    return load_config_from_str(
        text, {"paths.train": train, "paths.dev": train} | corpus | settings
    )


def _examples(nlp: Language, config: Any) -> Iterator[Example]:
    (corpus,) = resolve_dot_names(config.interpolate(), ["corpora.train"])
    examples = list(corpus(nlp))
    random.Random(0).shuffle(examples)
    return cycle(examples)
