import os
import socket
import subprocess
import sys
import time

import psutil
import pytest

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


def test_our_own_ray_cannot_send_http_requests():
    with socket.create_server(("127.0.0.2", 0)) as server:  # not an address that Ray itself uses
        address = f"http://127.0.0.2:{server.getsockname()[1]}"
        script = f"import requests; requests.get({address!r}, timeout=5)"
        result = subprocess.run(
            [sys.executable, "-c", script], env=os.environ | PRIVATE_RAY, capture_output=True
        )
        assert b"InvalidProxyURL" in result.stderr
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
