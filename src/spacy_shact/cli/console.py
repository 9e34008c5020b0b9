"""What a command prints: users' text as text, a refusal on one line, a bug with its traceback."""

import io
import re
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import typer

from ..errors import is_refusal, one_line
from ..models.runtime.unused_gpu import unused_gpu_note
from ..quick_msgpack import quick_msgpack

# Control characters, lone surrogates, and the marks that reverse the direction of a line.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\u2028-\u202e\u2066-\u2069]")


def escaped(value: object) -> str:
    """As text that cannot move the cursor, or send the terminal a command."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(value))


def escape_what_cannot_be_encoded() -> None:
    """Windows gives redirected output an encoding such as cp1252, which lacks most letters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and stream.errors in ("strict", "surrogateescape"):
            stream.reconfigure(errors="backslashreplace")


def _mention_unused_gpu(flags: dict[str, Any]) -> None:
    is_chosen = any(argument.startswith(("--gpu-id", "-g")) for argument in sys.argv[1:])
    if str(flags.get("gpu_id")) == "-1" and not is_chosen and (note := unused_gpu_note()):
        typer.echo(escaped(note), err=True)


def fails_in_one_line(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(*args: Any, **kwargs: Any) -> None:
        escape_what_cannot_be_encoded()
        _mention_unused_gpu(kwargs)
        try:
            with quick_msgpack():
                command(*args, **kwargs)
        except BrokenPipeError:
            raise  # as after `| head`, which typer ends quietly
        except Exception as error:
            if not is_refusal(error):
                raise
            typer.secho(f"Error: {escaped(one_line(error))}", fg="red", err=True)
            raise typer.Exit(1) from None

    return run
