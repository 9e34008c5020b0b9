"""Timing contenders in turns, so that a slow minute hits them all."""

from collections import deque
from collections.abc import Callable
from statistics import median
from typing import Any

from spacy.language import Language

from ..meters import seconds
from ..texts import Sentence, glue

Contender = Callable[[list[Sentence]], float]  # RETURNS the seconds that the sentences took

ROUND = 128  # sentences


def time_pipe(nlp: Language, sentences: list[Sentence]) -> float:
    """From Docs in to Docs out, with candidates written."""
    docs = [glue(nlp.vocab, [sentence], marked=True) for sentence in sentences]
    return seconds(deque, nlp.pipe(docs), 0)


def race(
    contenders: dict[str, Contender], sentences: list[Sentence], size: int = ROUND
) -> dict[str, Any]:
    """The first contender is the one that the others' times are divided by. size: of a turn."""
    spent, words = dict.fromkeys(contenders, 0.0), dict.fromkeys(contenders, 0)
    for contender in contenders.values():
        contender(sentences[:2])
    for start in range(0, len(sentences), size):
        for name, contender in contenders.items():
            part = sentences[start : start + size]
            spent[name] += contender(part)
            words[name] += sum(map(len, part))
    speeds = {name: words[name] / spent[name] for name in contenders}
    first = next(iter(speeds.values()))
    return {
        name: {"words_per_second": round(speed), "time_ratio": round(first / speed, 2)}
        for name, speed in speeds.items()
    }


def race_one_by_one(contenders: dict[str, Contender], sentences: list[Sentence]) -> dict[str, Any]:
    """Sentences of 8 to 12 words, each alone."""
    short = [sentence for sentence in sentences if 8 <= len(sentence) <= 12][:100]
    times = [[contender([sentence]) for contender in contenders.values()] for sentence in short]
    medians = [median(column) for column in zip(*times, strict=True)]
    return {
        name: {"ms": round(1000 * time, 1), "time_ratio": round(time / medians[0], 2)}
        for name, time in zip(contenders, medians, strict=True)
    }
