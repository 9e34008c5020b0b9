"""Fitting the tokenizer and the sentence cuts to a corpus."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy
import regex
import spacy
from spacy.attrs import IDX, SENT_START
from spacy.language import Language
from spacy.pipeline import Sentencizer as SpacySentencizer
from spacy.tokens import Doc

from ..spans.annotation import Annotation
from ..spans.discontinuous import pairs
from ..spans.gold import choose_source, gold_of
from ..text import sentencizer, tokenizer
from ..text.letters import letters_before
from ..text.normalize import INVISIBLE
from ..text.words import Words
from .sentencizer_rules import Passage, choose_abbreviations, choose_line_ends
from .tokenizer_rules import Sample, choose_rules, separate_signs

_PROMISED = 0.995
_N_EXAMPLES = 4

Letters = tuple[int, int]  # a span, as in `Words.letter_offsets`


@dataclass
class TextFit:
    settings: dict[str, Any]  # by dotted path in the config; a dict replaces a whole block
    reasons: list[str]


@dataclass
class _Gold:
    doc: Doc
    fragments: list[Letters]  # a continuous mention has one
    mentions: list[Letters]  # from the first fragment to the last
    sentence_starts: numpy.ndarray | None  # in letters


def fit_text(docs: list[Doc], lang: str, spans_key: str, *, nlp: Language | None = None) -> TextFit:
    """docs: the gold. nlp: a trained pipeline to fine-tune.

    That pipeline's tokenizer and sentence cuts are kept: there are then no settings, and the
    reasons say how well they suit the gold.
    """
    source = choose_source(docs)
    golds = [_read(doc, gold_of(doc, spans_key, source)) for doc in docs if len(doc)]
    if nlp is not None:
        inputs = [_tokenise(gold.doc, nlp) for gold in golds]
        reasons = ["The tokenizer and the sentence cuts are those of the trained pipeline."]
        pipes = [pipe for _, pipe in nlp.pipeline]
        kinds = (sentencizer.Sentencizer, SpacySentencizer)
        cutter = next((pipe for pipe in pipes if isinstance(pipe, kinds)), None)
        return TextFit({}, reasons + _report(golds, inputs, cutter))

    nlp = spacy.blank(lang)
    base = nlp.tokenizer
    nlp.tokenizer = tokenizer.Tokenizer(base)
    splits, token_reason = _fit_tokens(golds, nlp)
    nlp.tokenizer = tokenizer.Tokenizer(base, splits)
    inputs = [_tokenise(gold.doc, nlp) for gold in golds]

    passages = [_passage(gold, Words.of(doc)) for gold, doc in zip(golds, inputs, strict=True)]
    known = sentencizer.known_abbreviations(nlp)
    line_ends, why = choose_line_ends(passages, sentencizer.Sentencizer(False, known))
    abbreviations = choose_abbreviations(passages, sentencizer.Sentencizer(False, known))
    where = "and at line ends" if line_ends else "and not at line ends"
    reasons = [token_reason, f"Sentences are cut at full stops, {where}: {why}."]
    if abbreviations:
        shown = _some([f"{word}." for word in abbreviations])
        reasons.append(f"No sentence ends after {shown}, because gold goes on there.")
    settings = {
        "nlp.tokenizer": {"@tokenizers": tokenizer.NAME, "splits": splits},
        "components.sentencizer": {
            "factory": sentencizer.FACTORY,
            "line_ends": line_ends,
            "abbreviations": abbreviations,
        },
    }
    cutter = sentencizer.Sentencizer(line_ends, known + abbreviations)
    return TextFit(settings, reasons + _report(golds, inputs, cutter))


def _read(doc: Doc, gold: Annotation | None) -> _Gold:
    mentions, starts = gold.mentions if gold else [], None
    if doc.has_annotation("SENT_START") and len(doc) > 1:
        starts = letters_before(doc.text)[doc.to_array(IDX)[doc.to_array(SENT_START) == 1]]
    fragments = [fragment for mention in mentions for fragment in pairs(mention.cuts)]
    return _Gold(doc, fragments, [(mention.start, mention.end) for mention in mentions], starts)


def _tokenise(doc: Doc, nlp: Language) -> Doc:
    """As the corpus reader does: without its spaces, a text cannot be tokenised afresh."""
    return doc if doc.has_unknown_spaces else nlp.tokenizer(doc.text)


def _fit_tokens(golds: list[_Gold], nlp: Language) -> tuple[list[str], str]:
    sample = Sample()
    for gold in golds:
        doc = _tokenise(gold.doc, nlp)
        words = Words.of(doc)
        sample.tokens.update(words.texts)
        sample.n_spans += len(gold.fragments)
        sample.blocked += _blocked(gold, doc, words)
    if golds and all(gold.doc.has_unknown_spaces for gold in golds):
        reason = "Training uses the corpus's own tokens."
        if signs := separate_signs(sample.tokens):
            reason += f" As they do, the tokenizer cuts raw text at each of {' '.join(signs)}."
        return [f"[{regex.escape(signs)}]"] if signs else [], reason
    rules = choose_rules(sample)
    if not rules:
        return [], "The language's tokenizer needs no more rules."
    shown = _some([f"{token[:i][-15:]}|{token[i:][:15]}" for token, i in rules.values()])
    return [rule.pattern for rule in rules], (
        f"{_count(len(sample.blocked), 'gold span')} started or ended inside a token, so the "
        f"tokenizer gets {_count(len(rules), 'more rule')}, for cuts such as {shown}."
    )


def _blocked(gold: _Gold, doc: Doc, words: Words) -> Iterator[set[tuple[str, int]]]:
    """Yield, for each span that is out of reach, the places at which it needs a cut."""
    offsets = words.letter_offsets
    edges = set(offsets.tolist())
    for fragment in gold.fragments:
        places = set()
        for edge in set(fragment) - edges:
            i = int(offsets.searchsorted(edge)) - 1
            head = _plain_head(doc[int(words.tokens[i])].text, edge - int(offsets[i]), doc)
            places.add((words.texts[i], min(max(len(head), 1), len(words.texts[i]) - 1)))
        if places:
            yield places


def _plain_head(token: str, n_letters: int, doc: Doc) -> str:
    """RETURNS the plain form of a token's first visible characters."""
    visible = [i for i, char in enumerate(token) if not (char.isspace() or INVISIBLE.match(char))]
    return "".join(Words.of(Doc(doc.vocab, [token[: visible[n_letters]]])).texts)


