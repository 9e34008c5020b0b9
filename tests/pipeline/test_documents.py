import warnings
from collections import Counter

import pytest
import spacy
import srsly
from spacy.tokens import Span
from spacy.training import Example

from spacy_shact import render, trees
from spacy_shact.text import letters, normalize
from spacy_shact.text.dehyphenate import join_broken_words
from spacy_shact.text.sentencizer import Sentencizer
from spacy_shact.text.tokenizer import Tokenizer
from spacy_shact.text.words import Words

from ..examples import blank, found
from ..released import restore
from ..released.test_released import FILES

GUARDED = spacy.blank("en")
GUARDED.tokenizer = Tokenizer(GUARDED.tokenizer)
BREAKS = ["\n\n", "\r\n\r\n", "\n \t\n", "\n\u200b\xa0\n", "\r\r", "\f", " \u2029"]


def candidates(doc):
    return [span.text for span in doc.spans["shact_candidates"]]


def scores(doc):
    return doc.spans["shact_candidates"].attrs["label_scores"]


def test_only_blank_lines_and_page_breaks_keep_words_apart(any_nlp):
    plain = any_nlp("Ada Byron left Leeds .")
    assert ("Ada Byron", "PER") in found(plain)
    for gap in BREAKS:
        assert not any(gap in text for text in candidates(any_nlp(f"Ada{gap}Byron left Leeds .")))
    for gap in ["\n", "\r\n", "\r\r\n", " \n  ", "\u2028"]:
        assert scores(any_nlp(f"Ada{gap}Byron left Leeds .")) == scores(plain)


def test_gold_that_crosses_is_saved_and_the_setting_overrules_it(encoder, tmp_path, caplog):
    def crosses(nlp):
        return "Ada\n\nByron" in candidates(nlp("Ada\n\nByron"))

    def examples(end):
        reference = nlp.make_doc("Ada\n\nByron")
        reference.spans["shact"] = [Span(reference, 0, end, "PER")]
        return [Example(nlp.make_doc(reference.text), reference)]

    nlp = blank(encoder)
    nlp.initialize(lambda: examples(2))  # whitespace at a span's end crosses nothing
    assert not crosses(nlp)
    nlp.update(examples(3))
    assert crosses(nlp) and "crosses a blank line" in caplog.text
    nlp.initialize(lambda: examples(3))
    nlp.to_disk(tmp_path)
    assert crosses(spacy.load(tmp_path))
    settings = {"components.shact_spans.cross_paragraphs": False}
    assert not crosses(spacy.load(tmp_path, config=settings))


def test_a_released_pipeline_reads_documents_also_when_saved_again(tmp_path):
    (file,) = [file for file in FILES if file.stem == "preset-cpu"]
    folder = restore(srsly.read_json(file), tmp_path / "old")
    spacy.blank("en").tokenizer.to_disk(folder / "tokenizer")
    spacy.load(folder, exclude=["vocab"]).to_disk(tmp_path / "new")
    for path in (folder, tmp_path / "new"):
        nlp = spacy.load(path, exclude=["vocab"])
        assert type(nlp.tokenizer) is spacy.tokenizer.Tokenizer
        assert candidates(nlp("Mary\n\nJohn")) == ["Mary", "John"]
    settings = {"components.shact_spans.cross_paragraphs": True}
    nlp = spacy.load(folder, exclude=["vocab"], config=settings)
    assert "Mary\n\nJohn" in candidates(nlp("Mary\n\nJohn"))


@pytest.mark.parametrize("guarded", [False, True])
def test_text_from_a_pdf_has_the_plain_texts_spans(any_nlp, guarded):
    if guarded:
        any_nlp.tokenizer = Tokenizer(any_nlp.tokenizer)
    plain = any_nlp("Ada Byron left Leeds .")
    for name in [
        "By-\nron",
        "By\xad\r\n ron",
        "B\u200by\xadron",
        "Ｂｙｒｏｎ",
        "By\u2010\nr\xad\non",
    ]:
        doc = any_nlp(f"\ufeff Ada\xa0{name} le\u2060ft Leeds .")
        assert scores(doc) == scores(plain)
        assert found(doc) == {(f"Ada\xa0{name}", "PER"), ("Leeds", "LOC")}
        assert "Leeds" in render(doc)


