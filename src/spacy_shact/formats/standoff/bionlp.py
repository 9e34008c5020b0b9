"""The BioNLP shared tasks: brat's lines, with the given entities in an .a1 file and the event
triggers in an .a2 file."""

from ..base.document import Document
from ..base.input_file import BrokenFile, InputFile
from ..base.options import Options
from .brat import read_standoff


def recognises(source: InputFile) -> bool:
    return source.suffix in (".a1", ".a2") or (
        source.suffix == ".txt" and bool(source.beside(".a1"))
    )


def read(source: InputFile, options: Options) -> list[Document]:
    keys = options.source_keys or ["a2" if source.suffix == ".a2" else "a1"]
    if not set(keys) <= {"a1", "a2"}:
        raise BrokenFile(source.place, "for BioNLP's files, --source-key is a1, a2 or a1,a2.")
    if "a2" not in keys and (events := source.beside(".a2")):
        for number, line in events.lines():
            if line.startswith("T"):
                reason = "span of an .a2 file (--source-key a1,a2 reads both)"
                options.log.lose(reason, f"{events.place}:{number}")
    return read_standoff(source, [f".{key}" for key in keys], options)
