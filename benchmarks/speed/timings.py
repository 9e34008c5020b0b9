"""The speed figures."""

from itertools import chain, cycle, islice
from typing import Any
from unittest.mock import patch

import torch
from scipy.sparse import diags
from sklearn.cluster import AgglomerativeClustering

from spacy_shact.models.shact import trees as tree_parts
from spacy_shact.tree.clustering import gap_tree, linkage_tree, neighbour_distances, pair_distances

from ..meters import in_new_process, seconds, watch_memory
from ..texts import Sentence, sentences_of
from .contenders import load, make
from .race import ROUND, race, race_one_by_one, time_pipe


def throughput(corpus: str, names: list[str], every: int = 1) -> dict[str, Any]:
    contenders = {name: make(name, corpus) for name in ["plain", *names]}
    return race(contenders, sentences_of(corpus)[::every])


def memory() -> dict[str, int]:
    return {name: in_new_process(_peak_mib, name) for name in ("fp32", "spancat")}


def _peak_mib(name: str) -> int:
    contender = make(name, "genia")
    with watch_memory() as watched:
        contender(sentences_of("genia")[:ROUND])
    return watched.peak


def lengths() -> dict[str, Any]:
    """Running text without full stops, in sentences of one length."""
    ours = make("fp32", "genia")
    words = cycle(word for word in chain.from_iterable(sentences_of("genia")) if word != ".")
    figures: dict[str, Any] = {}
    for n_words in (10, 30, 100, 300, 1000):
        sentences = [list(islice(words, n_words)) for _ in range(6000 // n_words)]
        figures[f"{n_words}_words_ms"] = round(1000 * ours(sentences) / len(sentences), 1)
    return figures


def latency(corpus: str) -> dict[str, Any]:
    contenders = {name: make(name, corpus) for name in ("plain", "fp32", "int8")}
    return race_one_by_one(contenders, sentences_of(corpus))


def tree_share(nlp: Any, sentences: list[Sentence]) -> float:
    """RETURNS the percentage of `nlp.pipe` that goes into clustering."""
    spent = []

    def timed(*arguments: Any) -> Any:
        seconds(lambda: None)  # waits for the GPU's earlier work
        merges: list[Any] = []
        spent.append(seconds(lambda: merges.append(gap_tree(*arguments))))
        return merges[0]

    with patch.object(tree_parts, "gap_tree", timed):
        total = time_pipe(nlp, sentences)
    return round(100 * sum(spent) / total, 2)


def trees() -> dict[str, Any]:
    """All three start from random 128-wide vectors, for sentences of GENIA's lengths."""
    sentences = sentences_of("genia")
    counts = torch.tensor(sorted(len(sentence) for sentence in sentences if len(sentence) > 1))
    batches = [(torch.randn(len(part), int(part.max()), 128), part) for part in counts.split(64)]

    def scikit_learn(vectors: torch.Tensor, part: torch.Tensor) -> None:
        for row, n in zip(vectors.numpy(), part.tolist(), strict=True):
            links = diags([1.0, 1.0], [-1, 1], shape=(n, n))
            AgglomerativeClustering(1, metric="cosine", linkage="single", connectivity=links).fit(
                row[:n]
            )

    builders: dict[str, Any] = {
        "gap_tree_ms": lambda vectors, part: gap_tree(neighbour_distances(vectors), part),
        "linkage_tree_ms": lambda vectors, part: linkage_tree(pair_distances(vectors), part),
        "scikit_learn_ms": scikit_learn,
    }
    return {
        "percent_of_pipe": tree_share(load("fp32", "genia"), sentences[:ROUND]),
        **{
            name: round(1000 * sum(seconds(f, *b) for b in batches)) for name, f in builders.items()
        },
    }
