import textwrap

import pytest
import spacy
from spacy.tokens import Doc
from spacy.vocab import Vocab

from spacy_shact.constants import SENTENCIZER
from spacy_shact.text.splits import Splits
from spacy_shact.text.tokenizer import Tokenizer
from spacy_shact.text.words import Words


def with_rules(lang="en", **config):
    nlp = spacy.blank(lang)
    nlp.add_pipe(SENTENCIZER, config=config)
    return nlp


NLP, BY_LINE = with_rules(abbreviations=["Ltda"]), with_rules(line_ends=True)


def sentences(doc):
    return [" ".join(sentence.text.split()) for sentence in doc.sents]


@pytest.mark.parametrize("space", [" ", "\n", "\r\n", "\xa0", "  ", " \u200b"])
@pytest.mark.parametrize(
    "marked",
    [
        'She left.|"Why?" he asked.|(Nobody knew.)|So what?!|Nothing',
        "E . coli grew in St . Louis .|J . Smith saw PU . 1 and 2 . 5 more .|Then",
        "no capitals here .|so it is cut",
        "Ask Sol Ltda . Brasil , e . g . Ana .|Go",
    ],
)
def test_sentences_end_at_full_stops_whatever_the_whitespace(marked, space):
    doc = NLP(marked.replace("|", " ").replace(" ", space))
    assert [" ".join(s.replace("\u200b", "").split()) for s in sentences(doc)] == marked.split("|")


@pytest.mark.parametrize(
    "lang, n_sentences", [("de", 1), ("nb", 1), ("da", 1), ("en", 2), ("fr", 2)]
)
def test_a_number_ends_no_sentence_where_the_language_writes_ordinals_so(lang, n_sentences):
    assert len(sentences(with_rules(lang)("Der 17 . Juni"))) == n_sentences


def test_a_closing_mark_after_a_no_break_space_starts_no_sentence_in_any_vocabulary():
    texts = ["Pars", "!", "\xa0", "»", "Il", "part"]
    for vocab in (NLP.vocab, Vocab()):
        words = Words.of(Doc(vocab, texts, sent_starts=[i in (0, 2) for i in range(len(texts))]))
        assert words.starts_sentence.tolist() == [True, False, False, True, False]


def test_sentences_without_spaces():
    assert sentences(with_rules("zh")("他说：“走。”我们走了！好")) == [
        "他说：“走。”",
        "我们走了！",
        "好",
    ]


def test_line_ends_cut_but_not_in_a_broken_word():
    doc = BY_LINE("HIV-\r\nType 2 dia-\nbetes. Or gout\n\nage over 18\n")
    assert sentences(doc) == ["HIV-", "Type 2 dia- betes.", "Or gout", "age over 18"]


UNITS = [
    "EXHIBIT 4",
    "The lease was signed by Ms Oriel Vantongeren on behalf of Harrowmere Cold Storage Partners "
    "and Brindle Quay Shipping Limited in Leeds.",
    "Oriel Vantongeren",
    "Director",
]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("width", [30, 40, 60, 72, 80, 100, 1000])
def test_line_ends_do_not_cut_where_a_line_was_only_full(width, line_end):
    text = line_end.join(line for unit in UNITS for line in textwrap.wrap(unit, width))
    assert sentences(BY_LINE(text)) == UNITS


def test_a_wrapped_paragraph_has_its_own_margin():
    text = f"{'Terms ' * 40}\n\n{textwrap.fill(UNITS[1], 50)}\n\n{textwrap.fill(UNITS[1], 80)}"
    assert sentences(BY_LINE(text))[1:] == [UNITS[1]] * 2


@pytest.mark.parametrize(
    "text",
    [
        "Harrowmere Cold Storage Partners Limited\nOriel Vantongeren\nDirector",
        "known failure of the heart or the kidneys\ntype 2 diabetes\ngout",
        "- Failure of the heart or the kidneys\n- Type 2 diabetes.",
        "\n".join(f"Harrowmere Town {i} Brindle Quay Rovers {i}" for i in range(9)),
    ],
)
def test_the_longest_line_of_a_list_still_ends_a_sentence(text):
    assert sentences(BY_LINE(text)) == text.split("\n")


def test_a_citation_after_a_full_stop_hides_no_sentence_end():
    nlp = with_rules()
    nlp.tokenizer = Tokenizer(nlp.tokenizer)
    assert len(sentences(nlp("It grew in Leeds.<sup>12</sup> Ada left."))) == 2


def test_a_split_at_every_full_stop_makes_no_sentence_end_after_initials():
    nlp = with_rules()
    nlp.tokenizer = Tokenizer(nlp.tokenizer, Splits([r"(?=\.)"]))
    assert len(sentences(nlp("X.Y.Z. Holdings paid U.S. Steel, e.g. Ada. It did."))) == 2


def test_marks_that_are_there_stay():
    doc = Doc(NLP.vocab, ["Go", ".", "Now", "Ada"], sent_starts=[True, None, False, True])
    assert sentences(NLP(doc)) == ["Go . Now", "Ada"]
    assert sentences(NLP("")) == [] and sentences(NLP("\n")) == [""]
