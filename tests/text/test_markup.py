import pytest
import spacy

from spacy_shact import mentions
from spacy_shact.text.tokenizer import Tokenizer
from spacy_shact.text.words import Words

OURS = spacy.blank("en")
OURS.tokenizer = Tokenizer(OURS.tokenizer)


@pytest.mark.parametrize(
    "marked, plain",
    [
        ("<b>Ada</b> left <I>Leeds</I>.", "Ada left Leeds."),
        ("<a href='x y' download>Ada</a>'s <span class=a><em>cook</em></span>", "Ada's cook"),
        ('see <a\n  href="http://a.b/c-\nd?e=1&amp;f=\u200b2">Leeds</a>, then', "see Leeds, then"),
        ("<b>L</b>eeds and Ca<sup>2</sup>", "Leeds and Ca2"),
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


@pytest.mark.parametrize("text", ["if a<b and c>d", "<5 mg>", "<name>", "R&D; AT&T &notes;"])
def test_what_only_looks_like_markup_stays_text(text):
    assert "".join(Words.of(OURS(text)).texts) == text.replace(" ", "")


def test_names_in_tags_have_the_plain_scores_and_offsets_into_the_original(nlp):
    nlp.tokenizer = Tokenizer(nlp.tokenizer)
    text = '<p><b>Ada</b> left <a href="/l">Leeds</a>.</p>'
    found, plain = mentions(nlp(text)), mentions(nlp("Ada left Leeds."))
    assert [(m.label, m.score) for m in found] == [(m.label, m.score) for m in plain]
    assert [text[m.start_char : m.end_char] for m in found] == ["Ada", "Leeds"]
