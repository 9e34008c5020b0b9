"""One Doc's results, the model's reasons and the gold: what pictures and reports are made from."""

from bisect import bisect_left, bisect_right
from functools import cached_property
from itertools import pairwise

import numpy
from spacy.tokens import Doc

from ..errors import ShactError
from ..spans.annotation import Annotation
from ..spans.candidates import Candidate, CandidateRecord, read_record
from ..spans.details import RelationKey, read_relations
from ..spans.discontinuous import Cuts, MentionKey, join, pairs
from ..spans.gold import results_of
from ..spans.keys import candidates_key
from ..spans.mentions import GAP
from ..spans.tidy import as_read
from ..text.letters import Letters
from ..text.sentencizer import FULL_STOPS
from ..text.words import Words

_LONGEST_SENTENCE = 200  # in words


class AnalyzedDoc:
    """Mentions count letters, as the scorer's do. `record` and `boundaries` count words.

    A pipeline without our component, such as one of rules, leaves an empty record.
    """

    def __init__(self, doc: Doc, spans_key: str, gold: Annotation | None = None) -> None:
        self.has_record = candidates_key(spans_key) in doc.spans
        record = (
            read_record(doc, spans_key) if self.has_record else CandidateRecord([], False, [], None)
        )
        self.record, self.text = record, doc.text
        self.found, self.gold = results_of(doc, spans_key), gold
        if gold is not None:
            check_same_text(self.found, gold, self.text)
        self.words = Words.of(as_read(doc, spans_key))
        self.letters = Letters(self.text)
        self._word_starts: list[int] = self.words.letter_offsets.tolist()

        self.scores: dict[MentionKey, float] = {}  # all that the model kept
        self.accepted: set[MentionKey] = set()  # by the model; other components change `found`
        self.alone: dict[MentionKey, float] = {}  # as in `Prediction`
        word_at = self.words.letter_offsets.searchsorted(self.letters.before).tolist()
        for item in [*record.candidates, *(record.paths or [])]:
            chars, item.cuts = item.cuts, tuple(word_at[cut] for cut in item.cuts)
            self.alone |= {self._key(chars, label): s for label, s in item.alone.items()}
            self.scores |= {self._key(chars, label): s for label, s in item.scores.items()}
            self.accepted |= {self._key(chars, label) for label in item.labels}
        self.relation_scores = {
            RelationKey(self._key(*head), self._key(*tail), label): score
            for (head, tail, label), score in (read_relations(doc, spans_key) or {}).items()
        }

    def _key(self, chars: Cuts, label: str) -> MentionKey:
        return MentionKey(self.letters.from_chars(chars), label)

    @cached_property
    def boundaries(self) -> list[int]:
        """Of the segments."""
        starts, reach = {0}, 0
        if self.record.has_tree:
            for node in self.record.candidates:
                if node.start >= reach:
                    starts.add(node.start)
                    reach = node.end
        else:
            starts.update(numpy.flatnonzero(self.words.starts_sentence).tolist())
        if not self.has_record:  # or one picture might have to hold the whole Doc
            if len(starts) == 1:
                starts.update(
                    i + 1 for i, text in enumerate(self.words.texts) if text in FULL_STOPS
                )
            for start, end in pairwise(sorted({*starts, len(self.words)})):
                starts.update(range(start, end, _LONGEST_SENTENCE))
        return sorted({*starts, len(self.words)})

    def in_words(self, mention: MentionKey) -> Cuts:
        """RETURNS the whole words that the mention touches, and at least one."""
        touched = []
        for start, end in pairs(mention.cuts):
            first = bisect_right(self._word_starts, start, hi=len(self.words)) - 1
            touched.append((first, max(bisect_left(self._word_starts, end), first + 1)))
        return join(touched)

    def is_aligned(self, mention: MentionKey) -> bool:
        """Whether whole words make up the mention."""
        return tuple(self._word_starts[word] for word in self.in_words(mention)) == mention.cuts

    def quote(self, cuts: Cuts) -> str:
        """cuts: in letters."""
        return GAP.join(self.letters.quote(cuts))

    def quote_words(self, start: int, end: int) -> str:
        return self.quote((self._word_starts[start], self._word_starts[end]))

    def words_of(self, mention: MentionKey) -> list[int]:
        return [word for pair in pairs(self.in_words(mention)) for word in range(*pair)]

    def segment_of(self, mention: MentionKey) -> int:
        return bisect_right(self.boundaries, self.in_words(mention)[0]) - 1

    def segments_around(self, start: int, end: int) -> list[int]:
        """RETURNS the boundaries of the segments that these words touch."""
        first = bisect_right(self.boundaries, start) - 1
        return self.boundaries[first : bisect_left(self.boundaries, end) + 1]

    def candidates_in(self, start: int, end: int) -> list[Candidate]:
        nodes = self.record.candidates
        low, high = (bisect_left(nodes, i, key=lambda node: node.start) for i in (start, end))
        return nodes[low:high]


def check_same_text(found: Annotation, gold: Annotation, text: str) -> None:
    if len(found.unknown) != len(gold.unknown):
        raise ShactError(
            f"The gold belongs to another text than {text[:60]!r}. Make both Docs from the same "
            "text, with a pipeline that does not change it."
        )
