"""spaCy's .iob: a sentence on each line, as word|TAG or word|POS|TAG."""

from collections.abc import Iterator

from ..base.bio_tags import is_tag, is_valid, not_a_tag, tagged_mentions
from ..base.document import Document
from ..base.input_file import BrokenFile, InputFile
from ..base.options import Options
from ..conll.sentences import Sentence, to_documents


def recognises(source: InputFile) -> bool:
    lines = [line.split() for line in source.head[:20]]
    items = [item.rpartition("|") for line in lines for item in line]
    n_tagged = sum(bool(word) and is_tag(tag) for word, _, tag in items)
    has_sentence = any(len(line) > 1 and all("|" in item[1:] for item in line) for line in lines)
    return has_sentence and n_tagged > len(items) / 2


def read(source: InputFile, options: Options) -> Iterator[Document]:
    lines = [(number, line.split()) for number, line in source.lines() if line.strip()]
    # A word may have a bar in it, but then not every word has.
    n_bars = min(min((item.count("|") for _, items in lines for item in items), default=1), 2)
    sentences = []
    for number, items in lines:
        place = f"{source.place}:{number}"
        cells = [item.rsplit("|", n_bars or 1) for item in items]
        for item, parts in zip(items, cells, strict=True):
            if len(parts) < 2 or not parts[0]:
                raise BrokenFile(place, f"{item!r:.60} is not word|TAG or word|POS|TAG.")
            if not is_valid(parts[-1]):
                raise not_a_tag(parts[-1], repr(item[:60]), place)
        if n_bars == 1 and 2 * sum(item.count("|") == 2 for item in items) > len(items) > 2:
            raise BrokenFile(place, "some words of the file have a part of speech, and some not.")
        mentions = tagged_mentions([parts[-1] for parts in cells], place)
        sentences.append(Sentence(number, [parts[0] for parts in cells], mentions))
    return to_documents(sentences, source)
