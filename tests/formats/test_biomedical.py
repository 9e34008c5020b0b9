"""PubTator and BioC."""

import json
import sys

import pytest

from .reading import discontinuous_of, logged, read, spans_of

TITLE, ABSTRACT = "β-blockers", "In µg: renal or hepatic failure"
TEXT = f"{TITLE} {ABSTRACT}"
MENTIONS = [("Drug", [TITLE]), ("Illness", ["hepatic failure"]), ("Illness", ["renal", "failure"])]


def test_pubtator(tmp_path):
    lines = [f"7|t|{TITLE}", f"7|a|{ABSTRACT}", "7\t27\t42\thepatic failure\tIllness\tD1"]
    lines += ["7\t0\t4\tother\tDrug", "7\tCID\tD1\tD2", "", "8|t|Only | a title", "8|a|"]
    docs, log = read(tmp_path, {"a.txt": "\r\n".join(lines)})
    assert [(d.user_data["id"], d.text) for d in docs] == [("7", TEXT), ("8", "Only | a title ")]
    assert spans_of(docs) == [("hepatic failure", "Illness")]
    assert logged(log.skipped, "relation") and "a.txt:4" in logged(log.skipped, "quoted")[0]
    with pytest.raises(ValueError, match="a.txt:3: .*not a PubTator line"):
        read(tmp_path, {"a.txt": "\n".join(lines).replace("\t27\t42", "\t27")})


@pytest.mark.parametrize("start", [9, 11])
def test_spaces_after_a_pubtator_title_count_only_if_the_offsets_count_them(start, tmp_path):
    lines = ["7|t|Aspirin.  ", "7|a|Pain eases.", f"7\t{start}\t{start + 4}\tPain\tIllness  "]
    docs, _ = read(tmp_path, {"a.txt": "\n".join(lines)})
    assert spans_of(docs) == [("Pain", "Illness")]


def bioc_document(size, error=0):
    def location(words):
        return {"offset": size(TEXT[: TEXT.index(words)]), "length": size(words)}

    annotations = [
        {"infons": {"type": label}, "text": " ".join(parts), "locations": [*map(location, parts)]}
        for label, parts in MENTIONS
    ]
    passages = [
        {"offset": 0, "text": TITLE, "annotations": annotations[:1]},
        {"offset": size(TITLE) + 1 + error, "text": ABSTRACT, "annotations": annotations[1:]},
    ]
    return {"id": "7", "passages": passages}


def as_xml(document):
    def annotation(item):
        places = "".join(
            "<location offset='{offset}' length='{length}'/>".format(**at)
            for at in item["locations"]
        )
        label = f"<infon key='type'>{item['infons']['type']}</infon>"
        return f"<annotation id='1'>{label}{places}<text>{item['text']}</text></annotation>"

    passages = "".join(
        f"<passage><offset>{p['offset']}</offset><text>{p['text']}</text>"
        f"{''.join(map(annotation, p['annotations']))}</passage>"
        for p in document["passages"]
    )
    start = "<?xml version='1.0' encoding='UTF-8'?><!DOCTYPE collection SYSTEM 'BioC.dtd'>"
    return f"{start}<collection><document><id>7</id>{passages}</document></collection>"


@pytest.mark.parametrize(
    "document",
    [bioc_document(len), bioc_document(lambda text: len(text.encode())), bioc_document(len, 5)],
    ids=["characters", "bytes", "a wrong offset of the passage"],
)
def test_bioc(tmp_path, document):
    pytest.importorskip("bioc")
    wrapped = [document, {"source": "", "documents": [document]}, {"PubTator3": [document]}]
    for content in [as_xml(document), *map(json.dumps, wrapped)]:
        (doc,), log = read(tmp_path, {"a": content})
        assert doc.text == TEXT and doc.user_data["id"] == "7" and not log.skipped
        assert spans_of([doc]) + discontinuous_of(doc) == [
            (" ... ".join(p), x) for x, p in MENTIONS
        ]


def test_bioc_that_cannot_be_read(tmp_path, monkeypatch):
    pytest.importorskip("bioc")
    xml = as_xml(bioc_document(len))
    with pytest.raises(ValueError, match="not valid BioC XML"):
        read(tmp_path, {"a.xml": xml[:-5]})
    with pytest.raises(ValueError, match="declares entities"):
        read(tmp_path, {"a.xml": xml.replace("SYSTEM 'BioC.dtd'", "[<!ENTITY a 'b'>]")})
    with pytest.raises(ValueError, match="limit is 10,000"):
        read(tmp_path, {"a.json": [{"passages": [{"offset": 10**11, "text": "Far"}]}]})
    monkeypatch.setitem(sys.modules, "bioc.biocxml", None)
    with pytest.raises(ValueError, match=r"spacy-shact\[bioc\]"):
        read(tmp_path, {"a.xml": xml})
