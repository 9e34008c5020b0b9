"""Docs with chosen trees and scores, written by the component's own code."""

import numpy
import spacy
import torch
from spacy.tokens import Doc

from spacy_shact.pipeline.annotate import write_fragments, write_spans
from spacy_shact.pipeline.predict import Found
from spacy_shact.spans.candidates import write_record
from spacy_shact.tree.clustering import gap_tree
from spacy_shact.tree.nodes import list_nodes

VOCAB = spacy.blank("en").vocab


def drawn(words, gaps, scores, has_tree=True, trails=None):
    """scores: {(start, end, label): score}. Nodes without a score are pruned.
    trails: {cuts: {label: score}}."""
    doc, lengths = Doc(VOCAB, words, [True] * len(words)), torch.tensor([len(words)])
    spans, distances = list_nodes(gap_tree(torch.tensor([gaps]).float(), lengths), lengths)
    nodes = dict(zip(map(tuple, spans.tolist()), distances.tolist(), strict=True))
    kept = {key[:2] for key in scores}
    order = sorted(nodes if has_tree else kept, key=lambda span: (span[0], -span[1]))
    labels = tuple(sorted({label for _, _, label in scores}.union(*(trails or {}).values())))
    found = Found(
        spans=numpy.array(order),
        pruned=numpy.array([span not in kept for span in order]),
        distances=numpy.array([nodes[span] for span in order]) if has_tree else None,
        score_spans=numpy.array([order.index(key[:2]) for key in scores]),
        score_labels=numpy.array([labels.index(key[2]) for key in scores]),
        scores=numpy.array(list(scores.values())),
    )
    if trails is not None:
        found.trails = [
            (cuts, {labels.index(label): score for label, score in trails[cuts].items()})
            for cuts in sorted(trails)
        ]
    for write in (write_spans, write_fragments, write_record):
        write(doc, "shact", found, labels, numpy.full(len(labels), 0.5))
    return doc
