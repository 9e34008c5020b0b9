"""A model's output is never gold, and a person's correction always is."""

import json
import re
import warnings

import pyarrow.parquet
import pytest
import spacy
import srsly
from spacy.tokens import DocBin, Span

import spacy_shact
from spacy_shact import mentions, relations
from spacy_shact.active_learning.output import FORMATS
from spacy_shact.active_learning.pool import Exclusion
from spacy_shact.bulk.annotator import Annotator
from spacy_shact.bulk.rows import InputRow
from spacy_shact.bulk.shard_writer import SUFFIXES, ResultWriter
from spacy_shact.bulk.tables import Kinds
from spacy_shact.errors import ShactError
from spacy_shact.formats.base.suggestions import MARK
from spacy_shact.spans.keys import companion_keys
from spacy_shact.spans.mentions import Mention, Relation, write_mentions
from spacy_shact.spans.provenance import mark_as_predicted

from ..formats.reading import NLP, convert, save

TEXT = "😀 Ada met Ada in Leeds"


def annotate(doc, first=1, label="PER", kb_id="Q1", rank="high", links=((0, 1),), is_empty=False):
    ada = Mention(label, 0.9, [Span(doc, first, first + 1)], kb_id, {"rank": rank} if rank else {})
    found = [] if is_empty else [ada, Mention("LOC", 0.8, [Span(doc, 5, 6)])]
    joined = [Relation(found[head], found[tail], "in", 0.7) for head, tail in links if found]
    attrs = dict(doc.spans["shact"].attrs) if "shact" in doc.spans else {}
    write_mentions(doc, "shact", found, joined, has_attributes=True, attrs=attrs)
    return doc


def predicted(text):
    mark_as_predicted(doc := annotate(NLP(text)), "shact")
    return doc


# Each with the kind of annotation that a format must hold to show it.
CORRECTIONS = {
    "moved to the same word": ("spans", {"first": 3}),
    "another label": ("spans", {"label": "ORG"}),
    "all spans deleted": ("spans", {"is_empty": True}),
    "another id": ("ids", {"kb_id": "Q2"}),
    "id removed": ("ids", {"kb_id": None}),
    "another attribute": ("attributes", {"rank": "low"}),
    "attribute removed": ("attributes", {"rank": None}),
    "relation added": ("relations", {"links": [(0, 1), (1, 0)]}),
    "relation removed": ("relations", {"links": []}),
    "relation reversed": ("relations", {"links": [(1, 0)]}),
}
LACKS = {
    **dict.fromkeys(["doccano", "prodigy"], ("ids", "attributes")),
    "pubtator": ("attributes", "relations"),
}


@pytest.fixture(scope="module")
def write(saved):
    """Write Docs as a pipeline with relations and attributes does."""
    nlp = spacy.load(saved())
    pipe = nlp.get_pipe("shact_spans")

    writers = {name: ResultWriter(name, Annotator(nlp, pipe.spans_key)) for name in FORMATS}
    for writer in writers.values():
        writer._kinds = Kinds(discontinuous=False, attributes=["rank"], relations=True)

    def write(name, docs, path):
        has_no_text = name in ("jsonl", "parquet")
        rows = [
            InputRow("", i, i, fields={"text": d.text} if has_no_text else {})
            for i, d in enumerate(docs)
        ]
        writers[name].write(path, list(zip(rows, docs, strict=True)), {"text": {str}})
        return path

    return write


def correct(write, name, edit, folder):
    """RETURNS a file of two suggestions, of which somebody has corrected the first."""
    path, texts = folder / f"round{SUFFIXES[name]}", [TEXT, f"{TEXT} again"]
    write(name, list(map(predicted, texts)), path)
    if name == "spacy":
        first, second = DocBin().from_disk(path).get_docs(NLP.vocab)
        DocBin(docs=[annotate(first, **edit), second]).to_disk(path)
        return path
    marks = path / "suggested.conf" if name == "brat" else path
    before = marks.read_bytes()
    write(name, [annotate(NLP(TEXT), **edit), predicted(texts[1])], path)
    if name == "parquet":
        column = pyarrow.parquet.read_table(pyarrow.BufferReader(before))[MARK]
        table = pyarrow.parquet.read_table(path).drop([MARK]).append_column(MARK, column)
        pyarrow.parquet.write_table(table, path)
    else:
        a_mark = re.compile(rb"v2:[0-9a-f+]+")
        marks.write_bytes(a_mark.sub(a_mark.search(before)[0], marks.read_bytes(), count=1))
    return path


def read(path, **options):
    return convert(path, **options).docs


def facts(doc, kind):
    found = mentions(doc)
    return {
        "spans": [(m.start_char, m.label) for m in found],
        "ids": [m.kb_id for m in found],
        "attributes": [m.attributes for m in found],
        "relations": [(r.head.text, r.tail.text) for r in relations(doc)],
    }[kind]


