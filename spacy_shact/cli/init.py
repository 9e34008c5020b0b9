"""`spacy shact init`."""

import json
import re
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import spacy
from thinc.api import Config
from typer import Argument, Option

from ..atomic import replacing
from ..settings import check_choice

PRESETS = ["cpu", "gpu", "paper", "shared", "hitrans"]


def init(
    preset: Annotated[str, Argument(help=", ".join(PRESETS))],
    output: Annotated[
        Path | None, Option("--output", "-o", help="The config to write; printed if left out")
    ] = None,
    lang: Annotated[str, Option(help="The language of the tokenizer")] = "en",
    encoder: Annotated[
        str | None, Option(help="A Hugging Face model, or a folder that holds one")
    ] = None,
    force: Annotated[bool, Option("--force", "-F", help="Overwrite the output")] = False,
) -> None:
    """Write a training config from a preset."""
    name = preset.removesuffix(".cfg")
    check_choice("preset", name, PRESETS)
    defaults = spacy.util.get_lang_class(lang).default_config
    # Edited as text, to keep the preset's comments and order.
    config = _set(
        files("spacy_shact.configs").joinpath(f"{name}.cfg").read_text("utf-8"), "lang", lang
    )
    config = _fill(config, defaults)
    if encoder is not None:
        config = _set(config, "name", encoder)
    if output is None:
        print(config, end="")
        return
    if output.exists() and not force and output.read_bytes() != config.encode():
        raise ValueError(f"'{output}' exists. Pass --force to overwrite it.")
    with replacing(output) as draft:
        draft.write_bytes(config.encode())
    print(
        f"Wrote {output}. Train with:\npython -m spacy train {output} -o training "
        "--paths.train train.spacy --paths.dev dev.spacy"
    )


def _fill(config: str, defaults: Config) -> str:
    """Write out spaCy's defaults, which `spacy debug` requires. A preset leaves them out,
    because some depend on the language."""
    given = Config().from_str(config, interpolate=False)
    for section in ("nlp", "training", "initialize"):
        missing = {k: v for k, v in defaults[section].items() if k not in given[section]}
        _, lines = Config({section: missing}).to_str(interpolate=False).split("\n", 1)
        end = (config + "\n").index("\n\n", config.index(f"\n[{section}]\n")) + 1
        config = config[:end] + lines + "\n" + config[end:]
    return config


def _set(config: str, key: str, value: str) -> str:
    line = f"{key} = {json.dumps(value).replace('$', '$$')}"
    return re.sub(rf"^{key} = .*$", lambda _: line, config, count=1, flags=re.MULTILINE)
