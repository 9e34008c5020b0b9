from argparse import ArgumentParser
from pathlib import Path

import spacy

from spacy_shact.models.adapter.weights import PATH

from .corpus import write_corpus
from .extract import write_adapter
from .overlap import write_excluded

RANK = 80  # the file must stay under 5 MB


def _folder(argument: str) -> Path:
    return Path(argument.strip('"'))  # on Windows, weasel passes the quotes on


parser = ArgumentParser(description="The steps around `spacy train pretraining/config.cfg`.")
steps = parser.add_subparsers(dest="step", required=True)
corpus = steps.add_parser("corpus", help="write train.spacy and dev.spacy")
corpus.add_argument("corpora", type=_folder, help="the folder with the six files")
corpus.add_argument("output", type=Path)
extract = steps.add_parser("extract", help="write the adapter of a trained pipeline")
extract.add_argument("model", type=Path)
extract.add_argument("--output", type=Path, default=PATH)
exclude = steps.add_parser("exclude", help="rewrite excluded.txt")
exclude.add_argument("corpora", type=_folder, help="the folder with the six files")
exclude.add_argument("texts", type=Path, nargs="+", help="plain text of the benchmarks' corpora")
arguments = parser.parse_args()

if arguments.step == "corpus":
    write_corpus(arguments.corpora, arguments.output)
elif arguments.step == "exclude":
    write_excluded(arguments.corpora, (path.read_text("utf-8") for path in arguments.texts))
else:
    nlp = spacy.load(arguments.model, config={"components.shact_spans.model.adapter": False})
    model = nlp.get_pipe("shact_spans").model  # type: ignore[attr-defined]
    trained = model.network
    model.build([], 0)
    write_adapter(trained, model.network, arguments.output, rank=RANK)
