"""One record, which knows what readers have taken from it, and so what they have not."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from ..base.input_file import BrokenFile, InputFile
from ..base.options import Options
from ..base.skip_log import SkipLog

T = TypeVar("T")
TEXT_KEYS = ("text", "data", "content", "full_text", "document")
DOCUMENT_KEYS = ("doc_id", "document_id", "doc_key")
_PLAIN_RECORD = '{"text": "Ada left.", "spans": [{"start": 0, "end": 3, "label": "PER"}]}'


class Unreadable(NamedTuple):
    """Stands in a stream for a line or a row that is broken."""

    cause: str


@dataclass
class Fields:
    """A JSON object. Look at `fields` to tell its layout, and `take` what goes into the result."""

    fields: dict[str, Any]
    taken: set[str] = field(default_factory=set, kw_only=True)

    def take(self, *names: str) -> Any:
        """RETURNS the first of these fields that has a value. "meta.id" reaches into an object."""
        for name in names:
            if (value := look_up(self.fields, name)) is not None:
                self.taken.add(name)
                return value
        return None


@dataclass
class Record(Fields):
    """One document or sentence of a JSON file, one row of a table, or one item in memory.

    Copies that `dataclasses.replace` makes share what is taken from it.
    """

    source: InputFile
    position: str  # its line, or its number in an array
    # The kind and name of each field of its parts, such as its spans, that was not taken.
    unread_parts: list[tuple[str, str]] = field(default_factory=list)

    @property
    def place(self) -> str:
        return f"{self.source.place}:{self.position}"

    @property
    def meta(self) -> dict[str, Any]:
        return meta if isinstance(meta := self.fields.get("meta"), dict) else {}

    def id(self, *given: Any) -> Any:
        """RETURNS the first usable id among `given` and the record's own, or else its place."""
        id = next(filter(_is_id, given), None)
        id = self.take_id("id", "meta.id") if id is None else id
        if isinstance(id, float) and id.is_integer():  # as in a DataFrame that lacks some ids
            return int(id)
        return f"{self.source.name}:{self.position}" if id is None else id

    def take_id(self, *names: str) -> Any:
        return self.take(*[name for name in names if _is_id(look_up(self.fields, name))])

    def text(self, options: Options) -> str | None:
        keys = [options.text_key] if options.text_key else TEXT_KEYS
        return self.take(*(key for key in keys if isinstance(self.fields.get(key), str)))

    def finish(self, kind: str, part: Fields) -> None:
        """Note what was not taken from one of its parts. kind: such as "span"."""
        self.unread_parts += [(kind, name) for name in _not_taken(part.fields, part.taken)]

    def not_understood(self, cause: str, cure: str) -> BrokenFile:
        """The refusal for a layout that is not known. cure: what a flag could do about it."""
        keys = [_outline(key, value) for key, value in list(self.fields.items())[:20]]
        return BrokenFile(
            self.place,
            f"{cause}. Its keys are {', '.join(keys) or 'none'}. {cure}, or reshape each record "
            f"to {_PLAIN_RECORD}, in a file or in a list for spacy_shact.read().",
        )


def each(records: Iterable[Record], read: Callable[[Record], Iterable[T]]) -> list[T]:
    """Read every record, and name the one whose fields are not what its format has."""
    results: list[T] = []
    for record in records:
        try:
            results += read(record)
        except (KeyError, TypeError, AttributeError, IndexError, RecursionError) as error:
            cause = f"a field is missing or has the wrong type ({error})"
            raise record.not_understood(cause, "Name its format with --format") from None
    return results


def name_unread(records: Sequence[Record], bookkeeping: Iterable[str], log: SkipLog) -> None:
    """Log the fields that a reader took from none of a file's records, and those of their parts.

    bookkeeping: the names, at any level, that the file's tool writes for its own use.
    """
    ignored = set(bookkeeping)
    taken = ignored.union(*(record.taken for record in records))
    for record in records:
        log.not_read("record field", _not_taken(record.fields, taken), record.place)
        for (kind, name), n in Counter(record.unread_parts).items():
            if name not in ignored:
                log.not_read(f"{kind} field", [name] * n, record.place)


def look_up(fields: Any, name: str, default: Any = None) -> Any:
    """A name such as "meta.year" may reach into an object."""
    if not isinstance(fields, dict):
        return default
    if name in fields:
        return fields[name]
    outer, dot, inner = name.partition(".")
    return look_up(fields.get(outer), inner, default) if dot else default


def _not_taken(fields: dict[str, Any], taken: set[str], prefix: str = "") -> Iterator[str]:
    """An empty field holds nothing to lose. Of an object that was read in part, yield the rest."""
    for key, value in fields.items():
        name = f"{prefix}{key}"
        if name in taken or value in (None, "", [], {}):
            continue
        if isinstance(value, dict) and any(other.startswith(f"{name}.") for other in taken):
            yield from _not_taken(value, taken, f"{name}.")
        else:
            yield name


def _is_id(value: Any) -> bool:
    return isinstance(value, str | int | float) and value != ""


def _outline(key: str, value: Any) -> str:
    """RETURNS the key, with those of the objects under it."""
    first = value[0] if isinstance(value, list) and value else value
    inner = f" (with {', '.join(map(repr, list(first)[:10]))})" if isinstance(first, dict) else ""
    return f"{key!r:.60}{inner[:200]}"
