"""How a command fails: a refusal with its cause on one line, and a bug with its traceback."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import typer

from ..errors import is_refusal, one_line
from .terminal import escape_what_cannot_be_encoded, escaped


def fails_in_one_line(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(*args: Any, **kwargs: Any) -> None:
        escape_what_cannot_be_encoded()
        try:
            command(*args, **kwargs)
        except BrokenPipeError:
            raise  # as after `| head`, which typer ends quietly
        except Exception as error:
            if not is_refusal(error):
                raise
            typer.secho(f"Error: {escaped(one_line(error))}", fg="red", err=True)
            raise typer.Exit(1) from None

    return run
