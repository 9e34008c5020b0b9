"""brat, and BioNLP's variant of it."""

import pytest

from spacy_shact import mentions, relations

from .reading import (
    ASSETS,
    convert,
    details_of,
    discontinuous_of,
    logged,
    read,
    read_folder,
    spans_of,
)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("start", [8, 10])
def test_brat_whichever_line_ends_the_file_and_the_offsets_have(tmp_path, line_end, start):
    ann = f"T1\tPER {start} {start + 3}\tAda{line_end}"
    (doc,), log = read(tmp_path, {"a.ann": ann, "a.txt": line_end.join(["Hi.", "Oh.", "Ada left"])})
    assert [sentence.text for sentence in doc.sents] == [
        "Hi." + line_end,
        "Oh." + line_end,
        "Ada left",
    ]
    assert spans_of([doc]) == [("Ada", "PER")] and not log.skipped


def test_brat_counts_and_locates_what_it_cannot_keep(tmp_path):
    lines = [
        "T1\tX 0 4;9 13\tleft lung",
        "T2\tX 5 8\tfoo",
        "R1\tRel Arg1:T1 Arg2:T2",
        "T3\tX 9 13;14 18\tlung lobe",
    ]
    docs, log = read(tmp_path, {"a.txt": "left and lung\nlobe", "a.ann": "\n".join(lines)})
    assert spans_of(docs) == [("lung\nlobe", "X")]
    assert discontinuous_of(docs[0]) == [("left ... lung", "X")]
    assert (
        "a.ann:2 'foo', but the text has 'and'"
        in log.skipped["span that does not match its quoted text"][0]
    )
    with pytest.raises(ValueError, match="a.ann:1: .*not a brat annotation"):
        read(tmp_path, {"a.ann": "T1\tX zero 4\tleft"})
    with pytest.raises(ValueError, match="needs b.txt"):
        read(tmp_path, {"b.ann": ""})


def test_discontinuous_mentions_share_fragments_and_split_tokens(tmp_path):
    lines = [
        "T1\tC 0 3;8 15\tHIV therapy",
        "T2\tC 4 7;8 15\tHBV therapy",
        "T3\tD 23 28;0 3;8 15\tdaily HIV therapy",
    ]
    files = {"a.txt": "HIV+HBV therapy, taken daily", "a.ann": "\n".join(lines), "b.txt": "No"}
    (doc, other), _ = read_folder(tmp_path, {**files, "b.ann": ""})
    assert discontinuous_of(doc) == [("HIV ... therapy ... daily", "D"), ("HIV ... therapy", "C")]
    assert spans_of([doc]) == [("HBV therapy", "C")] and doc.text == files["a.txt"]
    assert len(other.spans["shact_fragments"]) == 0


def test_texts_without_annotations(tmp_path):
    files = {"a.txt": "Ada", "a.ann": "T1\tPER 0 3\tAda", "b.txt": "No", "b.ann": "", "c.txt": "?"}
    docs, converter = read_folder(tmp_path, files)
    assert [doc.user_data["id"] for doc in docs] == ["a", "b"]
    assert logged(converter.log.notes, "--empty skip") and logged(converter.log.skipped, "an .ann")
    assert len(read_folder(tmp_path, files, empty="skip")[0]) == 1


def test_bionlp_reads_the_given_entities_and_counts_the_triggers(tmp_path):
    files = {
        "p.txt": "Cbl binds",
        "p.a1": "T1\tProtein 0 3\tCbl",
        "p.a2": "T2\tBinding 4 9\tbinds\nE1\tBinding:T2 Theme:T1",
    }
    docs, converter = read_folder(tmp_path, files)
    assert spans_of(docs) == [("Cbl", "Protein")] and len(logged(converter.log.skipped, ".a2")) == 2
    both = spans_of(read(tmp_path, files, source_key="a1,a2")[0])
    assert both == [("Cbl", "Protein"), ("binds", "Binding")]


def test_ids_attributes_relations_and_events(tmp_path):
    lines = [
        "R1\tTreats Arg2:E1 Arg1:T3",
        "T1\tSign 3 7;17 21\tneck pain",
        "T2\tSign 11 21\tchest pain",
        "T3\tDrug 25 32\taspirin",
        "T4\tDrug 25 32\taspirin",
        "E1\tSign:T2 Cause2:T4",
        "A1\tNegated T1",
        "A2\tSeverity E1 mild",
        "N1\tReference T4 MESH:D001241\tAspirin",
        "*\tOR T2 T1",
        "R2\tTreats Arg1:T3 Arg2:T9",
        "#1\tAnnotatorNotes T1\tUnsure",
    ]
    files = {"a.txt": "No neck or chest pain on aspirin", "a.ann": "\n".join(lines)}
    (doc,), log = read(tmp_path, files)
    assert details_of(doc) == (
        {"aspirin": "MESH:D001241"},
        {"neck ... pain": {"Negated": True}, "chest pain": {"Severity": "mild"}},
        [
            ("neck ... pain", "OR", "chest pain"),
            ("chest pain", "Cause", "aspirin"),
            ("aspirin", "Treats", "chest pain"),
        ],
    )
    assert logged(log.skipped, "no span")[0].endswith("a.ann:11 Treats")
    assert len(logged(log.skipped, "note")) == 1


@pytest.mark.parametrize("name", ["litbank/dev", "chia/dev"])
def test_the_samples_hold_what_their_lines_quote(name):
    docs = convert(ASSETS / name).docs
    assert len(docs) == len(list((ASSETS / name).glob("*.ann")))
    for doc in docs:
        path = ASSETS / name / f"{doc.user_data['id']}.ann"
        rows = [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()]
        spans = {r[0]: (r[1].split()[0], *sorted(letters(r[2]))) for r in rows if r[0][0] == "T"}
        found = {
            m: (m.label, *sorted(letters(*(p.text for p in m.fragments)))) for m in mentions(doc)
        }
        assert set(found.values()) == set(spans.values())
        links = [row[1].replace(":", " ").split() for row in rows if row[0][0] == "R"]
        given = {(label, spans[head][0], spans[tail][0]) for label, _, head, _, tail in links}
        kept = {(r.label, r.head.label, r.tail.label) for r in relations(doc)}
        assert {r for r in kept if r[0] != "OR"} == {r for r in given if r[0] != "OR"}
        assert doc.text == path.with_suffix(".txt").read_bytes().decode()


def letters(*texts):
    return "".join("".join(texts).split())
