"""Choosing the texts that teach a model most for the words that an annotator must read.

A text is worth the sum of its distinct words. A word is worth the model's uncertainty about
the spans that hold it, and a little more for the spans that the model overlooks. That is raised
for a word that is common in the collection, and lowered for each text with it that is already
chosen or annotated. So no text gains by another's being chosen, and a text's value need only
be brought up to date when it reaches the top of the queue.
"""

import heapq
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy
from spacy.strings import hash_string  # type: ignore[attr-defined]
from spacy.tokens import Doc

from ..spans.candidates import Candidate, read_record
from ..spans.char_spans import TokenOffsets
from ..spans.keys import candidates_key
from ..spans.results import read_results

_OVERLOOKED = 0.05  # the worth of a new word about which the model is certain
_REPEAT = 0.4  # the share of that which is left after each text with the word
_WORDS_TO_OPEN = 8  # what turning to another text costs an annotator
_NEW_ENOUGH = 0.7  # with a lower share of new phrases, a text counts as a near copy
_WORTH_NAMING = 0.4  # scores from 0.2 to 0.8
_NEAR_COPY = 0.3  # below this share of new phrases, the reason says so
_HASH_BASE = 31  # a polynomial in it joins the hashes of three words
_DIGITS = re.compile(r"\d+")


class Uncertainty(NamedTuple):
    text: str
    label: str
    score: float


@dataclass(slots=True)
class Profile:
    """What the choice needs to know of a text. It holds no Doc."""

    n_words: int
    words: numpy.ndarray  # (n_distinct,): hashes
    uncertainty: numpy.ndarray  # (n_distinct,): of each word, where it is highest
    phrases: numpy.ndarray  # hashes of the distinct runs of three words
    n_uncertain: int = 0  # spans
    greatest: Uncertainty | None = None

    @classmethod
    def of_words(cls, doc: Doc, token_uncertainty: numpy.ndarray | None = None) -> "Profile":
        tokens = [token for token in doc if not token.is_space]
        # Texts from one template differ in their numbers.
        hashes = numpy.array(
            [hash_string(_DIGITS.sub("0", t.text.lower())) for t in tokens], "uint64"
        )
        words, word_of_token = numpy.unique(hashes, return_inverse=True)
        uncertainty = numpy.zeros(len(words), "float32")
        if token_uncertainty is not None:
            numpy.maximum.at(
                uncertainty, word_of_token, token_uncertainty[[token.i for token in tokens]]
            )
        padded = numpy.pad(hashes, 1)
        before, after = padded[:-2], padded[2:]
        phrases = (before * _HASH_BASE + hashes) * _HASH_BASE + after
        return cls(len(tokens), words, uncertainty, numpy.unique(phrases))

    @classmethod
    def of_prediction(cls, doc: Doc, spans_key: str) -> "Profile":
        token_uncertainty, named = numpy.zeros(len(doc), "float32"), []
        tokens = TokenOffsets(doc)
        for span in _scored_spans(doc, spans_key):
            if span.scores:
                # Squared, because the scores of spans that are certain level off near 0.9.
                uncertainty = {label: (4 * p * (1 - p)) ** 2 for label, p in span.scores.items()}
                first, end = tokens.touched(span.start, span.end)
                token_uncertainty[first:end] += sum(uncertainty.values()) / (end - first)
                label = max(uncertainty, key=uncertainty.__getitem__)
                if uncertainty[label] >= _WORTH_NAMING:
                    named.append(
                        (uncertainty[label], span.start, span.end, label, span.scores[label])
                    )
        profile = cls.of_words(doc, numpy.minimum(token_uncertainty, 1))
        if named:
            _, start, end, label, score = max(named)
            profile.n_uncertain = len(named)
            profile.greatest = Uncertainty(" ".join(doc.text[start:end].split()), label, score)
        return profile


def _scored_spans(doc: Doc, spans_key: str) -> list[Candidate]:
    """Another's pipeline tells only of its results, and with no scores only the words count."""
    if candidates_key(spans_key) in doc.spans:
        return read_record(doc, spans_key).candidates
    scores = {key: chain[0].score for key, chain in read_results(doc, spans_key).items()}
    return [Candidate(key.cuts, scores={key.label: p}) for key, p in scores.items() if p]


@dataclass
class Choice:
    index: int  # in the pool
    why: str


class Chooser:
    def __init__(self) -> None:
        self._texts_with: Counter[int] = Counter()  # by word: chosen or annotated
        self._phrases: set[int] = set()

    def note_annotated(self, profile: Profile) -> None:
        self._texts_with.update(profile.words.tolist())
        self._phrases.update(profile.phrases.tolist())

    def choose(self, pool: list[Profile]) -> Iterator[Choice]:
        """Yield all of the pool, best first. Of equals, the earlier text comes first."""
        in_pool = Counter(word for profile in pool for word in profile.words.tolist())
        queue = [(-self._value(profile, in_pool), index) for index, profile in enumerate(pool)]
        heapq.heapify(queue)
        while queue:
            _, index = heapq.heappop(queue)
            entry = (-self._value(pool[index], in_pool), index)
            if queue and entry > queue[0]:
                heapq.heappush(queue, entry)
            else:
                yield Choice(index, self._why(pool[index]))
                self.note_annotated(pool[index])

    def _value(self, profile: Profile, in_pool: Counter[int]) -> float:
        words = profile.words.tolist()
        repeats = _counts(self._texts_with, words)
        # Uncertainty that has outlasted the annotated examples of a word fades more slowly.
        worth = profile.uncertainty / (1 + repeats) + _OVERLOOKED * _REPEAT**repeats
        # A word that is common in the pool teaches something about many texts.
        reach = numpy.sqrt(numpy.log2(1 + _counts(in_pool, words)))
        freshness = min(1, self._new_share(profile) / _NEW_ENOUGH) ** 2
        cost = profile.n_words + _WORDS_TO_OPEN
        return float(worth @ reach) * max(freshness, 1e-6) / cost

    def _new_share(self, profile: Profile) -> float:
        n_new = sum(phrase not in self._phrases for phrase in profile.phrases.tolist())
        return n_new / max(len(profile.phrases), 1)

    def _why(self, profile: Profile) -> str:
        reasons = []
        if (span := profile.greatest) is not None:
            text = span.text if len(span.text) <= 60 else f"{span.text[:57]}..."
            reason = f'Unsure whether "{text}" is {span.label} ({span.score:.2f})'
            if n_more := profile.n_uncertain - 1:
                reason += f", and of {n_more} more span{'s' * (n_more > 1)}"
            reasons.append(reason)
        if n_new := int((_counts(self._texts_with, profile.words.tolist()) == 0).sum()):
            reasons.append(f"{n_new} new word{'s' * (n_new > 1)}")
        if self._new_share(profile) < _NEAR_COPY:
            reasons.append("Much like a text that is chosen or annotated")
        return ". ".join(reasons or ["Known words in a new order"]) + "."


def _counts(counter: Counter[int], words: Iterable[int]) -> numpy.ndarray:
    return numpy.array([counter[word] for word in words], "float64")
