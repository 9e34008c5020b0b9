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

from .readers import LabelledSentence, read_bio, read_bionlp, read_gum

KEY = "shact"
# Sentences that are also in a corpus of docs/benchmarks.md, by `fingerprint`.
EXCLUDED = Path(__file__).with_name("excluded.txt")
_DEV_SENTENCES = 20  # of each source


@dataclass(frozen=True)
class Source:
    name: str  # comes before each of its labels
    file: str
    read: Callable[[Path], Iterator[LabelledSentence]]
    share: float = 1  # of its words, from the sentences that teach most


# Wikipedia alone makes the model worse on biomedical text, so it is cut to 70% of the words.
SOURCES = [
    Source("fewnerd", "fewnerd-dev.txt.gz", read_bio, 0.42),
    Source("fewnerd", "fewnerd-test.txt.gz", read_bio, 0.42),
    Source("fewnerd", "fewnerd-big_test.txt.gz", read_bio, 0.42),
    Source("multiconer", "multiconer2.conll.gz", read_bio, 0.42),
    Source("gum", "gum.zip", read_gum),
    Source("cg", "bionlp13-cg.zip", read_bionlp),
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


def write_corpus(folder: Path, output: Path) -> None:
    """Write train.spacy and dev.spacy, with one sentence to a Doc."""
    excluded, vocab = set(EXCLUDED.read_text().split()), Vocab()
    train, dev = (DocBin(attrs=["ORTH", "SENT_START"]) for _ in range(2))
    for source in SOURCES:
        sentences = list(source.read(folder / source.file))
        labels = sorted({span[2] for sentence in sentences for span in sentence.spans})
        kept = _densest([x for x in sentences if fingerprint(x) not in excluded], source.share)
        random.Random(0).shuffle(kept)
        for i, (words, spans) in enumerate(kept):
            doc = Doc(vocab, words, sent_starts=[n == 0 for n in range(len(words))])
            doc.spans[KEY] = [Span(doc, a, b, f"{source.name}:{label}") for a, b, label in spans]
            doc.spans[KEY].attrs["annotated_labels"] = [f"{source.name}:{x}" for x in labels]
            (dev if i < _DEV_SENTENCES else train).add(doc)
        n_words, n_spans = (sum(len(sentence[i]) for sentence in kept) for i in (0, 1))
        print(f"{source.file}: {len(kept):,} sentences, {n_words:,} words, {n_spans:,} mentions")
    output.mkdir(parents=True, exist_ok=True)
    train.to_disk(output / "train.spacy")
    dev.to_disk(output / "dev.spacy")
