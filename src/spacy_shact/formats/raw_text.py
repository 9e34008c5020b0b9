"""The texts of a file that has no annotations."""

from spacy.vocab import Vocab

from .base.bio_tags import is_tag
from .base.input_file import InputFile
from .base.options import Options
from .records import json_reader, parquet_reader
from .spacy_files import docbin


def plain_texts(source: InputFile, options: Options) -> list[str]:
    """RETURNS none for a file that is no collection of texts, such as a table of tags."""
    if docbin.recognises(source):
        return [doc.text for doc in docbin.from_bytes(source.data, source.place).get_docs(Vocab())]
    if parquet_reader.recognises(source):
        records = parquet_reader.read_records(source, options)
    elif json_reader.recognises(source):
        records = json_reader.read_records(source)
    else:
        n_tagged = sum(is_tag(line.split()[-1]) for line in source.head)
        return [source.text] if source.suffix == ".txt" and 2 * n_tagged < len(source.head) else []
    tasks = (
        r.fields["data"] if isinstance(r.fields.get("data"), dict) else r.fields for r in records
    )
    return [text for task in tasks if isinstance(text := task.get(options.text_key or "text"), str)]
