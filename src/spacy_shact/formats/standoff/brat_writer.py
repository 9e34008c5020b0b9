"""Writing a brat collection: each text's pair of files, and the configuration that shows them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..base.export import ExportDoc
from .brat import ESCAPE, MARKS, NO_DATABASE

_LINE = re.compile(r"\S(?:[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]*\S)?")
_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_ANY = "Arg1:<ENTITY>, Arg2:<ENTITY>"


@dataclass
class _UsedNames:
    """What annotation.conf and visual.conf must list."""

    entities: set[str] = field(default_factory=set)
    relations: set[str] = field(default_factory=set)
    attributes: dict[str, set[str]] = field(default_factory=dict)  # with their values
    shown: dict[str, str] = field(default_factory=dict)  # what each escaped name stands for

    def name(self, label: str) -> str:
        """brat's configuration turns all but ASCII letters, digits, - and _ into _."""
        if (name := _escape(label, "[^A-Za-z0-9_-]")) != label:
            self.shown[name] = " ".join(label.replace("|", "/").split())
        return name


def write(texts: Iterable[ExportDoc], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    names: Counter[str] = Counter()
    used, marks = _UsedNames(), ["# By these, spacy-shact tells which files nobody has edited."]
    for text in texts:
        name = _file_name(text.id, names)
        (folder / f"{name}.txt").write_bytes(text.text.encode())
        _write_lines(folder / f"{name}.ann", _annotations(text, used))
        marks.append(f"{name}\t{text.mark}")
    _write_lines(folder / MARKS, marks)
    _write_lines(folder / "annotation.conf", _configuration(used))
    if used.shown:
        labels = (f"{name} | {label}" for name, label in sorted(used.shown.items()))
        _write_lines(folder / "visual.conf", ["[labels]", *labels, "[drawing]"])


def _annotations(text: ExportDoc, used: _UsedNames) -> Iterator[str]:
    n_attributes = 0
    for i, span in enumerate(text.mentions, start=1):
        used.entities.add(label := used.name(span.label))
        # No fragment may hold a line break.
        parts = [m for start, end in span.fragments for m in _LINE.finditer(text.text, start, end)]
        offsets = ";".join(f"{part.start()} {part.end()}" for part in parts)
        quote = " ".join(part[0] for part in parts)
        yield f"T{i}\t{label} {offsets}\t{quote}"
        if kb_id := span.details.kb_id:
            has_database = ":" in kb_id and not kb_id.startswith(NO_DATABASE)
            target = ("" if has_database else NO_DATABASE) + _escape(kb_id, r"\s")
            yield f"N{i}\tReference T{i} {target}\t{quote}"
        for key, value in span.details.attributes.items():
            values = [used.name(value)] if isinstance(value, str) else []
            used.attributes.setdefault(name := used.name(key), set()).update(values)
            n_attributes += 1
            yield " ".join([f"A{n_attributes}\t{name} T{i}", *values])
    for i, (head, tail, relation) in enumerate(text.relations(), start=1):
        used.relations.add(label := used.name(relation.label))
        yield f"R{i}\t{label} Arg1:T{head + 1} Arg2:T{tail + 1}"


def _configuration(used: _UsedNames) -> Iterator[str]:
    yield from ["[entities]", *sorted(used.entities), "[relations]"]
    yield f"<OVERLAP>\t{_ANY}, <OVL-TYPE>:<ANY>"
    yield from (f"{name}\t{_ANY}" for name in sorted(used.relations))
    yield from ["[events]", "[attributes]"]
    for name, values in sorted(used.attributes.items()):
        choices = f", Value:{'|'.join(sorted(values))}" if values else ""
        yield f"{name}\tArg:<ENTITY>{choices}"


def _escape(name: str, unsafe: str) -> str:
    def code(match: re.Match[str]) -> str:
        return f"_u{n:04x}" if (n := ord(match[0])) <= 0xFFFF else f"_U{n:08x}"

    return re.sub(f"{unsafe}|(?={ESCAPE.pattern})_", code, name)


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())


def _file_name(id: object, taken: Counter[str]) -> str:
    """An id is the user's text, and must not lead out of the folder or onto another's file."""
    name = re.sub(r"[^\w.-]", "_", str(id).removesuffix(".txt")).lstrip(".")
    name = name.encode()[:200].decode(errors="ignore") or "text"
    if _RESERVED_ON_WINDOWS.fullmatch(name):
        name = f"_{name}"
    taken[name.casefold()] += 1
    return name if (n := taken[name.casefold()]) == 1 else f"{name}~{n}"
