import csv
import io

import pytest

from spacy_shact.formats.base.bio_tags import tags_to_spans

from .reading import details_of, discontinuous_of, logged, read, spans_of

SENTENCES = [
    [("Bank", "B-ORG", "O"), ("of", "I-ORG", "O"), ("Leeds", "I-ORG", "B-LOC"), (",", "O", "O")],
    [("#", "O", "O"), ('"', "O", "O"), ("Zoë", "B-PER", "O"), ('"', "O", "O"), ("O", "O", "O")],
]
SPANS = [("Bank of Leeds", "ORG"), ("Leeds", "LOC"), ("Zoë", "PER")]


def rows(make=lambda number, i, row: row, blank=True):
    for number, sentence in enumerate(SENTENCES, start=1):
        yield from (make(number, i, row) for i, row in enumerate(sentence, start=1))
        if blank:
            yield ()


def plain(table, separator="\t"):
    return "".join(separator.join(map(str, row)) + "\n" for row in table)


def spreadsheet(table, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(table)
    return file.getvalue()


CLEAN, HEADER = plain(rows()), ("Token", "outer", "inner")
SAVED_AS = {
    "clean": CLEAN,
    "spaces": plain(rows(), " "),
    "aligned": plain(rows(), "    "),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "blank lines": "\n\n" + CLEAN.replace("\n\n", "\n \n\t\n\n").rstrip(),
    "trailing": CLEAN.replace("\n", "\t \n"),
    "lower case": CLEAN.replace("B-", "b-").replace("I-", "i-").replace("O\n", "o\n"),
    "pos and chunks": plain(rows(lambda n, i, row: (row[0], "NN", "I-NP", *row[1:])), " "),
    "index and comments": "#\thttp://example.org\t[2010]\t\n"
    + plain(rows(lambda n, i, row: (i, *row))),
    "tags first": plain(rows(lambda n, i, row: (*row[1:], row[0]))),
    "stacked": plain(rows(lambda n, i, row: (row[0], "|".join(row[1:]).removesuffix("|O")))),
    "csv": spreadsheet([HEADER, *rows()]),
    "space after commas": spreadsheet([HEADER, *rows()])
    .replace(",O", ", O")
    .replace(",B", ", B")
    .replace(",I", ", I"),
    "space after semicolons": spreadsheet(rows(), delimiter=";").replace(";", "; "),
    "spaces around bars": spreadsheet(rows(), delimiter="|").replace("|", " | "),
    "csv with a title": spreadsheet([("My corpus",), (), HEADER, *rows()], delimiter=";"),
    "quoted": spreadsheet([HEADER, *rows()], quoting=csv.QUOTE_ALL, delimiter="\t"),
    "excel tabs": spreadsheet(rows(), delimiter="\t"),
    "sentence ids": spreadsheet([("sent_id", *HEADER), *rows(lambda n, i, row: (n, *row), False)]),
    "text beside word": spreadsheet(
        [
            ("text", "word", "outer", "inner"),
            *rows(lambda n, i, row: (" ".join(r[0] for r in SENTENCES[n - 1]), *row), False),
        ]
    ),
    "file name first": plain(rows(lambda n, i, row: ("notes", i, *row))),
    "heading in another language": plain([("Wort", "NER", "NER2"), *rows()]),
    "a sentence on each row": spreadsheet(
        [
            ("sentence", "outer", "inner"),
            *([" ".join(c) for c in zip(*s, strict=True)] for s in SENTENCES),
        ]
    ),
    "a sentence on each line": plain(
        [" ".join(c) for c in zip(*s, strict=True)] for s in SENTENCES
    ),
    "dataframe": spreadsheet(
        [
            ("tokens", "ner_tags", "nested_ner_tags"),
            *([*map(list, zip(*s, strict=True))] for s in SENTENCES),
        ]
    ),
    "CoNLL-U Plus": "# global.columns = ID FORM NE:OUTER NE:INNER\n"
    + "1-2\tBankof\t_\t_\n"
    + plain(rows(lambda n, i, row: (i, *row))),
    "rows for two words": "1-2\tBankof\t_\t_\n" + plain(rows(lambda n, i, row: (i, *row))),
    "CoNLL-U": plain(
        rows(lambda n, i, r: (i, r[0], *"____0__", f"SpaceAfter=No|NE={r[1]}|Inner={r[2]}"))
    ),
    "kaggle": spreadsheet(
        [
            ("Sentence #", *HEADER),
            *rows(lambda n, i, row: (f"Sentence: {n}" * (i == 1), *row), False),
        ]
    ),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_way_of_saving_gives_the_same_docs(tmp_path, form):
    docs, _ = read(tmp_path, {"data.txt": SAVED_AS[form]})
    assert [[token.text for token in doc] for doc in docs] == [[r[0] for r in s] for s in SENTENCES]
    assert spans_of(docs) == SPANS


@pytest.mark.parametrize(
    "tags",
    [
        "I-A I-A B-A O I-B",
        "B-A I-A B-A O B-B",
        "B-A L-A U-A O U-B",
        "B-A E-A S-A O S-B",
        "A_B A_I A_B _ S-B",
    ],
)
def test_tag_schemes(tags):
    assert list(tags_to_spans(tags.split())) == [(0, 2, "A"), (2, 3, "A"), (4, 5, "B")]


def test_bare_labels_and_bare_prefixes(tmp_path):
    text = "# a comment\nAda person\nByron person\nof O\nLeeds place-city\n"
    assert spans_of(read(tmp_path, {"a": text})[0]) == [
        ("Ada Byron", "person"),
        ("Leeds", "place-city"),
    ]
    assert spans_of(read(tmp_path, {"b": "IL B\n2 I\nbinds O\n"})[0]) == [("IL 2", "ENTITY")]


def test_document_marks_and_the_choice_of_columns(tmp_path):
    mark, sentence = "-DOCSTART- -X- -X- O\n\n", "Ada NNP I-NP I-PER\nleft VBD I-VP O\n\n"
    files = {"a": mark + sentence * 2 + mark + sentence}
    docs, _ = read(tmp_path, files)
    assert [len(list(doc.sents)) for doc in docs] == [2, 1]
    assert spans_of(docs[1:]) == [(e.text, e.label_) for e in docs[1].ents] == [("Ada", "PER")]
    assert spans_of(read(tmp_path, files, columns=["3"])[0][1:]) == [("Ada", "NP"), ("left", "VP")]
    with pytest.raises(ValueError, match="numbers from 1 to 4"):
        read(tmp_path, files, columns=["9"])


def test_chunks_are_read_only_where_there_is_no_entity_column(tmp_path):
    assert spans_of(read(tmp_path, {"a": "it PRP B-NP O\nrained VBD B-VP O\n"})[0]) == []
    docs, log = read(tmp_path, {"a": "it PRP B-NP\nrained VBD B-VP\n"})
    assert spans_of(docs) == [("it", "NP"), ("rained", "VP")] and log.notes


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("of\tI-ORG\tO", "of"), "data.txt:2: the row.*1 cells"),
        (CLEAN.replace("B-PER", "X-PER"), "data.txt:8: 'X-PER' in column 2"),
        ("Just some prose.\nAnd more of it.\n", "data.txt:1: found no column"),
        (CLEAN.replace("Zoë\tB-PER", "#Leeds\tBGPE"), "data.txt:8: 'BGPE' in column 2"),
        ("#Leeds BGPE\nis O\nbig O\n", "data.txt:1: 'BGPE' in column 2"),
        ("#leeds b_\nis O\nAda B-PER\n", "data.txt:1: 'b_' in column 2"),
        ("in O\n#Leeds\nAda B-PER\n", "data.txt:2: the row"),
        ("in O\n# BGPE\nAda B-PER\n", "data.txt:2: 'BGPE'"),
        ("Ada B-PER\nLeeds GPE\nYork GPE\n", "data.txt:2: 'GPE'"),
        ("Ada BPER\nByron IPER\nleft O\n", "'BPER' looks like a broken tag"),
        ("Ada B-B-PER\nleft O\n", "'B-PER' looks like a broken tag"),
        ("Ada B–PER\nleft O\n", "looks like a broken tag"),
        ("id,pos,tag\n1,NNP,B-PER\n2,VBD,O\n", "no column of words"),
        ("sentence_id,label\n1,B-PER\n1,O\n", "no column of words"),
        ("1 NNP B-PER\n2 VBD O\n3 . O\n", "no column of words"),
        ("B-PER O\nO O\n", "no column of words"),
        ("text,tag\nAda left,B-PER\nAda left,O\n", "no column of words"),
        ("Ada left\tB-PER O\nBob is in\tB-PER O\n", "data.txt:2: .*2 tags for 3 tokens"),
        ("Ada left\tBPER O\nBob is in\tB-PER O O\n", "data.txt:1: 'BPER'"),
        ("word,tag\nAda,1\nleft,0\n", "--tag-names"),
        ("Ada|B-PER left|O\nBob|B-PER left\n", "data.txt:2: 'left' is not word"),
        ("\n\n", "data.txt:1: the file has no tokens"),
        (CLEAN.encode("latin-1"), "data.txt:8: .*--encoding"),
        (CLEAN.replace("ë", "e").encode("utf-16-le"), "data.txt:1: .*--encoding"),
    ],
)
def test_a_broken_file_names_line_and_cause(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, {"data.txt": content})


