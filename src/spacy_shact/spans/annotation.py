"""All that a Doc says of its mentions, gold or predicted, with no tie to its tokens."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy

from ..errors import ShactError
from ..text.words import Words
from .details import Attributes, RelationKey
from .discontinuous import MentionKey, join, pairs


class Unaligned(NamedTuple):
    """A mention that starts or ends inside a word, or is blank."""

    widened: MentionKey  # as the whole words that it touches
    original: MentionKey  # in letters


@dataclass
class Annotation:
    """Offsets count letters (see `letters_before`), or words after `in_words`."""

    mentions: list[MentionKey]  # distinct and sorted
    unknown: numpy.ndarray  # (n_letters or n_words,): True where there is no annotation
    # A model's or a teacher's. Those of `SURE` or more belong to `mentions` in gold.
    scores: dict[MentionKey, float] = field(default_factory=dict)
    kb_ids: dict[MentionKey, str] = field(default_factory=dict)
    # Each of these three says nothing unless the Doc was annotated for its kind.
    attributes: dict[MentionKey, Attributes] | None = None
    relations: list[RelationKey] | None = None
    knows_discontinuous: bool = False
    annotated_labels: frozenset[str] | None = None  # None: all labels were looked for
    unjudged: frozenset[str] = frozenset()  # labels that the whole data set leaves out
    unaligned: list[Unaligned] = field(default_factory=list)
    is_taught: bool = False  # by another pipeline
    is_noisy: bool = False  # taught by one that is not ours, so that the student may know better
    source_id: str | int | None = None  # what the Doc was called in the annotation tool

    @property
    def labels(self) -> set[str]:
        return {mention.label for mention in self.mentions}

    @property
    def has_discontinuous(self) -> bool:
        return not all(mention.is_continuous for mention in self.mentions)

    def within(self, start: int, end: int) -> list[MentionKey]:
        low, high = (bisect_left(self.mentions, ((offset,),)) for offset in (start, end))
        return [mention for mention in self.mentions[low:high] if mention.end <= end]

    def targets_within(self, start: int, end: int) -> dict[MentionKey, float]:
        """RETURNS the mentions, and the continuous spans that a teacher nearly accepted."""
        low, high = (bisect_left(self._scored, ((offset,),)) for offset in (start, end))
        soft = (m for m in self._scored[low:high] if m.is_continuous and m.end <= end)
        return dict.fromkeys(self.within(start, end), 1.0) | {m: self.scores[m] for m in soft}

    @cached_property
    def _scored(self) -> list[MentionKey]:
        return sorted(self.scores)

    def judges(self, mention: MentionKey) -> bool:
        """Whether this gold can say that a mention is wrong."""
        return (
            self.looked_for(mention.label) and not self.unknown[mention.start : mention.end].any()
        )

    def looked_for(self, label: str) -> bool:
        is_listed = self.annotated_labels is None or label in self.annotated_labels
        return is_listed and label not in self.unjudged

    def in_words(self, words: Words) -> "Annotation":
        """From letters to the words of any Doc with the same text."""
        offsets = words.letter_offsets
        if offsets[-1] != len(self.unknown):
            raise ShactError(
                f"The gold belongs to another text than {' '.join(words.texts[:12])!r}. Make both "
                "Docs from the same text."
            )
        word_at = {offset: word for word, offset in enumerate(offsets.tolist())}

        def convert(mention: MentionKey) -> MentionKey | None:
            if mention.start == mention.end or not all(cut in word_at for cut in mention.cuts):
                return None
            return MentionKey(tuple(word_at[cut] for cut in mention.cuts), mention.label)

        def widen(mention: MentionKey) -> Unaligned:
            touched = [
                (int(offsets.searchsorted(start, side="right")) - 1, int(offsets.searchsorted(end)))
                for start, end in pairs(mention.cuts)
            ]
            return Unaligned(MentionKey(join(touched) or touched[0], mention.label), mention)

        return replace(
            self.converted(convert),
            unknown=self.unknown[offsets[:-1].clip(max=len(self.unknown) - 1)],
            unaligned=[widen(mention) for mention in self.mentions if convert(mention) is None],
        )

    def converted(self, convert: Callable[[MentionKey], MentionKey | None]) -> "Annotation":
        """With other offsets. What `convert` gives None for is left out, with all that is on it."""
        new = {old: key for old in (*self.mentions, *self.scores) if (key := convert(old))}

        def moved(table: dict) -> dict:
            return {new[old]: value for old, value in table.items() if old in new}

        def linked(relations: Iterable[RelationKey]) -> list[RelationKey]:
            kept = (r for r in relations if r.head in new and r.tail in new)
            return sorted({RelationKey(new[head], new[tail], label) for head, tail, label in kept})

        return replace(
            self,
            mentions=sorted({new[old] for old in self.mentions if old in new}),
            scores=moved(self.scores),
            kb_ids=moved(self.kb_ids),
            attributes=self.attributes and moved(self.attributes),
            relations=self.relations and linked(self.relations),
        )
