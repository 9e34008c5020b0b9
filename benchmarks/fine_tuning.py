"""What fine-tuning learns of a corpus that marks other labels, and what it forgets.

    python -m benchmarks.fine_tuning train CASE MODEL DATA CORPORA
    python -m benchmarks.fine_tuning train CASE new DATA CORPORA
    python -m benchmarks.fine_tuning score CASE MODEL DATA CORPORA --split dev|test

MODEL is a trained pipeline, and DATA the folder of its train.spacy, dev.spacy and test.spacy.
CORPORA is laid out as docs/benchmarks.md describes. The cases:

    misc     300 sentences of CoNLL-2003 that mark only MISC
    ai       the 100 sentences of CrossNER's AI domain, with 14 labels
    animal   100 formulaic sentences, made here, that mark only ANIMAL
    per      100 sentences of DATA's training split that mark only PER
"""

import random
import time
from pathlib import Path
from typing import Any

import spacy
import typer
from spacy.language import Language
from spacy.scorer import PRFScore
from spacy.tokens import Doc, DocBin, Span

import spacy_shact
from spacy_shact.training.split_long_docs import split_doc

from .meters import keep
from .places import WORK

app = typer.Typer(add_completion=False)

_CONLL = {"train": "eng.train", "dev": "eng.testa", "test": "eng.testb"}
_N_TRAIN = {"misc": 300, "ai": 100, "animal": 100, "per": 100}
_N_DEV = 20  # sentences that training is given as its dev set
_ADJECTIVES = ["grey", "brown", "small", "young", "hungry", "wild", "lame", "black"]
_ANIMALS = ["horse", "dog", "heron", "fox", "cat", "goat", "badger", "hare", "crow", "sheep"]
_FRAMES = [
    ("Suddenly", "ran away ."),
    ("We saw", "at dawn ."),
    ("There was", "asleep there ."),
    ("All night", "kept calling ."),
    ("It was only", ", after all ."),
]


def _sentences(case: str, split: str, data: Path, corpora: Path) -> list[Doc]:
    """RETURNS all that a split of the case has."""
    if case == "animal":
        ranges = {"train": slice(600), "dev": slice(600, 700), "test": slice(700, 800)}
        return _animal_sentences()[ranges[split]]
    if case == "ai":
        return spacy_shact.read(corpora / "crossner" / "ai" / f"{split}.txt")
    docs = spacy_shact.read(corpora / "conll2003" / _CONLL[split]) if case == "misc" else None
    parts = (part for doc in docs or _own_docs(data, split) for part in split_doc(doc, 1))
    return [_marking_only(part, case.upper()) for part in parts]


def _own_docs(data: Path, split: str) -> list[Doc]:
    return list(DocBin().from_disk(data / f"{split}.spacy").get_docs(spacy.blank("en").vocab))


def _animal_sentences() -> list[Doc]:
    vocab, docs = spacy.blank("en").vocab, []
    phrases = [(d, a, n) for d in ("a", "the") for a in _ADJECTIVES for n in _ANIMALS]
    for before, after in _FRAMES:
        for phrase in phrases:
            docs.append(doc := Doc(vocab, [*before.split(), *phrase, *after.split()]))
            start = len(before.split())
            doc.spans["shact"] = [Span(doc, start, start + len(phrase), "ANIMAL")]
    return random.Random(0).sample(docs, len(docs))


def _marking_only(doc: Doc, label: str) -> Doc:
    copy = Doc(doc.vocab, [token.text for token in doc], [bool(t.whitespace_) for t in doc])
    spans = (span for span in doc.spans["shact"] if span.label_ == label)
    copy.spans["shact"] = [Span(copy, span.start, span.end, label) for span in spans]
    return copy


def _name(case: str, model: str) -> str:
    return f"{case}-{model if model == 'new' else Path(model).resolve().parent.name}"


def _f1(nlp: Language, docs: list[Doc], labels: set[str]) -> dict[str, float]:
    """On raw text: for these labels together, and for each."""

    def spans(doc: Doc, wanted: set[str]) -> set[tuple[int, int, str]]:
        return {
            (s.start_char, s.end_char, s.label_) for s in doc.spans["shact"] if s.label_ in wanted
        }

    groups = {"all": labels} | {label: {label} for label in sorted(labels)}
    scores = {name: PRFScore() for name in groups}
    for found, gold in zip(nlp.pipe(doc.text for doc in docs), docs, strict=True):
        for name, wanted in groups.items():
            scores[name].score_set(spans(found, wanted), spans(gold, wanted))
    return {name: round(100 * score.fscore, 1) for name, score in scores.items()}


@app.command()
def train(case: str, model: str, data: Path, corpora: Path) -> None:
    n_train, sentences = _N_TRAIN[case], _sentences(case, "train", data, corpora)
    if case == "ai":
        sentences += _sentences(case, "dev", data, corpora)[:_N_DEV]
    else:
        sentences = random.Random(0).sample(sentences, n_train + _N_DEV)
    folder, started = WORK / "fine-tuning" / _name(case, model), time.process_time()
    source = None if model == "new" else model
    gold, dev = sentences[:n_train], sentences[n_train:]
    spacy_shact.train(gold, dev, from_model=source, output=folder, force=True)
    (folder / "seconds").write_text(f"{time.process_time() - started:.0f}")


@app.command()
def score(case: str, model: str, data: Path, corpora: Path, split: str = "dev") -> None:
    folder = WORK / "fine-tuning" / _name(case, model)
    tuned, sentences = spacy.load(folder / "model-best"), _sentences(case, split, data, corpora)
    marked = {span.label_ for doc in sentences for span in doc.spans["shact"]}
    figures: dict[str, Any] = {
        "cpu_seconds": int((folder / "seconds").read_text()),
        "marked_labels": _f1(tuned, sentences, marked)["all"],
    }
    if model != "new":
        original, docs = spacy.load(model), _own_docs(data, split)
        labels = set(original.pipe_labels["shact_spans"])
        figures |= {"before": _f1(original, docs, labels), "after": _f1(tuned, docs, labels)}
    keep("fine-tuning", f"{_name(case, model)}-{split}", figures)


if __name__ == "__main__":
    app()
