"""What a corpus holds."""

from collections import Counter
from dataclasses import dataclass

from spacy.tokens import Doc

from ..spans.gold import choose_source, gold_of
from .split_long_docs import sentence_starts

_LEAST_SENTENCES = 4  # of a Doc that can teach the use of context


@dataclass
class CorpusStats:
    n_docs: int  # of those with gold
    n_words: int
    labels: Counter[str]
    is_discontinuous: bool
    has_ids: bool
    attributes: set[str]
    relations: set[str]

    @classmethod
    def of(cls, docs: list[Doc], spans_key: str) -> "CorpusStats":
        source = choose_source(docs)
        read = [(doc, gold) for doc in docs if (gold := gold_of(doc, spans_key, source))]
        golds = [gold for _, gold in read]
        mentions = [mention for gold in golds for mention in gold.mentions]
        values = (values for gold in golds for values in (gold.attributes or {}).values())
        return cls(
            n_docs=len(read),
            n_words=sum(_n_words(doc) for doc, _ in read),
            labels=Counter(mention.label for mention in mentions),
            is_discontinuous=not all(mention.is_continuous for mention in mentions),
            has_ids=any(gold.kb_ids for gold in golds),
            attributes=set().union(*values),
            relations={relation.label for gold in golds for relation in gold.relations or []},
        )

    def describe(self) -> str:
        shown = [f"{label} {n:,}" for label, n in self.labels.most_common(20)]
        if len(self.labels) > len(shown):
            shown.append(f"and {len(self.labels) - len(shown):,} more labels")
        return (
            f"{self.n_docs:,} documents, {self.n_words:,} words and {self.labels.total():,} "
            f"mentions: {', '.join(shown)}"
        )


def has_documents(docs: list[Doc]) -> bool:
    """Whether most of the text is in Docs of several sentences, and so has a context."""
    documents = [doc for doc in docs if sentence_starts(doc, None).sum() >= _LEAST_SENTENCES]
    return sum(map(_n_words, documents)) > sum(map(_n_words, docs)) / 2


def _n_words(doc: Doc) -> int:
    return sum(not token.text.isspace() for token in doc)
