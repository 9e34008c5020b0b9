"""Label Studio's CoNLL export: one -DOCSTART- for the whole file, a blank line after each task,
and labels that may have spaces."""

from collections.abc import Iterator

from ..base.bio_tags import is_valid, not_a_tag, tagged_mentions
from ..base.document import Authorship, Document
from ..base.input_file import BrokenFile, InputFile
from ..base.options import Options
from ..conll.sentences import Sentence, blocks, to_documents
from .label_studio import POOR_EXPORT

_START, _MIDDLE = "-DOCSTART- -X- O", " -X- _ "


def recognises(source: InputFile) -> bool:
    head = source.head
    return len(head) > 1 and head[0].strip() == _START and _MIDDLE in head[1]


def read(source: InputFile, options: Options) -> Iterator[Document]:
    options.log.note(POOR_EXPORT, source.place)
    tasks = []
    for block in blocks(source):
        words, tags = [], []
        for number, line in block:
            word, middle, tag = line.rstrip().rpartition(_MIDDLE)
            place = f"{source.place}:{number}"
            if line.strip() == _START or (middle and not word.strip()):
                continue
            if not middle:
                raise BrokenFile(place, f"{line[:60]!r} is not a row such as: Ada -X- _ B-PER.")
            if not is_valid(tag):
                raise not_a_tag(tag, "column 4", place)
            words.append(word)
            tags.append(tag)
        if words:
            mentions = tagged_mentions(tags, f"{source.place}:{block[0][0]}")
            tasks.append(Sentence(block[0][0], words, mentions, document=""))
    for document in to_documents(tasks, source):
        # The export has a task that nobody annotated as all O, and each annotation as a task.
        document.is_confirmed = False
        document.provenance = Authorship(document.text, document.place, project=source.place)
        yield document
