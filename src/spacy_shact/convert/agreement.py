"""How far annotators agree, and the texts on which they do not."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from ..formats.base.document import DISPUTED, Document
from ..formats.base.export import ExportDoc
from ..formats.base.mention import RawMention


@dataclass
class AnnotatorAgreement:
    """F1 between annotators, over all pairs who annotated the same text."""

    n_texts: int = 0
    n_spans: Counter[str] = field(default_factory=Counter)
    compared: Counter[str] = field(default_factory=Counter)  # each span, against each other version
    matched: Counter[str] = field(default_factory=Counter)
    disputed: list[ExportDoc] = field(default_factory=list)
    tools: Counter[str] = field(default_factory=Counter)  # of the input

    def count(self, versions: Sequence[Collection[RawMention]]) -> None:
        if len(versions) < 2:
            return
        self.n_texts += 1
        for mention, n in Counter(m for version in versions for m in version).items():
            self.n_spans[mention.label] += 1
            self.compared[mention.label] += n * (len(versions) - 1)
            self.matched[mention.label] += n * (n - 1)

    def f1(self, label: str | None = None) -> float:
        if label is None:
            return self.matched.total() / self.compared.total() if self.compared else 1.0
        return self.matched[label] / self.compared[label]

    def dispute(
        self, document: Document, versions: Sequence[tuple[str, Collection[RawMention]]]
    ) -> None:
        """The reviewer gets every span that anyone marked, and is told who marked which."""
        marked_by: dict[RawMention, list[str]] = {}
        for annotator, mentions in versions:
            for mention in mentions:
                marked_by.setdefault(mention, []).append(annotator)
        differences = "; ".join(
            f"{mention.describe(document.text)}: only {', '.join(names)}"
            for mention, names in marked_by.items()
            if len(names) < len(versions)
        )
        found = [
            RawMention(m.label, m.fragments) for m in sorted(marked_by, key=lambda m: m.fragments)
        ]
        meta = {DISPUTED: differences}
        self.disputed.append(ExportDoc(document.id, document.text, found, document.tokens, meta))
