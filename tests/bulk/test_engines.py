import os
import pickle
import socket
import subprocess
import sys
import time
from types import SimpleNamespace
from unittest import mock

import psutil
import pytest
import requests

from spacy_shact.bulk import ray_engine
from spacy_shact.bulk.job import Job, Shard
from spacy_shact.bulk.ray_engine import PRIVATE_RAY

from .shards import assert_equals_pipe, read_rows, write_rows


def start_until_first_shard(arguments, output):
    process = psutil.Popen([sys.executable, "-m", "spacy", "shact", *map(str, arguments)])
    while not list(output.glob("part-*")):
        assert process.poll() is None
        time.sleep(0.01)
    return process


def test_a_killed_run_goes_on_without_redoing_a_shard(shact, saved, nlp, tmp_path):
    texts, output = write_rows(tmp_path / "in.jsonl", 300), tmp_path / "out"
    arguments = ["apply", saved(), tmp_path / "in.jsonl", "-o", output, "--shard-size", 2]
    process = start_until_first_shard([*arguments, "--n-process", 2], output)
    workers = [child for child in process.children() if "spawn_main" in " ".join(child.cmdline())]
    process.kill()
    process.wait()
    while any(is_alive(worker) for worker in workers):
        time.sleep(0.01)
    finished = {file: file.stat().st_mtime_ns for file in output.glob("part-*")}
    assert len(workers) == 2 and 0 < len(finished) < 150
    shact(*arguments)
    assert all(file.stat().st_mtime_ns == modified for file, modified in finished.items())
    assert [row["id"] for row in read_rows(output)] == list(range(300))
    assert_equals_pipe(read_rows(output), nlp, texts)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.slow
def test_ray_on_a_cluster_of_three_nodes(saved, nlp, tmp_path):
    texts, output = write_rows(tmp_path / "in.jsonl", 40), tmp_path / "out"
    script = """
import subprocess, sys
from ray.cluster_utils import Cluster

cluster = Cluster()
try:
    for n_cpus in (0, 1, 1):  # the head has no CPU, so the other nodes do all the work
        cluster.add_node(num_cpus=n_cpus, include_dashboard=False)
    sys.exit(subprocess.call([*sys.argv[1:], "--address", cluster.address]))
finally:
    cluster.shutdown()
"""
    command = [sys.executable, "-m", "spacy", "shact", "apply", saved(), tmp_path / "in.jsonl"]
    command += ["-o", output, "--shard-size", "4", "--engine", "ray"]
    environment = os.environ | PRIVATE_RAY
    subprocess.run(
        [sys.executable, "-c", script, *command], env=environment, check=True, timeout=400
    )
    assert [row["id"] for row in read_rows(output)] == list(range(40))
    assert_equals_pipe(read_rows(output), nlp, texts)


def test_http_is_cut_off_before_a_local_ray_starts(tmp_path, monkeypatch):
    """Ray's processes inherit the environment, and send their requests with this library."""
    with socket.create_server(("127.0.0.2", 0)) as server:  # not an address that Ray itself uses

        def start(*args, **kwargs):
            requests.get(f"http://127.0.0.2:{server.getsockname()[1]}", timeout=1)

        for name in ("ray", "ray.data"):
            monkeypatch.setitem(sys.modules, name, SimpleNamespace(init=start))
        job = Job("model", tmp_path, "jsonl", None, None, 1)
        with mock.patch.dict(os.environ), pytest.raises(OSError, match="proxy URL"):
            next(ray_engine._map_shards(job, [], None, False, None))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_ray_tries_a_deadly_shard_three_times(tmp_path, monkeypatch):
    job = Job("model", tmp_path, "jsonl", None, None, 1)
    job.staging.mkdir(parents=True)
    monkeypatch.setattr(ray_engine, "run_in_this_process", lambda *args: sys.exit())
    task = {"shard": pickle.dumps(Shard(0, 1, "a to b", {}))}
    for _ in range(3):
        with pytest.raises(SystemExit):
            ray_engine.ShardActor(job, use_gpu=False)(task)
    outcome = pickle.loads(ray_engine.ShardActor(job, use_gpu=False)(task)["outcome"])
    assert "died 3 times" in outcome.failure
