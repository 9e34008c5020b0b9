"""Term lists and concept ids, on NCBI disease with the MEDIC vocabulary.

    python -m benchmarks.terms train DATA NAME [--seed N] [--terms MEDIC]
    python -m benchmarks.terms train DATA NAME --teacher OTHER_NAME [--terms MEDIC] [--raw N]
    python -m benchmarks.terms train DATA NAME --ruler MEDIC [--raw N]
    python -m benchmarks.terms spans DATA NAME MEDIC dev|test
    python -m benchmarks.terms ids DATA dev|test [--terms MEDIC]

DATA is a folder of train.spacy, dev.spacy and test.spacy, from
`spacy shact convert SPLIT.txt -o SPLIT.spacy --labels '*=Disease'`. MEDIC is a table of term,
label and id. A term list changes no weight, so one network is scored with it and without.
`ids` needs no network, and takes any corpus with ids.
"""

import time
from pathlib import Path
from typing import Any

import spacy
import typer
from spacy.language import Language
from spacy.tokens import Doc, DocBin

import spacy_shact
from spacy_shact.formats.terms.reader import read_terms
from spacy_shact.pipeline.calibration import calibration
from spacy_shact.pipeline.terms.lexicon import Lexicon, in_words
from spacy_shact.spans.gold import gold_of
from spacy_shact.training.calibrate import calibrate
from spacy_shact.training.corpus import Corpus, make_example, read_docs
from spacy_shact.training.split_long_docs import split_doc

from .meters import keep
from .places import WORK

_GOLD_ABSTRACTS, _DEV_SENTENCES = 28, 20
_PART_TOKENS = 50  # as the presets cut their Docs
app = typer.Typer(add_completion=False)


def _folder(name: str) -> Path:
    return WORK / "models" / f"ncbi-{name}"


def _docs(data: Path, split: str) -> list[Doc]:
    return list(read_docs(data / f"{split}.spacy", spacy.blank("en").vocab))


def _small_dev(data: Path) -> Path:
    nlp = spacy.blank("en")
    nlp.add_pipe("shact_sentencizer")
    sentences = [part for doc in _docs(data, "dev")[:10] for part in split_doc(doc, 1, nlp)]
    (path := WORK / "data" / "ncbi.small-dev.spacy").parent.mkdir(parents=True, exist_ok=True)
    DocBin(docs=sentences[:_DEV_SENTENCES], store_user_data=True).to_disk(path)
    return path


def _lexicon(data: Path, terms: Path | None, n_abstracts: int = 0) -> Lexicon:
    """As training makes it. n_abstracts: 0 for all."""
    corpus = Corpus(data / "train.spacy", _PART_TOKENS, limit=n_abstracts)
    gold, lexicon = [example.reference for example in corpus(spacy.blank("en"))], Lexicon()
    lexicon.set_terms(read_terms(terms).terms if terms else None)
    lexicon.learn(gold, [gold_of(doc, "shact", "spans") for doc in gold], is_whole_corpus=True)
    return lexicon


def _load(data: Path, name: str, terms: Path | None) -> Language:
    """The network with this list and no other, calibrated as at the end of training."""
    nlp = spacy.load(_folder(name) / "model-last")
    pipe: Any = nlp.get_pipe("shact_spans")
    pipe.lexicon = _lexicon(data, terms, _GOLD_ABSTRACTS)
    nlp.config["paths"]["dev"] = str(_small_dev(data))
    return calibrate(nlp)


def _ruler(terms: Path) -> Language:
    nlp = spacy.blank("en")
    ruler: Any = nlp.add_pipe("entity_ruler", config={"phrase_matcher_attr": "LOWER"})
    texts = read_terms(terms).terms.texts
    ruler.add_patterns([{"label": "Disease", "pattern": text} for text in texts])
    return nlp


def _percent(share: float) -> float:
    return round(100 * share, 1)


@app.command()
def train(
    data: Path,
    name: str,
    seed: int = 0,
    terms: Path | None = None,
    teacher: str | None = None,
    ruler: Path | None = None,
    raw: int = 282,
) -> None:
    """teacher: the name of a model, which labels more abstracts, with `terms` if they are given.
    ruler: a list whose matches are the teacher instead, and so a weak one.
    raw: how many abstracts it labels.
    """
    docs = _docs(data, "train")
    labeller = _load(data, teacher, terms) if teacher else _ruler(ruler) if ruler else None
    spacy_shact.train(
        docs[:_GOLD_ABSTRACTS],
        _small_dev(data),
        output=_folder(name),
        terms=terms,
        teacher=labeller,
        raw=[doc.text for doc in docs[_GOLD_ABSTRACTS:][:raw]] if labeller else None,
        overrides={"system.seed": seed},
    )


@app.command()
def spans(data: Path, name: str, medic: Path, split: str) -> None:
    figures = {}
    for kind, terms in [("without", None), ("with", medic)]:
        nlp = _load(data, name, terms)
        pipe: Any = nlp.get_pipe("shact_spans")
        examples, started = [make_example(nlp, x) for x in _docs(data, split)], time.process_time()
        scores = nlp.evaluate(examples)
        figures[kind] = {
            **{key: _percent(scores[f"shact_{key}"]) for key in "prf"},
            "threshold": pipe.cfg["threshold"],
            "strength": pipe.lexicon.evidence.strength,
            "seconds": round(time.process_time() - started, 2),
        }
    keep("terms", f"spans-{name}-{split}", figures)


@app.command()
def ids(data: Path, split: str, terms: Path | None = None) -> None:
    """On all gold mentions. An id is right only if it is the gold's whole id."""
    lexicon, docs = _lexicon(data, terms), _docs(data, split)
    outcomes, n_gold, seconds = [], 0, 0.0
    for plain, gold in in_words((doc, gold_of(doc, "shact", "spans")) for doc in docs):  # type: ignore[misc]
        started = time.process_time()
        links = lexicon.link(plain, gold.mentions, threshold=0)
        seconds += time.process_time() - started
        outcomes += [(score, kb_id == gold.kb_ids.get(m)) for m, (kb_id, score) in links.items()]
        n_gold += len(gold.kb_ids)
    figures: dict[str, Any] = {"n": n_gold, "seconds": round(seconds, 2)}
    for threshold in (0, 0.5, 0.9):
        given = [is_right for score, is_right in outcomes if score > threshold]
        shares = {"precision": sum(given) / len(given), "recall": sum(given) / n_gold}
        figures[f"above {threshold}"] = {key: _percent(share) for key, share in shares.items()}
    figures["calibration_error"] = _percent(calibration(outcomes)["error"])
    keep("terms", f"ids-{data.name}-{split}-{'with' if terms else 'without'}-list", figures)


if __name__ == "__main__":
    app()
