"""Commands for users to paste."""

import re
import shlex
import sys


def spacy_command(*arguments: object) -> str:
    words = ["python", "-m", "spacy", *map(str, arguments)]
    if sys.platform != "win32":
        return shlex.join(words)
    # cmd.exe knows only double quotes, which no Windows path holds.
    return " ".join(word if re.fullmatch(r"[\w.:/\\-]+", word) else f'"{word}"' for word in words)
