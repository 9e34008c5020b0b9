from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from ..accuracy.data import prepare
from ..meters import keep
from . import collection, documents

PARTS: dict[str, Any] = {
    "glued": documents.glued,
    "long-marked": lambda: documents.long_doc(marked=True),
    "long-unmarked": lambda: documents.long_doc(marked=False),
    "deep-stack": documents.deep_stack,
    "apply-speed": collection.speed,
    "apply-memory": collection.memory,
}

if __name__ == "__main__":
    parser = ArgumentParser(description="A missing model is trained first.")
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--corpora", type=Path, help="the folder with genia")
    arguments = parser.parse_args()
    prepare("genia", arguments.corpora)
    keep("scale", arguments.part, PARTS[arguments.part]())
