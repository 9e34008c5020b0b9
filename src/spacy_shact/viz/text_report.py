"""The report as the terminal shows it, and the rows and the advice that the HTML page shares."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from wasabi import table

from ..constants import TAUGHT_SCORES
from ..evaluation.error_causes import ATTRIBUTES, DISCONTINUOUS, IDS, RELATIONS, TITLES
from ..evaluation.overlap import OUTCOMES
from ..evaluation.tally import ALL
from ..evaluation.thresholds import ENOUGH_GOLD, is_clear_gain
from ..spans.keys import ENTS
from .text_layout import printable

_WIDE_INTERVAL = 0.1
_LEAKS_SHOWN = 10
_SCHEMES = {
    "strict": "strict: ends and label",
    "exact": "exact: ends",
    "partial": "partial: half for an overlap",
    "type": "type: label, on an overlap",
}

Table = tuple[list[str], list[list[Any]]]  # its header and its rows
NamedRows = list[tuple[str, dict[str, Any]]]


def report_text(figures: dict[str, Any], spans_key: str) -> str:
    parts = [*_all_scores(figures, spans_key)]
    if "against" in figures:
        parts += _comparison(figures["against"])
    return "\n".join(parts)


def summary_text(figures: dict[str, Any]) -> str:
    topics = [(TITLES[t], figures[t]) for t in TITLES if t in figures and t != DISCONTINUOUS]
    return "\n".join([_scores(_label_rows(figures) + topics), *caveats(figures)]).rstrip()


def _label_rows(figures: dict[str, Any]) -> NamedRows:
    spans = {**figures, "gold": figures["counts"]["gold"]}
    rows = [("all", spans)]
    if DISCONTINUOUS in figures:
        rows = [
            ("all", figures[ALL]),
            ("discontinuous", figures[DISCONTINUOUS]),
            ("continuous", spans),
        ]
    return rows + list(figures["by_label"].items())


def _all_scores(figures: dict[str, Any], spans_key: str) -> Iterator[str]:
    rows = _label_rows(figures)
    rows += [(f"{name} words", row) for name, row in figures["by_length"].items()]
    if len(figures["by_depth"]) > 1:
        rows += [(f"{name} deep", row) for name, row in figures["by_depth"].items()]
    yield _scores(rows)
    yield _causes("cause", figures["causes"])
    yield text_table(*overlap_table(figures["overlap"]))
    for topic in (topic for topic in TITLES if topic in figures):
        if topic != DISCONTINUOUS:
            yield _scores(topic_rows(figures, topic))
            yield topic_note(figures, topic)
        if figures[topic]["causes"]:
            yield _causes(f"cause, {TITLES[topic]}", figures[topic]["causes"])
    for title, name in ("Mean F over labels", "macro_f"), ("Tree recall", "tree_recall"):
        if (share := figures.get(f"spans_{spans_key}_{name}")) is not None:
            yield f"{title}: {_percent(share)}"
    if "calibration" in figures:
        yield f"Calibration error: {_percent(figures['calibration']['error'])}"
        yield from threshold_advice(figures)
    yield from caveats(figures)
    yield text_table(*redaction_table(figures["redaction"]))
    yield from redaction_notes(figures["redaction"])
    if leaks := Counter(leak["text"] for leak in figures["redaction"]["leaks"]):
        shown = ", ".join(f"{text!r:.50}" for text, _ in leaks.most_common(_LEAKS_SHOWN))
        yield printable(f"Left most often: {shown}. --html and --json list them.")


def overlap_table(overlap: dict[str, Any]) -> Table:
    rows = [
        [_SCHEMES[name], *(row[x] for x in OUTCOMES), *(_percent(row[x]) for x in "prf")]
        for name, row in overlap.items()
    ]
    return ["by overlap", *OUTCOMES, "P", "R", "F"], rows


def redaction_table(own: dict[str, Any]) -> Table:
    def row(name: str, figures: dict[str, Any]) -> list[Any]:
        shares = (_percent(figures[f"{kind}_masked"]) for kind in ("mentions", "entities"))
        threshold = f", at {figures['threshold']:g}" if figures.get("threshold") else ""
        return [name + threshold, *shares, figures["words_masked"], figures["words_in_vain"]]

    rows = [row("the results alone", own["results_alone"]), row("redact", own)]
    if "for_recall" in own:
        rows.append(row("redact, for --recall", own["for_recall"]))
    return ["wholly masked by", "% of mentions", "% of entities", "words", "in vain"], rows


def redaction_notes(own: dict[str, Any]) -> Iterator[str]:
    labels = f" ({', '.join(own['labels'])})" if own["labels"] else ""
    yield printable(
        f"redact would leave all or part of {own['mentions_left']:,} of the {own['mentions']:,} "
        f"gold mentions{labels}, and so of {own['entities_left']:,} of {own['entities']:,} "
        "entities."
    )
    if (asked := own.get("for_recall")) and asked["is_reached"] and asked["threshold"]:
        yield f"On this data, threshold {asked['threshold']:g} masks {asked['recall']:.1%} of them."
    elif asked and not asked["is_reached"]:
        yield f"No threshold masks {asked['recall']:.1%} of them. Annotate more, or add rules."


def topic_rows(figures: dict[str, Any], topic: str) -> NamedRows:
    """figures: of one pipeline, or of a comparison."""
    rows = [(f"- {label}", row) for label, row in figures[topic]["by_label"].items()]
    return [(TITLES[topic], figures[topic]), *rows]


def topic_note(figures: dict[str, Any], topic: str) -> str:
    own = figures[topic]
    if topic == IDS:
        return (
            f"Right id: {_percent(own['accuracy'])}% of the {own['gold']:,} gold mentions that "
            "have one and were found with the right ends."
        )
    if topic == RELATIONS:
        return (
            "A relation needs the right label, direction and mentions. Across sentences, and so "
            f"out of reach: {own['out_of_reach']:,} of {own['gold']:,}."
        )
    if topic == ATTRIBUTES:
        return "Attributes count only on the mentions that were found rightly."
    return "The tables by label, length and depth count continuous spans."


def threshold_advice(figures: dict[str, Any]) -> Iterator[str]:
    """Only as far as the data supports any."""
    in_use, best, by_label = figures["thresholds"], figures["best_threshold"], figures["by_label"]
    values = sorted({f"{value:.2f}" for value in in_use.values()})
    line = f"Threshold: {values[0]}." if len(values) == 1 else "Thresholds: set by label."
    if figures["counts"]["gold"] < ENOUGH_GOLD:
        yield f"{line} No other is advised from fewer than {ENOUGH_GOLD} gold spans."
        return
    if not is_clear_gain(best["f"] - figures["f"], figures["counts"]["gold"]):
        yield f"{line} No other is clearly better on this data."
    else:
        yield f"{line} On this data, threshold = {best['threshold']} gives F {_percent(best['f'])}."
    better = {}
    for label, threshold in figures["best_thresholds"].items():
        highest = max(point["f"] for point in figures["threshold_curve_by_label"][label])
        if is_clear_gain(highest - by_label[label]["f"], by_label[label]["gold"]):
            better[label] = threshold
    if better and len(by_label) > 1:
        setting = json.dumps(better, ensure_ascii=False)
        yield printable(f"Labels that gain from a threshold of their own: threshold = {setting}")


def caveats(figures: dict[str, Any]) -> Iterator[str]:
    overall = figures.get(ALL) or {**figures, "gold": figures["counts"]["gold"]}
    if figures["gold_is_taught"]:
        yield TAUGHT_SCORES
    low, high = overall["interval"]
    if high - low > _WIDE_INTERVAL:
        yield (
            f"This score is rough: on more text like these {figures['n_docs']:,} Docs, with their "
            f"{overall['gold']:,} gold spans, F may be anywhere from {100 * low:.0f} to "
            f"{100 * high:.0f}. The command train-curve tests on all annotated Docs."
        )
    elif figures["n_docs"] == 1:
        yield "With one Doc, the interval holds only for more sentences of the same document."
    if n_docs := figures["n_docs_without_gold"]:
        yield f"Not scored: {n_docs:,} Docs without gold."
    if n_docs := figures["n_docs_predicted"]:
        yield f"Not scored: {n_docs:,} Docs that hold a model's output, which nobody has changed."


def comparison_rows(comparison: dict[str, Any]) -> NamedRows:
    first = "continuous" if DISCONTINUOUS in comparison else "all"
    rows = [(first, comparison["overall"]), *comparison["by_label"].items()]
    return rows + [row for t in TITLES if t in comparison for row in topic_rows(comparison, t)]


def _comparison(comparison: dict[str, Any]) -> Iterator[str]:
    key = comparison["second_key"]
    place = "doc.ents" if key == ENTS else f"doc.spans[{key!r}]"
    names = [comparison["first"], comparison["second"]]
    first, second = (
        "the first pipeline" if n == "A" else "the second" if n == "B" else n for n in names
    )
    yield f"\nA: {printable(first)}\nB: {printable(second)}, read from {place}"
    rows = [
        [
            name,
            row["gold"],
            *(_percent(row[side]["f"]) for side in ("first", "second")),
            f"{100 * row['difference']:+.2f}",
            " to ".join(f"{100 * bound:+.2f}" for bound in row["interval"] or []),
        ]
        for name, row in comparison_rows(comparison)
    ]
    yield text_table(["", "gold", "F of A", "F of B", "A - B", "95% interval"], rows)
    right = [difference["right"] for difference in comparison["differences"]]
    yield (
        f"They differ on {len(right):,} spans. A is right about {right.count('first'):,}, and B "
        f"about {right.count('second'):,}."
    )
    if foreign := [label for label, row in comparison["by_label"].items() if not row["gold"]]:
        yield f"The gold has none of these labels, so all count as false: {foreign[:20]}"
    yield printable(comparison["verdict"])


def interval_text(row: dict[str, Any]) -> str:
    return " to ".join(f"{100 * bound:.1f}" for bound in row["interval"]) if row["gold"] else ""


def _scores(rows: NamedRows) -> str:
    cells = [
        [name, row["gold"], *(_percent(row[measure]) for measure in "prf"), interval_text(row)]
        for name, row in rows
    ]
    return text_table(["", "gold", "P", "R", "F", "95% interval of F"], cells)


def _causes(heading: str, causes: dict[str, dict[str, int]]) -> str:
    rows = [[cause, counts["missed"], counts["false"]] for cause, counts in causes.items()]
    return text_table([heading, "missed", "false"], rows) if rows else ""


def _percent(share: float) -> str:
    return f"{100 * share:.2f}"


def text_table(header: list[str], rows: list[list[Any]]) -> str:
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    aligns: Any = ["l", *"r" * (len(header) - 1)]
    return table(cells, header=header, divider=True, aligns=aligns, max_col=80)
