"""Term lists and concept ids on NCBI disease, with the MEDIC vocabulary.

    python -m benchmarks.terms train DATA NAME [--abstracts 28] [--seed N] [--terms MEDIC --raw]
    python -m benchmarks.terms train DATA NAME --ruler MEDIC --raw
    python -m benchmarks.terms spans DATA NAME MEDIC dev|test [--abstracts 28]
    python -m benchmarks.terms ids DATA NAME MEDIC dev|test
    python -m benchmarks.terms lists CORPUS MODEL

DATA is a folder of train.spacy, dev.spacy and test.spacy, from
`spacy shact convert SPLIT.txt -o SPLIT.spacy --labels '*=Disease'`. MEDIC is a table of term,
label and id. A term list changes no weight, so one network is scored with it and without.
`lists` tries poor lists on any CORPUS of those three files, and a MODEL that was trained on it.
"""

import random
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import spacy
import typer
from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.training import Example

import spacy_shact
from spacy_shact.formats.term_table import read_terms
from spacy_shact.pipeline.terms.id_spelling import IdSpelling
from spacy_shact.pipeline.terms.lexicon import Lexicon
from spacy_shact.pipeline.terms.term_list import Term, TermList
from spacy_shact.spans.gold import gold_of
from spacy_shact.text.plain_text import PlainText
from spacy_shact.text.words import Words
from spacy_shact.training.calibrate import calibrate, predict_unaided
from spacy_shact.training.corpus import Corpus, make_example, read_docs
from spacy_shact.training.split_long_docs import split_doc
from spacy_shact.training.term_strength import score_strengths

from .meters import keep
from .places import WORK

_DEV_SENTENCES = 20
app = typer.Typer(add_completion=False)


def _folder(name: str) -> Path:
    return WORK / "models" / f"ncbi-{name}"


def _docs(data: Path, split: str) -> list[Doc]:
    return list(read_docs(data / f"{split}.spacy", spacy.blank("en").vocab))


def _small_dev(data: Path) -> Path:
    """The first 20 sentences of dev."""
    nlp = spacy.blank("en")
    nlp.add_pipe("shact_sentencizer")
    sentences = [part for doc in _docs(data, "dev")[:10] for part in split_doc(doc, 1, nlp)]
    (path := WORK / "data" / "ncbi.small-dev.spacy").parent.mkdir(parents=True, exist_ok=True)
    DocBin(docs=sentences[:_DEV_SENTENCES], store_user_data=True).to_disk(path)
    return path


def _ruler(terms: TermList) -> Language:
    nlp = spacy.blank("en")
    ruler: Any = nlp.add_pipe("entity_ruler", config={"phrase_matcher_attr": "LOWER"})
    ruler.add_patterns([{"label": "Disease", "pattern": text} for text in terms.texts])
    return nlp


@app.command()
def train(
    data: Path,
    name: str,
    abstracts: int = 28,
    seed: int = 0,
    terms: Path | None = None,
    ruler: Path | None = None,
    raw: bool = False,
) -> None:
    """ruler: a list whose matches are the teacher, and so a weak one.
    raw: also learn from the texts of the other training abstracts.
    """
    docs = _docs(data, "train")
    spacy_shact.train(
        docs[:abstracts],
        _small_dev(data),
        output=_folder(name),
        terms=terms,
        teacher=_ruler(read_terms(ruler)) if ruler else None,
        raw=[doc.text for doc in docs[abstracts:]] if raw else None,
        overrides={"system.seed": seed},
    )


def _load(data: Path, name: str, abstracts: int | None, terms: TermList | None) -> Language:
    """The network with this list and no other, calibrated as at the end of training."""
    nlp = spacy.load(_folder(name) / "model-last")
    pipe: Any = nlp.get_pipe("shact_spans")
    pipe.lexicon = Lexicon()
    if terms is not None:
        gold = [e.reference for e in Corpus(data / "train.spacy", 50, limit=abstracts or 0)(nlp)]
        pipe.lexicon.set_terms(terms)
        pipe.lexicon.learn(gold, [gold_of(doc, "shact", "spans") for doc in gold], True)
    nlp.config["paths"]["dev"] = str(_small_dev(data))
    return calibrate(nlp)


def _predict(nlp: Language, docs: list[Doc]) -> tuple[list[Example], dict[str, float]]:
    """Also RETURNS CPU seconds: of all, and of the part that only the lexicon adds."""
    spent: dict[str, float] = defaultdict(float)

    def timed(name: str, work: Callable) -> Callable:
        def run(*arguments: Any) -> Any:
            started = time.process_time()
            result = work(*arguments)
            spent[name] += time.process_time() - started
            if hasattr(result, "apply"):
                result.apply = timed(name, result.apply)
            return result

        return run

    lexicon = nlp.get_pipe("shact_spans").lexicon  # type: ignore[attr-defined]
    lexicon.hints, lexicon.link = timed("matching", lexicon.hints), timed("linking", lexicon.link)
    found = timed("all", lambda: list(nlp.pipe(doc.text for doc in docs)))()
    examples = [make_example(nlp, doc) for doc in docs]
    for example, doc in zip(examples, found, strict=True):
        example.predicted = doc
    return examples, {name: round(seconds, 2) for name, seconds in spent.items()}