@pytest.mark.parametrize("name", FORMATS)
def test_every_correction_that_a_format_can_hold_is_gold(name, write, tmp_path):
    for what, (kind, edit) in CORRECTIONS.items():
        (folder := tmp_path / what).mkdir()
        path = correct(write, name, edit, folder)
        if kind in LACKS.get(name, ()):
            with pytest.raises(ShactError, match="--unfinished"):
                read(path)
            continue
        (doc,) = read(path)
        assert facts(doc, kind) == facts(annotate(NLP(TEXT), **edit), kind), what
        assert [t.strip() for t in Exclusion(path, "text", "utf-8", None, None).texts()] == [TEXT]
        assert len(read(path, unfinished=True)) == 2


@pytest.mark.parametrize("name", [name for name in FORMATS if name != "brat"])
def test_a_correction_wins_over_the_suggestion_beside_it(name, write, tmp_path):
    (tmp_path / "b").mkdir()
    write(name, [predicted(TEXT)], tmp_path / f"a{SUFFIXES[name]}")
    correct(write, name, {"label": "ORG"}, tmp_path / "b")
    docs = [doc for doc in read(tmp_path, unfinished=True) if doc.text.strip() == TEXT]
    assert [facts(doc, "spans") for doc in docs] == [[(2, "ORG"), (17, "LOC")]]


@pytest.mark.parametrize("name", [name for name in SUFFIXES if name != "redacted"])
def test_the_output_of_apply_is_gold_only_on_request(name, nlp, shact, tmp_path):
    """A ruler after the model changes its results, and is no person."""
    ruler = nlp.add_pipe("span_ruler", config={"spans_key": "shact", "overwrite": False})
    ruler.add_patterns([{"label": "STOP", "pattern": "."}])
    texts = [
        {"text": text} for text in ["Ada left Leeds .", "it rained", "  \r\nAda left\r\nLeeds"]
    ]
    srsly.write_jsonl(tmp_path / "in.jsonl", texts)
    keep = "text" if name in ("jsonl", "parquet") else None
    with warnings.catch_warnings(action="ignore"):
        summary = spacy_shact.apply(
            nlp, tmp_path / "in.jsonl", tmp_path / "out", format=name, keep=keep
        )
    convert = ["convert", *summary.files, "-o", tmp_path / "gold.spacy"]
    said = shact(*convert, status=1)
    if name in ("csv", "entities"):
        assert "apply" in said and "no texts" in said
        return
    assert "--unfinished" in said
    shact(*convert, "--unfinished")
    gold = list(DocBin().from_disk(tmp_path / "gold.spacy").get_docs(nlp.vocab))
    assert len(gold) == 3 and ("STOP", ".") in [(m.label, m.text) for m in mentions(gold[0])]
    assert spacy_shact.evaluate(nlp, gold).scores["shact_f"] > 0.5


def test_predicted_docs_are_neither_learned_nor_scored(nlp, encoder, shact, saved, tmp_path):
    texts = ["Ada left Leeds .", "Ada saw Rome ."]
    (part,) = spacy_shact.apply(nlp, texts, tmp_path / "out", format="spacy").files
    for docs in (spacy_shact.suggest(nlp, texts), list(nlp.pipe(texts)), part):
        with pytest.raises(ShactError, match="unfinished"):
            spacy_shact.train(docs, encoder=encoder, verbose=False)
        with pytest.raises(ShactError, match="unfinished"):
            spacy_shact.evaluate(nlp, docs)
    config = tmp_path / "config.cfg"
    assert "--unfinished" in shact(
        "init", "--encoder", encoder, "--train", part, "-o", config, status=1
    )
    for command in (
        ["evaluate", saved(), part, "--gold-key"],
        ["convert", part, "-o", tmp_path / "a.spacy", "--source-key"],
    ):
        assert "--unfinished" in shact(*command, "ents", status=1)


def test_apply_keeps_the_gold_of_other_keys_and_never_passes_gold_off_as_its_own(nlp, tmp_path):
    doc = NLP("Ada left Leeds .")
    doc.spans["sc"], doc.spans["shact"] = [Span(doc, 1, 2, "VERB")], [Span(doc, 3, 4, "STOP")]
    (part,) = spacy_shact.apply(nlp, [doc], tmp_path / "out", format="spacy").files
    (result,) = DocBin().from_disk(part).get_docs(nlp.vocab)
    assert {m.label for m in mentions(result)} == {"PER", "LOC"}
    assert facts(*read(part, source_key="sc"), "spans") == [(4, "VERB")]
    assert [span.label_ for span in doc.spans["shact"]] == ["STOP"]
    assert not set(companion_keys("shact")) & set(doc.spans)


