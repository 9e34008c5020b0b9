"""Fitting the tokenizer and the sentence cuts to a corpus."""

from collections import Counter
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

from ..constants import SENTENCIZER
from ..spans.annotation import Annotation
from ..spans.discontinuous import pairs
from ..spans.gold import choose_source, gold_of
from ..text import sentencizer, tokenizer
from ..text.letters import Letters, letters_before
from ..text.normalize import Edited, plain_edits
from ..text.splits import Splits, word_hash
from ..text.words import Words
from .sentencizer_rules import Passage, choose_abbreviations, choose_line_ends
from .tokenizer_rules import Place, choose_splits, separate_signs

_PROMISED = 0.995
_N_EXAMPLES = 4


@dataclass
class TextFit:
    settings: dict[str, Any]  # by dotted path in the config; a dict replaces a whole block
    reasons: list[str]


@dataclass
class _Gold:
    """Offsets count letters."""

    doc: Doc
    fragments: list[tuple[int, int]]  # a continuous mention has one
    mentions: list[tuple[int, int]]  # from the first fragment to the last
    sentence_starts: numpy.ndarray | None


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
    nlp.tokenizer = tokenizer.Tokenizer(nlp.tokenizer)
    inputs = [_tokenise(gold.doc, nlp) for gold in golds]
    patterns, word_hashes, token_reason = _fit_tokens(golds, inputs)
    if patterns or word_hashes:
        nlp.tokenizer.splits = Splits(patterns, word_hashes, keep_whole=True)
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
        "nlp.tokenizer": {
            "@tokenizers": tokenizer.NAME,
            "splits": patterns,
            "word_splits": word_hashes,
            "keep_whole": True,
        },
        "components.sentencizer": {
            "factory": SENTENCIZER,
            "line_ends": line_ends,
            "abbreviations": sorted(map(word_hash, abbreviations)),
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


def _fit_tokens(golds: list[_Gold], inputs: list[Doc]) -> tuple[list[str], list[str], str]:
    """RETURNS the tokenizer's `splits` and `word_splits`, and the reason for them."""
    tokens: Counter[str] = Counter()
    needs: Counter[Place] = Counter()
    for gold, doc in zip(golds, inputs, strict=True):
        words = Words.of(doc)
        tokens.update(words.texts)
        needs.update(_needed_cuts(gold, words))
    if golds and all(gold.doc.has_unknown_spaces for gold in golds):
        reason = "Training uses the corpus's own tokens."
        if signs := separate_signs(tokens):
            reason += f" As they do, the tokenizer cuts raw text at each of {' '.join(signs)}."
        return [f"[{regex.escape(signs)}]"] if signs else [], [], reason
    fit = choose_splits(needs, tokens)
    if not (n_rules := len(fit.patterns) + len(fit.word_hashes)):
        return [], [], "The language's tokenizer gets no more rules."
    shown = _some([f"{token[:i][-15:]}|{token[i:][:15]}" for token, i, _ in fit.examples])
    reason = (
        f"Gold starts or ends inside a token in {_count(needs.total(), 'place')}, so the "
        f"tokenizer gets {_count(n_rules, 'more rule')}, for cuts such as {shown}."
    )
    return fit.patterns, fit.word_hashes, reason


def _needed_cuts(gold: _Gold, words: Words) -> Iterator[Place]:
    """Yield each place inside a word at which gold starts or ends."""
    edges = {edge for fragment in gold.fragments for edge in fragment}
    if not (inside := sorted(edges - set(words.letter_offsets.tolist()))):
        return
    letters = Letters(words.text)
    for edge in inside:
        i, _ = words.touched(edge, edge)
        ((start, end),) = letters.to_chars((words.letter_offsets[i], edge))
        head, word = words.text[start:end], words.texts[i]
        offset = len(Edited.of(head, plain_edits(head)).text)  # the word is in its plain form
        if 0 < offset < len(word):
            prefix = words.text[max(start - 2, 0) : start]
            yield Place(word, offset, prefix if prefix.endswith("-") else "")


def _passage(gold: _Gold, words: Words) -> Passage:
    spans = [words.touched(start, end) for start, end in gold.mentions]
    if gold.sentence_starts is None:
        return Passage(words, spans, None)
    return Passage(words, spans, numpy.isin(words.letter_offsets[:-1], gold.sentence_starts))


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
    return f"1 {noun}" if n == 1 else f"{n:,} {noun}s"


def _some(items: list[str]) -> str:
    shown = ", ".join(f'"{item}"' for item in items[:_N_EXAMPLES])
    return shown if len(items) <= _N_EXAMPLES else f"{shown} and {len(items) - _N_EXAMPLES} more"
