import gzip

import pytest

from spacy_shact import ShactError
from spacy_shact.formats import term_table
from spacy_shact.formats.term_table import read_terms

TERMS = [("gout", "Disease", "007"), ("Sting, Bee", "Disease", "D2"), ("zinc", "Drug", "")]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "terms.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        found = read_terms(path, **options)
        return list(zip(found.texts, found.labels, found.ids, strict=True))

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
        ('{"label": "Disease", "pattern": "gout"}\n', "JSON"),
        (b"PK\x03\x04", "Save the table as CSV"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "damaged"),
        ("Ménière,Disease".encode("cp1252"), "--encoding"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
    ],
)
def test_what_cannot_be_read_is_named(read, content, message):
    with pytest.raises(ShactError, match=message):
        read(content)


def test_the_limit(read, monkeypatch):
    monkeypatch.setattr(term_table, "MAX_TERMS", 2)
    with pytest.raises(ShactError, match="can have 2 terms"):
        read(CLEAN)
