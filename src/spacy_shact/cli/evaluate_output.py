"""What `evaluate` prints."""

from typing import Any

from wasabi import table

from ..evaluation.compare import ENTS
from ..viz.html_report import advice
from .terminal import escaped


def print_summary(figures: dict[str, Any], key: str) -> None:
    overall = {name: figures[f"spans_{key}_{name}"] for name in "prf"}
    groups = [("all", {**overall, "gold": figures["counts"]["gold"]})]
    if "gaps" in figures:
        groups = [
            ("all", figures["all_mentions"]),
            ("with gaps", figures["gaps"]),
            ("continuous", groups[0][1]),
        ]
    for name, suffix in [("by_label", ""), ("by_length", " words"), ("by_depth", " deep")]:
        groups += [(group + suffix, row) for group, row in figures[name].items()]
    rows = [[name, row["gold"], *(_percent(row[m]) for m in "prf")] for name, row in groups]
    _print_table(["", "gold", "P", "R", "F"], rows)
    _print_causes("cause", figures["causes"])
    if "gaps" in figures:
        _print_causes("cause, with gaps", figures["gaps"]["causes"])
    for title, name in [("Mean F over labels", "macro_f"), ("Tree recall", "tree_recall")]:
        if (share := figures.get(f"spans_{key}_{name}")) is not None:
            print(f"{title}: {_percent(share)}")
    for line in advice(figures):
        print(escaped(line))


def _print_causes(heading: str, causes: dict[str, dict[str, int]]) -> None:
    rows = [[cause, counts["missed"], counts["false"]] for cause, counts in causes.items()]
    _print_table([heading, "missed", "false"], rows)


def print_comparison(comparison: dict[str, Any]) -> None:
    key = comparison["second_key"]
    print(f"\nA: {escaped(comparison['first'])}")
    place = "doc.ents" if key == ENTS else f"doc.spans[{key!r}]"
    print(f"B: {escaped(comparison['second'])}, read from {place}")
    groups = [("all", comparison["overall"]), *comparison["by_label"].items()]
    if "gaps" in comparison:
        groups[:1] = [("continuous", comparison["overall"]), ("with gaps", comparison["gaps"])]
    rows = [
        [
            name,
            row["gold"],
            *(_percent(row[side]["f"]) for side in ("first", "second")),
            f"{100 * row['difference']:+.2f}",
            " to ".join(f"{100 * bound:+.2f}" for bound in row["interval"] or []),
        ]
        for name, row in groups
    ]
    _print_table(["", "gold", "F of A", "F of B", "A - B", "95% interval"], rows)
    right = [difference["right"] for difference in comparison["differences"]]
    print(
        f"They differ on {len(right):,} spans. A is right about {right.count('first'):,}, and B "
        f"about {right.count('second'):,}."
    )
    if foreign := [label for label, row in comparison["by_label"].items() if not row["gold"]]:
        print(f"The gold has none of these labels, so all count as false: {foreign[:20]}")
    print(escaped(comparison["verdict"]))


def _percent(share: float) -> str:
    return f"{100 * share:.2f}"


def _print_table(header: list[str], rows: list[list[Any]]) -> None:
    cells = [[escaped(cell) for cell in row] for row in rows]
    aligns: Any = ["l", *"r" * (len(header) - 1)]
    print(table(cells, header=header, divider=True, aligns=aligns))
