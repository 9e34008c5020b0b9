"""Docs from marked text, with a token for each word and each sign."""

import re

import spacy
from spacy.tokens import Doc

VOCAB = spacy.blank("en").vocab
_MARK = re.compile(r"\{|\}([A-Z]+)(?:=(\w+))?")


def marked(text, key="shact"):
    """{Leeds}LOC, or with an id {Leeds}LOC=Q1."""
    plain, opened, spans, done = "", [], [], 0
    for mark in _MARK.finditer(text):
        plain, done = plain + text[done : mark.start()], mark.end()
        if mark[1]:
            spans.append((opened.pop(), len(plain), mark[1], mark[2] or ""))
        else:
            opened.append(len(plain))
    words = re.findall(r"[^\W_]+|\s+|.", plain + text[done:])
    doc = Doc(VOCAB, words, [False] * len(words))
    doc.spans[key] = [doc.char_span(a, b, label, kb_id=kb_id) for a, b, label, kb_id in spans]
    return doc
