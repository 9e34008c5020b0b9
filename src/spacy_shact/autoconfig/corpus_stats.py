"""What a corpus holds, as far as its recipe depends on it."""

from collections import Counter
from dataclasses import dataclass

from spacy.tokens import Doc
from spacy.training import Example

from ..errors import ShactError
from ..spans.candidates import candidates_key
from ..spans.gold import choose_source, count_labels, reference_spans
from ..spans.groups import fragments_key


@dataclass
class CorpusStats:
    n_docs: int  # of those with gold
    n_words: int
    labels: Counter[str]
    has_gaps: bool

    @classmethod
    def of(cls, docs: list[Doc], spans_key: str) -> "CorpusStats":
        source = choose_source(docs)
        docs = [doc for doc in docs if reference_spans(doc, spans_key, source) is not None]
        return cls(
            n_docs=len(docs),
            n_words=sum(not token.is_space for doc in docs for token in doc),
            labels=count_labels([Example(doc, doc) for doc in docs], spans_key, source),
            has_gaps=any(doc.spans.get(fragments_key(spans_key)) for doc in docs),
        )

    def describe(self) -> str:
        shown = [f"{label} {n:,}" for label, n in self.labels.most_common(20)]
        if len(self.labels) > len(shown):
            shown.append(f"and {len(self.labels) - len(shown):,} more labels")
        return (
            f"{self.n_docs:,} documents, {self.n_words:,} words and {self.labels.total():,} "
            f"mentions: {', '.join(shown)}"
        )


def span_keys(docs: list[Doc]) -> list[str]:
    """RETURNS the keys of the span groups, without those that only accompany another."""
    keys = {key for doc in docs for key in doc.spans}
    return sorted(keys - {make(key) for key in keys for make in (fragments_key, candidates_key)})


def find_spans_key(docs: list[Doc], place: str) -> str:
    keys = span_keys(docs)
    if "shact" in keys or not keys:
        return "shact"
    if len(keys) > 1:
        raise ShactError(f"{place} has the span groups {keys}. Name the gold with --spans-key.")
    return keys[0]
