"""The manual's code blocks, and a shell that runs them."""

import os
import re
import subprocess
from contextlib import chdir
from pathlib import Path

import srsly
from spacy.cli import app
from typer.testing import CliRunner

import spacy_shact.cli  # noqa: F401

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
# `python -m spacy ...` is handed to this process, which saves the seconds that a start takes.
# What installs, or runs the project or the tests, is left to .ci/run.
PRELUDE = r"""
set -eo pipefail
pip() { :; }
python() {
    case "$*" in
        "-m pytest"* | "-m spacy project"*) ;;
        "-m spacy "*)
            { printf '%s\0' "$PWD" "${@:3}"; echo; } >&"$REQUESTS"
            read -r status; return "$status" ;;
        *) command python "$@" ;;
    esac
}
"""


def blocks(text, *languages):
    """RETURNS (language, code) for each block. One that is marked `py` or `sh` is never run."""
    found = re.findall(r"^```(\w*)\n(.*?)^```", text, flags=re.DOTALL | re.MULTILINE)
    return [(language, code) for language, code in found if language in languages]


def run_spacy(arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    print("$ python -m spacy", *arguments, f"\n{result.output}")
    return result.exit_code


def run_shell(script, run=run_spacy):
    read, write = os.pipe()
    with (
        subprocess.Popen(
            ["bash", "-c", PRELUDE + script],
            stdin=subprocess.PIPE,
            pass_fds=[write],
            env={**os.environ, "REQUESTS": str(write)},
            text=True,
        ) as shell,
        open(read, encoding="utf8") as requests,
    ):
        os.close(write)
        for request in requests:
            folder, *arguments, _ = request.split("\0")
            with chdir(folder):
                print(run(arguments), file=shell.stdin, flush=True)
    assert shell.returncode == 0


def write_users_files(folder):
    """What the manual takes a reader to have: the clone's assets, an export, and raw texts."""
    (folder / "assets").symlink_to(ROOT / "assets")
    towns = ["Leeds", "Rome", "New York", "Cardiff", "Oslo", "Lima"]
    deeds = ["spoke", "left", "met her father", "read the news", "saw a van"]
    records = [
        {
            "text": f"The mayor of {town} {deed}{when}.",
            "label": [[0, 13 + len(town), "PER"], [13, 13 + len(town), "GPE"]],
        }
        for town in towns
        for deed in deeds
        for when in ["", " today", " at noon", " again"]
    ]
    srsly.write_jsonl(folder / "export.jsonl", records)
    texts = [f"Patients from {town} who {deed}." for town in towns for deed in deeds]
    srsly.write_jsonl(folder / "texts.jsonl", [{"id": i, "text": t} for i, t in enumerate(texts)])
