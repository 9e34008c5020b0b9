"""What `convert` says about its work."""

from collections import Counter
from collections.abc import Sequence

from spacy.tokens import Doc
from wasabi import table

from ..convert.agreement import AnnotatorAgreement
from ..convert.read import Conversion
from ..spans.details import read_attributes, read_relations
from ..spans.groups import read_chains
from ..spans.keys import fragments_key
from ..spans.nesting import nesting_depths
from .console import escaped

_LABELS_SHOWN = 100


def describe_conversion(
    conversion: Conversion, parts: Sequence[tuple[str, list[Doc]]], verbose: bool
) -> str:
    """parts: the name and the Docs of each side of the split."""
    key = conversion.spans_key
    lines = [_describe_parts(parts, key)]
    if conversion.agreement.n_texts:
        lines.append(_describe_agreement(conversion.agreement))
    lines += conversion.log.describe(verbose)
    if not any(doc.spans.get(k) for doc in conversion.docs for k in (key, fragments_key(key))):
        lines.append("Warning: no document has a span, so there is nothing to learn.")
    return "\n".join(lines)


def _describe_parts(parts: Sequence[tuple[str, list[Doc]]], spans_key: str) -> str:
    columns = [_count(docs, spans_key) for _, docs in parts]
    rows = []
    for section in columns[0]:
        cells = [column[section] for column in columns]
        names = list(dict.fromkeys(name for counts in cells for name, _ in counts.most_common()))
        if section == "Spans" or names:
            rows.append([section, *(f"{counts.total():,}" for counts in cells)])
        for name in filter(None, names[:_LABELS_SHOWN]):
            rows.append([f"  {name}", *(f"{counts[name]:,}" for counts in cells)])
        if len(names) > _LABELS_SHOWN:
            rows.append([f"  and {len(names) - _LABELS_SHOWN:,} more", *[""] * len(cells)])
    facts = [_facts(docs, spans_key) for _, docs in parts]
    rows = [*([name, *(column[name] for column in facts)] for name in facts[0]), *rows]
    return _table(rows, ["", *(name for name, _ in parts)])


def _facts(docs: list[Doc], spans_key: str) -> dict[str, str]:
    n_spans = n_nested = longest = 0
    for doc in docs:
        extents = [(span.start, span.end) for span in doc.spans.get(spans_key, [])]
        depths = nesting_depths(extents)
        n_spans += len(extents)
        n_nested += sum(depths[extent] > 0 for extent in extents)
        longest = max([longest, *(end - start for start, end in depths)])
    return {
        "Documents": f"{len(docs):,}",
        "Words": f"{sum(not token.text.isspace() for doc in docs for token in doc):,}",
        "Longest span (tokens)": f"{longest:,}",
        "Nested in another span": f"{n_nested / max(n_spans, 1):.1%}",
    }


def _count(docs: list[Doc], key: str) -> dict[str, Counter[str]]:
    """RETURNS for each kind its counts by name, or under "" if only their sum is shown."""
    spans = [span for doc in docs for span in doc.spans.get(key, [])]
    chains = [chain[0] for doc in docs for chain in read_chains(doc, key)]
    tables = [read_attributes(doc, key) or {} for doc in docs]
    return {
        "Discontinuous mentions": Counter("" for _ in chains),
        "Concept ids": Counter("" for span in [*spans, *chains] if span.kb_id),
        "Spans": Counter(span.label_ for span in spans),
        "Attributes": Counter(name for table in tables for row in table.values() for name in row),
        "Relations": Counter(r.label for doc in docs for r in read_relations(doc, key) or []),
    }


def _describe_agreement(agreement: AnnotatorAgreement) -> str:
    counts = agreement.n_spans
    rows = [
        ["All labels", f"{counts.total():,}", f"{agreement.f1():.1%}"],
        *(
            [f"  {x}", f"{n:,}", f"{agreement.f1(x):.1%}"]
            for x, n in counts.most_common(_LABELS_SHOWN)
        ),
    ]
    return (
        f"Agreement between annotators (shared texts: {agreement.n_texts:,}, disputed: "
        f"{len(agreement.disputed):,}){_table(rows, ['', 'Spans', 'F1'])}"
    )


def _table(rows: list[list[str]], header: list[str]) -> str:
    shown = [[escaped(cell) for cell in row] for row in [header, *rows]]
    aligns: list = ["l", *"r" * (len(header) - 1)]
    return table(shown[1:], header=shown[0], divider=True, aligns=aligns, max_col=60)
