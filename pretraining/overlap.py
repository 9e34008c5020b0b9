"""Which pretraining sentences are also in a corpus that the benchmarks report on."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from .corpus import EXCLUDED, SOURCES, fingerprint, plain_words

# A sentence is left out if it shares a run of this many words, or else all of its 5 or more.
_RUN, _SHORTEST = 10, 5


def write_excluded(folder: Path, texts: Iterable[str]) -> None:
    words = [word for text in texts for word in plain_words(text)]
    places = defaultdict(list)
    for i in range(len(words)):
        places[hash(tuple(words[i : i + _SHORTEST]))].append(i)

    def is_shared(own: list[str]) -> bool:
        size = min(len(own), _RUN)
        runs = (own[i : i + size] for i in range(len(own) - size + 1))
        return size >= _SHORTEST and any(
            words[i : i + size] == run
            for run in runs
            for i in places.get(hash(tuple(run[:_SHORTEST])), [])
        )

    shared = {
        fingerprint(sentence)
        for source in SOURCES
        for sentence in source.read(folder / source.file)
        if is_shared(plain_words(" ".join(sentence.words)))
    }
    EXCLUDED.write_text("".join(f"{line}\n" for line in sorted(shared)))
