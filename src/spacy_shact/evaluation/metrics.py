"""The scores and the errors of one pipeline, as the JSON holds them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy

from ..constants import SCORE_FLOOR
from ..spans.discontinuous import MentionKey, pairs
from ..spans.nesting import nesting_depths
from .analyzed_doc import AnalyzedDoc
from .error_causes import CAUSES, DISCONTINUOUS, FALSE, IDS, MISSED, RELATIONS, SPANS, TITLES, Error
from .tally import ALL, RIGHT, Counted, RowKey, Tally, count_matches, row_scores

_LENGTHS = {1: "1", 2: "2", 4: "3-4", 10: "5-10", numpy.inf: "11+"}  # by the longest in each
_DEPTHS = ["0", "1", "2", "3+"]
_CONFIDENT = 0.85  # with the presets' smoothing, scores level off near 0.9
_SHOWN_AT_ZERO = {"rejected", "wrong label", "wrong boundary", "spurious"}


def measure(docs: list[AnalyzedDoc], errors: list[list[Error]]) -> dict[str, Any]:
    """docs: each with gold. errors: of each. The top level is about continuous spans."""
    tally = Tally()
    depths = [_depths(doc) for doc in docs]
    deepest = min(max(deepest for _, deepest in depths), len(_DEPTHS) - 1)
    for number, doc in enumerate(docs):
        for row, column, mention in _count(doc, depths[number][0], deepest):
            # The sentences of a lone Doc are all that can show how errors go together.
            tally.rows[row][number if len(docs) > 1 else doc.segment_of(mention)][column] += 1

    def scores(row: RowKey) -> dict[str, Any]:
        return row_scores(tally.counts(row))

    def section(topic: str) -> dict[str, Any]:
        own = [
            _describe(error, doc, number)
            for number, doc in enumerate(docs)
            for error in errors[number]
            if error.topic == topic
        ]
        return {
            **scores((topic, None)),
            "by_label": {name: scores((topic, name)) for name in tally.names(topic)},
            "causes": _causes(topic, own, docs[0]),
            "errors": own,
        }

    figures = section(SPANS)
    right, false, missed = tally.counts((SPANS, None)).sum(axis=0).tolist()
    figures["counts"] = {
        "gold": figures.pop("gold"),
        "correct": right,
        MISSED: missed,
        FALSE: false,
    }
    figures["n_docs"] = len(docs)
    for table, names in ("by_length", _LENGTHS.values()), ("by_depth", _DEPTHS):
        figures[table] = {n: scores((table, n)) for n in names if (table, n) in tally.rows}
    figures["confusion"] = _confusion(tally, errors)
    figures |= {t: section(t) for t in TITLES if (t, None) in tally.rows}
    if DISCONTINUOUS in figures:
        figures[ALL] = scores((ALL, None))
    if IDS in figures:
        figures[IDS]["accuracy"] = figures[IDS]["r"]
    if RELATIONS in figures:
        causes = figures[RELATIONS]["causes"]
        figures[RELATIONS]["out_of_reach"] = causes.get("out of reach", {MISSED: 0})[MISSED]
    return figures


def _depths(doc: AnalyzedDoc) -> tuple[dict[tuple[int, int], int], int]:
    """RETURNS how many gold spans lie around each span, gold or not, and the most for gold."""
    assert doc.gold is not None
    gold, found = (
        [(m.start, m.end) for m in side.mentions if m.is_continuous]
        for side in (doc.gold, doc.found)
    )
    depths = nesting_depths(gold, also=found)
    return depths, max((depths[extent] for extent in gold), default=0)


def _count(doc: AnalyzedDoc, depths: dict[tuple[int, int], int], deepest: int) -> Iterator[Counted]:
    assert doc.gold is not None
    for row, column, mention in count_matches(doc.found, doc.gold):
        yield row, column, mention
        if row == (SPANS, None):
            n_words = len(doc.words_of(mention))
            length = next(name for most, name in _LENGTHS.items() if n_words <= most)
            yield ("by_length", length), column, mention
            # A false span inside the deepest gold gets no row of its own, which would lack gold.
            depth = min(depths[mention.start, mention.end], deepest)
            yield ("by_depth", _DEPTHS[depth]), column, mention


def _causes(topic: str, errors: list[dict[str, Any]], doc: AnalyzedDoc) -> dict[str, Any]:
    """Those that occur, and those that every model of this kind has."""
    counts = Counter((error["cause"], error["kind"]) for error in errors)
    shown = {cause for cause, _ in counts}
    if topic == SPANS and doc.has_record:
        shown |= _SHOWN_AT_ZERO | ({"not in the tree", "pruned"} if doc.record.has_tree else set())
    if topic == DISCONTINUOUS and doc.record.paths is not None:
        shown |= _SHOWN_AT_ZERO | {"out of reach", "fragment not found", "not linked"}
    return {
        cause: {kind: counts[cause, kind] for kind in (MISSED, FALSE)}
        for cause in CAUSES[topic]
        if cause in shown
    }


def _confusion(tally: Tally, errors: list[list[Error]]) -> dict[str, dict[str, int]]:
    """RETURNS counts by gold label and then found label, with "" for no span there."""
    table: dict[str, Counter[str]] = defaultdict(Counter)
    for label in tally.names(SPANS):
        if n_right := int(tally.counts((SPANS, label))[:, RIGHT].sum()):
            table[label][label] = n_right
    for own in errors:
        paired = {(e.mention.cuts, e.other_label) for e in own if e.kind == MISSED}
        for error in (error for error in own if error.topic == SPANS):
            if error.kind == MISSED:
                table[error.label][error.other_label or ""] += 1
            elif error.mention not in paired:
                table[""][error.label] += 1
    return {label: dict(row) for label, row in sorted(table.items())}


def _locate(mention: MentionKey, doc: AnalyzedDoc) -> dict[str, Any]:
    words, chars = doc.in_words(mention), doc.letters.to_chars(mention.cuts)
    return {
        "start_word": words[0],
        "end_word": words[-1],
        **({} if mention.is_continuous else {"fragments": [list(pair) for pair in pairs(words)]}),
        "start_char": chars[0][0],
        "end_char": chars[-1][1],
        "text": doc.quote(mention.cuts),
    }


def source_of(doc: AnalyzedDoc, number: int) -> dict[str, Any]:
    name = doc.gold and doc.gold.source_id
    return {"doc": number, "id": name if isinstance(name, str | int | None) else str(name)}


def _describe(error: Error, doc: AnalyzedDoc, number: int) -> dict[str, Any]:
    if error.topic not in (SPANS, DISCONTINUOUS) or not doc.has_record:
        is_confident = False
    elif error.kind == FALSE:  # a rule's span has a score of 1, which says nothing
        is_confident = doc.scores.get(error.mention, 0) >= _CONFIDENT
    else:  # the classifier itself saw the span, and gave the label next to nothing
        is_confident = error.cause in ("rejected", "wrong label") and error.score < SCORE_FLOOR
    return {
        **source_of(doc, number),
        **_locate(error.mention, doc),
        **({"tail": _locate(error.tail, doc)} if error.tail else {}),
        "kind": error.kind,
        "label": error.label,
        "other_label": error.other_label,
        "cause": error.cause,
        "score": error.score,
        "confident": is_confident,
    }
