"""`spacy shact apply`: speed beside `nlp.pipe`, and memory against the number of documents."""

from collections import deque
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import spacy
import srsly

from spacy_shact import apply

from ..accuracy.runs import trained
from ..accuracy.tables import GENIA
from ..meters import in_new_process, seconds, watch_memory
from ..texts import sentences_of


def _apply(texts: Any, **options: Any) -> float:
    with TemporaryDirectory() as folder:
        source = Path(folder, "input.jsonl")
        srsly.write_jsonl(source, ({"id": i, "text": text} for i, text in enumerate(texts)))
        return seconds(lambda: apply(trained(GENIA), source, Path(folder, "out"), **options))


def speed() -> dict[str, Any]:
    """Half of the test set, as abstracts of eight sentences. All sides load and tokenise."""
    sentences = [" ".join(sentence) for sentence in sentences_of("genia")]
    texts = [" ".join(sentences[i : i + 8]) for i in range(0, len(sentences), 16)]
    n_words = sum(len(text.split()) for text in texts)
    spacy.load(trained(GENIA))("Imports and caches are paid for by neither side.")
    times = {
        "pipe": seconds(lambda: deque(spacy.load(trained(GENIA)).pipe(texts), 0)),
        "local": _apply(texts),
        "local_int8": _apply(texts, precision="int8"),
    }
    speeds = {f"{name}_words_per_second": round(n_words / time) for name, time in times.items()}
    return {"words_per_abstract": round(n_words / len(texts)), **speeds}


def memory() -> dict[str, int]:
    """Documents of three words in int8, to keep it short. Each has a word of its own."""
    return {f"{n}_docs_peak_mib": in_new_process(_peak_mib, n) for n in (10_000, 100_000)}


def _peak_mib(n_docs: int) -> int:
    starts = islice(cycle(sentence[:2] for sentence in sentences_of("genia")), n_docs)
    with watch_memory() as watched:
        _apply((f"{' '.join(start)} {i}" for i, start in enumerate(starts)), precision="int8")
    return watched.peak
