"""brat standoff: a .txt file, and an .ann file of offsets into it.

The BioNLP shared tasks have the same lines, with the given entities in an .a1 file and the
events in an .a2 file.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from ..base.document import Authorship, Document
from ..base.input_file import BrokenFile, InputFile
from ..base.mention import RawMention, relate
from ..base.offset_units import resolve_offsets
from ..base.options import Options
from ..base.skip_log import SkipLog

SUFFIXES = (".ann", ".a1", ".a2")
MARKS = "suggested.conf"  # the marks of the files that we wrote
NO_DATABASE = "KB:"  # before an id that names none, as brat wants one
ESCAPE = re.compile(
    r"_u([0-9a-f]{4})|_U(00(?:0[0-9a-f]|10)[0-9a-f]{4})"
)  # in a name, for a character

_PAIR = r"\d{1,12} +\d{1,12}"
_TEXT_BOUND = re.compile(rf"(T\S*+)\s++(\S++)\s++({_PAIR}(?: *; *{_PAIR})*+)(?:\s+(.*))?")
_OTHER_KINDS = re.compile(r"[REAMN]\S*\s|[#*]")


def recognises(source: InputFile) -> bool:
    return source.suffix == ".ann" or (source.suffix == ".txt" and bool(source.beside(".ann")))


def recognises_bionlp(source: InputFile) -> bool:
    is_text = source.suffix == ".txt"
    return source.suffix in (".a1", ".a2") or (is_text and bool(source.beside(".a1")))


def read(source: InputFile, options: Options) -> list[Document]:
    """source: either file of the pair."""
    return _read(source, [".ann"], options)


def read_bionlp(source: InputFile, options: Options) -> list[Document]:
    keys = options.source_keys or ["a2" if source.suffix == ".a2" else "a1"]
    if not set(keys) <= {"a1", "a2"}:
        raise BrokenFile(source.place, "for BioNLP's files, --source-key is a1, a2 or a1,a2.")
    if "a2" not in keys and (events := source.beside(".a2")):
        for number, line in events.lines():
            if line.strip():
                reason = "annotation of an .a2 file (--source-key a1,a2 reads both)"
                options.log.lose(reason, f"{events.place}:{number}")
    return _read(source, [f".{key}" for key in keys], options)


def needed(source: InputFile, suffix: str) -> InputFile:
    if not (found := source if source.suffix == suffix else source.beside(suffix)):
        name = source.name.with_suffix(suffix).name
        raise BrokenFile(source.place, f"this format needs {name} in the same folder.")
    return found


def _read(source: InputFile, suffixes: list[str], options: Options) -> list[Document]:
    """Each line of the text is a sentence, as brat shows it."""
    text, *files = (needed(source, suffix) for suffix in (".txt", *suffixes))
    mentions = list(_mentions(files, options.log))
    document = Document(text.text, mentions, files[0].place, str(source.name.with_suffix("")))
    document.sentence_starts = [match.start() for match in re.finditer(r"\S[^\r\n]*", text.text)]
    # Each annotator has a folder with a copy of the texts.
    document.origin = str(Path(source.place).parent)
    document.provenance = Authorship((source.name.stem, text.text), document.origin)
    document.is_confirmed = False
    if marks := source.find(source.name.with_name(MARKS)):
        document.mark = _marks_by_name(marks.text).get(
            unicodedata.normalize("NFC", source.name.stem)
        )
        document.was_in_tool = False  # brat records no visit
    return resolve_offsets([document], options)


@lru_cache(maxsize=1)
def _marks_by_name(text: str) -> dict[str, str]:
    """The names are in one Unicode form, as macOS may change that of a file's."""
    lines = (line.split() for line in unicodedata.normalize("NFC", text).splitlines())
    return {cells[0]: cells[1] for cells in lines if len(cells) == 2}


def _mentions(files: list[InputFile], log: SkipLog) -> Iterator[RawMention]:
    named: dict[str, RawMention] = {}
    others: list[tuple[str, list[str]]] = []
    for file in files:
        for number, line in file.lines():
            line, place = line.strip(), f"{file.place}:{number}"
            if match := _TEXT_BOUND.fullmatch(line):
                pairs = (part.split() for part in match[3].split(";"))
                fragments = tuple((int(start), int(end)) for start, end in pairs)
                named[match[1]] = RawMention(_unescape(match[2]), fragments, place, match[4])
                yield named[match[1]]
            elif _OTHER_KINDS.match(line):
                others.append((place, line.split()))
            elif line:
                cause = (
                    f"{line[:60]!r} is not a brat annotation, such as: T1, tab, PER 0 3, tab, Ada."
                )
                raise BrokenFile(place, cause)
    _add_details(named, others, log)


def _add_details(
    mentions: dict[str, RawMention], lines: list[tuple[str, list[str]]], log: SkipLog
) -> None:
    """An event stands for its trigger, and each of its arguments is a relation."""
    for _, (name, *cells) in lines:
        if name[0] == "E" and (trigger := mentions.get(cells[0].rpartition(":")[2])):
            mentions[name] = trigger
    named = {name: mention.details for name, mention in mentions.items()}
    for place, (name, *cells) in lines:
        kind, label = name[0], _unescape("".join(cells[:1]))
        arguments = [cell.rpartition(":") for cell in cells[1:]]
        if kind == "R" and len(arguments) >= 2:
            head, tail = arguments[1::-1] if arguments[0][0] == "Arg2" else arguments[:2]
            relate(named, head[2], tail[2], label, place, log)
            log.not_read(
                "argument of a relation", (role for role, _, _ in arguments[2:] if role), place
            )
        elif kind == "E":
            for role, _, target in arguments:  # Theme2 is a second Theme
                relate(named, name, target, role.rstrip("0123456789"), place, log)
        elif kind == "*":  # a set of equals, which brat draws as a chain
            members = sorted(cells[1:], key=lambda m: mentions[m].fragments if m in named else ())
            for first, second in pairwise(members):
                relate(named, first, second, label, place, log)
        elif kind in "AM" and len(cells) > 1 and cells[1] in named:
            named[cells[1]].set_attribute(label, _unescape(" ".join(cells[2:])) or True)
        elif kind == "N" and len(cells) > 2 and cells[1] in named:
            target = cells[2].removeprefix(NO_DATABASE)
            details = named[cells[1]]
            details.set_id("|".join(filter(None, [details.kb_id, _unescape(target)])))
        elif kind == "N" and len(arguments) > 1 and arguments[0][2] in named:  # BioNLP's spelling
            named[arguments[0][2]].set_id(cells[2].removeprefix("Referent:"))
        else:
            log.skip("annotator's note" if kind == "#" else "annotation on no span", place)


def _unescape(name: str) -> str:
    return ESCAPE.sub(lambda match: chr(int(match[1] or match[2], 16)), name)
