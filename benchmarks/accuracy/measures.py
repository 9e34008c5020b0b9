"""The figures for one trained pipeline, ours or a peer's, on one file."""

from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from spacy_shact import evaluate
from spacy_shact.pipeline.annotate import add_entities
from spacy_shact.training.corpus import read_docs
from spacy_shact.training.split_long_docs import split_doc

KEY = "shact"


def measure(nlp: Language, path: Path) -> dict[str, Any]:
    """By `evaluate`, on the file's tokens and sentences, as published figures are."""
    is_ours = "shact_spans" in nlp.pipe_names
    # A peer ignores sentence marks, so it gets parts like those that it was trained on.
    max_length = 0 if is_ours else nlp.config["corpora"]["train"]["max_length"]
    docs = [part for doc in read_docs(path, nlp.vocab) for part in split_doc(doc, max_length, nlp)]
    may_overlap = nlp.has_pipe("spancat") and not nlp.has_pipe("flat_subset")
    if may_overlap and any(doc.ents for doc in docs):
        nlp.add_pipe("flat_subset")
    scores = evaluate(nlp, docs, gold_tokens=True, gold_sentences=True).scores
    shares = {name: scores[name] for name in "prf"}
    shares |= {name: scores.get(f"spans_{KEY}_{name}") for name in ("macro_f", "tree_recall")}
    if is_ours:
        n_pruned = scores["causes"].get("pruned", {"missed": 0})["missed"]
        shares["lost_to_pruning"] = n_pruned / scores["counts"]["gold"]
        shares["calibration_error"] = scores["calibration"]["error"]
        shares["best_threshold_f"] = scores["best_threshold"]["f"]
    tables = {
        table: {name: _percents({x: row[x] for x in "pr"}) for name, row in scores[table].items()}
        for table in ("by_depth", "by_length")
    }
    return _percents(shares) | tables


def _percents(shares: dict[str, Any]) -> dict[str, Any]:
    return {name: round(100 * share, 2) for name, share in shares.items() if share is not None}


@Language.component("flat_subset")
def _flat_subset(doc: Doc) -> Doc:
    """On a flat corpus, spancat gets the decoding that ours has."""
    if len(doc.spans[KEY]):
        add_entities(doc, list(doc.spans[KEY]), doc.spans[KEY].attrs["scores"])
        doc.spans[KEY] = list(doc.ents)
    return doc