def test_another_encoding(tmp_path):
    assert spans_of(read(tmp_path, {"a": CLEAN.encode("utf-16")}, encoding="utf-16")[0]) == SPANS


@pytest.mark.parametrize("token", ['"""', '""', '"', '"a"', '"a', "#Leeds", "#"])
def test_a_tab_file_keeps_odd_tokens(tmp_path, token):
    (doc,), _ = read(tmp_path, {"a.tsv": f"# a note\n{token}\tB-X\nsaid\tO\n{token}\tO\n"})
    assert [t.text for t in doc] == [token, "said", token] and spans_of([doc]) == [(token, "X")]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("Ada|NNP|B-PER Byron|NNP|I-PER left|VBD|O\n", {}),
        ("Ada|I-PER Byron|I-PER left|O\n", {}),
        ('sentence,word_labels\nAda Byron left,"B-PER,I-PER,O"\n', {}),
        (
            "tokens,ner_tags\n['Ada' 'Byron' 'left'],[1 2 0]\n",
            {"tag_names": ["O", "B-PER", "I-PER"]},
        ),
        ("Ada 1\nByron 2\nleft 0\n", {"tag_names": ["O", "B-PER", "I-PER"]}),
        ("x,y,tag\nx,Ada,B-PER\ny,Byron,I-PER\nz,left,O\n", {"text_key": "y"}),
    ],
)
def test_other_tables_of_one_sentence(tmp_path, content, options):
    (doc,), _ = read(tmp_path, {"a": content}, **options)
    assert doc.text.strip() == "Ada Byron left" and spans_of([doc]) == [("Ada Byron", "PER")]


