"""What a conversion skipped or adjusted."""

from collections import defaultdict
from dataclasses import dataclass, field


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
