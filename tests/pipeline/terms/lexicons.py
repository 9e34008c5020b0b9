"""Lexicons from bracketed text, with no model."""

import re

import spacy

from spacy_shact.pipeline.terms.lexicon import Lexicon
from spacy_shact.pipeline.terms.term_list import Term, TermList
from spacy_shact.spans.gold import gold_of
from spacy_shact.text.plain_text import PlainText
from spacy_shact.text.words import Words

NLP = spacy.blank("en")


def marked(text, nlp=NLP):
    """From "[gout]DIS=D1 hurts", with the text's own spaces."""
    plain, opened, found = "", [], []
    for part in re.findall(r"\[|\][A-Z]+(?:=[\w:|]+)?|[^\[\]]+", text):
        if part == "[":
            opened.append(len(plain))
        elif part.startswith("]"):
            label, _, kb_id = part[1:].partition("=")
            found.append((opened.pop(), len(plain), label, kb_id))
        else:
            plain += part
    doc = nlp.make_doc(plain)
    doc.spans["shact"] = [doc.char_span(*span) for span in found]
    return doc


def term_list(*terms):
    return TermList.of(Term(*term.split("/")) for term in terms)


def learned(texts, terms=(), lexicon=None):
    lexicon, docs = lexicon or Lexicon(), list(map(marked, texts))
    lexicon.set_terms(term_list(*terms) if terms else None)
    lexicon.learn(docs, [gold_of(doc, "shact", "spans") for doc in docs], is_whole_corpus=True)
    return lexicon


def links(lexicon, text, threshold=0.5):
    """RETURNS each mention's id and score."""
    plain, gold = in_words(text)
    found = lexicon.link(plain, gold.mentions, threshold)
    return [found.get(mention, (None, None)) for mention in gold.mentions]


def ids(lexicon, text):
    return [kb_id for kb_id, _ in links(lexicon, text)]


def in_words(text):
    doc = marked(text)
    words = Words.of(doc)
    return PlainText(words), gold_of(doc, "shact", "spans").in_words(words)
