"""Docs with chosen trees and scores, written by the component's own code, and their reports."""

import numpy
import spacy
import torch
from spacy.tokens import Doc, Span

from spacy_shact import Mention, Relation, evaluate
from spacy_shact.batching.arrays import Candidates, SearchPaths
from spacy_shact.batching.schema import Schema
from spacy_shact.pipeline.annotate import write_candidates, write_results
from spacy_shact.pipeline.decode import Decoder
from spacy_shact.spans.discontinuous import MentionKey, pairs
from spacy_shact.spans.mentions import write_mentions
from spacy_shact.text.plain_text import PlainText
from spacy_shact.text.words import Words
from spacy_shact.tree.clustering import gap_tree, list_nodes

VOCAB = spacy.blank("en").vocab


def key(span):
    return MentionKey(span[:-1], span[-1])


def drawn(words, gaps, scores, has_tree=True, paths=None, is_flat=False):
    """scores: {(start, end, label): score}. Nodes without a score are pruned.
    paths: {cuts: {label: score}}."""
    doc, lengths = Doc(VOCAB, words, [True] * len(words)), torch.tensor([len(words)])
    spans, distances = list_nodes(gap_tree(torch.tensor([gaps]).float(), lengths), lengths)
    nodes = dict(zip(map(tuple, spans.tolist()), distances.tolist(), strict=True))
    kept = {span[:2] for span in scores}
    order = sorted(nodes if has_tree else kept, key=lambda span: (span[0], -span[1]))
    paths = None if paths is None else dict(sorted(paths.items()))
    labels = sorted({span[2] for span in scores}.union(*(paths or {}).values()))
    table = [[scores.get((*span, label), 0) for label in labels] for span in order]
    candidates = Candidates(
        numpy.array(order).reshape(-1, 2),
        numpy.array(table, float).reshape(len(order), len(labels)),
        numpy.array([span not in kept for span in order], bool),
        numpy.array([nodes[span] for span in order]) if has_tree else None,
    )
    if paths is not None:
        cuts = [[*own, *[-1] * (16 - len(own))] for own in paths]
        table = [[own.get(label, 0) for label in labels] for own in paths.values()]
        candidates.paths = SearchPaths(
            numpy.array(cuts, int).reshape(-1, 16),
            numpy.array(table, float).reshape(len(paths), len(labels)),
        )
    decoder = Decoder(Schema(tuple(labels)), dict.fromkeys(labels, 0.5), is_flat)
    found = decoder.decode(PlainText(Words.of(doc)), candidates)
    write_results(doc, "shact", found)
    write_candidates(doc, "shact", found, decoder.thresholds, 0.05)
    return doc


def flat(scores, **options):
    n_words = max(end for _, end, _ in scores)
    return drawn(["w"] * n_words, [0.1 * i for i in range(1, n_words)], scores, **options)


def marked(doc, spans, ids=None, attributes=None, relations=None, score=None):
    """RETURNS a copy of the Doc with these mentions: (start, end, ..., label) in tokens.
    ids, attributes: by mention. relations: (head, tail, label)."""
    doc = doc.copy()
    mentions = {
        span: Mention(
            span[-1],
            score,
            [Span(doc, *pair) for pair in pairs(span[:-1])],
            (ids or {}).get(span),
            (attributes or {}).get(span, {}),
        )
        for span in spans
    }
    links = relations and [
        Relation(mentions[head], mentions[tail], label, score) for head, tail, label in relations
    ]
    if score is None:
        doc.spans.clear()
    write_mentions(
        doc, "shact", list(mentions.values()), links, has_attributes=attributes is not None
    )
    return doc


def replaying(docs, is_flat=False):
    """RETURNS a pipeline with our component, which returns these Docs."""
    nlp = spacy.blank("en")
    nlp.add_pipe("shact_spans", config={"set_ents": False}).cfg["gold_overlaps"] = not is_flat
    nlp.pipe = lambda texts, **options: [doc.copy() for doc in docs]
    return nlp


def judge(*sides, is_flat=False, **options):
    """sides: a Doc and its gold, which is a Doc or what `marked` takes."""
    golds = [gold if isinstance(gold, Doc) else marked(doc, gold) for doc, gold in sides]
    for number, gold in enumerate(golds):
        gold.user_data["id"] = f"<file {number}>"
    return evaluate(replaying([doc for doc, _ in sides], is_flat), golds, **options)
