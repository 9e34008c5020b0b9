import pytest
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import DocBin, Span

from spacy_shact import Mention, ShactError, redact
from spacy_shact.spans.mentions import write_mentions

from ..examples import script
from .marked import VOCAB, marked


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "{Ilse Tarnwick}PER sued {Holloway Ltd}ORG. {Ms Tarnwick}PER and {Otto}PER lost.",
            "[PER_1] sued [ORG_1]. [PER_1] and [PER_2] lost.",
        ),
        ("{the mayor of {Leeds}LOC}PER left Leeds", "[PER_1] left [LOC_1]"),
        (
            "{Holloway Ltd}ORG. HOLLOWAY\nLTD, Holloway's, Hollo-\nway.",
            "[ORG_1]. [ORG_1], [ORG_1]'s, [ORG_1].",
        ),
        ("{Ilse Tarnwick}PER: Ilse <b>Tarnwick</b>, Tarn\xadwick", "[PER_1]: [PER_1]</b>, [PER_1]"),
        ("{Tarnwick}PER<sup>1</sup> and Tarnwick2", "[PER_1]<sup>1</sup> and [PER_1]2"),
        ("{Ilse Tarnwick}PER <ilse.tarnwick@example.org>", "[PER_1] <[PER_1]@example.org>"),
        ('{Tarnwick}PER <a href="/who/tarnwick">x</a>', '[PER_1] <a href="/who/[PER_1]">x</a>'),
        ("{Tarnwick}PER <!-- ask Tarnwick -->", "[PER_1] <!-- ask [PER_1] -->"),
        ("{Marsh & Sons}ORG, or Marsh &amp; Sons", "[ORG_1], or [ORG_1]"),
        ("{Müller}PER, Muller und Mu\u0308llers Haus", "[PER_1], [PER_1] und [PER_1] Haus"),
        ("{Jörg Bär}PER <joerg.baer@example.org>, JOERG", "[PER_1] <[PER_1]@example.org>, [PER_1]"),
        ("{Schaefer}PER und Schäfer, Scha\u0308fers Haus", "[PER_1] und [PER_1], [PER_1] Haus"),
        ("{Søren}PER, Soeren og Soren", "[PER_1], [PER_1] og [PER_1]"),
        (
            "{Wałęsa}PER, walesa@example.org, {Yildiz}PER, Yıldız",
            "[PER_1], [PER_1]@example.org, [PER_2], [PER_2]",
        ),
        ("{Joel}PER und Jol grüßen", "[PER_1] und Jol grüßen"),
        (
            "{Rose}PER saw that prices rose in Rosenheim",
            "[PER_1] saw that prices rose in Rosenheim",
        ),
        ("The {US}LOC told us. {She}PER and she", "The [LOC_1] told us. [PER_1] and she"),
        ("[PER_1] met {Otto}PER", "[PER_1] met [PER_2]"),
        ("{京都}LOC と京都大学", "[LOC_1] と[LOC_1]大学"),
        ("", ""),
    ],
)
def test_each_name_is_masked_wherever_it_stands(text, expected):
    assert redact(marked(text)).text == expected


@given(
    st.lists(st.tuples(st.integers(0, 10), st.integers(1, 5), st.sampled_from("AB")), max_size=6)
)
def test_the_union_is_masked_and_the_table_leads_back(spans):
    doc = marked("Aa Bb\n😀 Cc Dd Ee Ff Gg Hh")
    doc.spans["shact"] = [Span(doc, start, start + size, label) for start, size, label in spans]
    result, restored, masked = redact(doc), redact(doc).text, set()
    for x in reversed(result.replacements):
        assert result.text[x.new_start_char : x.new_end_char] == x.placeholder
        restored = restored[: x.new_start_char] + x.text + restored[x.new_end_char :]
        masked.update(range(x.start_char, x.end_char))
    assert restored == doc.text
    assert masked == {i for s in doc.spans["shact"] for i in range(s.start_char, s.end_char)}


def test_fragments_entities_and_other_groups_are_masked():
    doc = marked("Ilse and Otto Tarnwick paid 40 on Monday")
    write_mentions(doc, "shact", [Mention("PER", 0.9, [doc[0:1], doc[6:7]])])
    doc.spans["ruler"] = [Span(doc, 10, 11, "SUM")]
    doc.ents = [Span(doc, 14, 15, "DATE")]
    assert redact(doc).text == "[PER_1] and Otto [PER_1] paid [SUM_1] on [DATE_1]"
    assert redact(doc, "SUM, DATE").text == "Ilse and Otto Tarnwick paid [SUM_1] on [DATE_1]"
    assert redact(doc, spans_key="ruler").text == "Ilse and Otto Tarnwick paid [SUM_1] on Monday"


@pytest.fixture
def scripted(nlp, monkeypatch):
    pipe = nlp.get_pipe("shact_spans")
    pipe.calibrate(None)
    pipe.cfg |= {"recall_threshold": 0.05, "repeats": "vetoed"}
    script(monkeypatch, pipe, "PER", {"Ada": 0.9, "Ada met": 0.1, "Bo": 0.08, "Cy": 0.02})
    return nlp


def test_the_threshold_is_the_one_for_recall_and_survives_saving(scripted):
    doc = scripted("Ada met Bo and Cy")
    (saved,) = DocBin(docs=[doc]).get_docs(VOCAB)
    assert redact(doc).text == redact(saved).text == "[PER_1] met [PER_2] and Cy"
    assert redact(doc, threshold=0.01).text == "[PER_1] met [PER_2] and [PER_3]"
    assert redact(doc, threshold=0.5).text == "[PER_1] met Bo and Cy"
    assert redact(doc, threshold=0.95).text == redact(doc, ["LOC"]).text == doc.text


def test_what_would_mask_nothing_is_refused(scripted):
    doc = scripted("it rained")
    for labels in (["PERSON"], ["per"], []):
        with pytest.raises(ShactError, match="nothing would be masked"):
            redact(doc, labels)
    assert redact(doc, ["PER", "DATE"]).text == doc.text  # a ruler may have that one
    with pytest.raises(ShactError, match="Run a pipeline"):
        redact(scripted.make_doc("Ada"))
    scripted.get_pipe("shact_spans").set_candidates = False
    with pytest.raises(ShactError, match="set_candidates"):
        redact(scripted("Ada"), threshold=0.1)
