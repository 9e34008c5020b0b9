"""Printing users' labels, ids and file names, whatever they hold and wherever output goes."""

import io
import re
import sys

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
