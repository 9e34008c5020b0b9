"""How fast it predicts, and in how much memory."""

from functools import partial
from importlib.util import find_spec
from itertools import chain, cycle, islice
from typing import Any
from unittest.mock import patch

import torch
from scipy.sparse import diags
from sklearn.cluster import AgglomerativeClustering

from spacy_shact.models.base.device import cpu_has_bf16
from spacy_shact.models.shact import distances as tree_parts
from spacy_shact.tree.clustering import gap_tree, linkage_tree, neighbour_distances, pair_distances

from ..meters import in_new_process, seconds, watch_memory
from ..texts import Sentence, glue
from . import bare
from .peers import gliner, spancat
from .race import ROUND, Contender, race, race_one_by_one, time_pipe
from .subject import Subject

_LONG_DOC_WORDS = 200_000


def _ours(subject: Subject) -> dict[str, Contender]:
    pipelines = {name: subject.load(name) for name in ["fp32", "int8"] + ["bf16"] * cpu_has_bf16()}
    pipelines |= {f"exported-{name}": subject.load_export(name) for name in bare.ONNX_FILES}
    return {name: partial(time_pipe, nlp) for name, nlp in pipelines.items()}


def pipe(subject: Subject) -> dict[str, Any]:
    """Beside the encoder alone: "plain" in torch and fp32, and "bare" on other runtimes."""
    contenders = {"plain": bare.in_torch(), **_ours(subject)}
    contenders |= {f"bare-{name}": bare.in_onnx_runtime(name) for name in bare.ONNX_FILES}
    if cpu_has_bf16():
        contenders["bare-bf16"] = bare.in_torch(dtype=torch.bfloat16)
    return race(contenders, subject.sentences[: subject.scaled(512)])


def one_sentence(subject: Subject) -> dict[str, Any]:
    sentences = subject.sentences[: subject.scaled(len(subject.sentences))]
    return race_one_by_one({"plain": bare.in_torch(), **_ours(subject)}, sentences)


def peers(subject: Subject) -> dict[str, Any]:
    """They consider spans up to the length that covers 99% of the gold."""
    lengths = sorted(len(span) for doc in subject.docs("train") for span in doc.spans["shact"])
    nlp, longest = subject.load(), lengths[len(lengths) * 99 // 100]
    labels = nlp.pipe_labels["shact_spans"]
    contenders: dict[str, Contender] = {"plain": bare.in_torch(), "fp32": partial(time_pipe, nlp)}
    contenders["spancat"] = spancat(labels, longest)
    if find_spec("gliner"):
        contenders["gliner"] = gliner(labels, longest)
    return {"longest_span": longest, **race(contenders, subject.sentences[: subject.scaled(256)])}


def long_doc(subject: Subject) -> dict[str, Any]:
    """The test sentences as one Doc, with their ends marked, and with no full stops or marks."""
    return {
        name: in_new_process(_read_long_doc, subject, name == "sentences")
        for name in ("sentences", "no_full_stops")
    }


def _read_long_doc(subject: Subject, has_sentences: bool) -> dict[str, int]:
    """The memory is the peak beyond the model and the input, so with the results included."""
    nlp, sentences = subject.load(), subject.sentences
    if not has_sentences:
        sentences = [[word for word in words if word not in ".!?"] for words in sentences]
    n_sentences = subject.scaled(_LONG_DOC_WORDS) * len(sentences) // sum(map(len, sentences))
    doc = glue(nlp.vocab, islice(cycle(sentences), n_sentences), marked=has_sentences)
    with watch_memory() as memory:
        spent = seconds(nlp, doc)
    return {"words": len(doc), "seconds": round(spent), "extra_mib": memory.peak - memory.before}


def lengths(subject: Subject) -> dict[str, Any]:
    """Running text without full stops, in sentences of one length."""
    nlp = subject.load()
    words = cycle(word for word in chain.from_iterable(subject.sentences) if word != ".")
    figures: dict[str, Any] = {}
    for n_words in (10, 30, 100, 300, 1000):
        sentences = [list(islice(words, n_words)) for _ in range(subject.scaled(6000 // n_words))]
        figures[f"{n_words}_words_ms"] = round(1000 * time_pipe(nlp, sentences) / len(sentences), 1)
    return figures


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


def trees(subject: Subject) -> dict[str, Any]:
    """All three start from random 128-wide vectors, for the test sentences' lengths."""
    sentences = subject.sentences[: subject.scaled(len(subject.sentences))]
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
        "percent_of_pipe": tree_share(subject.load(), sentences[:ROUND]),
        **{
            name: round(1000 * sum(seconds(f, *b) for b in batches)) for name, f in builders.items()
        },
    }