def test_ids_come_from_marks_or_else_from_the_place(tmp_path):
    text = "# newdoc id = n1\nAda B-PER\n\n-DOCSTART- O\n\nBob B-PER\n"
    assert [doc.user_data["id"] for doc in read(tmp_path, {"a": text})[0]] == ["n1", "a:6"]


def test_conll2012_brackets_nest(tmp_path):
    cells = [("Bank", "(ORG*"), ("of", "*"), ("Leeds", "(GPE*))"), ("and", "*"), ("Ada", "(PER)")]
    body = "".join(f"nw/1 0 {i} {w} NN * - - - - {ne} (3)\n" for i, (w, ne) in enumerate(cells))
    text = "".join(f"#begin document (nw/1); part 00{n}\n{body}\n#end document\n" for n in (0, 1))
    docs, _ = read(tmp_path, {"a.v4_gold_conll": text})
    assert spans_of(docs) == [("Bank of Leeds", "ORG"), ("Leeds", "GPE"), ("Ada", "PER")] * 2
    assert [doc.user_data["id"] for doc in docs] == ["nw/1", "nw/1:001"]
    with pytest.raises(ValueError, match="a:2: .*'ORG' is never closed"):
        read(tmp_path, {"a": text.replace("*))", "*)")})


def test_conllu_plus_has_mentions_with_gaps(tmp_path):
    cells = [("renal", "1:X"), ("or", "*"), ("hepatic", "2:X"), ("failure", "1;2")]
    body = plain((i, *row) for i, row in enumerate(cells, start=1))
    (doc,), _ = read(tmp_path, {"a": "# global.columns = ID FORM PARSEME:MWE\n" + body})
    assert spans_of([doc]) + discontinuous_of(doc) == [
        ("hepatic failure", "X"),
        ("renal ... failure", "X"),
    ]
    with pytest.raises(ValueError, match="found no tags"):
        read(tmp_path, {"a": plain([(1, "Ada", "_", "PROPN", "_", "_", 0, "root", "_", "_")])})


@pytest.mark.parametrize("slip", ["Bob,X-PER", "Bob", "Bob,B-PER,x", "Bob,,"])
def test_a_stray_row_costs_only_its_sentence(tmp_path, slip):
    body = [
        f"{n},{row}\n" for n in range(30) for row in ("Ada,B-PER", slip if n == 7 else "left,O")
    ]
    docs, log = read(tmp_path, {"a.csv": "sentence_id,word,tag\n" + "".join(body)})
    assert [doc.text for doc in docs] == ["Ada left "] * 29
    (place,) = logged(log.skipped, "sentence with a broken")
    assert "a.csv:17: " in place


