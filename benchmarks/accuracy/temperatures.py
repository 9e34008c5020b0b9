"""Calibration error on test, at the temperature that `evaluate` finds best on dev."""

from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

import spacy
import srsly

from spacy_shact.cli.evaluate import evaluate

from ..meters import keep
from ..places import data_file
from .data import prepare
from .measures import measure
from .runs import Run, trained
from .tables import TABLES


def fitted(run: Run) -> dict[str, float]:
    model, dev = trained(run), data_file(run.corpus, "dev")
    with TemporaryDirectory() as folder:
        path = Path(folder, "dev.json")
        evaluate(str(model), dev, json_path=path, gold_tokens=True, gold_sentences=True)
        temperature = srsly.read_json(path)["best_temperature"]  # type: ignore[call-overload,index]
    nlp = spacy.load(model, config={"components.shact_spans.temperature": temperature})
    return {"temperature": temperature, **measure(nlp, data_file(run.corpus, "test"))}


if __name__ == "__main__":
    runs = {run.name: run for run in TABLES["corpora"]}
    parser = ArgumentParser(description="A missing model is trained first.")
    parser.add_argument("--only", nargs="+", choices=runs, default=list(runs))
    parser.add_argument("--corpora", type=Path, help="the folder with one subfolder per corpus")
    arguments = parser.parse_args()
    for name in arguments.only:
        prepare(runs[name].corpus, arguments.corpora)
        keep("accuracy", f"temperature-{name}", fitted(runs[name]))
