"""`python -m spacy shact ...`. spaCy imports this for every command, so it stays light."""

import os
import sys

# `python -m spacy` puts the working folder first on the path, where a user's kernels.py or
# onnx.py would run in place of the library. spaCy's own commands stay as they are.
if sys.argv[1:2] == ["shact"] and sys.path[0] in ("", os.getcwd()):
    del sys.path[0]
    os.environ["PYTHONSAFEPATH"] = "1"  # for the processes that a command starts

import typer
from spacy.cli import app as spacy_app

from .apply import apply
from .console import fails_in_one_line
from .convert import convert
from .evaluate import evaluate
from .explain import explain
from .export import export
from .init import init
from .options import TakesOverrides
from .resume import resume
from .serve import serve
from .suggest import suggest
from .train import TrainCommand, train
from .train_curve import train_curve

app = typer.Typer(no_args_is_help=True)
app.command(cls=TrainCommand)(fails_in_one_line(train))
for command in (convert, init, resume, explain, evaluate, apply, suggest, export, serve):
    app.command()(fails_in_one_line(command))
app.command(cls=TakesOverrides)(fails_in_one_line(train_curve))
spacy_app.add_typer(
    app, name="shact", help="Nested spans: train, evaluate, explain, apply, suggest, export, serve."
)
