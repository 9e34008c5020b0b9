import numpy

from spacy_shact.batching.collate import make_batch
from spacy_shact.batching.windows import Text, make_windows
from spacy_shact.text.words import Words


def batch_of(nlp, texts):
    """RETURNS the network, and a batch with one window per text."""
    model = nlp.get_pipe("shact_spans").model
    words = [Words.of(nlp.make_doc(text)) for text in texts]
    prepared = [Text(w, model.split(w.texts)) for w in words]
    windows = [
        window
        for i, text in enumerate(prepared)
        for window in make_windows(
            i, numpy.array([0, len(text.words)]), text.pieces.offsets, 500, 0
        )
    ]
    return model.network, make_batch(windows, prepared, model.traits(), nlp.vocab)
