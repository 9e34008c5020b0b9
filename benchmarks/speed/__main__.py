from argparse import ArgumentParser
from pathlib import Path

from spacy_shact.models.base.device import cpu_has_bf16

from ..meters import keep, seconds
from . import exported, host, timings, training
from .subject import Subject

PARTS = {
    "pipe": timings.pipe,
    "one-sentence": timings.one_sentence,
    "peers": timings.peers,
    "replay": host.replay,
    "update": host.update,
    "long-doc": timings.long_doc,
    "export-size": exported.size,
    "export-first-answer": exported.first_answer,
    "export-accuracy": exported.accuracy,
    "training": training.small_encoder,
    "busy": training.beside_busy_processes,
}
ON_REQUEST = {
    "training-base": training.base_encoder,
    "lengths": timings.lengths,
    "trees": timings.trees,
}

if __name__ == "__main__":
    parser = ArgumentParser(description="Time a pipeline, its exports and its peers, on Linux.")
    parser.add_argument("model", type=Path, help="a pipeline on the default encoder")
    parser.add_argument("corpus", type=Path, help="a folder with train.spacy and test.spacy")
    parser.add_argument("--only", nargs="+", choices=PARTS | ON_REQUEST, default=list(PARTS))
    parser.add_argument("--share", type=float, default=1, help="of the work: a trial keeps nothing")
    arguments = parser.parse_args()
    subject = Subject(arguments.model, arguments.corpus, arguments.share)

    def run(name: str) -> None:
        figures = {"has_bf16": cpu_has_bf16(), **(PARTS | ON_REQUEST)[name](subject)}
        if subject.share == 1:
            keep("speed", name, figures)
        else:
            print(name, figures)

    for name in arguments.only:
        print(f"That took {seconds(run, name):.0f} seconds.", flush=True)
