"""The flags with which `convert` shapes a corpus."""

import json
import re

import pytest
from spacy.tokens import DocBin
from spacy.vocab import Vocab

from spacy_shact.training.dev_split import split_train_dev

from ..formats.reading import details_of, save, spans_of

SIDES = ["train", "dev", "test"]
SPLIT = ["--dev-output", "dev.spacy", "--test-output", "test.spacy"]
TEXT = "Ada left Leeds"
RECORD = {"text": TEXT, "label": [[0, 3, "PER"], [4, 8, "ACT"], [9, 14, "GPE"]]}


@pytest.fixture
def convert(shact, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(files, *flags, status=0):
        save(tmp_path, files)
        inputs = dict.fromkeys(name.split("/")[0] for name in files)
        output = shact("convert", *inputs, "-o", "train.spacy", *flags, status=status)
        return re.sub(" +", " ", output)

    return run


def load(side="train"):
    return list(DocBin().from_disk(f"{side}.spacy").get_docs(Vocab()))


def test_labels_are_kept_renamed_and_declared(convert):
    output = convert(
        {"a.jsonl": [RECORD]}, "--labels", "PER, GPE=LOC,ORG", "--annotated-labels", "PER,LOC"
    )
    (doc,) = load()
    assert spans_of([doc]) == [("Ada", "PER"), ("Leeds", "LOC")]
    assert doc.spans["shact"].attrs["annotated_labels"] == ["PER", "LOC"]
    assert "1 x span whose label --labels leaves out" in output and "does not have\n ORG" in output
    convert({"a.jsonl": [RECORD]}, "--labels", "*,GPE=LOC")
    assert [label for _, label in spans_of(load())] == ["PER", "ACT", "LOC"]


@pytest.mark.parametrize(
    ("labels", "is_broken"),
    [
        *((names, True) for names in ["B-PER", "B-name I-name", "PER O", "ORG[2]", "BGPE", "I-"]),
        *((names, False) for names in ["B-cell cell", "BRIDGE RIDGE", "P I C O", "E-MAIL I-94"]),
    ],
)
def test_labels_that_look_like_broken_tags(convert, labels, is_broken):
    files = {"a.jsonl": [{"text": "a", "label": [[0, 1, name] for name in labels.split()]}]}
    assert ("broken tag" in convert(files, status=int(is_broken))) == is_broken
    convert(files, "--labels", labels.replace(" ", ","))
    assert len(spans_of(load())) == len(labels.split())


def test_no_spans_is_a_warning_or_where_some_were_not_read_an_error(convert):
    assert "Warning: no document has a span" in convert({"a.tsv": "It\tO\nrained\tO"})
    choice = {"type": "choices", "value": {"choices": ["sad"]}}
    task = {"data": {"text": TEXT}, "annotations": [{"result": [choice]}]}
    assert "result that is not a span" in convert({"a.json": [task]}, status=1)
    assert "read no span" in convert({"a.jsonl": [RECORD]}, "--labels", "per", status=1)


def test_several_inputs_and_a_repeated_text_stay_on_one_side(convert):
    files = {f"{n}.tsv": "".join(f"w{i % 10}\tB-X\n\n" for i in range(n)) for n in (20, 30)}
    convert(files, *SPLIT, "--test-share", 0.2, "--split-by", "order")
    sides = [[doc.text for doc in load(side)] for side in SIDES]
    assert [len(texts) for texts in sides] == [35, 5, 10]
    assert [len(set(texts)) for texts in sides] == [7, 1, 2]


def test_groups_are_dealt_in_the_order_of_their_names(convert):
    names = [f"t{n:02}_{part}" for part in "ab" for n in range(19, 0, -1)]
    records = [{"id": name, "text": name, "spans": []} for name in names]
    flags = ["--group", r"t\d+|^b", "--split-by", "order", "--empty", "keep"]
    output = convert({"a.jsonl": records, "b.tsv": "t09_a B-X"}, *SPLIT, *flags)
    ids = [sorted(doc.user_data["id"] for doc in load(side)) for side in SIDES]
    assert ids[1:] == [[f"t{n:02}_{part}" for n in (k, k + 10) for part in "ab"] for k in (8, 9)]
    assert "1 x copy of a text that is held out with another group\n b.tsv" in output


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--labels", "A=,B"], "--labels has 'A='"),
        (["--labels", "A=B,A=C"], "each label once"),
        (["--leave-out", "links"], "'attributes', 'relations'"),
        (["--lang", "english"], "language code"),
        (["-o", "in/a.jsonl"], "not an unchanged earlier output"),
        (["--disputed", "train.spacy"], "its own file"),
        (["--group", "a"], "Add --dev-output"),
        (["--group", "(", *SPLIT], "not a regular expression"),
        (["--group", "zzz", *SPLIT], "matches no id"),
        (["--dev-share", 0.5, "--test-share", 0.5, *SPLIT], "nothing to train on"),
        (SPLIT, "needs 3 different documents"),
        (["--disputed", "in/d.jsonl"], "outside"),
        (["--test-output", "train.spacy"], "its own file"),
    ],
)
def test_bad_flags_write_nothing(convert, tmp_path, flags, message):
    assert message in convert({"in/a.jsonl": [RECORD]}, *flags, status=1)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_disputed_texts_go_back_to_their_tool_and_the_review_settles_them(convert, tmp_path):
    same = {"id": 2, "text": "Bob", "label": [[0, 3, "PER"]], "Comments": []}
    files = {
        f"in/{name}.jsonl": [{**same, "id": 1, "text": TEXT, "label": [[0, 3, "PER"], span]}, same]
        for name, span in [("ann", [9, 14, "ORG"]), ("bob", [9, 14, "LOC"])]
    }
    output = convert(files, "--disputed", "disputed.jsonl")
    assert "shared texts: 2, disputed: 1" in output and "PER 2 100.0%" in output
    record = json.loads((tmp_path / "disputed.jsonl").read_text())
    assert record["label"] == [[0, 3, "PER"], [9, 14, "ORG"], [9, 14, "LOC"]]
    assert re.search("'Leeds' ORG: only in.ann.jsonl", record["disputed_spans"])
    del record["label"][1]
    output = convert(
        {**files, "reviewed.jsonl": [{**record, "Comments": []}]}, "--disputed", "disputed.jsonl"
    )
    assert spans_of(load()) == [("Ada", "PER"), ("Leeds", "LOC"), ("Bob", "PER")]
    assert "Disputed texts: 0" in output
    for taken in ("reviewed.jsonl", "notes.txt"):
        save(tmp_path, {"notes.txt": "Mine"})
        assert "not an unchanged" in convert(files, "--disputed", taken, status=1)


