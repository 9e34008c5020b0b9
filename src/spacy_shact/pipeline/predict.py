"""From Docs to all that a model says of them."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from heapq import nlargest
from itertools import chain, pairwise
from typing import Any

from spacy.tokens import Doc

from ..batching.arrays import Candidates
from ..batching.collate import segment_lengths, word_shifts
from ..batching.preprocess import PreparedDoc, open_docs, read_words
from ..batching.protocol import Predictor
from ..batching.reading import Passes, Reader
from ..batching.schema import Schema
from ..batching.windows import Window
from ..spans.annotation import Annotation
from ..spans.details import RelationKey
from ..spans.discontinuous import MentionKey
from ..text.plain_text import PlainText
from ..text.words import Words
from .decode import Decoder, Prediction, label_thresholds
from .terms.lexicon import Lexicon

# A Doc is decoded once all its windows are read, so only so many words are read together.
_HELD_WORDS = 65_536
# Pairs grow with the square of a segment's mentions, of which a threshold of 0 gives thousands.
_MOST_DESCRIBED = 256

# Some Docs, the candidates of each, and `Passes.word_states`.
Group = tuple[list[PreparedDoc], list[Candidates], list[tuple[list[Window], Any]]]


def predict(
    batches: Iterable[list[Doc]],
    model: Predictor,
    decoder: Decoder,
    *,
    precision: str = "fp32",
    cross_paragraphs: bool = False,
    also_describe: Sequence[Annotation] = (),
    lexicon: Lexicon | None = None,
) -> Iterator[Prediction]:
    """Yield one for each Doc, in order.

    also_describe: for each Doc, more mentions that are to get attributes and relations.
    """
    golds = iter(also_describe)
    for group in _read(batches, model, decoder.schema, precision, cross_paragraphs):
        for doc, gold in zip(group[0], golds, strict=False):
            doc.gold = gold
        yield from _decode(group, model, decoder, lexicon)


def predict_without_labels(model: Predictor, docs: list[Doc]) -> list[Prediction]:
    """For Thinc's tools, which call a model by itself. Its labels are their numbers."""
    labels = tuple(map(str, range(model.traits().n_known_labels)))
    return list(predict([docs], model, Decoder(Schema(labels), label_thresholds({}, labels))))


def find_candidates(
    docs: list[Doc],
    model: Predictor,
    schema: Schema,
    *,
    precision: str = "fp32",
    cross_paragraphs: bool = False,
) -> list[tuple[Words, Candidates]]:
    """RETURNS the network's own scores, before the term list, the rules and the calibration."""
    groups = _read([docs], model, schema, precision, cross_paragraphs)
    pairs = chain.from_iterable(zip(own, found, strict=True) for own, found, _ in groups)
    return [(doc.words, candidates) for doc, candidates in pairs]


def _read(
    batches: Iterable[list[Doc]],
    model: Predictor,
    schema: Schema,
    precision: str,
    cross_paragraphs: bool,
) -> Iterator[Group]:
    """A device that works by itself always has a group to read while the host is busy:

    host      prepare 2   |  decode 1, prepare 3  |  decode 2, prepare 4
    device    group 1     |  group 2              |  group 3
    """

    def finish(docs: list[PreparedDoc], passes: Passes) -> Group:
        return docs, passes.finish(), passes.word_states

    model.traits()  # which refuses a model without weights, also for no Docs
    running: tuple[list[PreparedDoc], Passes] | None = None
    for docs in filter(None, batches):
        reader = Reader(model, docs[0].vocab, len(schema.labels), precision)
        words = [read_words(doc, model, cross_paragraphs=cross_paragraphs) for doc in docs]
        with open_docs(docs, words, model) as prepared:
            for group in _groups(prepared):
                if not reader.traits.runs_ahead:
                    yield finish(group, reader.start(group))
                    continue
                done, running = running and finish(*running), (group, reader.start(group))
                if done:
                    yield done
    if running:
        yield finish(*running)


def _groups(docs: list[PreparedDoc]) -> Iterator[list[PreparedDoc]]:
    group, n_words = [], 0
    for doc in docs:
        group.append(doc)
        if (n_words := n_words + len(doc.words)) >= _HELD_WORDS:
            yield group
            group, n_words = [], 0
    if group:
        yield group


def _decode(
    group: Group, model: Predictor, decoder: Decoder, lexicon: Lexicon | None
) -> Iterable[Prediction]:
    (docs, candidates, word_states), schema = group, decoder.schema
    has_details = model.traits().has_details
    results = {}
    for doc, found in zip(docs, candidates, strict=True):
        plain = PlainText(doc.words)
        if lexicon:
            lexicon.raise_scores(plain, found, schema.labels)
        results[doc] = result = decoder.decode(plain, found)
        if lexicon:
            links = lexicon.link(plain, result.accepted, decoder.link_threshold)
            for mention, link in links.items():
                result.kb_ids[mention], result.kb_scores[mention] = link
        result.attributes = {} if has_details and schema.attribute_types else None
        result.relations = {} if has_details and schema.relation_types else None
    if has_details and (schema.attribute_types or schema.relation_types):
        _describe(word_states, results, model, decoder)
    return results.values()


def _describe(
    batches: list[tuple[list[Window], Any]],
    results: dict[PreparedDoc, Prediction],
    model: Predictor,
    decoder: Decoder,
) -> None:
    """Add attributes and relations to the results. batches: each with its words' states."""
    ordered = {doc: sorted(result.accepted) for doc, result in results.items()}
    for windows, states in batches:
        owners: dict[MentionKey, tuple[Prediction, MentionKey]] = {}  # by the batch's words
        described = {}
        for window, shift in zip(windows, word_shifts(windows), strict=True):
            result, mentions, gold = results[window.doc], ordered[window.doc], window.doc.gold
            for bounds in pairwise(window.boundaries):
                first, last = (bisect_left(mentions, i, key=lambda m: m.start) for i in bounds)
                scores = {mention: result.accepted[mention] for mention in mentions[first:last]}
                given = gold.within(*bounds) if gold else []
                scores |= {mention: 1.0 for mention in given if mention.label in decoder.thresholds}
                for mention in nlargest(_MOST_DESCRIBED, scores, key=scores.__getitem__):
                    owners[key := mention.moved(shift)] = result, mention
                    described[key] = scores[mention]
        if not owners:
            continue
        attributes, relations = decoder.describe(model, states, described, segment_lengths(windows))
        for key, values in attributes.items():
            result, mention = owners[key]
            result.attributes[mention] = values  # type: ignore[index]
        for (head, tail, label), score in relations.items():
            result, mention = owners[head]
            result.relations[RelationKey(mention, owners[tail][1], label)] = score  # type: ignore[index]
