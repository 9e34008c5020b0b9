import json
import re
import tempfile
from pathlib import Path

import pytest
from bioc import pubtator
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from spacy_shact import mentions
from spacy_shact.formats.base.export import ExportDoc
from spacy_shact.formats.base.mention import Details, RawMention, RawRelation
from spacy_shact.formats.base.offset_units import trim
from spacy_shact.formats.writers import WRITERS, write

from .reading import NLP, convert, details_of

ODD = [*'ab \n\r\t"\\,#;\0\x85\u2028\u0301\u200d\ufeff😀京', "\r\n", "🇳🇴", "\\n"]
CHARACTERS = st.sampled_from(ODD) | st.characters(codec="utf-8")


def scored(label, fragments, score=0.5, **details):
    return RawMention(label, fragments, details=Details(score=score, **details))


@st.composite
def annotated(draw):
    # A byte order mark at the start of a file is no part of its text.
    text = "".join(draw(st.lists(CHARACTERS, min_size=1, max_size=20))).lstrip("\ufeff") + "."
    edges = st.lists(st.integers(0, len(text)), min_size=2, max_size=6, unique=True).map(sorted)
    spans = {
        (label, fragments)
        for label, cuts in draw(st.lists(st.tuples(st.sampled_from(["PER", "Ort_ß"]), edges)))
        if (fragments := trim(text, zip(cuts[::2], cuts[1::2], strict=False)))
    }
    tokens = [(token.idx, token.idx + len(token)) for token in NLP.tokenizer(text)]
    found = [scored(label, fragments) for label, fragments in sorted(spans)]
    return ExportDoc("n1", text, found, draw(st.sampled_from([None, tokens])), {"why": "unsure"})


def mentions_of(doc):
    return sorted(
        (m.label, tuple((part.start_char, part.end_char) for part in m.fragments))
        for m in mentions(doc)
    )


def round_trip(tool, text, folder):
    path = Path(folder) / f"out{WRITERS[tool].suffix}"
    left_out = write(tool, [text], path)
    with pytest.raises(ValueError, match="nobody has changed"):
        convert(path)
    (doc,) = convert(path, unfinished=True).docs
    return doc, left_out


@pytest.mark.parametrize("tool", WRITERS)
@settings(max_examples=25)
@given(annotated())
def test_any_text_and_spans_come_back(tool, text):
    assume(tool != "pubtator" or "\0" not in text.text)  # which becomes a space
    with tempfile.TemporaryDirectory() as folder:
        doc, left_out = round_trip(tool, text, folder)
    held = [m for m in text.mentions if tool == "brat" or len(m.fragments) == 1]
    assert doc.user_data["id"] == text.id
    assert doc.text.split() == text.text.split() if tool == "pubtator" else doc.text == text.text
    assert mentions_of(doc) == [(m.label, m.fragments) for m in held]
    assert left_out.total() == len(text.mentions) - len(held)


TEXT = ExportDoc(7, "😀 Ada\nByron", [scored("First name", ((2, 11),), 0.9)], meta={"why": "new"})


def written(tool, folder):
    write(tool, [TEXT], folder / "out")
    return json.loads((folder / "out").read_text(encoding="utf-8"))


def test_each_tool_gets_its_own_offsets(tmp_path):
    assert written("doccano", tmp_path)["label"] == [[3, 12, "First name"]]
    task = written("prodigy", tmp_path)
    assert [token["text"] for token in task["tokens"]] == ["😀", "Ada", "\n", "Byron"]
    assert [*task["spans"][0].values()] == [2, 11, 1, 3, "First name", "Ada\nByron", 0.9]
    (task,) = written("label-studio", tmp_path)
    (result,) = task["predictions"][0]["result"]
    assert task["data"] == {"text": TEXT.text, "source_id": 7, "why": "new", "suggested": TEXT.mark}
    assert (result["value"]["start"], result["value"]["end"], result["score"]) == (2, 11, 0.9)
    write("pubtator", [TEXT], tmp_path / "out")
    lines = [
        "7|t|😀 Ada",
        "7|a|Byron",
        "7\t2\t11\tAda Byron\tFirst name\t-",
        f"7\tsuggested\t{TEXT.mark}\t-",
        "",
        "",
    ]
    assert (tmp_path / "out").read_text(encoding="utf-8").split("\n") == lines


