"""For `init --terms`: the list's place in the config, and what the gold says of it."""

import os
from pathlib import Path
from typing import Any

from spacy.tokens import Doc

from ..formats.records.json_reader import write_records
from ..formats.terms.reader import READER, TermSource, read_terms, term_rows
from ..formats.terms.sheet import TermColumns, as_flag
from ..pipeline.terms.lexicon import Lexicon
from ..spans.gold import choose_source, gold_of

_N_NAMED = 8


def terms_file(terms: TermSource, columns: TermColumns | None, folder: Path) -> Path:
    """A config can only name a file, so rows in memory are checked, and written to the folder."""
    if isinstance(terms, str | os.PathLike):
        return Path(terms)
    rows = term_rows(terms)
    read_terms(rows, columns=columns)
    folder.mkdir(parents=True, exist_ok=True)
    write_records(path := folder / "terms.jsonl", rows)
    return path


def fit_terms(
    path: Path,
    encoding: str,
    gold: list[Doc],
    spans_key: str,
    component: str = "shact_spans",
    columns: TermColumns | None = None,
) -> tuple[dict[str, Any], list[str]]:
    """Read the list, so that a broken one is refused now.

    RETURNS the settings by dotted path, and sentences for the user.
    """
    terms, notes = read_terms(path, encoding, columns)
    reader = {"@readers": READER, "path": "${paths.terms}", "encoding": encoding}
    if named := as_flag(columns):
        reader["columns"] = named
    settings = {
        "paths.terms": path.as_posix(),
        f"initialize.components.{component}": {"terms": reader},
    }
    reasons = [
        f"{path}: {len(terms):,} terms, {sum(map(bool, terms.ids)):,} of them with an id. The "
        "list is saved with the pipeline.",
        *notes,
    ]
    if gold:
        lexicon, source = Lexicon(), choose_source(gold)
        lexicon.set_terms(terms)
        golds = [gold_of(doc, spans_key, source) for doc in gold]
        lexicon.learn(gold, golds, is_whole_corpus=True)
        reasons += _describe(lexicon)
    return settings, reasons


def _describe(lexicon: Lexicon) -> list[str]:
    """RETURNS what a match does, for each label of the list."""
    reasons, idle = [], []
    for label in sorted(set(lexicon.terms.labels)):
        n_terms, n_right, raised = lexicon.evidence.summary(label)
        name = repr(label) if label else "no label"
        if not raised:
            idle.append(name)
        elif n_terms:
            reasons.append(
                f"Of the terms with {name}, {n_terms:,} occur in the gold, and "
                f"{n_right / n_terms:.0%} of those mark a mention. So a match raises the scores "
                f"of {', '.join(raised)}."
            )
        else:
            reasons.append(f"No term with {name} occurs in the gold, so a match counts for little.")
    if len(reasons) > _N_NAMED:
        reasons[_N_NAMED:] = [f"{len(reasons) - _N_NAMED:,} more labels of the list count too."]
    if idle:
        names = ", ".join(idle[:_N_NAMED]) + " and others" * (len(idle) > _N_NAMED)
        reasons.append(
            f"Terms with {names} raise no score, as the gold does not mark their matches. A list "
            "adds no label: annotate some mentions of each, or use spaCy's span_ruler."
        )
    return reasons
