"""What a conversion skipped or adjusted."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

_PLACES_SHOWN = 5


@dataclass
class SkipLog:
    """Entries by reason, each a place and a detail."""

    skipped: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    notes: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    unread: list[str] = field(default_factory=list)  # the reasons in `skipped` that lose spans

    def skip(self, reason: str, place: object, detail: str = "") -> None:
        self.skipped[reason].append(f"{place} {detail}".rstrip())

    def lose(self, reason: str, place: object, detail: str = "") -> None:
        """Skip an annotation. A result without any span is then an error."""
        if reason not in self.skipped:
            self.unread.append(reason)
        self.skip(reason, place, detail)

    def note(self, reason: str, place: object, detail: str = "") -> None:
        self.notes[reason].append(f"{place} {detail}".rstrip())

    def describe(self, verbose: bool) -> Iterator[str]:
        """Yield lines that are safe to print."""
        for heading, entries in [("Note", self.notes), ("Skipped", self.skipped)]:
            for reason, places in entries.items():
                shown = places if verbose else places[:_PLACES_SHOWN]
                lines = [f"{heading}: {len(places):,} x {reason}", *(f"  {x[:500]}" for x in shown)]
                if n_more := len(places) - len(shown):
                    lines.append(f"  and {n_more:,} more, which --verbose lists")
                for line in lines:
                    yield "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
        if not self.skipped:
            yield "Skipped: nothing"
