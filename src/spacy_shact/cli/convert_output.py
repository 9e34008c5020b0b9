"""What `convert` says about its work."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from spacy.tokens import Doc
from wasabi import table

from ..convert.agreement import Agreement
from ..formats.base.skip_log import SkipLog
from ..spans.nesting import nesting_depths
from .terminal import escaped

_PLACES_SHOWN = 5
_LABELS_SHOWN = 100


def describe_parts(parts: Sequence[tuple[str, list[Doc]]], spans_key: str) -> str:
    """parts: each output's name, and its Docs."""
    columns = [_describe(docs, spans_key) for _, docs in parts]
    names = list(dict.fromkeys(name for column in columns for name in column))
    rows = [[name, *(column.get(name, "0") for column in columns)] for name in names]
    return _table(rows, ["", *(name for name, _ in parts)])


def _describe(docs: list[Doc], spans_key: str) -> dict[str, str]:
    labels: Counter[str] = Counter()
    n_nested = n_with_gaps = longest = 0
    for doc in docs:
        spans = doc.spans.get(spans_key, [])
        depths = nesting_depths((span.start, span.end) for span in spans)
        labels.update(span.label_ for span in spans)
        n_nested += sum(depths[span.start, span.end] > 0 for span in spans)
        n_with_gaps += len({span.id for span in doc.spans.get(f"{spans_key}_fragments", [])})
        longest = max([longest, *(end - start for start, end in depths)])
    has_gaps = any(f"{spans_key}_fragments" in doc.spans for doc in docs)
    return {
        "Documents": f"{len(docs):,}",
        "Words": f"{sum(not token.text.isspace() for doc in docs for token in doc):,}",
        "Longest span (tokens)": f"{longest:,}",
        "Nested in another span": f"{n_nested / max(labels.total(), 1):.1%}",
        **({"Mentions with gaps": f"{n_with_gaps:,}"} if has_gaps else {}),
        "Spans": f"{labels.total():,}",
        **{f"  {label}": f"{n:,}" for label, n in labels.most_common()},
    }


def describe_agreement(agreement: Agreement) -> str:
    counts = agreement.n_spans
    rows = [
        ["All labels", f"{counts.total():,}", f"{agreement.f1():.1%}"],
        *([f"  {x}", f"{n:,}", f"{agreement.f1(x):.1%}"] for x, n in counts.most_common()),
    ]
    return (
        f"Agreement between annotators (shared texts: {agreement.n_texts:,}, disputed: "
        f"{len(agreement.disputed):,}){_table(rows, ['', 'Spans', 'F1'])}"
    )


def _table(rows: list[list[str]], header: list[str]) -> str:
    shown = [[escaped(cell) for cell in row] for row in [header, *rows[:_LABELS_SHOWN]]]
    aligns: list = ["l", *"r" * (len(header) - 1)]
    text = table(shown[1:], header=shown[0], divider=True, aligns=aligns, max_col=60)
    return text + (
        f"and {len(rows) - _LABELS_SHOWN:,} more labels\n" if rows[_LABELS_SHOWN:] else ""
    )


def describe_log(log: SkipLog, verbose: bool) -> Iterator[str]:
    sections: Mapping[str, dict[str, list[str]]] = {"Note": log.notes, "Skipped": log.skipped}
    for heading, entries in sections.items():
        for reason, places in entries.items():
            yield escaped(f"{heading}: {len(places):,} x {reason}")
            for place in places if verbose else places[:_PLACES_SHOWN]:
                yield f"  {escaped(place[:500])}"
            if not verbose and len(places) > _PLACES_SHOWN:
                yield f"  and {len(places) - _PLACES_SHOWN:,} more, which --verbose lists"
    if not log.skipped:
        yield "Skipped: nothing"
