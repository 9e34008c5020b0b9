"""WebAnno TSV and UIMA's CAS."""

import json

import pytest

from .reading import details_of, logged, read, read_folder, spans_of, zipped

NAMED = "de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity"
TSV = f"""#FORMAT=WebAnno TSV 3.3
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS|PosValue
#T_SP={NAMED}|identifier|value
#T_RL=webanno.custom.Link|kind|BT_{NAMED}


#Text=😀 Tolvik Ferry's
#Text=a_b
1-1\t0-2\t😀\tSYM\t*\t*\t_\t_\t
1-2\t3-9\tTolvik\tNN\t*[1]|Q1[2]\tORG[1]|LOC[2]\towns\t1-4[0_1]\t
1-3\t10-17\tFerry's\tNN\t*[1]\tORG[1]\t_\t_\t
1-3.1\t10-15\tFerry\t_\t*[1]\tORG[1]\t_\t_\t
1-4\t18-21\ta\\_b\tNN\t*\tFILE\\_NAME\t_\t_\t

#Text=Ada Eve
2-1\t22-25\tAda\tNN\t*\tPER\t_\t_\t
2-2\t26-29\tEve\tNN\t*\tPER\t_\t_\t
"""
SPANS = [
    ("Tolvik Ferry", "ORG"),
    ("Tolvik", "LOC"),
    ("a_b", "FILE_NAME"),
    ("Ada", "PER"),
    ("Eve", "PER"),
]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_webanno(tmp_path, line_end):
    (doc,), log = read(tmp_path, {"a.tsv": TSV.replace("\n", line_end)})
    assert [sentence.text for sentence in doc.sents] == ["😀 Tolvik Ferry's\na_b", "Ada Eve"]
    assert spans_of([doc]) == SPANS and len(logged(log.skipped, "without a label")) == 1
    assert details_of(doc) == ({"Tolvik": "Q1"}, {}, [("a_b", "owns", "Tolvik Ferry")])


def test_the_layer_is_chosen_for_all_files_together(tmp_path):
    def file(word, *cells):
        header = "#FORMAT=WebAnno TSV 3.2" + "".join(
            f"\n#T_SP=webanno.custom.{layer}|kind" for layer in ("Mood", "Term")
        )
        return f"{header}\n\n#Text={word}\n1-1\t0-3\t{word}\t" + "\t".join(cells)

    files = {"a.tsv": file("sad", "Low", "_"), "b.tsv": file("ion", "_", "Physics")}
    with pytest.raises(ValueError, match=r"\['Mood.kind', 'Term.kind'\] with --source-key"):
        read_folder(tmp_path, files)
    for key in ("Term", "Term.kind", "webanno.custom.Term"):
        assert spans_of(read_folder(tmp_path, files, source_key=key)[0]) == [("ion", "Physics")]
    assert len(spans_of(read_folder(tmp_path, files, source_key="Mood,Term")[0])) == 2


def test_a_project_export_gives_the_curated_version(tmp_path):
    project = {
        "exportedproject1.json": "{}",
        "source/a.txt": "The text",
        "annotation_ser/a.txt/ann.ser": b"\xac\xed\0",
        "annotation/a.txt/INITIAL_CAS.tsv": TSV.replace("PER", "X"),
        "annotation/a.txt/ann.tsv": TSV.replace("PER", "ORG"),
        "annotation/a.txt/bob.zip": zipped({"bob.tsv": TSV}),
        "curation/a.txt/CURATION_USER.tsv": TSV,
    }
    (doc,), converter = read_folder(tmp_path, {"project.zip": zipped(project)})
    assert spans_of([doc]) == SPANS and doc.user_data["id"] == "a.txt"
    assert converter.agreement.f1() == 0.6 and not converter.agreement.disputed


def test_uima_as_xmi_and_as_json(tmp_path):
    cassis = pytest.importorskip("cassis")
    types = cassis.TypeSystem()
    layer = types.create_type("webanno.custom.Entity")
    types.create_feature(layer, "label", "uima.cas.String")
    types.create_feature(layer, "sure", "uima.cas.Boolean")
    types.create_feature(layer, "identifier", "uima.cas.String")
    link = types.create_type("webanno.custom.Link")
    for name, kind in {"Governor": layer, "Dependent": layer, "label": "uima.cas.String"}.items():
        types.create_feature(link, name, kind)
    cas = cassis.Cas(types, sofa_string="😀 Bank of\r\nLeeds")
    bank = layer(begin=2, end=16, label="ORG", sure=True)
    city = layer(begin=11, end=16, label="LOC", sure=False, identifier="Q2")
    cas.add_all([bank, city, link(begin=11, end=16, Governor=bank, Dependent=city, label="in")])
    with pytest.raises(ValueError, match="TypeSystem.xml"):
        read(tmp_path, {"a.xmi": cas.to_xmi()})
    for files in (
        {"a.xmi": cas.to_xmi(), "TypeSystem.xml": types.to_xml()},
        {"a.json": cas.to_json()},
    ):
        (doc,), _ = read(tmp_path, files)
        assert spans_of([doc]) == [("Bank of\r\nLeeds", "ORG"), ("Leeds", "LOC")]
        name = "Bank of\r\nLeeds"
        assert details_of(doc) == ({"Leeds": "Q2"}, {name: {"sure": True}}, [(name, "in", "Leeds")])


def test_only_finished_work_of_a_project_is_gold(tmp_path):
    def file(word, label):
        header = f"#FORMAT=WebAnno TSV 3.3\n#T_SP={NAMED}|value"
        return f"{header}\n\n#Text={word}\n1-1\t0-3\t{word}\t{label}"

    states = [("a", "amy", "IN_PROGRESS"), ("a", "zoe", "FINISHED"), ("b", "amy", "NEW")]
    states += [("c", "amy", "FINISHED")]
    facts = {
        "annotation_documents": [{"name": n, "user": u, "state": s} for n, u, s in states],
        "source_documents": [{"name": "a", "state": "CURATION_IN_PROGRESS"}],
    }
    project = {
        "exportedproject.json": json.dumps(facts),
        "annotation/a/amy.tsv": file("Ada", "ORG"),
        "annotation/a/zoe.zip": zipped({"zoe.tsv": file("Ada", "PER")}),
        "curation/a/CURATION_USER.tsv": file("Ada", "LOC"),
        "annotation/b/amy.tsv": file("Bob", "PER"),
        "annotation/c/amy.tsv": file("the", "_"),
    }
    docs, log = read(tmp_path, {"p.zip": zipped(project)})
    assert [doc.text for doc in docs] == ["Ada", "the"] and spans_of(docs) == [("Ada", "PER")]
    assert len(logged(log.skipped, "not finished")) == 3 and not log.notes
    docs, _ = read(tmp_path, {"p.zip": zipped(project)}, unfinished=True)
    assert spans_of(docs) == [("Ada", "LOC"), ("Bob", "PER")]
