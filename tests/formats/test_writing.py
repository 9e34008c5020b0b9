import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_shact.convert.converter import Converter
from spacy_shact.formats.base.offset_units import trim
from spacy_shact.formats.writers import WRITERS, ExportDoc, ExportSpan, write

from .reading import NLP

ODD = [*'ab \n\r\t"\\,#;\0\x85\u2028\u0301\u200d\ufeff😀京', "\r\n", "🇳🇴", "\\n"]
CHARACTERS = st.sampled_from(ODD) | st.characters(codec="utf-8")


@st.composite
def annotated(draw):
    # A byte order mark at the start of a file is no part of its text.
    text = "".join(draw(st.lists(CHARACTERS, min_size=1, max_size=20))).lstrip("\ufeff") + "."
    edges = st.lists(st.integers(0, len(text)), min_size=2, max_size=6, unique=True).map(sorted)
    mentions = {
        (label, fragments)
        for label, cuts in draw(st.lists(st.tuples(st.sampled_from(["PER", "Ort_ß"]), edges)))
        if (fragments := trim(text, zip(cuts[::2], cuts[1::2], strict=False)))
    }
    tokens = [(token.idx, token.idx + len(token)) for token in NLP.tokenizer(text)]
    found = [ExportSpan(label, fragments, 0.5) for label, fragments in sorted(mentions)]
    return ExportDoc("n1", text, found, draw(st.sampled_from([None, tokens])), {"why": "unsure"})


def mentions_of(doc):
    parts = {}
    for i, span in enumerate([*doc.spans["shact"], *doc.spans.get("shact_fragments", [])]):
        parts.setdefault((span.label_, span.id or -1 - i), []).append(
            (span.start_char, span.end_char)
        )
    return sorted((label, tuple(extents)) for (label, _), extents in parts.items())


@pytest.mark.parametrize("tool", WRITERS)
@settings(max_examples=60)
@given(annotated())
def test_any_text_and_spans_come_back(tool, text):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"out{WRITERS[tool].suffix}"
        left_out = write(tool, [text], path)
        source_key = "predictions" if tool == "label-studio" else None
        (doc,) = Converter(NLP, source_key=source_key).read([path])
    held = [m for m in text.mentions if tool == "brat" or len(m.fragments) == 1]
    assert (doc.user_data["id"], doc.text) == (text.id, text.text)
    assert mentions_of(doc) == [(m.label, m.fragments) for m in held]
    assert left_out.total() == len(text.mentions) - len(held)


TEXT = ExportDoc(
    7, "😀 Ada\nByron", [ExportSpan("First name", ((2, 11),), 0.9)], meta={"why": "new"}
)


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
    assert task["data"] == {"text": TEXT.text, "source_id": 7, "why": "new"}
    assert (result["value"]["start"], result["value"]["end"], result["score"]) == (2, 11, 0.9)
    assert write("brat", [TEXT], tmp_path / "brat").total() == 1
    assert (tmp_path / "brat" / "7.ann").read_bytes() == b"T1\tFirst_name 2 5;6 11\tAda Byron\n"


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
