"""Writing paths so that the user's shell, or a reader of configs, takes them as they are."""

import re
import shlex
import sys

from thinc.api import Config


def spacy_command(*arguments: object) -> str:
    words = ["python", "-m", "spacy", *map(str, arguments)]
    if sys.platform != "win32":
        return shlex.join(words)
    # cmd.exe knows only double quotes, which no Windows path holds.
    return " ".join(word if re.fullmatch(r"[\w.:/\\-]+", word) else f'"{word}"' for word in words)


def quoted_config(config: Config) -> str:
    """confection writes a path's "$" as "$$", and keeps both when spaCy reads that again."""
    return config.to_str(interpolate=False).replace("$$", r"\u0024")