def _percent(share: float) -> float:
    return round(100 * share, 1)


@app.command()
def spans(data: Path, name: str, medic: Path, split: str, abstracts: int = 28) -> None:
    figures = {}
    for kind, terms in [("without", None), ("with", read_terms(medic))]:
        nlp = _load(data, name, abstracts, terms)
        examples, seconds = _predict(nlp, _docs(data, split))
        pipe: Any = nlp.get_pipe("shact_spans")
        scores = pipe.score(examples)
        figures[kind] = {
            **{key: _percent(scores[f"shact_{key}"]) for key in "prf"},
            "threshold": pipe.cfg["threshold"],
            "strength": pipe.lexicon.evidence.strength,
            "seconds": seconds,
        }
    keep("terms", f"spans-{name}-{split}", figures)


def _exact_lookup(train: list[Doc], terms: TermList) -> dict[str, str]:
    """The baseline: by lower-cased text, the gold's commonest id or else the list's first."""
    named = Counter((s.text.lower(), s.kb_id_) for doc in train for s in doc.spans["shact"])
    spell = IdSpelling(Counter(span.kb_id_ for doc in train for span in doc.spans["shact"]))
    listed = zip(reversed(terms.texts), reversed(terms.ids), strict=True)
    table = {text.lower(): spell(kb_id) for text, kb_id in listed}
    return table | dict(name for name, _ in reversed(named.most_common()))


def _judge(answers: Iterable[tuple[str | None, str]]) -> dict[str, float]:
    """answers: ours and the gold's. Published figures accept one of a mention's several ids."""
    counts: Counter[str] = Counter()
    for ours, theirs in answers:
        counts["none" if not ours else "right" if ours == theirs else "wrong"] += 1
        counts["any_right"] += bool({*re.split("[|+]", ours or "")} & {*re.split("[|+]", theirs)})
    n = counts["none"] + counts["right"] + counts["wrong"]
    return {"n": n, **{key: _percent(count / n) for key, count in sorted(counts.items())}}


@app.command()
def ids(data: Path, name: str, medic: Path, split: str) -> None:
    """The linker knows the whole training split, whatever the network was trained on."""
    terms, docs = read_terms(medic), _docs(data, split)
    nlp, lookup = _load(data, name, None, terms), _exact_lookup(_docs(data, "train"), terms)
    examples, seconds = _predict(nlp, docs)
    lexicon = nlp.get_pipe("shact_spans").lexicon  # type: ignore[attr-defined]
    answers = defaultdict(list)
    for example in examples:
        found = {(s.start_char, s.end_char): s.kb_id_ for s in example.predicted.spans["shact"]}
        for span in example.reference.spans["shact"]:
            exact = lookup.get(span.text.lower()), span.kb_id_
            answers["gold_mentions_exact_lookup"].append(exact)
            if (place := (span.start_char, span.end_char)) in found:
                answers["found"].append((found[place], span.kb_id_))
                answers["found_exact_lookup"].append(exact)
        words = Words.of(example.reference)
        gold = gold_of(example.reference, "shact", "spans").in_words(words)  # type: ignore[union-attr]
        linked = lexicon.link(PlainText(words), gold.mentions)
        answers["gold_mentions"] += [(linked.get(m), kb_id) for m, kb_id in gold.kb_ids.items()]
    figures = {kind: _judge(own) for kind, own in sorted(answers.items())}
    keep("terms", f"ids-{name}-{split}", {**figures, "seconds": seconds})


@app.command()
def lists(corpus: Path, model: Path) -> None:
    """Dev F1 at each strength, of which 0 is the model alone. The gold of ten Docs weighs them."""
    nlp, chance = spacy.load(model), random.Random(0)
    pipe: Any = nlp.get_pipe("shact_spans")
    unaided = predict_unaided(nlp, pipe, list(Corpus(corpus / "dev.spacy")(nlp)))
    gold, others = _docs(corpus, "train")[:10], _docs(corpus, "test")
    own, foreign = (
        [Term(span.text, span.label_) for doc in docs for span in doc.spans["shact"]]
        for docs in (gold, others)
    )
    runs = sorted({d[i : i + n].text for d in others for n in (1, 2) for i in range(len(d) - 1)})
    junk = [Term(text, chance.choice(pipe.labels)) for text in chance.sample(runs, len(runs) // 4)]
    shuffled = [Term(term.text, chance.choice(pipe.labels)) for term in foreign]
    figures = {}
    kinds = {"own_gold": own, "other_docs": foreign, "wrong_labels": shuffled, "any_words": junk}
    for kind, terms in kinds.items():
        lexicon = Lexicon()
        lexicon.set_terms(TermList.of(terms))
        lexicon.learn(gold, [gold_of(doc, "shact", "spans") for doc in gold], True)
        scores = score_strengths(lexicon, unaided, pipe.labels, not pipe.cfg["gold_overlaps"])
        figures[kind] = {str(strength): _percent(score) for strength, score in scores.items()}
    keep("terms", "poor-lists", figures)


if __name__ == "__main__":
    app()
