import json

import spacy

from spacy_shact.convert.converter import Converter

NLP = spacy.blank("en")


def save(folder, files):
    """A list of records is saved as JSONL."""
    for name, content in files.items():
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def read(folder, files, **options):
    """Write the files and convert the first. RETURNS the Docs and the log."""
    save(folder, files)
    converter = Converter(NLP, **options)
    return converter.read([folder / next(iter(files))]), converter.log


def read_folder(folder, files, **options):
    """RETURNS the Docs and the converter."""
    save(folder, files)
    converter = Converter(NLP, **options)
    return converter.read([folder]), converter


def spans_of(docs):
    return [(span.text, span.label_) for doc in docs for span in doc.spans["shact"]]


def gaps_of(doc):
    mentions = {}
    for span in doc.spans.get("shact_fragments", []):
        mentions.setdefault((span.id, span.label_), []).append(span.text)
    return [(" ... ".join(parts), label) for (_, label), parts in mentions.items()]


def logged(entries, words):
    """RETURNS the places under the reasons that have these words."""
    return [place for reason, places in entries.items() if words in reason for place in places]
