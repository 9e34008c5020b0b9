"""brat standoff: a .txt file, and an .ann file of offsets into it."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from ..base.document import Document, ExportDoc, Provenance, RawMention
from ..base.input_file import BrokenFile, InputFile
from ..base.offset_units import resolve_offsets
from ..base.options import Options

_PAIR = r"\d{1,12} +\d{1,12}"
_TEXT_BOUND = re.compile(rf"T\S*+\s++(\S++)\s++({_PAIR}(?: *; *{_PAIR})*+)(?:\s+(.*))?")
_OTHER_KINDS = re.compile(r"[REAMN]\S*\s|[#*]")
_LINE = re.compile(r"\S(?:[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]*\S)?")
_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def recognises(source: InputFile) -> bool:
    return source.suffix == ".ann" or (source.suffix == ".txt" and bool(source.beside(".ann")))


def read(source: InputFile, options: Options) -> list[Document]:
    """source: either file of the pair."""
    return read_standoff(source, [".ann"], options)


def read_standoff(source: InputFile, suffixes: list[str], options: Options) -> list[Document]:
    """Each line of the text is a sentence, as brat shows it."""
    text, *files = (_needed(source, suffix) for suffix in (".txt", *suffixes))
    mentions = [mention for file in files for mention in _read_mentions(file, options)]
    document = Document(text.text, mentions, files[0].place, str(source.name.with_suffix("")))
    document.sentence_starts = [match.start() for match in re.finditer(r"\S[^\r\n]*", text.text)]
    # Each annotator has a folder with a copy of the texts.
    document.work = Provenance((source.name.stem, text.text), str(Path(source.place).parent))
    document.is_confirmed = False
    return resolve_offsets([document], options)


def _needed(source: InputFile, suffix: str) -> InputFile:
    if not (found := source if source.suffix == suffix else source.beside(suffix)):
        name = source.name.with_suffix(suffix).name
        raise BrokenFile(source.place, f"this format needs {name} in the same folder.")
    return found


def _read_mentions(file: InputFile, options: Options) -> Iterable[RawMention]:
    for number, line in file.lines():
        line, place = line.strip(), f"{file.place}:{number}"
        if match := _TEXT_BOUND.fullmatch(line):
            pairs = (part.split() for part in match[2].split(";"))
            fragments = tuple((int(start), int(end)) for start, end in pairs)
            yield RawMention(match[1], fragments, place, match[3])
        elif _OTHER_KINDS.match(line):
            options.log.skip("relation, event, attribute or note", place)
        elif line:
            raise BrokenFile(
                place,
                f"{line[:60]!r} is not a brat annotation, such as: T1, tab, PER 0 3, tab, Ada.",
            )


def write(texts: Iterable[ExportDoc], folder: Path) -> Counter[str]:
    folder.mkdir(parents=True, exist_ok=True)
    changed: Counter[str] = Counter()
    names: Counter[str] = Counter()
    labels = set()
    for text in texts:
        lines: list[str] = []
        for found in text.mentions:
            label = re.sub(r"\s", "_", found.label)
            if label != found.label:
                changed["label with a space, which is written as _ for brat"] += 1
            labels.add(label)
            # No fragment may hold a line break.
            parts = [m for s, e in found.fragments for m in _LINE.finditer(text.text, s, e)]
            offsets = ";".join(f"{part.start()} {part.end()}" for part in parts)
            quote = " ".join(part[0] for part in parts)
            lines.append(f"T{len(lines) + 1}\t{label} {offsets}\t{quote}\n")
        name = _file_name(text.id, names)
        (folder / f"{name}.txt").write_bytes(text.text.encode())
        (folder / f"{name}.ann").write_bytes("".join(lines).encode())
    overlap = "<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>"
    config = ["[entities]", *sorted(labels), "[relations]", overlap, "[events]", "[attributes]"]
    (folder / "annotation.conf").write_bytes("\n".join([*config, ""]).encode())
    return changed


def _file_name(id: object, taken: Counter[str]) -> str:
    """An id is the user's text, and must not lead out of the folder or onto another's file."""
    name = re.sub(r"[^\w.-]", "_", str(id).removesuffix(".txt")).lstrip(".")
    name = name.encode()[:200].decode(errors="ignore") or "text"
    name = "_" * bool(_RESERVED_ON_WINDOWS.fullmatch(name)) + name
    taken[name.casefold()] += 1
    return name if (n := taken[name.casefold()]) == 1 else f"{name}~{n}"
