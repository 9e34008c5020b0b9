import pickle
import re
import unicodedata

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_shact.text.tokenizer import MAX_RUN, NAME, Tokenizer
from spacy_shact.text.words import Words


def blank(lang="en", **options):
    return spacy.blank(lang, config={"nlp": {"tokenizer": {"@tokenizers": NAME, **options}}})


STOCK, OURS, SPLITTING = spacy.blank("en"), blank(), blank(splits=[r"\p{P}", r"(?<=\d)(?=\p{L})"])
PLAIN = "“I can't,” said José. André-Marie left Cardiff. (See 김철수.)"


def texts(doc):
    return [token.text for token in doc]


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        " Wait… 5µg of x² is ½ of №1™,\n\n  he said--\nand left. ",
        "👨\u200d👩\u200d👧 می\u200cخواهم น้ำ 北京，你好！",
        "x" * 5000,
    ],
)
def test_plain_text_has_spacys_tokens_and_is_read_as_it_stands(text):
    ours, theirs = OURS(text), STOCK(text)
    assert [(t.text_with_ws, t.norm_) for t in ours] == [(t.text_with_ws, t.norm_) for t in theirs]
    assert Words.of(ours).texts == [token.text for token in theirs if not token.is_space]


FORMS = {
    "decomposed": unicodedata.normalize("NFD", PLAIN),
    "ligature": PLAIN.replace("ff", "\ufb00"),
    "soft hyphens": PLAIN.replace("ar", "ar\xad"),
    "zero width": "\ufeff" + PLAIN.replace(".", "\u200b.\u200e").replace("a", "a\u200d"),
    "no-break": PLAIN.replace(" ", "\xa0").replace("-", "\u2011"),
    "wide": PLAIN.replace("Cardiff.", "Ｃａｒｄｉｆｆ．"),
    "bold": PLAIN.replace("Cardiff", "𝐂𝐚𝐫𝐝𝐢𝐟𝐟"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("nlp", [OURS, SPLITTING], ids=["default", "splits"])
def test_another_form_of_a_text_has_its_words(nlp, form):
    doc = nlp(FORMS[form])
    assert doc.text == FORMS[form]
    assert Words.of(doc).texts == texts(nlp(PLAIN))


def test_tokens_keep_their_norms_when_others_are_cut(whole_english):
    doc = blank(splits=[r"\+"])("I can't be HIV+\u200b")
    assert [token.norm_ for token in doc] == ["i", "can", "not", "be", "hiv", "+", "\u200b"]


@given(st.lists(st.sampled_from([*"aB1.-( \n\r\xa0\xad\u200b\u200d\u0301\ufb01…京", "co.", "-\n"])))
def test_any_text_survives_and_its_letters_are_counted_alike(parts):
    text = "".join(parts)
    docs = [nlp(text) for nlp in (STOCK, OURS, SPLITTING)]
    assert {doc.text for doc in docs} == {text}
    assert len({Words.of(doc).letter_offsets[-1] for doc in docs}) == 1


@pytest.mark.parametrize("unit", ["!", "(", "'s", "a:", "😀", "!\u200b", "a-\n", "e\u0301)"])
def test_spacys_rules_never_see_a_long_run(unit):
    nlp, lengths = spacy.blank("en"), []
    search = nlp.tokenizer.suffix_search
    nlp.tokenizer = Tokenizer(nlp.tokenizer)
    nlp.tokenizer.suffix_search = lambda text: lengths.append(len(text)) or search(text)
    text = f"Ada {unit * 3000} left"
    assert nlp(text).text == text
    assert MAX_RUN / 2 < max(lengths) <= MAX_RUN


def test_rules_are_saved_and_pickled(tmp_path):
    nlp = blank(splits=[r"(?=\+)"])
    nlp.tokenizer.add_special_case("gimme", [{"ORTH": "gim"}, {"ORTH": "me"}])
    nlp.to_disk(tmp_path)
    for other in (spacy.load(tmp_path), pickle.loads(pickle.dumps(nlp))):
        assert texts(other("gimme HIV+")) == ["gim", "me", "HIV", "+"]


def test_a_language_keeps_its_own_kind_of_tokenizer(tmp_path):
    nlp = blank("zh")
    nlp.initialize()
    nlp.to_disk(tmp_path)
    assert texts(spacy.load(tmp_path)("北京\u200b大学")) == ["北", "京", "\u200b", "大", "学"]


def test_a_bad_rule_is_named():
    with pytest.raises(ValueError, match=r"split '\(' is no regular expression"):
        blank(splits=["("])


def test_splits_cut_addresses_and_numbers_unless_told_to_keep_them_whole():
    text = "a.b@c.org 1,250.50 A.B. www.c.org/d 8-K."
    kept = blank(splits=[r"\p{P}"], keep_whole=True)
    assert texts(kept(text)) == [*text.split()[:-1], "8", "-", "K", "."]
    assert texts(SPLITTING("a@c.org")) == ["a", "@", "c", ".", "org"]


def test_an_earlier_formats_words_are_hashed_on_loading_and_cut_as_before(tmp_path):
    rules = [r"(?<=\bQuixley)(?=\p{L})", r"(?<=\p{L})(?=Brell\b)", r"(?<=\bVane)(?=ish\b)", r"\+"]
    old = blank(splits=rules)
    old.add_pipe("shact_sentencizer", config={"abbreviations": ["Zarn"]})
    del old.config["nlp"]["tokenizer"]["word_splits"], old.config["nlp"]["tokenizer"]["keep_whole"]
    old.to_disk(tmp_path / "old")
    spacy.load(tmp_path / "old").to_disk(tmp_path / "new")

    assert not re.search("Quixley|Brell|Vane|Zarn", (tmp_path / "new/config.cfg").read_text())
    text = "Quixleysaid toBrell, Vaneish Vaneless HIV+ Zarn. Go. Now"
    before, after = old(text), spacy.load(tmp_path / "new")(text)
    assert texts(before)[:7] == ["Quixley", "said", "to", "Brell", ",", "Vane", "ish"]
    assert [texts(s) for s in after.sents] == [texts(s) for s in before.sents]
