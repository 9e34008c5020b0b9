"""The pretraining corpus: four public corpora, each annotated for its own labels only."""

import hashlib
import random
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from spacy.tokens import Doc, DocBin, Span
from spacy.vocab import Vocab

from spacy_shact.quick_msgpack import quick_msgpack

from .readers import LabelledSentence, read_bio, read_gum, read_snips
from .truecase import truecase, usual_spellings

KEY = "shact"
# Sentences that are also in a corpus of docs/benchmarks.md, by `fingerprint`.
EXCLUDED = Path(__file__).with_name("excluded.txt")
_TRUECASED_SHARE = 0.7  # of a corpus in lower case. In the rest, capitals give no name away.
# UMLS types that mark nearly any adjective, number or abstract noun, such as "increased".
_VAGUE = frozenset(
    ["T033", "T052", "T077", "T078", "T079", "T080", "T081", "T082", "T169", "UnknownType"]
)


@dataclass(frozen=True)
class Source:
    name: str  # comes before each of its labels
    file: str
    read: Callable[[Path], Iterator[LabelledSentence]]
    share: float = 1  # of its words, from the sentences that teach most
    unused_labels: frozenset[str] = frozenset()
    is_cased: bool = True


# All are under CC BY or CC0. Wikipedia alone would make a model worse on biomedical text.
SOURCES = [
    Source("multiconer", "multiconer2.conll.gz", read_bio, is_cased=False),
    Source("gum", "gum.zip", read_gum),
    Source("medmentions", "medmentions.conll.gz", read_bio, 0.25, unused_labels=_VAGUE),
    Source("snips", "snips.zip", read_snips, 0.4),
]


def plain_words(text: str) -> list[str]:
    """What is left of a text whatever its tokenizer and case."""
    return re.findall(r"[a-z0-9]+", text.lower())


def fingerprint(sentence: LabelledSentence) -> str:
    words = plain_words(" ".join(sentence.words))
    return hashlib.sha256(" ".join(words).encode()).hexdigest()[:12]


def _densest(sentences: list[LabelledSentence], share: float) -> list[LabelledSentence]:
    """Time goes by words and learning by mentions. One with a rare label or name teaches more."""
    labels = Counter(span[2] for sentence in sentences for span in sentence.spans)
    names = Counter(tuple(words[a:b]) for words, spans in sentences for a, b, _ in spans)

    def density(sentence: LabelledSentence) -> float:
        words, spans = sentence
        worth = sum((labels[x] * names[tuple(words[a:b])]) ** -0.5 for a, b, x in spans)
        return worth / (len(words) + 5)

    ranked = sorted(sentences, key=density, reverse=True)
    ends = list(accumulate(len(sentence.words) for sentence in ranked))
    return [sentence for sentence, end in zip(ranked, ends, strict=True) if end <= share * ends[-1]]


def _read(source: Source, folder: Path) -> list[LabelledSentence]:
    excluded = set(EXCLUDED.read_text().split())
    return [
        sentence._replace(spans=[x for x in sentence.spans if x[2] not in source.unused_labels])
        for sentence in source.read(folder / source.file)
        if fingerprint(sentence) not in excluded
    ]


@quick_msgpack()
def write_corpus(folder: Path, output: Path) -> None:
    """Write a DocBin with one sentence to a Doc."""
    corpora = {source: _read(source, folder) for source in SOURCES}
    spellings = usual_spellings(x for source in SOURCES if source.is_cased for x in corpora[source])
    docs, vocab, chance = DocBin(attrs=["ORTH", "SENT_START"]), Vocab(), random.Random(0)
    for source, sentences in corpora.items():
        labels = sorted({span[2] for sentence in sentences for span in sentence.spans})
        kept = _densest(sentences, source.share)
        for sentence in kept:
            is_recased = not source.is_cased and chance.random() < _TRUECASED_SHARE
            words, spans = truecase(sentence, spellings) if is_recased else sentence
            doc = Doc(vocab, words, sent_starts=[n == 0 for n in range(len(words))])
            doc.spans[KEY] = [Span(doc, a, b, f"{source.name}:{label}") for a, b, label in spans]
            doc.spans[KEY].attrs["annotated_labels"] = [f"{source.name}:{x}" for x in labels]
            docs.add(doc)
        n_words, n_spans = (sum(len(sentence[i]) for sentence in kept) for i in (0, 1))
        print(f"{source.file}: {n_words:,} words, {n_spans:,} mentions, {len(labels)} labels")
    output.parent.mkdir(parents=True, exist_ok=True)
    docs.to_disk(output)
