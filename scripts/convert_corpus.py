"""Convert a public corpus to corpus/{train,dev,test}.spacy: `convert_corpus.py NAME FOLDER`.

project.yml calls this because, on Windows, `spacy project` passes a path on with its quotes,
and splits one that has none at its spaces.
"""

import shlex
import sys
from pathlib import Path

from spacy.cli import app

import spacy_shact.cli  # noqa: F401

DEV = "--split-by order --dev-output corpus/dev.spacy"
DEV_AND_TEST = f"{DEV} --test-output corpus/test.spacy"
CHIA_LABELS = (
    "Condition,Device,Drug,Measurement,Mood,Observation,Person,Pregnancy_considerations,"
    "Procedure,Temporal,Value"
)
# By corpus and split: the file in the corpus's folder, and flags of `spacy shact convert`.
CORPORA = {
    "genia": {"train": "train.jsonl.gz", "dev": "dev.jsonl.gz", "test": "test.jsonl.gz"},
    "conll2003": {"train": "eng.train", "dev": "eng.testa", "test": "eng.testb"},
    "conll2000": {"train": f"train.txt {DEV}", "test": "test.txt"},
    "germeval": {"train": "germ.train.iob2", "dev": "germ.dev.iob2", "test": "germ.test.iob2"},
    "litbank": {"train": f"brat {DEV_AND_TEST} --group .+"},
    "chia": {
        "train": f"chia_without_scope.zip {DEV_AND_TEST} --group NCT[0-9]+ --labels {CHIA_LABELS}"
    },
}


def main(corpus: str, folder: str) -> None:
    for split, recipe in CORPORA[corpus].items():
        file, *flags = recipe.split()
        source = Path(folder.strip('"'), file)
        command = ["shact", "convert", str(source), "-o", f"corpus/{split}.spacy", *flags]
        print("python -m spacy", shlex.join(command))
        if status := app(command, standalone_mode=False):
            sys.exit(status)


if __name__ == "__main__":
    main(*sys.argv[1:])
