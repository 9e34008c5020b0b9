"""Trying a config's pipeline on a little of its corpus, to learn its pace on this machine."""

import logging
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example, minibatch_by_words
from spacy.util import registry
from thinc.api import get_current_ops

from ..training.corpus import make_examples

_N_DOCS = 50
_BATCH_WORDS = {False: 400, True: 3200}  # by whether there is a GPU
_N_BATCHES = 4  # the first is not timed


@contextmanager
def collecting_warnings(lines: list[str]) -> Iterator[None]:
    """Divert what the components would log."""

    def keep(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            lines.append(record.getMessage().partition("] ")[2] or record.getMessage())
        return False

    logger = logging.getLogger("spacy")
    logger.addFilter(keep)
    try:
        yield
    finally:
        logger.removeFilter(keep)


def sample_examples(nlp: Language, docs: list[Doc]) -> list[Example]:
    """RETURNS parts from all over the corpus, as training will see them."""
    chance, max_length = random.Random(0), nlp.config["corpora"]["train"]["max_length"]
    chosen = chance.sample(docs, min(len(docs), _N_DOCS))
    examples = [example for doc in chosen for example in make_examples(nlp, doc, max_length)]
    chance.shuffle(examples)
    return examples


def seconds_per_word(
    nlp: Language, examples: list[Example], batch_words: int
) -> tuple[float, float]:
    """RETURNS the time of training, and that of predicting. This changes the weights."""
    settings = nlp.config.interpolate()["training"]
    optimizer = registry.resolve({"optimizer": settings["optimizer"]})["optimizer"]
    size = min(batch_words, _BATCH_WORDS[get_current_ops().device_type == "gpu"])
    times = []
    for batch in islice(minibatch_by_words(cycle(examples), size), _N_BATCHES):
        started = time.perf_counter()
        nlp.update(
            batch,
            drop=settings["dropout"],
            sgd=optimizer,
            exclude=settings["frozen_components"],
            annotates=settings["annotating_components"],
        )
        updated = time.perf_counter()
        list(nlp.pipe(example.predicted.copy() for example in batch))
        times.append((updated - started, time.perf_counter() - updated, sum(map(len, batch))))
    training, predicting, n_words = (sum(column) for column in zip(*times[1:], strict=True))
    return training / n_words, predicting / n_words
