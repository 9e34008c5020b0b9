import io
import json
import zipfile
from pathlib import Path

import spacy

from spacy_shact import mentions, relations
from spacy_shact.convert.read import to_docs
from spacy_shact.formats.base.options import ReadOptions

NLP = spacy.blank("en")
ASSETS = Path(__file__).parents[2] / "assets"


def save(folder, files):
    """A list of records is saved as JSONL."""
    for name, content in files.items():
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def convert(data, **options):
    """RETURNS the Docs with the log and the agreement."""
    return to_docs(data, ReadOptions(**options), nlp=NLP)


def read(folder, files, **options):
    """Write the files and convert the first. RETURNS the Docs and the log."""
    save(folder, files)
    conversion = convert(folder / next(iter(files)), **options)
    return conversion.docs, conversion.log


def read_folder(folder, files, **options):
    """RETURNS the Docs and the conversion."""
    save(folder, files)
    conversion = convert(folder, **options)
    return conversion.docs, conversion


def spans_of(docs):
    return [(span.text, span.label_) for doc in docs for span in doc.spans["shact"]]


def discontinuous_of(doc):
    return [(m.text, m.label) for m in mentions(doc) if len(m.fragments) > 1]


def details_of(doc):
    """RETURNS the ids and the attributes by their mentions' texts, and the relations."""
    return (
        {m.text: m.kb_id for m in mentions(doc) if m.kb_id},
        {m.text: m.attributes for m in mentions(doc) if m.attributes},
        [(r.head.text, r.label, r.tail.text) for r in relations(doc)],
    )


def zipped(files):
    """files: a dict, or pairs."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items() if isinstance(files, dict) else files:
            archive.writestr(name, content)
    return data.getvalue()


def logged(entries, words):
    """RETURNS the places under the reasons that have these words."""
    return [place for reason, places in entries.items() if words in reason for place in places]
