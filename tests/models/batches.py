import numpy
import torch

from spacy_shact.batching.collate import make_batch
from spacy_shact.batching.preprocess import PreparedDoc
from spacy_shact.batching.windows import make_windows
from spacy_shact.models.base.batch import Batch
from spacy_shact.text.words import Words


def batch_of(nlp, texts):
    """RETURNS the network, and a batch with one window per text."""
    model = nlp.get_pipe("shact_spans").model
    words = [Words.of(nlp.make_doc(text)) for text in texts]
    docs = [PreparedDoc(w, model.split(w.texts)) for w in words]
    windows = [make_windows(doc, numpy.array([0, len(doc.words)]), 512, 0)[0] for doc in docs]
    arrays = make_batch(windows, model.traits(), nlp.vocab)
    return model.network, Batch.from_arrays(arrays, torch.device("cpu"))