def test_brat_folders_of_two_annotators(convert, tmp_path):
    files = {f"{name}/a.txt": TEXT for name in ("ann", "bob")}
    files |= {"ann/a.ann": "T1\tPER 0 3\tAda", "bob/a.ann": "T1\tPER 0 3;9 14\tAda Leeds"}
    convert(files, "--disputed", "review")
    assert len(load()) == 1 and (tmp_path / "review" / "a.ann").read_text().count("PER") == 2
    convert(files, "--disputed", "review")
    (tmp_path / "review" / "a.ann").write_text(files["ann/a.ann"])
    assert "not an unchanged" in convert(files, "--disputed", "review", status=1)


def test_control_characters_never_reach_the_terminal(convert):
    record = {"id": "\x1b]0;x\x07", "text": "Ada", "label": [[0, 3, "\x1b[2J\x9b"], [0, 9, "\x07"]]}
    files = {"a.jsonl": [record, {**record, "id": "b", "text": "Bob"}]}
    output = convert(files, "--dev-output", "dev.spacy", "--group", "b")
    assert r"\x1b[2J\x9b" in output and r"\x1b]0;x\x07" in output
    assert output.replace("\n", "").isprintable()


def names(n):
    return [
        {"id": f"b{i // 2}-{i}", "text": f"Ada {i}", "label": [[0, 3, "PER"]]} for i in range(n)
    ]


def sides():
    return {doc.text: side for side in SIDES for doc in load(side)}


@pytest.mark.parametrize("flags", [[], ["--group", r"b\d+"]])
def test_a_text_keeps_its_side_when_the_export_grows(convert, tmp_path, flags):
    convert({"a.jsonl": names(100)}, *SPLIT, *flags)
    before = sides()
    for path in tmp_path.glob("*.spacy"):
        path.unlink()
    convert({"a.jsonl": names(200)[::-1]}, *SPLIT, *flags)
    assert before.items() < sides().items() and 8 < len(load("dev")) < 32
    if not flags:
        _, dev = split_train_dev([doc for side in SIDES for doc in load(side)])
        assert {doc.text for doc in dev} == {doc.text for doc in load("dev")}


def test_so_does_one_that_fills_a_side_of_a_tiny_corpus(convert):
    before = {}
    for n in (3, 5, 9, 30):
        convert({"a.jsonl": names(n)}, *SPLIT, "--dev-share", 0.02)
        assert before.items() <= (before := sides()).items()
    convert({"a.jsonl": names(30)}, *SPLIT, "--dev-share", 0.6)
    assert len(load("dev")) > 10


def test_only_its_own_output_is_written_again(convert, shact, tmp_path):
    convert({"a.jsonl": names(3)})
    convert({"a.jsonl": [RECORD]})
    (doc,) = load()
    doc.spans["shact"] = [*doc.spans["shact"], doc.char_span(0, 8, "MINE")]
    DocBin(docs=[doc], store_user_data=True).to_disk("train.spacy")
    assert "would be lost" in convert({"a.jsonl": [RECORD]}, status=1)
    assert ("Ada left", "MINE") in spans_of(load())

    save(tmp_path, {"corpus/b.jsonl": names(2)})
    for _ in range(2):
        shact("convert", "corpus", "-o", "corpus/all.spacy")
    shact("convert", "a.jsonl", "-o", "corpus/train.spacy")
    assert "would be lost" in shact("convert", "corpus", "-o", "corpus/train.spacy", status=1)
    assert "also an input" in shact("convert", "train.spacy", "-o", "train.spacy", status=1)


def test_details_are_counted_and_can_be_left_out(convert):
    ann = "T1\tPER 0 3\tAda\nT2\tGPE 9 14\tLeeds\nA1\tSure T1\nN1\tReference T2 db:1\tLeeds\n"
    files = {
        "in/a.txt": TEXT,
        "in/a.ann": ann + "R1\tLeft Arg1:T1 Arg2:T2\nR2\tKnew Arg1:T1 Arg2:T2",
    }
    output = convert(files)
    assert all(row in output for row in ["Concept ids 1", "Attributes 1\n Sure 1", "Relations 2"])
    output = convert(files, "--leave-out", "ids,attributes,Knew")
    assert details_of(load()[0]) == ({}, {}, [("Ada", "Left", "Leeds")])
    assert set(load()[0].spans) == {"shact", "shact_relations"} and output.count("--leave-out") == 3
    assert "2 x relation to a span that is left out" in convert(files, "--labels", "PER")