def from_doccano(write, docs, folder):
    path = write("doccano", docs, folder / "import.jsonl")
    return [{**record, "Comments": []} for record in srsly.read_jsonl(path)]


def test_what_a_doccano_project_drops_is_no_correction(write, tmp_path):
    docs = [NLP(f"the mayor of Leeds {i}") for i in range(3)]
    for doc in docs:
        found = [
            Mention("PER", 1, [doc[:4]]),
            Mention("LOC", 1, [doc[3:4]]),
            Mention("N", 1, [doc[4:]]),
        ]
        write_mentions(doc, "shact", found, [Relation(found[0], found[2], "is")])
    records = from_doccano(write, docs, tmp_path)

    def flat(record):
        return record | {"entities": record["entities"][::2]}

    def without_relations(record):
        spans = [[e["start_offset"], e["end_offset"], e["label"]] for e in record["entities"]]
        imported = {k: v for k, v in record.items() if k not in ("entities", "Comments")}
        return imported | {"label": spans, "Comments": []}

    for project in (flat, without_relations):
        srsly.write_jsonl(tmp_path / "all.jsonl", map(project, records))
        with pytest.raises(ShactError, match="only unchanged suggestions"):
            read(tmp_path / "all.jsonl")
    srsly.write_jsonl(tmp_path / "all.jsonl", [flat(records[0]), *records[1:]])  # by a person
    assert [doc.user_data["id"] for doc in read(tmp_path / "all.jsonl", empty="skip")] == [0]


def test_in_doccano_a_deletion_is_told_from_a_user_who_saw_no_suggestions(write, tmp_path):
    records = from_doccano(write, [predicted(f"{TEXT} {i}") for i in range(30)], tmp_path)
    blank = {"entities": [], "relations": []}
    records[7] |= blank
    records[8] |= {"relations": []}
    srsly.write_jsonl(tmp_path / "all.jsonl", records)
    docs = read(tmp_path / "all.jsonl", empty="skip")
    assert [(doc.user_data["id"], len(mentions(doc))) for doc in docs] == [(7, 0), (8, 2)]
    srsly.write_jsonl(tmp_path / "bob.jsonl", records[:20] + [r | blank for r in records[20:]])
    assert [doc.user_data["id"] for doc in read(tmp_path / "bob.jsonl", empty="skip")] == [8]


def test_a_task_that_label_studio_exports_unopened_is_no_gold(write, tmp_path):
    path = write("label-studio", [predicted(TEXT), predicted(f"{TEXT} again")], tmp_path / "a.json")
    submitted, unopened = json.loads(path.read_bytes())
    del unopened["predictions"][0]["result"][1:]  # as for tags that its configuration lacks
    tasks = [submitted | {"annotations": submitted["predictions"]}, unopened | {"annotations": []}]
    path.write_text(json.dumps(tasks))
    assert [doc.text for doc in read(path)] == [TEXT]


def test_the_mark_stays_as_it_is_for_files_that_are_out(write, tmp_path):
    (record,) = srsly.read_jsonl(write("jsonl", [predicted(TEXT)], tmp_path / "a.jsonl"))
    assert record[MARK] == "v2:7ace1d9378ae+a5f8cffb"


OLD = "1c18182f2958"  # as the last release marked these two spans
ADA_IN_LEEDS = "T1\tPER 0 3\tAda\nT2\tLOC 9 14\tLeeds\n"
OF_THE_FIRST_KIND = {
    "suggested.conf": f"plain\t{OLD}-0\nrelated\t{OLD}-1\nremoved\t{OLD}-1\n",
    **{f"{name}.txt": f"Ada left Leeds, {name}" for name in ("plain", "related", "removed")},
    "plain.ann": ADA_IN_LEEDS,
    **dict.fromkeys(["related.ann", "removed.ann"], f"{ADA_IN_LEEDS}R1\tleft Arg1:T1 Arg2:T2\n"),
}


def test_marks_of_the_first_kind_are_trusted_only_as_far_as_they_reach(tmp_path):
    def ids(**options):
        return [doc.user_data["id"] for doc in read(tmp_path, **options)]

    save(tmp_path, OF_THE_FIRST_KIND)
    with pytest.raises(ShactError, match="--unfinished"):
        ids()
    save(tmp_path, {"removed.ann": ADA_IN_LEEDS})
    with pytest.raises(ShactError, match="1 texts may or may not be corrected, such as related"):
        ids()
    assert ids(empty="skip") == ["removed"] and ids(empty="keep") == ["related", "removed"]
    save(tmp_path, {"related.ann": ADA_IN_LEEDS})
    assert ids() == ["related", "removed"]
    save(tmp_path, {"plain.txt": "Ada left Leeds, said Ada"})
    with pytest.raises(ShactError, match="such as plain"):
        ids()
