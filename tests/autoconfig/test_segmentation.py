import re
import textwrap

import pytest
import spacy
from spacy.tokens import Doc, Span
from thinc.api import Config

from spacy_shact.autoconfig.segmentation import fit_text
from spacy_shact.training.split_long_docs import split_doc

VOCAB = spacy.blank("en").vocab


def gold(marked, key="shact"):
    """Spans stand in braces, and may start or end anywhere."""
    words, spans = [], []
    for part in re.findall(r"[{}]|\s+|\w+|.", marked):
        if part == "{":
            start = len(words)
        elif part == "}":
            spans.append((start, len(words), "X"))
        else:
            words.append(part)
    doc = Doc(VOCAB, words, [False] * len(words))
    if key == "ents":
        doc.ents = [Span(doc, *span) for span in spans]
    else:
        doc.spans[key] = [Span(doc, *span) for span in spans]
    return doc


def pipeline(fit, lang="en"):
    """The pipeline of a config file with these settings."""
    config = {
        "nlp": {"lang": lang, "pipeline": ["s"], "tokenizer": fit.settings["nlp.tokenizer"]},
        "components": {"s": fit.settings["components.sentencizer"]},
    }
    config = Config().from_str(Config(config).to_str())
    return spacy.util.load_model_from_config(config, auto_fill=True)


def reaches(nlp, marked):
    reference = gold(marked)
    doc = nlp(reference.text)
    spans = [doc.char_span(s.start_char, s.end_char) for s in reference.spans["shact"]]
    return all(span is not None and len(list(span.sents)) == 1 for span in spans)


@pytest.mark.parametrize(
    ("lang", "seen", "unseen"),
    [
        ("en", "Those who are {HIV}+ or {INR}>{1.5}.", "All {HER2}+ with {ALT}>{40}."),
        ("en", "{HIV}+ or {INR}>{1.5} or {BMI}={30}", "All with {ALT}<{40} or {pH}≥{7}."),
        ("en", "It is on {Form 8-K}.", "It is on {Form 10-Q}."),
        ("en", "It costs CA${5}.", "Pay NZ${7}."),
        ("en", "Take {1}IU, {2}ML, {3}MG, {4}U or {5}L", "Give {30}CC"),
        ("en", "The {Jose\u0301}\u200b+ case.", "A {Zoë}+ case."),
        ("de", "{EU}-Rat, {UN}-Amt, {US}-Hof, {Ulm}-Ost, {Au}-Süd", "Die {Nato}-Staaten."),
        ("xx", "他在{北京}工作。", "她去{上海}了。"),
        ("en", "We met {Lieut. Brell} there.", "So did {Lieut. Vale}."),
    ],
)
def test_the_rules_serve_unseen_text(lang, seen, unseen):
    fit = fit_text([gold(seen)] * 3, lang, "shact")
    assert any(reason.startswith("100% of the gold") for reason in fit.reasons)
    nlp = pipeline(fit, lang)
    assert reaches(nlp, seen) and reaches(nlp, unseen)
    assert len(nlp("ordinary Words stay WHOLE 1234")) == 5


OTHER_TEXT = (
    "Q.R.T. Holdings Inc. paid Dr. J. K. O'Neill of AT&T $1,250,000.50 on 12/31/2020 at 10:30. "
    "Write to j.o-neill+law@example.org or see https://example.org/a-b?c=1&d=(2). McCoy of 3M "
    "and/or the U.S. Bank had COVID-19 on the 3rd. The end."
)
FEW_SPANS = [
    "It was filed on {Form 8-K}. Then on {Form 10-Q}. So",
    "Ask {Acme Inc}. or take {vitamin D}. Not in the {U.K}. Then",
    "{Ada}'n'Bo and {BT}&C and {EU}-28 and {5}/{6} and {2},{500} and {9}:{15}",
    "{anti}Leeds and {10}IU and {2}nd and {Ada}@home and {Ada}.Bo",
    "{HIV}+ and {INR}>{2} and {BMI}={3} and {a}({b})c and {Ada}?d and {a},{b} and {a}:{b}",
]


@pytest.mark.parametrize("seen", [*FEW_SPANS, " ".join(FEW_SPANS)])
def test_rules_for_a_few_spans_leave_other_text_as_it_was(seen):
    def sentences(nlp):
        return [[token.text for token in sentence] for sentence in nlp(OTHER_TEXT).sents]

    nlp = pipeline(fit_text([gold(seen)] * 3, "en", "shact"))
    unfitted = sentences(pipeline(fit_text([gold("{Ada} left")], "en", "shact")))
    if "Inc}" in seen:  # the gold asks for this very cut
        unfitted[0][2:3] = ["Inc", "."]
    assert reaches(nlp, seen)
    assert sentences(nlp) == unfitted and len(unfitted) == 4


