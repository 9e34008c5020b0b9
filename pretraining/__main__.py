from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path

from spacy_shact.models.adapter.weights import FOLDER
from spacy_shact.training.launch import use_gpu

from .corpus import write_corpus
from .overlap import write_excluded
from .train import PLANS, pretrain


def _folder(argument: str) -> Path:
    return Path(argument.strip('"'))  # on Windows, weasel passes the quotes on


parser = ArgumentParser(description="The steps that rebuild the package's adapters.")
steps = parser.add_subparsers(dest="step", required=True)
corpus = steps.add_parser("corpus", help="write the pretraining corpus")
corpus.add_argument("corpora", type=_folder, help="the folder with the four files")
corpus.add_argument("output", type=Path, help="a .spacy file")
train = steps.add_parser("train", help="pretrain an adapter, and replace the package's")
train.add_argument("adapter", choices=PLANS)
train.add_argument("corpus", type=Path)
train.add_argument("--output", type=Path, help="another file to write")
train.add_argument("--steps", type=int, help="another number of updates")
train.add_argument("--gpu-id", type=int, default=-1)
exclude = steps.add_parser("exclude", help="rewrite excluded.txt")
exclude.add_argument("corpora", type=_folder, help="the folder with the four files")
exclude.add_argument("texts", type=Path, nargs="+", help="plain text of the benchmarks' corpora")
arguments = parser.parse_args()

if arguments.step == "corpus":
    write_corpus(arguments.corpora, arguments.output)
elif arguments.step == "exclude":
    write_excluded(arguments.corpora, (path.read_text("utf-8") for path in arguments.texts))
else:
    plan = PLANS[arguments.adapter]
    use_gpu(arguments.gpu_id)
    pretrain(
        replace(plan, n_steps=arguments.steps or plan.n_steps),
        arguments.corpus,
        arguments.output or FOLDER / f"{arguments.adapter}.safetensors",
        arguments.gpu_id,
    )
