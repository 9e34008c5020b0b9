import gzip
import json

import pytest
import spacy
from spacy.util import load_model_from_config, registry

from spacy_shact import ShactError
from spacy_shact.autoconfig.terms import fit_terms, terms_file
from spacy_shact.formats.terms import reader
from spacy_shact.formats.terms.reader import read_terms
from spacy_shact.training.saving import save_pipeline

from ..examples import NESTED, blank, examples_of

TERMS = [("gout", "Disease", "007"), ("Sting, Bee", "Disease", "D2"), ("zinc", "Drug", "")]


def listed(terms):
    return list(zip(terms.texts, terms.labels, terms.ids, strict=True))


@pytest.fixture
def read(tmp_path):
    def read(content, name="terms.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        terms, read.notes = read_terms(path, **options)
        return listed(terms)

    return read


CLEAN = 'term,label,id\ngout,Disease,007\n"Sting, Bee",Disease,D2\nzinc,Drug,\n'


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        gzip.compress(CLEAN.encode(), mtime=0),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN + CLEAN,
        "Drug names, 2024\n" + CLEAN,
        CLEAN.partition("\n")[2],
        'gout\tDisease\t007\n"Sting,\nBee"\tdisease.\tD2\nzinc\tDrug\n',
        "gout\tDisease\t007\nSting, Bee\tDisease\tD2\nzinc\tDrug\n",
        '"gout"\t"Disease"\t"007"\n"Sting, Bee"\t"Disease"\t"D2"\n"zinc"\t"Drug"\tNA\n',
        "sep=;\nOur terms;;\n;;\nTerm;Label;ID\n"
        "gout;Disease;007\nSting, Bee;disease ;D2\nzinc;Drug;",
        "My terms\n\ngout;Disease;007\nSting, Bee;Disease;D2\nzinc;Drug;\n",
        ',Concept ID,Entity type,Name,note\n0,007,Disease,gout,"two\nlines"\n'
        '1,D2,Disease,"Sting,  Bee",\n2,#N/A,Drug,zinc,x\n3,D9,Drug,,x\n',
        "# Fields:\n# DiseaseName\tDiseaseID\tType\n#\ngout\t007\tDisease\n"
        "Sting, Bee\tD2\tDisease\nzinc\t\tDrug\n",
        "id|label|category\n007|gout|Disease\nD2|Sting, Bee|Disease\n|zinc|Drug\n",
        'term, label, id\ngout, Disease, 007\n"Sting, Bee", Disease, D2\nzinc, Drug, \n',
    ],
)
def test_a_table_as_people_save_it(read, content):
    assert read(content) == TERMS


def test_other_shapes(read):
    assert read("gout\nSting, Bee\nzinc\n") == [(term, "", "") for term, _, _ in TERMS]
    assert read("Term\ngout\n") == [("gout", "", "")]
    assert read("name,id,synonyms\ngout,D1,podagra|urate disease\n") == [
        (term, "", "D1") for term in ("gout", "podagra", "urate disease")
    ]
    assert read('"big" toe\tPart\n5" nail\tPart\n') == [
        ('5" nail', "Part", ""),
        ('"big" toe', "Part", ""),
    ]
    assert len(read("brand name,CLASS\nnoun,CLASS\n")) == 2  # no header
    assert read("Ménière,Disease".encode("cp1252"), encoding="cp1252")[0][0] == "Ménière"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace('"', ""), ":3: the row has a cell too many"),
        (CLEAN + "Bite, Dog,Disease,\n", ":5: the row has a cell too many"),
        ("gout,Disease\nSting, Bee,Disease\nzinc,Drug\n", ":2: the row has a cell too many"),
        ('term,label\n"gout,Disease\nzinc,Drug\niron,Drug\n', ":2: .*quotation mark"),
        ("term;id\ngout;1,23457E+14\n", ":2: a spreadsheet has rounded"),
        ("Disease,gout\nDisease,flu\n", "do not look like terms"),
        ("gout,D006073\nflu,D007251\n", "do not look like terms"),
        ("D006073,Disease,gout\n", "do not look like terms"),
        ("term,label\n", "no terms"),
        ("", "no terms"),
        ('{"pattern": "gout"}\n{"pattern": \n', ":2: this is not valid JSON"),
        ('<?xml version="1.0"?>\n<rdf:RDF/>', "as OBO or as a table"),
        ("Drug name,Brand name\nzinc,Zinko\n", "which column has the terms.*term=Drug name"),
        (
            "item,itemLabel,itemAltLabel\nhttp://x.org/Q1,gout,podagra\n",
            "which column has the terms",
        ),
        ("city,country,id\nLeeds,UK,4\n", "which column has the terms"),
        ("name,mesh_id,omim_id\ngout,D1,7\n", "which column has the ids"),
        ("id,name,product_code\n1,gout,M10\n2,flu,J11\n", "which column has the ids"),
        ("name,type,category\ngout,a,b\n", "which column has the labels"),
        ("id,label,synonym\nD1,Disease,gout\nD2,Disease,flu\n", "which column has the terms"),
        ('name,synonyms\ngout,"podagra, urate disease"\n', "separator=comma"),
        ("Anemia, Hemolytic\nCarcinoma, Basal Cell\n", "--term-columns none"),
        ("Ort;Land;Einwohner\nUlm;DE;12\nGraz;AT;30\n", "first row may be a header"),
        ("C01|ENG|P|L01|PF|MSH|gout|0|\n", "--term-columns term=2"),
        (b"PK\x03\x04", "Save the table as CSV"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cannot be unpacked"),
        ("Ménière,Disease".encode("cp1252"), "--encoding"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
    ],
)
def test_what_cannot_be_read_is_named(read, content, message):
    with pytest.raises(ShactError, match=message):
        read(content)