def _passage(gold: _Gold, words: Words) -> Passage:
    offsets = words.letter_offsets
    spans = [
        (int(offsets.searchsorted(start, side="right")) - 1, int(offsets.searchsorted(end)))
        for start, end in gold.mentions
    ]
    starts = gold.sentence_starts
    return Passage(words, spans, None if starts is None else numpy.isin(offsets[:-1], starts))


def _report(golds: list[_Gold], inputs: list[Doc], cutter: Any) -> list[str]:
    n_fragments = n_mentions = n_inside = n_cut = 0
    for gold, doc in zip(golds, inputs, strict=True):
        words = Words.of(doc)
        offsets = words.letter_offsets
        edges = set(offsets.tolist())
        n_fragments += len(gold.fragments)
        n_inside += sum(not edges.issuperset(fragment) for fragment in gold.fragments)
        n_mentions += len(gold.mentions)
        if cutter is not None and gold.mentions:
            cuts = offsets[words.tokens.searchsorted(numpy.flatnonzero(cutter.predict([doc])[0]))]
            starts, ends = numpy.array(gold.mentions).T
            n_cut += int((cuts.searchsorted(starts, side="right") < cuts.searchsorted(ends)).sum())
    if not n_fragments:
        return []
    share = 1 - n_inside / n_fragments - n_cut / n_mentions
    # Rounded down, so that 100% means all.
    reasons = [
        f"{int(share * 10_000) / 100:g}% of the gold is reachable. Spans inside a token: "
        f"{n_inside:,}. Spans across a sentence cut: {n_cut:,}."
    ]
    if share < _PROMISED:
        reasons.append(
            "The model cannot find those. Check their offsets, or change the rules under "
            "[nlp.tokenizer] and [components.sentencizer]."
        )
    return reasons


def _count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def _some(items: list[str]) -> str:
    more = len(items) - _N_EXAMPLES
    return ", ".join(f'"{item}"' for item in items[:_N_EXAMPLES]) + f" and {more} more" * (more > 0)
