"""How many threads an exported pipeline takes."""

import os
import subprocess
import sys

import pytest

from spacy_shact.exported import cores


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 16),
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "20000 100000"}, 1),
        ("0::/jobs/7", {"jobs/cpu.max": "300000 100000", "jobs/7/cpu.max": "max 100000"}, 3),
        ("4:memory:/a\n1:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "-1"}, 16),
        ("1:cpu,cpuacct:/docker/a1", {"cpu/cpu.cfs_quota_us": "400000"}, 4),
        ("", {}, 16),
    ],
)
def test_a_quota_limits_the_cores(groups, files, expected, tmp_path, monkeypatch):
    for name, text in {"cgroup": groups, "cpu/cpu.cfs_period_us": "100000", **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text and f"{text}\n")
    monkeypatch.setattr(cores, "_PROC", tmp_path)
    monkeypatch.setattr(cores, "_CGROUPS", tmp_path)
    monkeypatch.setattr(cores, "allowed_cores", lambda: set(range(16)))
    assert cores.n_usable_cores() == expected


@pytest.mark.skipif(not os.path.exists("/proc/self/stat"), reason="needs Linux")
def test_a_worker_that_forks_before_it_imports_is_known():
    """As gunicorn's do."""
    program = f"""
import os, runpy
if os.fork():
    os.wait()
print(runpy.run_path({cores.__file__!r})["is_worker_process"](), flush=True)
"""
    printed = subprocess.check_output([sys.executable, "-I", "-c", program], text=True)
    assert printed.split() == ["True", "False"]