def test_an_id_that_says_there_is_no_concept(read):
    assert read("term,id\nflu,MESH:-1\ngout,NIL\n") == [("flu", "", ""), ("gout", "", "")]


def test_the_limit(read, monkeypatch):
    monkeypatch.setattr(reader, "MAX_TERMS", 2)
    with pytest.raises(ShactError, match="can have 2 terms"):
        read(CLEAN)


GOUT = [(name, "", "D1") for name in ("gout", "Gout; Acute", "podagra")]


@pytest.mark.parametrize(
    "content",
    [
        '# A name, an id, "and\n# Fields:\n# DiseaseName,DiseaseID,AltDiseaseIDs,Parents,Synonyms'
        "\n#\ngout,D1,DO:7,D9,podagra|Gout; Acute\n",
        'conceptUri,preferredLabel,altLabels,code\nD1,gout,"podagra\nGout; Acute",7\n',
        "Class ID,Preferred Label,Synonyms,Obsolete,CUI\nD1,gout,podagra | Gout; Acute,false,C1\n"
        "D2,old gout,,TRUE,C2\n",
        "id,label,aliases\nD1,gout,\"['podagra', 'Gout; Acute']\"\n",
        "hgnc_id\tsymbol\tname\talias_name\tentrez_id\nD1\tpodagra\tgout\tGout; Acute|-\t7\n",
        "A title\n#DISEASENAME,DISEASEID,ALTDISEASEIDS,ALTLABELS\ngout,D1,7,podagra|Gout; Acute\n",
        "id,disease,synonym\nD1,gout,podagra|Gout; Acute\n",
        "CUI|LAT|AUI|CODE|STR\nD1|ENG|A1|7|gout\nD1|ENG|A2|7|podagra\nD1|ENG|A3|8|Gout; Acute\n",
        "name,id,Alias1,synonym_2\ngout,D1,podagra,Gout; Acute|-\n",
        "DescriptorUI,DescriptorName,EntryTerms\nD1,gout,podagra|Gout; Acute\n",
        "id,term,entity_id\n5,gout,D1\n8,podagra,D1\n9,Gout; Acute,D1\n",
        "id,term,concept_id\n1,gout,D1\n2,podagra,D1\n3,Gout; Acute,D1\n",
        "id,name,mesh,country_code\n1,gout,D1,UK\n2,podagra,D1,UK\n3,Gout; Acute,D1,UK\n",
        '{"concept_id": "D1", "canonical_name": "gout", "aliases": ["podagra", "Gout; Acute"]}\n',
    ],
)
def test_vocabularies_as_they_are_published(read, content):
    assert read(content) == GOUT


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("D1|ENG|P|gout|\nD1|ENG|S|podagra|\nD1|ENG|S|Gout; Acute|\n", "term=4,id=1"),
        ('Wort;Nummer;Auch\ngout;D1;podagra\n"Gout; Acute";D1\n', "term=wort,id=2,synonyms=Auch"),
        (
            "name,a,b,mesh_id,omim_id,type\ngout,podagra,Gout; Acute,D1,7,x\n",
            {"id": "mesh_id", "synonyms": ["a", 3], "label": None, "separator": "none"},
        ),
        ('name,id,synonyms\ngout,D1,"podagra, Gout; Acute"\n', "separator=comma"),
    ],
)
def test_the_flag_settles_a_doubt(read, content, columns):
    assert read(content, columns=columns) == GOUT


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("term=nom", "columns are numbers from 1 to 3"),
        ("name=1", "Write it as"),
        ("term=", "no column"),
    ],
)
def test_a_wrong_flag(read, columns, message):
    with pytest.raises(ShactError, match=message):
        read(CLEAN, columns=columns)


def test_commas_inside_the_terms_of_a_plain_list(read):
    terms = ["1,2-diol", "Anemia, Hemolytic", "Fever, Blue", "gout"]
    assert [row[0] for row in read("\n".join(terms), "a.txt")] == terms
    assert [row[0] for row in read("\n".join(terms[:3]), "a.txt", columns="none")] == terms[:3]


