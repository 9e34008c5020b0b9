"""Write docs/reference/commands.md from the commands' help."""

import inspect
import re
from enum import Enum
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

from typer.main import get_command

from spacy_shact.cli import app

PAGE = Path(__file__).parent.parent / "docs" / "reference" / "commands.md"
INTRODUCTION = """<!-- Written by `python scripts/command_reference.py`. Edit the help texts. -->

# Commands

Run each as `python -m spacy shact COMMAND`. With `--help`, it prints what stands here."""


def markdown(text: str) -> str:
    """Keep signs as they are, and put flags in code font."""
    parts = re.split(r"(`[^`]*`)", text.replace("\\[", "[").replace("\b\n", ""))
    for i in range(0, len(parts), 2):
        plain = re.sub(r"([*<\\])", r"\\\1", parts[i])
        parts[i] = re.sub(r"(?<![\w-])--[a-z](?:[\w.-]*\w)?", r"`\g<0>`", plain)
    return "".join(parts)


def name_of(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return (parameter.metavar or parameter.name).upper() + "..." * (parameter.nargs < 0)
    return ", ".join([*sorted(parameter.opts, key=len), *parameter.secondary_opts])


def choices_of(hint: Any) -> list[str]:
    if isinstance(hint, type) and issubclass(hint, Enum):
        return [member.value for member in hint]
    if get_origin(hint) is Literal:
        return list(get_args(hint))
    return [choice for part in get_args(hint) for choice in choices_of(part)]


def row(parameter: Any, hint: Any) -> str:
    meaning = markdown(" ".join((parameter.help or "").split()))
    if choices := choices_of(hint):
        meaning = meaning.removesuffix(".") + "." * bool(meaning)
        meaning += f" One of {', '.join(f'`{choice}`' for choice in choices)}."
    default = getattr(parameter.default, "value", parameter.default)
    is_set = default is not None and default is not False and default not in ("", (), [])
    shown = "required" if parameter.required else f"`{default}`" if is_set else ""
    cells = [f"`{name_of(parameter)}`", shown, meaning.strip()]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def section(name: str, command: Any) -> str:
    parameters = [p for p in command.params if not p.hidden]
    arguments = [name_of(p) for p in parameters if p.param_type_name == "argument"]
    usage = " ".join(["python -m spacy shact", name, *arguments, "[OPTIONS]"])
    hints = get_type_hints(inspect.unwrap(command.callback))
    table = ["| Argument | Default | Meaning |", "|---|---|---|"]
    table += [row(parameter, hints.get(parameter.name)) for parameter in parameters]
    about = markdown(inspect.cleandoc(command.help))
    return "\n\n".join([f"## {name}", f"```\n{usage}\n```", about, "\n".join(table)])


def page() -> str:
    group: Any = get_command(app)
    contents = " · ".join(f"[{name}](#{name})" for name in group.commands)
    sections = [section(name, command) for name, command in group.commands.items()]
    return "\n\n".join([INTRODUCTION, contents, *sections]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf8", newline="\n")
