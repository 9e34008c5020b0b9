import importlib
import shutil

import numpy
import pytest
import spacy
import typer
from spacy.cli import app
from typer.testing import CliRunner

from spacy_shact.cli.console import fails_in_one_line
from spacy_shact.errors import ShactError, check_choice


def ours(source):
    """A command that runs as if it stood in the package."""
    names = {"__name__": "spacy_shact.cli.trial", "numpy": numpy, "spacy": spacy}
    names["ShactError"] = ShactError
    exec(f"def command():\n    {source}", names | {"importlib": importlib}, scope := {})
    return fails_in_one_line(scope["command"])


@pytest.mark.parametrize(
    "source",
    [
        "a, b = [1]",
        "int('x')",
        "raise ValueError('x')",
        "numpy.zeros(2) + numpy.zeros(3)",
        "numpy.stack([])",  # a raise statement, but numpy's
        "spacy.tokens.Doc(spacy.vocab.Vocab(), ['a'], [True, True])",
        "'é'.encode('ascii')",
        "import spacy_shact.misspelt",
        "importlib.import_module('spacy_shact.misspelt')",
        "try: int('x')\n    except ValueError: raise",
        "try: int('x')\n    except ValueError as error: raise error",
    ],
)
def test_a_bug_keeps_its_traceback(source):
    with pytest.raises((ValueError, ImportError)):
        ours(source)()


@pytest.mark.parametrize(
    "source, message",
    [
        ("raise ShactError('Two\\nlines \\x1b[2J')", "Two lines \\x1b[2J"),
        ("try: int('x')\n    except ValueError as e: raise ShactError('No.') from e", "No."),
        ("open('/no/such/file')", "/no/such/file"),
        ("raise MemoryError", "out of memory"),
    ],
)
def test_a_refusal_is_one_line(source, message, capsys):
    with pytest.raises(typer.Exit):
        ours(source)()
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_a_refusal_may_come_from_deep_down(capsys):
    with pytest.raises(typer.Exit):
        fails_in_one_line(lambda: list(map(check_choice, "a", "b", [["c"]])))()
    assert "Set it to one of ['c']" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["meta.json", "config.cfg", "tokenizer", "vocab/strings.json"])
def test_a_damaged_pipeline_is_refused_by_name(name, shact, saved, tmp_path):
    shutil.copytree(saved(), tmp_path / "damaged")
    (tmp_path / "damaged" / name).write_text("{ oops")
    output = shact("explain", tmp_path / "damaged", "Hi", status=1)
    assert "damaged" in output and output.count("\n") == 1


def test_output_in_cp1252(saved):
    arguments = ["shact", "explain", str(saved()), "Ada left Łódź ."]
    result = CliRunner(charset="cp1252").invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0
    assert "`-" in result.output and "\\u0141ód\\u017a" in result.output
