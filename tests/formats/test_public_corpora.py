import pytest

from .reading import convert, discontinuous_of, spans_of


@pytest.mark.parametrize(
    ("name", "n_spans"),
    [
        ("genia/genia.test.iob2", 5474),
        ("genia/train.jsonl", 43769),
        ("conll2003/eng.testb", 5648),
        ("conll2000/test.txt", 23852),
        ("germeval2014/NER-de-dev.tsv", 2886),
        ("germeval2014/germ.dev.iob2", 2886),
        ("litbank/brat", 13912),
        ("genia/full/test.jsonl.gz", 5594),
        ("formats/pubtator/NCBIdevelopset_corpus.txt", 787),
        ("formats/pubtator/CDR_sample.gold.PubTator", 934),
        ("formats/bioc_xml", 945 - 1),  # one location is a character off its quoted text
        ("formats/webanno_tsv", 312 + 225),
        ("formats/uima_xmi", 164),
        ("formats/gliner", 236),
        ("formats/conll2012", 425),
        ("formats/bionlp", 442),
        ("many-types/gum.zip", 28465),
    ],
)
def test_span_counts(corpora, name, n_spans):
    docs = convert([corpora / name]).docs
    assert len(spans_of(docs)) + sum(len(discontinuous_of(doc)) for doc in docs) == n_spans