def test_the_columns_are_shown_with_one_row(read):
    read("Drug Name,Type,Drug ID,Synonyms,Price\niron,Drug,D3,,1\nzinc,Drug,D4,Zn;spelter,2\n")
    assert read.notes == [
        "Columns taken: term='Drug Name', label='Type', id='Drug ID', synonyms='Synonyms'. "
        "--term-columns names others. One row gives 'zinc', 'Zn', 'spelter', with the label "
        "'Drug' and the id 'D4'.",
        "Columns not read: 'Price'.",
    ]


OBO = r"""format-version: 1.2

[Term]
id: X:1
name: gout ! a comment
synonym: "the \"rich\" ill" EXACT layperson [PMID:1] {source="a"}
synonym: "arthritis" BROAD []
is_a: X:9 ! joint disease
[Term]
id: Y:2
name: zinc
namespace: metal

[Term]
id: X:3
name: obsolete vapours
is_obsolete: true

[Typedef]
id: part_of
name: part of
"""


def test_obo(read):
    pytest.importorskip("obonet")
    terms = [("gout", "X", "X:1"), ('the "rich" ill', "X", "X:1"), ("zinc", "metal", "Y:2")]
    assert read(OBO, "a.obo") == read(OBO.replace("\n", "\r\n"), "a.txt") == terms
    assert ("arthritis", "", "X:1") in read(OBO, columns="synonyms=EXACT,synonyms=BROAD,label=")
    for broken in (OBO.replace("id: Y:2", ""), OBO.replace("[Typedef]", "[Type]")):
        with pytest.raises(ShactError, match="a stanza of this OBO file"):
            read(broken)


def test_spacys_patterns(read):
    patterns = [
        "Sting, Bee",
        [{"LOWER": {"IN": ["red", "white"]}, "OP": "?"}, {"lower": "lead"}],
        [{"POS": "NUM"}, {"LOWER": "mg"}],
        [{"TEXT": {"REGEX": "^z"}}],
    ]
    rows = [{"label": "X", "pattern": pattern} for pattern in patterns]
    rows.append({"label": "Y", "pattern": [{"ORTH": "zinc"}], "id": "Zn"})
    found = read("\n".join(map(json.dumps, rows)), "patterns.jsonl")
    names = ["lead", "red lead", "Sting, Bee", "white lead"]
    assert found == [*((name, "X", "") for name in names), ("zinc", "Y", "Zn")]
    assert "2 x pattern that is no run of words" in read.notes[-1] and "row 3" in read.notes[-1]


def test_rows_in_memory_reach_a_config(tmp_path):
    pandas = pytest.importorskip("pandas")
    terms = [("gout", "Disease", "7"), ("zinc", "Drug", "")]
    dicts = [{"Wort": "gout", "type": "Disease", "id": 7, "n": 1}, {"Wort": "zinc", "type": "Drug"}]
    for rows, columns, expected in [
        (iter(terms), None, terms),
        ([("name", "label", "id"), *terms], None, terms),
        (terms[:1], None, terms[:1]),
        (dicts, {"term": "Wort"}, terms),
        (pandas.DataFrame(dicts), "term=Wort", terms),
        (pandas.DataFrame(terms), None, terms),
        ({"name", "Sting, Bee"}, None, [("name", "", ""), ("Sting, Bee", "", "")]),
    ]:
        path = terms_file(rows, columns, tmp_path / "data")
        settings, _ = fit_terms(path, "utf-8", [], "shact", columns=columns)
        block = {**settings["initialize.components.shact_spans"]["terms"], "path": str(path)}
        assert listed(registry.resolve({"terms": block})["terms"]) == expected
    with pytest.raises(ShactError, match="`terms` is a dict"):
        terms_file({"Disease": ["gout"]}, None, tmp_path)


def test_synonyms_count_against_the_limit(read, monkeypatch):
    monkeypatch.setattr(reader, "MAX_TERMS", 3)
    with pytest.raises(ShactError, match="can have 3 terms"):  # before the broken row is reached
        read("name,synonyms\ngout,a|b|c|d|e\nx,y,z\n")


def test_a_saved_config_has_no_path_and_never_drops_the_list(encoder, tmp_path):
    def initialized(nlp):
        nlp.initialize(lambda: examples_of(nlp, NESTED))
        return nlp

    (tmp_path / "terms.csv").write_text(CLEAN)
    nlp = blank(encoder)
    nlp.config["paths"]["terms"] = str(tmp_path / "terms.csv")
    block = {"@readers": reader.READER, "path": "${paths.terms}"}
    nlp.config["initialize"]["components"]["shact_spans"] = {"terms": block}
    save_pipeline(initialized(nlp), tmp_path / "model")
    overrides = {"components.shact_spans.model.encoder.name": str(encoder)}
    loaded = spacy.load(tmp_path / "model", config=overrides)
    assert loaded.config["paths"]["terms"] is None
    assert listed(initialized(loaded).get_pipe("shact_spans").lexicon.terms) == TERMS
    with pytest.raises(ShactError, match="--paths.terms"):
        initialized(load_model_from_config(loaded.config))
