"""Whether the encoder is to read each sentence with its neighbours."""

from spacy.tokens import Doc

from ..training.split_long_docs import sentence_starts

CONTEXT_PIECES = 32
# Words in the mean sentence. News with headlines and tables has 15, fiction and abstracts 25.
_SHORT_BELOW = 20
_LEAST_SENTENCES = 4  # of a Doc that can teach the use of context


def needs_context(docs: list[Doc]) -> bool:
    """Whether most of the text is in documents of short sentences, which say little alone."""
    n_words = n_sentences = 0
    for doc in docs:
        if (n_own := int(sentence_starts(doc, None).sum())) >= _LEAST_SENTENCES:
            n_words, n_sentences = n_words + _n_words(doc), n_sentences + n_own
    return sum(map(_n_words, docs)) / 2 < n_words < _SHORT_BELOW * n_sentences


def _n_words(doc: Doc) -> int:
    return sum(not token.is_space for token in doc)
