"""SHACT's Table 1: how many of GENIA's test spans are in the tree, in four spaces.

`python -m benchmarks.accuracy.spaces --corpora FOLDER`
"""

import random
from argparse import ArgumentParser
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import mean
from typing import Any

import torch
from spacy.tokens import Doc
from spacy.util import fix_random_seed, minibatch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel, AutoTokenizer

from spacy_shact.tree.clustering import gap_tree, linkage_tree, neighbour_distances, pair_distances
from spacy_shact.tree.losses import rank_loss, ratio_loss

from ..meters import keep
from ..texts import references
from .data import prepare

_ENCODER = "bert-base-cased"
_SEEDS = (0, 1, 2)
# As many sentences as the paper's one epoch, from a subset that the frozen encoder reads once.
_PASSES = 7
_TREES = {
    "gap_tree": lambda vectors, lengths: gap_tree(neighbour_distances(vectors), lengths),
    "linkage_tree": lambda vectors, lengths: linkage_tree(pair_distances(vectors), lengths),
}
_LOSSES = {
    "ratio": lambda vectors, *rest: ratio_loss(pair_distances(vectors), *rest),
    "rank": lambda vectors, *rest: rank_loss(neighbour_distances(vectors), *rest, sharpness=8),
}


@dataclass
class Sentence:
    states: Tensor  # (n_words, (n_layers + 1) * width): of each word's first piece
    gold: list[tuple[int, int]]


@torch.no_grad()
def _encode(docs: list[Doc]) -> list[Sentence]:
    """docs: one sentence each. RETURNS them from short to long."""
    tokenizer, model = AutoTokenizer.from_pretrained(_ENCODER), AutoModel.from_pretrained(_ENCODER)
    sentences = []
    for batch in minibatch(sorted(docs, key=len), 8):
        words = [[token.text for token in doc] for doc in batch]
        pieces = tokenizer(words, is_split_into_words=True, padding=True, return_tensors="pt")
        states = torch.cat(model(**pieces, output_hidden_states=True).hidden_states, dim=-1)
        for i, doc in enumerate(batch):
            firsts = [pieces.word_to_tokens(i, word).start for word in range(len(doc))]
            gold = [(span.start, span.end) for span in doc.spans["shact"]]
            sentences.append(Sentence(states[i, firsts], gold))
    return sentences


def _project(batch: list[Sentence], space: Callable[[Tensor], Tensor]) -> tuple[Tensor, Tensor]:
    """RETURNS vectors (n_sentences, n_words, width), and lengths (n_sentences,)."""
    lengths = [len(sentence.states) for sentence in batch]
    vectors = space(torch.cat([sentence.states for sentence in batch])).split(lengths)
    return pad_sequence(list(vectors), batch_first=True), torch.tensor(lengths)


@torch.no_grad()
def _recall(sentences: list[Sentence], space: Callable[[Tensor], Tensor]) -> dict[str, float]:
    hits: dict[str, list[bool]] = {name: [] for name in _TREES}
    for batch in minibatch(sentences, 32):
        vectors, lengths = _project(batch, space)
        for name, build in _TREES.items():
            merges = build(vectors, lengths)
            nodes = torch.stack([merges.starts, merges.ends], dim=-1).tolist()
            for sentence, own in zip(batch, nodes, strict=True):
                own = own[: len(sentence.states) - 1]
                hits[name] += [
                    end - start == 1 or [start, end] in own for start, end in sentence.gold
                ]
    return {name: 100 * mean(found) for name, found in hits.items()}


def _projection(sentences: list[Sentence], seed: int, loss: str | None) -> nn.Module:
    fix_random_seed(seed)
    projection = nn.Linear(sentences[0].states.shape[1], 128)
    if loss is None:
        return projection
    optimizer = torch.optim.Adam(projection.parameters(), lr=3e-4)
    labelled = [sentence for sentence in sentences if sentence.gold]
    for _ in range(_PASSES):
        for batch in minibatch(random.sample(labelled, len(labelled)), 16):
            gold = torch.tensor([(i, *span) for i, one in enumerate(batch) for span in one.gold])
            optimizer.zero_grad()
            _LOSSES[loss](*_project(batch, projection), gold).backward()
            optimizer.step()
    return projection


def _join_hyphens(doc: Doc) -> Doc:
    """Make "IL - 2" one word, as GENIA's own tokens have it. Spans that end inside one go."""
    words = [token.text for token in doc]
    starts = [i for i in range(len(words)) if i == 0 or "-" not in words[i - 1 : i + 1]]
    number = {token: i for i, token in enumerate([*starts, len(words)])}
    joined = Doc(doc.vocab, ["".join(words[start:end]) for start, end in pairwise(number)])
    joined.spans["shact"] = [
        joined[number[span.start] : number[span.end]]
        for span in doc.spans["shact"]
        if span.start in number and span.end in number
    ]
    return joined


def table(join_hyphens: bool) -> dict[str, Any]:
    """With joined hyphens, only the untrained spaces."""
    docs = references("genia", "test")
    test = _encode([_join_hyphens(doc) for doc in docs] if join_hyphens else docs)
    spaces: dict[str, list[Callable[[Tensor], Tensor]]] = {
        "last_layer": [lambda states: states[:, -768:]],
        "all_layers": [nn.Identity()],
        "random": [_projection(test, seed, None) for seed in _SEEDS],
    }
    if not join_hyphens:
        train = _encode(references("genia", "subset"))
        for loss in _LOSSES:
            spaces[f"{loss}_loss"] = [_projection(train, seed, loss) for seed in _SEEDS]
    lengths = [end - start for sentence in test for start, end in sentence.gold]
    figures: dict[str, Any] = {"one_word": round(100 * lengths.count(1) / len(lengths), 2)}
    for name, variants in spaces.items():
        recalls = [_recall(test, space) for space in variants]
        figures[name] = {tree: round(mean(r[tree] for r in recalls), 2) for tree in _TREES}
    return figures


if __name__ == "__main__":
    parser = ArgumentParser(description="Tree recall in four spaces of a frozen encoder.")
    parser.add_argument("--corpora", type=Path, help="the folder with genia")
    parser.add_argument("--join-hyphens", action="store_true", help="read IL - 2 as one word")
    arguments = parser.parse_args()
    prepare("genia", arguments.corpora)
    name = "spaces-joined" if arguments.join_hyphens else "spaces"
    keep("accuracy", name, table(arguments.join_hyphens))