def test_a_skipped_sentence_still_starts_its_document(tmp_path):
    mark, sentence = "# newdoc id = {}\n", "Ada B-PER\nleft O\n\n"
    text = mark.format("a") + sentence * 10 + mark.format("b") + "Bob PER\n\n" + sentence
    docs, _ = read(tmp_path, {"a": text})
    assert [(doc.user_data["id"], len(doc)) for doc in docs] == [("a", 20), ("b", 2)]


@pytest.mark.parametrize(
    "cell",
    [
        "[{'start': 1, 'label': 'PER', 'end': 4}\n {'start': 8, 'label': 'LOC', 'end': 13}]",
        "[array([1, 4, 'PER'], dtype=object)\n array([8, 13, 'LOC'], dtype=object)]",
        "[list([1, 4, 'PER']) list([8, 13, 'LOC'])]",
        "[(np.int64(1), np.int64(4), 'PER'), (np.int64(8), np.int64(13), 'LOC')]",
        "[['1' '4' 'PER']\n ['8' '13' 'LOC']]",
    ],
)
def test_cells_as_numpy_prints_them(tmp_path, cell):
    table = [("text", "entities"), (" Ada in Leeds", cell), ("No one", "[]")]
    docs, _ = read(tmp_path, {"a.csv": spreadsheet(table)})
    assert [doc.text for doc in docs] == [" Ada in Leeds", "No one"]
    assert spans_of(docs) == [("Ada", "PER"), ("Leeds", "LOC")]


def test_a_list_that_numpy_shortened_is_refused(tmp_path):
    with pytest.raises(ValueError, match="a.csv:2: NumPy has shortened"):
        read(tmp_path, {"a.csv": "tokens,ner_tags\n['a' ... '...'],['O' ... 'O']\n"})


def conllu(*cells, fields="GRP-etype-infstat-identity"):
    rows = [(i, word, *"____0__", f"Entity={value}" if value else "_") for i, word, value in cells]
    return f"# newdoc id = d\n# global.Entity = {fields}\n" + plain(rows) + "\n"


def test_entity_brackets_nest_and_have_ids(tmp_path):
    cells = [
        (1, "Ulm", "(1-building-new-Ulm_%28hall%29(2-place-new-Neu-Ulm)"),
        ("2-3", "hall's", ""),
        (2, "hall", "1)(3-object-new"),
        (3, "'s", ""),
        (4, "door", "3)"),
    ]
    (doc,), log = read(tmp_path, {"a.conllu": conllu(*cells)})
    assert set(spans_of([doc])) == {
        ("Ulm hall", "building"),
        ("Ulm", "place"),
        ("hall 's door", "object"),
    }
    assert details_of(doc)[0] == {"Ulm hall": "Ulm_(hall)", "Ulm": "Neu-Ulm"}
    assert [name for kind, name in log.unread if "Entity" in kind] == ["GRP", "infstat"]


def test_entity_brackets_cross_and_have_gaps_and_empty_nodes(tmp_path):
    cells = [
        ("0.1", "_", "(e9-person-1)(e1[1/2]-event-1"),
        (1, "renal", "e1[1/2])(e3-x"),
        (2, "or", "(e2-event"),
        (3, "hepatic", "e3)"),
        (4, "failure", "(e1[2/2]-event-1)e2)"),
    ]
    (doc,), log = read(tmp_path, {"a": conllu(*cells, fields="eid-etype-head-other")})
    assert spans_of([doc]) == [("renal or hepatic", "x"), ("or hepatic failure", "event")]
    assert discontinuous_of(doc) == [("renal ... failure", "event")]
    assert logged(log.skipped, "mention with no words")


@pytest.mark.parametrize(
    ("cell", "cause"), [("(1-place", "not closed"), ("(1-place)2)", "closes no")]
)
def test_unpaired_entity_brackets(tmp_path, cell, cause):
    with pytest.raises(ValueError, match=f"a:3: .*{cause}"):
        read(tmp_path, {"a": conllu((1, "Ulm", cell))})


def test_unread_columns_are_named(tmp_path):
    for content, names in [
        ("word,pos,tag,note\nAda,NNP,B-PER,sure\nleft,VBD,O,\n", ["pos", "note"]),
        ("Ada NNP _ B-NP B-PER\nleft VBD _ B-VP O\n", ["2", "4"]),
        ("year,sentence,tags\n1843,Ada left,B-PER O\n", ["year"]),
        (plain([(1, "Ada", "_", "PROPN", *"_____", "NE=B-PER|Gloss=x")]), ["Gloss", "UPOS"]),
    ]:
        assert [name for _, name in read(tmp_path, {"a": content})[1].unread] == names