def test_broken_words_are_learned_scored_and_shown_whole(nlp):
    reference = nlp.make_doc("Ada By-\nron left Leeds .")
    reference.spans["shact"] = [Span(reference, 0, 4, "PER"), Span(reference, 5, 6, "LOC")]
    result = nlp.evaluate([Example(nlp.make_doc(reference.text), reference)])
    assert result["shact_f"] == result["spans_shact_tree_recall"] == 1
    assert len(trees(nlp(reference.text))) == 1
    assert nlp.update([Example(nlp.make_doc(reference.text), reference)])["shact_spans"] > 0


@pytest.mark.parametrize(
    ("broken", "plain"),
    [
        ("Lon-\ndon's", "London's"),
        ("LON-\nDON", "LONDON"),
        ("in Mexi-\nco.", "in Mexico."),
        ("Brel-\nling-\nton", "Brellington"),
        ("London-\nbased", "London-based"),
        ("Leeds-\nborn", "Leeds-born"),
        ("Anglo-\nSaxon Mc-\nCoy", "Anglo-Saxon McCoy"),
        ("IL-\n2 X-\nray HIV-\nbased", "IL-2 X-ray HIV-based"),
        ("mother-\nin-law", "mother-in-law"),
        ("a\xad\nb c\xad\nd e\xad\nf hill-\nside", "ab cd ef hill-side"),
        ("co-op, co-\nop", "co-op, co-op"),
        ("so--\nand - \nso", "so-- and - so"),
    ],
)
def test_a_hyphen_at_a_line_end_goes_unless_the_word_has_one(broken, plain):
    def count_pieces(word):
        known = ("london", "based", "leeds", "born", "mother", "in", "law")
        return 1 if word.lower() in known else 3

    words = join_broken_words(Words.of(GUARDED(broken)), count_pieces)
    assert words.texts == [token.text for token in GUARDED(plain)]


def test_a_text_is_read_once_on_its_way_to_a_result(nlp, monkeypatch):
    def count(owner, name):
        function = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args: calls.update([name]) or function(*args))

    calls, expected = Counter(), {("Ada", "PER"), ("Leeds", "LOC")}
    nlp.tokenizer = Tokenizer(nlp.tokenizer)
    nlp.add_pipe("shact_sentencizer", first=True)
    for owner, name in [(Words, "of"), (normalize, "markup_edits"), (letters, "markup_edits")]:
        count(owner, name)
    assert [found(doc) for doc in nlp.pipe(["<b>Ada</b> left Leeds ."] * 3)] == [expected] * 3
    assert calls == {"of": 3, "markup_edits": 3}


@pytest.mark.parametrize("change", ["tokens", "sentences"])
def test_the_model_sees_what_changed_after_the_sentencizer(nlp, change):
    doc = Sentencizer()(nlp.make_doc("Ada left Leeds"))
    if change == "tokens":
        with doc.retokenize() as retokenizer:
            retokenizer.merge(doc[1:])
    else:
        doc[1].is_sent_start = True
    texts = candidates(nlp.get_pipe("shact_spans")(doc))
    assert "left Leeds" in texts and len(texts) == (3 if change == "tokens" else 4)


def test_an_odd_space_moves_no_quote_to_another_sentence():
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    starts = [Words.of(nlp(f'Go.{gap}"Now"')).starts_sentence for gap in (" ", "\xa0", " \u200b ")]
    assert starts[0].tolist() == starts[1].tolist() == starts[2].tolist()


@pytest.mark.parametrize(
    "text", ["我爱北京天安门", "私はコーヒーを飲みます", "ฉันไปโรงเรียนที่กรุงเทพทุกวัน", "Adaleft" * 12]
)
def test_text_that_cannot_be_split_gets_a_warning(nlp, text):
    with pytest.warns(UserWarning, match="cannot split"):
        nlp(text)


def test_a_foreign_name_or_a_url_gets_none(nlp):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        nlp("Ada left Beijing (北京) for https://example.org/" + "leeds" * 30)
    assert not [warning for warning in caught if "cannot split" in str(warning.message)]
