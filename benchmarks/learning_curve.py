"""The forecast of `train-curve`, beside what twice the data then gave.

Each model has twice the sentences of the one before. Two in a row give a forecast for the next.
"""

import random
from argparse import ArgumentParser
from pathlib import Path

import spacy_shact
from spacy_shact.learning_curve.trend import forecast
from spacy_shact.training.split_long_docs import split_doc

from .meters import keep

parser = ArgumentParser(description=__doc__)
parser.add_argument("name", help="of the result")
parser.add_argument("train", type=Path, help="anything that `convert` reads")
parser.add_argument("dev", type=Path)
parser.add_argument("--sentences", type=int, nargs="+", default=[25, 50, 100, 200, 400])
parser.add_argument("--test-sentences", type=int, default=600)
arguments = parser.parse_args()

pool, held_out = (
    [sentence for doc in spacy_shact.read(path) for sentence in split_doc(doc, 1)]
    for path in (arguments.train, arguments.dev)
)
for sentences in (pool, held_out):
    random.Random(0).shuffle(sentences)
dev, test = held_out[:20], held_out[20 : 20 + arguments.test_sentences]

points = []
for n_sentences in arguments.sentences:
    docs = pool[:n_sentences]
    f = spacy_shact.evaluate(spacy_shact.train(docs, dev, verbose=False), test).scores["f"]
    points.append({"sentences": n_sentences, "words": sum(map(len, docs)), "f": f})
    print(points[-1], flush=True)
for before, last, after in zip(points, points[1:], points[2:], strict=False):
    after["forecast"] = forecast(before["f"], last["f"], (before["words"], *[last["words"]] * 2))
    after["gain"] = after["f"] - last["f"]
keep("learning_curve", arguments.name, {"points": points})
