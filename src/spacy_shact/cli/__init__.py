"""`python -m spacy shact ...`. spaCy imports this for every command, so it stays light."""

import typer
from spacy.cli import app as spacy_app

from .apply import apply
from .console import fails_in_one_line
from .convert import convert
from .evaluate import evaluate
from .explain import explain
from .export import export
from .init import init
from .resume import resume
from .suggest import suggest
from .train_curve import train_curve

app = typer.Typer(no_args_is_help=True)
for command in (convert, init, resume, explain, evaluate, apply, suggest, export):
    app.command()(fails_in_one_line(command))
_TAKES_OVERRIDES = {"allow_extra_args": True, "ignore_unknown_options": True}
app.command(context_settings=_TAKES_OVERRIDES)(fails_in_one_line(train_curve))
spacy_app.add_typer(
    app, name="shact", help="Nested spans: prepare data, explain, evaluate, apply, suggest, export."
)
