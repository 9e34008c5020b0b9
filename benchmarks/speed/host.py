"""The host's share of the work, which no GPU can take over: all but the network."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from itertools import islice
from typing import Any
from unittest.mock import patch

import spacy
from spacy.language import Language
from spacy.training import minibatch_by_words
from transformers import AutoTokenizer

from spacy_shact.constants import DEFAULT_ENCODER
from spacy_shact.training.corpus import make_examples

from .subject import Subject

_ROUNDS = 7
_BATCH_WORDS = 1600


def replay(subject: Subject) -> dict[str, Any]:
    """`nlp.pipe` on raw text with the network's answers replayed, beside tokenising alone."""
    nlp, figures = subject.load(), {}
    docs = subject.docs("test") + subject.docs("dev")
    sentences = [sentence.text.strip() for doc in docs for sentence in doc.sents]
    sentences = sentences[: subject.scaled(1000)]
    for size in (10, 1):
        texts = [" ".join(sentences[i : i + size]) for i in range(0, len(sentences), size)]
        figures[f"docs_of_{size}"] = _replay(nlp, texts)
    return figures


def _replay(nlp: Language, texts: list[str]) -> dict[str, float]:
    model_class, answers = type(nlp.get_pipe("shact_spans").model), []  # type: ignore[attr-defined]
    find = model_class.find

    def record(model: Any, batches: Iterable, precision: str) -> Iterator:
        answers.extend(found := list(find(model, batches, precision)))
        return iter(deepcopy(found))

    with patch.object(model_class, "find", record):
        n_words = sum(map(len, nlp.pipe(texts)))

    def ours() -> float:
        left = iter(deepcopy(answers))
        with patch.object(
            model_class, "find", lambda _, batches, __: (next(left) for _ in batches)
        ):
            return _cpu_seconds(lambda: list(nlp.pipe(texts)))

    stock, wordpieces = spacy.blank("en"), AutoTokenizer.from_pretrained(DEFAULT_ENCODER)
    stock.add_pipe("sentencizer")
    rounds = [
        (_cpu_seconds(lambda: (list(stock.pipe(texts)), wordpieces(texts))), ours())
        for _ in range(_ROUNDS)
    ]
    tokenising, replayed = map(min, zip(*rounds, strict=True))
    return {
        "tokenising_words_per_second": round(n_words / tokenising),
        "words_per_second": round(n_words / replayed),
        "time_ratio": round(replayed / tokenising, 2),
    }


def update(subject: Subject) -> dict[str, Any]:
    """`nlp.update` up to the network's arrays, in the first epoch and in a later one."""
    nlp = subject.load()
    pipe: Any = nlp.get_pipe("shact_spans")
    docs = islice(subject.docs("train"), subject.scaled(20))
    examples = [x for doc in docs for x in make_examples(nlp, doc, 50, gold_sentences=True)]
    pipe.adapt(examples)
    batches, n_words = list(minibatch_by_words(examples, _BATCH_WORDS)), sum(map(len, examples))

    def learn(model: Any, arrays: Iterable, **settings: float) -> float:
        deque(arrays, 0)
        return 0.0

    with patch.object(type(pipe.model), "learn", learn):
        epochs = [_cpu_seconds(lambda: list(map(nlp.update, batches))) for _ in range(_ROUNDS)]
    return {
        "first_epoch_words_per_second": round(n_words / epochs[0]),
        "later_epoch_words_per_second": round(n_words / min(epochs[1:])),
    }


def _cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started
