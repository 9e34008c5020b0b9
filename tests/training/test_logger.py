import io
import re

import pytest
import tqdm.std

from spacy_shact.training import logger as progress
from spacy_shact.training import run_folder


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(tqdm.std, "time", lambda: now[0])
    return now


def test_the_time_left_in_a_log_follows_the_recent_rate(clock):
    stdout, stderr = io.StringIO(), io.StringIO()
    with progress.progress_bar(0, 2000, stdout, stderr) as bar:
        for seconds in [0.25] * 1200 + [5] * 24:
            clock[0] += seconds
            bar.update()
    lines = stdout.getvalue().splitlines()
    assert lines[0] == "Update 120 of 2,000, about 8 minutes left"
    minutes = re.fullmatch(r"Update 1,224 of 2,000, about (\d+) minutes left", lines[-1])[1]
    assert int(minutes) == pytest.approx(776 * 5 / 60, rel=0.05)
    assert len(lines) == 14 and not stderr.getvalue()


@pytest.mark.parametrize("in_notebook", [False, True])
def test_a_terminal_and_a_notebook_get_a_bar(monkeypatch, in_notebook):
    monkeypatch.setattr(progress, "is_in_jupyter", lambda: in_notebook)
    streams = io.StringIO(), io.StringIO()
    streams[1].isatty = lambda: not in_notebook
    progress.progress_bar(3, 22, *streams).close()
    assert ["3/22" in stream.getvalue() for stream in streams] == [in_notebook, not in_notebook]


@pytest.mark.parametrize(
    ("platform", "expected"),
    [("linux", r"'my data\a.cfg' 'R&D' -o"), ("win32", r'"my data\a.cfg" "R&D" -o')],
)
def test_a_printed_command_has_the_quotes_of_the_users_shell(monkeypatch, platform, expected):
    monkeypatch.setattr(run_folder.sys, "platform", platform)
    assert run_folder.spacy_command(r"my data\a.cfg", "R&D", "-o") == f"python -m spacy {expected}"
