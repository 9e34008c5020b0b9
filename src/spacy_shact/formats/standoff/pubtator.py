"""PubTator: a title line, an abstract line, and a line of tab-separated cells for each mention.

Offsets count the title, one space and the abstract. A model's output has its mark on a line of
four cells, which other readers take for a relation between concepts.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..base.document import Authorship, Document
from ..base.export import ExportDoc
from ..base.input_file import BrokenFile, InputFile
from ..base.mention import RawMention
from ..base.offset_units import n_matching_quotes, resolve_offsets
from ..base.options import Options
from ..base.suggestions import MARK

_PASSAGE = re.compile(r"([^|\t]+)\|([a-z])\|(.*)", re.DOTALL)
_MENTION = re.compile(r"([^\t]+)\t(\d{1,12})\t(\d{1,12})\t([^\t]*)\t([^\t]+)(\t.*)?")
_BREAK = re.compile(r"[\0\t\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")
_TITLE_END = re.compile(r"[\r\n]|(?<=[.?!]) (?![a-z])|\Z")
_PASSAGE_SIGN = re.compile(r"\|(?=[ta]\|)")  # for which other readers search the whole line


def recognises(source: InputFile) -> bool:
    return bool(source.head and re.match(r"[^|\s]+\|t\|", source.head[0]))


def read(source: InputFile, options: Options) -> list[Document]:
    documents: list[Document] = []
    passages: list[list[str]] = []
    latest: dict[str, Document] = {}
    for number, line in source.lines():
        place, cells = f"{source.place}:{number}", line.split("\t")
        if match := _PASSAGE.fullmatch(line):
            if match[2] == "t" or not documents or documents[-1].id != match[1]:
                latest[match[1]] = Document("", [], place, match[1], is_confirmed=False)
                documents.append(latest[match[1]])
                passages.append([])
            passages[-1].append(match[3])
        elif (match := _MENTION.fullmatch(line)) and match[1] in latest:
            extent = int(match[2]), int(match[3])
            mention = RawMention(match[5].strip(), (extent,), place, match[4])
            mention.details.set_id("".join(cells[5:6]))
            latest[match[1]].mentions.append(mention)
            if len(cells) > 6 and "|" in cells[6]:
                options.log.skip("parts of a composite mention, which have no offsets", place)
            elif "".join(cells[6:]).strip():
                options.log.not_read("cell of a mention", ["after its id"], place)
        elif len(cells) > 2 and cells[0] in latest and cells[1] == MARK:
            latest[cells[0]].mark, latest[cells[0]].was_in_tool = cells[2].strip(), False
        elif len(cells) > 2 and cells[0] in latest and not cells[1].lstrip("-").isdigit():
            options.log.skip("relation between concepts, which names no mentions", place)
        elif line.strip():
            raise BrokenFile(
                place,
                f"{line[:60]!r} is not a PubTator line. A mention has its document's id, start, "
                "end, text and type, with tabs between them, below that document's title.",
            )
    for document, parts in zip(documents, passages, strict=True):
        # Spaces after the title count, unless they came after the offsets did.
        texts = [" ".join(parts), " ".join(part.rstrip() for part in parts)]
        document.text = max(texts, key=partial(n_matching_quotes, document.mentions))
        document.provenance = Authorship((document.id, document.text), source.place)
    return resolve_offsets(documents, options)


def write(texts: Iterable[ExportDoc], path: Path) -> None:
    """What would break a line gives way to another character, so offsets stay."""
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        for given in texts:
            id = re.sub(r"[\s|]", "_", str(given.id)) or "_"
            text = _PASSAGE_SIGN.sub("¦", _BREAK.sub(" ", given.text))
            written = replace(given, text=text)
            title = _title(text, given.text)
            file.write(f"{id}|t|{title}\n{id}|a|{text[len(title) + 1 :]}\n")
            for mention in written.mentions:
                start, end, kb_id = mention.start, mention.end, mention.details.kb_id or "-"
                cells = [id, str(start), str(end), text[start:end], mention.label, kb_id]
                file.write("\t".join(_BREAK.sub(" ", cell) for cell in cells) + "\n")
            file.write(f"{id}\t{MARK}\t{written.mark}\t-\n\n")


def _title(text: str, with_breaks: str) -> str:
    """The first sentence, or the first line that is not blank. It does not end in a blank,
    which other readers strip, so that their offsets would shift."""
    first_letter = len(text) - len(text.lstrip())
    end = next(_TITLE_END.finditer(with_breaks, first_letter)).start()
    return text[:end].rstrip()
