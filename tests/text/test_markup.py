import re

import numpy
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_shact import mentions
from spacy_shact.text.dehyphenate import join_broken_words
from spacy_shact.text.tokenizer import Tokenizer
from spacy_shact.text.words import Words

STOCK, OURS = spacy.blank("en"), spacy.blank("en")
OURS.tokenizer = Tokenizer(OURS.tokenizer)


@pytest.mark.parametrize(
    "marked, plain",
    [
        ("<b>Ada</b> left <I>Leeds</I>.", "Ada left Leeds."),
        ("<a href='x y' download>Ada</a>'s <span class=a><em>cook</em></span>", "Ada's cook"),
        ('see <a\n  href="http://a.b/c-\nd?e=1&amp;f=\u200b2">Leeds</a>, then', "see Leeds, then"),
        ('London<xref rid="b1">12</xref> and Leeds.<sup>[3]</sup>', "London and Leeds."),
        ("<b>IBM</b><a href='#n'>4</a>, Li<sup>a,b</sup> Ulm <sup><x>2–4</x></sup>", "IBM, Li Ulm"),
        ("Leeds<sup><a><i>&#91;</i>7<i>&#93;</i></a></sup> or York[^1]", "Leeds or York"),
        ("5 m<sup>2</sup>, <sup>14</sup>C, Form <b>8</b>, $<n>5</n>", "5 m 2, 14 C, Form 8, $5"),
        (
            "<sup>1</sup>Leeds<sup>[note 2]</sup>, <a>Home</a><a><b>Ada</b></a>",
            "Leeds, Home\n\nAda",
        ),
        ("<name>Ada</name><age>12</age>", "Ada\n\n12"),
        ("<persName>Ada Byron</persName>'s <x-card hidden>cook</x-card>", "Ada Byron's cook"),
        ("<forename>Ada</forename>\n<surname>Byron</surname><lb/>left", "Ada Byron left"),
        ("<名前>Ada</名前> <tei:rs>left</tei:rs><pb n='2'/>, Leeds</rs>", "Ada left, Leeds"),
        ("<i>Leeds</i>-born, Leeds-<i>Bradford</i>", "Leeds-born, Leeds-Bradford"),
        ("<by>Ada</by><city>Leeds</city>\n<kwd>gout</kwd>", "Ada\n\nLeeds\n\ngout"),
        ("Ada<aff>Leeds</aff> <button>Go</button>", "Ada\n\nLeeds\n\nGo"),
        ('<?xml version="1.0"?><!DOCTYPE html><!-- a <b> -- c -->Ada', "Ada"),
        ("<script>a<b&&c('</i>')</script><style>p {x: 1}</style>Ada", "Ada"),
        ('<style face="normal">Ada</style> <x><![CDATA[left]]></x>', "Ada left"),
        ('<img alt="a < b" src=x>Le&shy;eds', "Leeds"),
        (
            "# Ada\n**Byron**'s _cook_ left [Leeds](https://a.org/L_(b)).",
            "Ada\n\nByron's cook left Leeds.",
        ),
        ("Marks&nbsp;&amp; Spencer&#39;s caf&eacute;", "Marks & Spencer's café"),
        ("<italic>E. coli</italic> grows<br/>fast", "E. coli grows\nfast"),
        ("<p>Ada</p><p>Leeds</p>", "Ada\n\nLeeds"),
        ("<b></b>", ""),
    ],
)
def test_markup_gives_the_words_of_the_plain_text(marked, plain):
    doc = OURS(marked)
    ours, theirs = Words.of(doc), Words.of(OURS(plain))
    assert doc.text == marked
    assert (ours.texts, ours.paragraph_starts()) == (theirs.texts, theirs.paragraph_starts())


@pytest.mark.parametrize(
    "text",
    [
        "if a<b and c>d, or a < b, or p<q n=5 and r>3",
        "<5 mg> <name> <Ada Byron> List<String>",
        "<ada@example.org> <https://example.org/> <www.example.org/>",
        "R&D; AT&T &notes;",
        "[Ca2+](i), Section [2](a), 2*3*4, a * b * c, CYP2C19*2/*3, snake_case_name\n# of cases",
    ],
)
def test_what_only_looks_like_markup_stays_text(text):
    assert Words.of(OURS(text)).texts == [t.text for t in STOCK(text) if not t.is_space]


@pytest.mark.parametrize(
    "marked, plain",
    [
        ("<b>B</b>rell Lon<wbr>don Lond<supplied>o</supplied>n", "Brell London London"),
        ("CO<sub>2</sub> H<sub>2</sub>O 20<span>19</span>", "CO2 H2O 2019"),
        ("Ada<lb/>left <n>1</n>Ada London<sup>2019</sup>", "Ada left 1 Ada London 2019"),
    ],
)
def test_a_tag_parts_two_words_but_not_one(marked, plain):
    def count_pieces(word):
        return 1 if word in ("London", "Londo", "Ada", "left", "2019") else 2

    assert join_broken_words(Words.of(OURS(marked)), count_pieces).texts == plain.split()


@given(st.lists(st.sampled_from(["<x>", "</x>", "<p>", "<y a='1'>", "&amp;", *"aB1.-* \n", "-\n"])))
def test_any_markup_survives_and_no_word_holds_a_tag(parts):
    doc = OURS(text := "".join(parts))
    words = Words.of(doc)
    assert doc.text == text
    assert not any(re.search("</x>|<p>|<y", text[start:end]) for start, end in words.chars)
    assert (numpy.diff(words.letter_offsets) > 0).all()


@pytest.mark.parametrize(
    "text",
    [
        '<p><b>Ada</b> left <a href="/l">Leeds</a>.</p>',
        "<s><persName>Ada</persName> left<lb/><placeName>Leeds</placeName>.</s>",
        'Ada<sup>12</sup> left Leeds<xref rid="b1">3</xref>.',
        "**Ada** left [Leeds](leeds.md).",
    ],
)
def test_names_in_markup_have_the_plain_scores_and_offsets_into_the_original(nlp, text):
    nlp.tokenizer = Tokenizer(nlp.tokenizer)
    found, plain = mentions(nlp(text)), mentions(nlp("Ada left Leeds."))
    assert [(m.label, m.score) for m in found] == [(m.label, m.score) for m in plain]
    assert [text[m.start_char : m.end_char] for m in found] == ["Ada", "Leeds"]
