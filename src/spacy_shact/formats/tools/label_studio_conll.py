"""Label Studio's CoNLL export: one -DOCSTART- for the whole file, a blank line after each task,
and labels that may have spaces."""

from collections.abc import Iterator

from ..base.bio_tags import TagColumn
from ..base.document import Authorship, Document
from ..base.input_file import BrokenFile, InputFile
from ..base.options import Options
from ..conll.sentences import Block, WordsAndMentions, blocks, read_blocks, to_documents
from .label_studio import POOR_EXPORT

_START, _MIDDLE = "-DOCSTART- -X- O", " -X- _ "


def recognises(source: InputFile) -> bool:
    head = source.head
    return len(head) > 1 and head[0].strip() == _START and _MIDDLE in head[1]


def read(source: InputFile, options: Options) -> Iterator[Document]:
    options.log.note(POOR_EXPORT, source.place)
    tasks = [Block(lines[0][0], lines, document="") for lines in blocks(source)]
    cells = (line.rstrip().rpartition(_MIDDLE)[2] for _, line in source.lines() if _MIDDLE in line)
    column = TagColumn(cells, "column 4")

    def read_task(task: Block) -> WordsAndMentions:
        words, tags, places = [], [], []
        for number, line in task.rows:
            word, middle, tag = line.rstrip().rpartition(_MIDDLE)
            place = f"{source.place}:{number}"
            if not middle and line.strip() != _START:
                raise BrokenFile(place, f"{line[:60]!r} is not a row such as: Ada -X- _ B-PER.")
            if word.strip():
                words.append(word)
                tags.append(tag)
                places.append(place)
        return words, column.mentions(tags, places)

    for document in to_documents(read_blocks(tasks, read_task, options.log), source):
        # The export has a task that nobody annotated as all O, and each annotation as a task.
        document.is_confirmed = False
        document.provenance = Authorship(document.text, document.place, project=source.place)
        yield document
