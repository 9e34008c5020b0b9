import pytest
import spacy
from spacy.tokens import Doc

from spacy_shact.text.sentencizer import FACTORY


def with_rules(lang="en", **config):
    nlp = spacy.blank(lang)
    nlp.add_pipe(FACTORY, config=config)
    return nlp


NLP = with_rules(abbreviations=["Ltda"])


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


def test_sentences_without_spaces():
    assert sentences(with_rules("zh")("他说：“走。”我们走了！好")) == [
        "他说：“走。”",
        "我们走了！",
        "好",
    ]


def test_line_ends_cut_but_not_in_a_broken_word():
    doc = with_rules(line_ends=True)("HIV-\r\nType 2 dia-\nbetes. Or gout\n\nage over 18\n")
    assert sentences(doc) == ["HIV-", "Type 2 dia- betes.", "Or gout", "age over 18"]


def test_marks_that_are_there_stay():
    doc = Doc(NLP.vocab, ["Go", ".", "Now", "Ada"], sent_starts=[True, None, False, True])
    assert sentences(NLP(doc)) == ["Go . Now", "Ada"]
    assert sentences(NLP("")) == [] and sentences(NLP("\n")) == [""]
