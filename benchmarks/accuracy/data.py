"""The corpora as .spacy files, from a folder laid out as docs/benchmarks.md describes."""

from pathlib import Path

from spacy.tokens import Doc, DocBin

from spacy_shact import read
from spacy_shact.quick_msgpack import quick_msgpack
from spacy_shact.training.split_long_docs import split_doc

from ..places import data_file

SPLITS = ("train", "dev", "test")
DOMAINS = ("ai", "literature", "politics")  # of CrossNER
LANGUAGES = {"germeval": "de"}  # of those that are not English
_FILES = {
    "genia": [f"genia/full/{split}.jsonl.gz" for split in SPLITS],
    "conll2003": [f"conll2003/eng.{name}" for name in ("train", "testa", "testb")],
    "germeval": [f"germeval2014/germ.{split}.iob2" for split in SPLITS],
    **{domain: [f"crossner/{domain}/{split}.txt" for split in SPLITS] for domain in DOMAINS},
}
_SUBSET_SENTENCES = 2000


@quick_msgpack()
def prepare(corpus: str, corpora: Path | None) -> None:
    if data_file(corpus, "test").exists():
        return
    if corpora is None:
        raise SystemExit(f"{corpus} is not converted yet. Name its parent folder with --corpora.")
    splits = _read(corpus, corpora)
    train = splits["train"]
    splits["dev20"] = _sentences(splits["dev"])[:20]
    if corpus == "genia":
        sentences = _sentences(train)
        splits["subset"] = sentences[:: len(sentences) // _SUBSET_SENTENCES][:_SUBSET_SENTENCES]
        splits["few"] = sentences[::40]
        splits["train-and-dev"] = train + splits["dev"]
    if corpus == "germeval":
        splits["few"] = _sentences(train)[::120][:200]
    if corpus == "litbank":
        splits["few"], splits["raw"] = train[::8], [d for i, d in enumerate(train) if i % 8]
    if corpus in DOMAINS:
        splits["raw"] = _sentences(splits["dev"])[20:]
    if corpus == "conll2003":
        splits["raw"] = _sentences(train)  # `init` leaves out those that are annotated
        splits["few"] = splits["raw"][:: len(splits["raw"]) // 300][:300]
        splits["sample"] = _sentences(train[::7])
        splits["hundred"] = _sentences(train[3::7])[::19][:100]
    data_file(corpus, "test").parent.mkdir(parents=True, exist_ok=True)
    for split in sorted(splits, key="test".__eq__):  # test last: it marks the work as done
        DocBin(docs=splits[split]).to_disk(data_file(corpus, split))


def _read(corpus: str, corpora: Path) -> dict[str, list[Doc]]:
    if corpus == "litbank":
        books = read(corpora / "litbank" / "tsv")  # in the order of their names
        parts = [[b for i, b in enumerate(books) if i % 10 < 8], books[8::10], books[9::10]]
    elif corpus == "conll2000":  # has no dev split, so the last tenth of train is held out
        train, test = (read(corpora / corpus / name) for name in ("train.txt", "test.txt"))
        parts = [train[: -(len(train) // 10)], train[-(len(train) // 10) :], test]
    else:
        parts = [read(corpora / name, lang=LANGUAGES.get(corpus, "en")) for name in _FILES[corpus]]
    return dict(zip(SPLITS, parts, strict=True))


def _sentences(docs: list[Doc]) -> list[Doc]:
    return [part for doc in docs for part in split_doc(doc, 1)]
