"""How a command fails: with the cause on one line, and exit status 1."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import typer


def fails_in_one_line(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(*args: Any, **kwargs: Any) -> None:
        try:
            command(*args, **kwargs)
        except (ValueError, OSError, ImportError) as error:
            typer.secho(f"Error: {' '.join(str(error).split())}", fg="red", err=True)
            raise typer.Exit(1) from None

    return run