def test_brat_shows_and_returns_labels_that_its_configuration_cannot_spell(tmp_path):
    labels = ["人名", "地名", "First name", "a_u0041"]
    text = ExportDoc("n", "Ada\nByron", [scored(label, ((0, 9),)) for label in labels])
    doc, _ = round_trip("brat", text, tmp_path)
    assert {span.label_ for span in doc.spans["shact"]} == set(labels)
    names = (tmp_path / "out" / "annotation.conf").read_text().split("\n")[1:5]
    assert len({name for name in names if name.isascii() and name.isidentifier()}) == 4
    assert "_u4eba_u540d | 人名" in (tmp_path / "out" / "visual.conf").read_text(encoding="utf-8")
    assert "0 3;4 9\tAda Byron" in (tmp_path / "out" / "n.ann").read_text()


RICH = ExportDoc(
    "n",
    "😀 No neck or chest pain on aspirin",
    [
        scored("Sign", ((5, 9), (19, 23))),
        scored("Sign", ((13, 23),), attributes={"negated": True, "how bad": "very mild"}),
        scored("Drug", ((27, 34),), kb_id="KB:D001241"),
    ],
    meta={"year": 1999},
    has_relations=True,
)
RICH.mentions[2].details.links = [RawRelation("treats", sign.details) for sign in RICH.mentions[:2]]


@pytest.mark.parametrize(
    ("tool", "has_ids", "has_attributes", "n_relations", "n_left_out"),
    [
        ("brat", True, True, 2, 1),
        ("label-studio", True, True, 1, 2),
        ("doccano", False, False, 1, 5),
        ("prodigy", False, False, 1, 5),
        ("pubtator", True, False, 0, 6),
    ],
)
def test_details_come_back_or_are_counted(
    tmp_path, tool, has_ids, has_attributes, n_relations, n_left_out
):
    doc, left_out = round_trip(tool, RICH, tmp_path)
    links = [("aspirin", "treats", "neck ... pain"), ("aspirin", "treats", "chest pain")]
    assert details_of(doc) == (
        {"aspirin": "KB:D001241"} if has_ids else {},
        {"chest pain": RICH.mentions[1].details.attributes} if has_attributes else {},
        links[2 - n_relations :],
    )
    assert left_out.total() == n_left_out


@pytest.mark.parametrize(
    "text",
    ["Ada\r\nByron", " \n\n Ada \t\n\n Byron ", "\nAda Byron", "Ada.  Byron", "Ada\0\nx|t|Byron"],
)
def test_biocs_reader_finds_the_mentions_of_pubtator(text, tmp_path):
    found = [scored("PER", (match.span(),)) for match in re.finditer("Ada|Byron", text)]
    write("pubtator", [ExportDoc(1, text, found)], tmp_path / "out")
    (doc,) = pubtator.loads((tmp_path / "out").read_text(encoding="utf-8"))
    assert [doc.text[a.start : a.end] for a in doc.annotations] == ["Ada", "Byron"]


def test_label_studios_own_sdk_accepts_the_predictions(tmp_path):
    interface = pytest.importorskip("label_studio_sdk.label_interface").LabelInterface(
        '<View><Labels name="label" toName="text"><Label value="First name"/></Labels>'
        '<Text name="text" value="$text"/></View>'
    )
    (task,) = written("label-studio", tmp_path)
    (prediction,) = task["predictions"]
    assert interface.validate_task({"data": task["data"]})
    assert interface.validate_prediction(prediction)
    prediction["result"][0]["value"]["labels"] = ["Other"]
    assert not interface.validate_prediction(prediction)


def test_no_id_leads_out_of_brats_folder_or_onto_another_file(tmp_path):
    ids = ["../a", "/a", "a", "A", "a.txt", "", "nul", "x" * 999, "\x1b"]
    write("brat", [ExportDoc(id, str(i), []) for i, id in enumerate(ids)], tmp_path / "out")
    assert len({path.name.lower() for path in tmp_path.glob("out/[!.]*.txt")}) == len(ids)
    assert list(tmp_path.iterdir()) == [tmp_path / "out"]
