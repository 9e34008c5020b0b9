import pickle

import numpy
import pytest
import spacy
from spacy.tokens import Doc, DocBin, SpanGroup

from spacy_shact.spans.deferred_group import DeferredGroup

NLP = spacy.blank("en")
KEY, EXTENTS = "candidates", [(0, 3), (0, 1), (1, 3)]


def facts(group):
    return [(s.start, s.end, s.text) for s in group], group.attrs, group.name


def make_doc(is_deferred):
    doc = NLP("Ada left Leeds")
    spans = [doc[start:end] for start, end in EXTENTS]
    if is_deferred:
        offsets = numpy.array([(s.start, s.end, s.start_char, s.end_char) for s in spans])
        DeferredGroup(doc, KEY, offsets, lambda: {"n": [1]})
    else:
        doc.spans[KEY] = SpanGroup(doc, name=KEY, attrs={"n": [1]}, spans=spans)
    return doc


def extended(doc):
    (other := SpanGroup(doc, spans=[doc[:2]])).extend(doc.spans[KEY])
    return facts(other)


USES = [
    lambda doc: (len(doc.spans[KEY]), repr(doc.spans[KEY]), doc.spans[KEY][-1].text),
    lambda doc: doc.spans[KEY].has_overlap,
    lambda doc: doc.spans[KEY].append(doc[2:]),
    lambda doc: doc.spans[KEY].attrs.update(m=2),
    lambda doc: setattr(doc.spans[KEY], "attrs", {}),
    lambda doc: doc.spans[KEY].__setitem__(0, doc[1:2]),
    lambda doc: facts(doc.spans[KEY] + SpanGroup(doc, spans=[doc[:2]])),
    lambda doc: facts(SpanGroup(doc, spans=[doc[:2]]) + doc.spans[KEY]),
    lambda doc: doc.spans[KEY].to_bytes(),
    lambda doc: doc.to_json(),
    lambda doc: facts((copy := doc.copy()).spans[KEY]) and copy.to_json(),
    lambda doc: pickle.loads(pickle.dumps(doc)).to_json(),
    lambda doc: Doc.from_docs([doc, doc]).to_json(),
    lambda doc: [x.to_json() for x in DocBin(docs=[doc]).get_docs(NLP.vocab)],
    extended,
]


@pytest.mark.parametrize("use", USES)
def test_any_first_use_is_that_of_a_plain_group(use):
    deferred, plain = make_doc(True), make_doc(False)
    assert use(deferred) == use(plain)
    assert facts(deferred.spans[KEY]) == facts(plain.spans[KEY])


def test_a_pipeline_makes_no_candidate_until_it_is_read(nlp):
    doc = nlp("Ada left Leeds .")
    group = doc.spans["shact_candidates"]
    assert len(group) == 7 and {"offsets", "make_attrs"} <= vars(group).keys()
    assert [(span.start_char, span.end_char) for span in group] == list(
        zip(group.attrs["start_chars"], group.attrs["end_chars"], strict=True)
    )