def test_one_wrong_offset_cuts_no_word_that_is_mostly_whole():
    nlp = pipeline(fit_text([gold("{Leed}s and {Leeds} and {Leeds}")], "en", "shact"))
    assert len(nlp("Leeds")) == 1


def test_the_settings_hold_no_word_of_the_corpus():
    seen = "So {Quixley}said to {Zarn. Brell} and to{Vane}."
    fit = fit_text([gold(seen)] * 3, "en", "shact")
    assert reaches(pipeline(fit), seen)
    assert not re.search("Quixley|said|Zarn|Vane", str(fit.settings))


def test_gold_inside_a_word_gets_a_rule_for_that_word_alone():
    nlp = pipeline(fit_text([gold("Both {tumor}s grew", "ents")] * 2, "en", "shact"))
    assert [token.text for token in nlp("tumors of cats")] == ["tumor", "s", "of", "cats"]


def test_raw_text_is_cut_at_the_signs_that_a_tokenised_corpus_keeps_apart():
    doc = Doc(VOCAB, ["IL", "-", "2", "-", "mediated", "HIV+", "cells"])
    doc.spans["shact"] = [Span(doc, 0, 3, "X")]
    nlp = pipeline(fit_text([doc] * 5, "en", "shact"))
    assert [token.text for token in nlp("IL-2-mediated HIV+ cells")] == [t.text for t in doc]


PROSE = "Then {the old mayor of Leeds} met {her own father} and went to {the inn by the sea}."
LIST = "Age {over 18 years}\r\nknown {heart failure}\r\n{Type 2 diabetes} or {gout}\r\n"


@pytest.mark.parametrize("n", [2, 40])
@pytest.mark.parametrize(
    ("text", "expected"),
    [(LIST, True), (PROSE + "\n", False), (textwrap.fill(PROSE, 17) + "\n", False)],
    ids=["list", "punctuated", "wrapped"],
)
def test_lines_are_sentences_only_where_punctuation_fails(text, expected, n):
    fit = fit_text([gold(text * n)], "en", "shact")
    assert fit.settings["components.sentencizer"]["line_ends"] is expected


def test_a_trained_pipeline_keeps_its_rules_and_the_loss_is_reported():
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    fit = fit_text([gold("{HIV}+ and {E . coli} in {Ada} or {Bo}")], "en", "shact", nlp=nlp)
    assert not fit.settings
    assert "50% of the gold is reachable" in fit.reasons[1]


def test_parts_follow_the_lines_and_keep_mentions_and_their_values_together():
    doc = gold("{gout}\nleft\nand arm\n{flu} or {cold}")
    nlp = pipeline(fit_text([gold(LIST)], "en", "shact"))
    doc.spans["shact"].attrs.update(targets=[[1], [2], [3]], note="x")
    doc.spans["shact_fragments"] = [Span(doc, i, i + 1, "X", span_id=1) for i in (2, 6)]
    parts = list(split_doc(doc, 1, nlp))
    assert [part.text for part in parts] == ["gout\n", "left\nand arm\n", "flu or cold"]
    assert [part.spans["shact"].attrs["targets"] for part in parts] == [[[1]], [], [[2], [3]]]
    assert [(s.text, s.id) for s in parts[1].spans["shact_fragments"]] == [("left", 1), ("arm", 1)]
    assert len(list(split_doc(doc, 1))) == 1


def test_parts_keep_the_parse():
    options = {"heads": [1, 1, 3, 3], "deps": ["nsubj", "ROOT"] * 2, "tags": ["N", "V"] * 2}
    parts = list(split_doc(Doc(VOCAB, ["Ada", "left", "Bo", "came"], **options), 2))
    assert [(t.head.text, t.tag_) for t in parts[1]] == [("came", "N"), ("came", "V")]


def test_a_rule_for_years_at_the_ends_of_sentences_cuts_no_ordinal_from_its_noun():
    fit = fit_text(
        [gold(f"Es war {{{year}}}. Dann nichts.") for year in (1848, 1990)], "de", "shact"
    )
    nlp = pipeline(fit, "de")
    assert reaches(nlp, "Am {03. Mai 2001} sah sie den {1. FC Köln} zum {100. Mal} seit {1977}.")
    assert [s.text for s in nlp("Es war am 3. Mai 1977. Dann nichts.").sents] == [
        "Es war am 3. Mai 1977.",
        "Dann nichts.",
    ]


def test_gold_shows_ordinals_where_the_language_does_not():
    fit = fit_text([gold("Hrál za {1. FC Slovácko}. Pak odešel.")], "cs", "shact")
    nlp = pipeline(fit, "cs")
    assert reaches(nlp, "Trénuje {1. SC Znojmo}.")
    assert len(list(nlp("Bylo mu 40. Pak odešel.").sents)) == 2
