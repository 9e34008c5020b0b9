"""What a conversion skipped, adjusted or did not read."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

_PLACES_SHOWN, _FIELDS_SHOWN = 5, 30


@dataclass
class SkipLog:
    """Entries by reason, each a place and a detail."""

    skipped: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    notes: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    losses: list[str] = field(default_factory=list)  # the reasons in `skipped` that lose spans
    # By kind and name: how often it was not read, and where first.
    unread: dict[tuple[str, str], tuple[int, str]] = field(default_factory=dict)

    def skip(self, reason: str, place: object, detail: str = "") -> None:
        self.skipped[reason].append(f"{place} {detail}".rstrip())

    def lose(self, reason: str, place: object, detail: str = "") -> None:
        """Skip an annotation. A result without any span is then an error."""
        if reason not in self.losses:
            self.losses.append(reason)
        self.skip(reason, place, detail)

    def note(self, reason: str, place: object, detail: str = "") -> None:
        self.notes[reason].append(f"{place} {detail}".rstrip())

    def not_read(self, kind: str, names: Iterable[object], place: object) -> None:
        """Name what the input holds and no reader took. kind: such as "span field" or "column"."""
        for name in map(str, names):
            n, first = self.unread.get((kind, name), (0, str(place)))
            self.unread[kind, name] = n + 1, first

    @property
    def is_complete(self) -> bool:
        return not (self.skipped or self.unread)

    def describe(self, verbose: bool) -> Iterator[str]:
        """Yield lines that are safe to print."""
        for line in self._lines(verbose):
            yield "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)

    def _lines(self, verbose: bool) -> Iterator[str]:
        for heading, entries in [("Note", self.notes), ("Skipped", self.skipped)]:
            for reason, places in entries.items():
                yield f"{heading}: {len(places):,} x {reason}"
                yield from _listed(places, None if verbose else _PLACES_SHOWN)
        if self.unread:
            yield "Skipped: what the input holds besides, which is not read"
            names = [
                f"{n:,} x {kind} {name[:100]!r}, first at {place}"
                for (kind, name), (n, place) in self.unread.items()
            ]
            yield from _listed(names, None if verbose else _FIELDS_SHOWN)
        if self.is_complete:
            yield "Skipped: nothing"


def _listed(items: list[str], limit: int | None) -> Iterator[str]:
    shown = items[:limit]
    yield from (f"  {item[:500]}" for item in shown)
    if len(shown) < len(items):
        yield f"  and {len(items) - len(shown):,} more, which --verbose lists"
